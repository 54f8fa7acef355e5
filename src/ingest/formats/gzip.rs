//! Delimited text that gzip has packed.

use std::io::Read;

use crate::error::{Error, Result};
use crate::ingest::Room;

pub fn unpacked(bytes: &[u8], room: Room) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    flate2::read::MultiGzDecoder::new(bytes)
        .take(room.most_bytes() as u64 + 1)
        .read_to_end(&mut text)
        .map_err(|error| Error::invalid("unreadable_table", format!("the gzip file is damaged: {error}")))?;
    if text.len() > room.most_bytes() { Err(room.too_large("the table unpacks to")) } else { Ok(text) }
}
