//! The experiments of the two papers, each as one page.

pub mod kds;
pub mod thesis;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::json;
use crate::progress::Progress;

/// Keeps finished steps, so that an interrupted run resumes.
pub trait Shelf {
    /// The bytes kept under a name, made first if there are none.
    fn get_or_make(&self, name: &str, make: &dyn Fn(&Progress) -> Result<Vec<u8>>) -> Result<Vec<u8>>;
}

fn kept<T: Serialize + DeserializeOwned>(
    shelf: &dyn Shelf,
    name: &str,
    make: &dyn Fn(&Progress) -> Result<T>,
) -> Result<T> {
    let bytes =
        shelf.get_or_make(&format!("{name}.json"), &|progress| Ok(json::write(&make(progress)?).into_bytes()))?;
    json::read(&String::from_utf8_lossy(&bytes))
}
