//! From a file's bytes to its text.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8};

use super::room::Room;
use super::{Format, workbook};
use crate::error::{Error, Result, require};

pub fn with_text<T>(bytes: &[u8], format: &Format, room: Room, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    read(&decoded(&unzipped(bytes, room)?, format)?)
}

fn unzipped(bytes: &[u8], room: Room) -> Result<Cow<'_, [u8]>> {
    if bytes.len() > room.most_bytes() {
        return Err(room.too_large("the file has"));
    }
    require!(
        !bytes.starts_with(b"\xD0\xCF\x11\xE0"),
        "unreadable_table",
        "the file is an old or encrypted workbook; save it as .xlsx or CSV"
    );
    if bytes.starts_with(b"PK\x03\x04") {
        return workbook::as_csv(bytes, room).map(Cow::Owned);
    }
    if !bytes.starts_with(b"\x1f\x8b") {
        return Ok(Cow::Borrowed(bytes));
    }
    let mut unzipped = Vec::new();
    flate2::read::MultiGzDecoder::new(bytes)
        .take(room.most_bytes() as u64 + 1)
        .read_to_end(&mut unzipped)
        .map_err(|error| Error::invalid("unreadable_table", format!("the gzip file is damaged: {error}")))?;
    if unzipped.len() > room.most_bytes() {
        return Err(room.too_large("the table unpacks to"));
    }
    Ok(Cow::Owned(unzipped))
}

fn decoded<'a>(bytes: &'a [u8], format: &Format) -> Result<Cow<'a, str>> {
    let encoding = format.charset.as_ref().map_or(Some(UTF_8), |label| Encoding::for_label(label.as_bytes()));
    let unknown = || Error::invalid("invalid_parameter", "`charset` names no known encoding; try windows-1252");
    let (text, encoding, malformed) = encoding.ok_or_else(unknown)?.decode(bytes);
    let fault = if malformed { text.find('\u{FFFD}') } else { text.find('\0') };
    if let Some(at) = fault {
        let (line, name) = (text[..at].matches('\n').count() + 1, encoding.name());
        let detail = format!("row {line} is not {name} text; set `charset`, for example to windows-1252 or utf-16le");
        return Err(Error::invalid("unreadable_table", detail));
    }
    Ok(text)
}
