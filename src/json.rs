//! JSON that this program wrote for itself, on its way to and from the database.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub fn write(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types have string keys")
}

/// serde's own message may quote a patient's value, so it is left out.
pub fn read<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|_| Error::internal(format!("a stored {} is damaged", std::any::type_name::<T>())))
}
