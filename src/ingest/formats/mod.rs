//! From a file's bytes to delimited text.

mod gzip;
mod text;
mod workbook;

use super::{Format, Room};
use crate::error::Result;

type Convert = fn(&[u8], Room) -> Result<Vec<u8>>;

/// By the bytes that a file begins with. Any other file is text.
const FORMATS: &[(&[u8], Convert)] =
    &[(b"\x1f\x8b", gzip::unpacked), (b"PK\x03\x04", workbook::as_csv), (b"\xD0\xCF\x11\xE0", workbook::refuse_old)];

pub fn with_text<T>(bytes: &[u8], format: &Format, room: Room, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    if bytes.len() > room.most_bytes() {
        return Err(room.too_large("the file has"));
    }
    let found = FORMATS.iter().find(|(signature, _)| bytes.starts_with(signature));
    let converted = found.map(|(_, convert)| convert(bytes, room)).transpose()?;
    read(&text::decoded(converted.as_deref().unwrap_or(bytes), format)?)
}
