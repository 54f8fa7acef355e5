//! Identifiers and secrets.

use jiff::Timestamp;
use sha2::{Digest, Sha256};

/// A UUID (version 7) that sorts by when it was made, so that indexes on it grow at one end.
pub fn new_id() -> String {
    let milliseconds = Timestamp::now().as_millisecond() as u64;
    uuid::Builder::from_unix_timestamp_millis(milliseconds, &rand::random()).into_uuid().to_string()
}

/// 192 random bits.
pub fn new_secret() -> String {
    hex(&rand::random::<[u8; 24]>())
}

/// 128 bits of SHA-256.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    digest_of_parts([bytes])
}

pub fn digest_of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    hex(&parts.into_iter().fold(Sha256::new(), Sha256::chain_update).finalize()[..16])
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The present, to the millisecond.
pub fn now() -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).expect("the present is in range")
}
