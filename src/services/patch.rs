//! Bodies in which a member that is left out stays as it is, and a null clears it.

use serde::{Deserialize, Deserializer};

/// Tells a member that is there, even as null, from one that is left out.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
