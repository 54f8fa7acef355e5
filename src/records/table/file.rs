//! From a file's bytes to its text.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8};

use super::{Format, workbook};
use crate::error::{Error, Kind, Result, require};
use crate::limits;

pub fn with_text<T>(bytes: &[u8], format: &Format, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    read(&decoded(&unzipped(bytes)?, format)?)
}

fn unzipped(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    require!(
        !bytes.starts_with(b"\xD0\xCF\x11\xE0"),
        "unreadable_table",
        "the file is an old or encrypted workbook; save it as .xlsx or CSV"
    );
    if bytes.starts_with(b"PK\x03\x04") {
        return workbook::as_csv(bytes).map(Cow::Owned);
    }
    if !bytes.starts_with(b"\x1f\x8b") {
        return Ok(Cow::Borrowed(bytes));
    }
    let mut unzipped = Vec::new();
    flate2::read::MultiGzDecoder::new(bytes)
        .take(limits::TABLE_BYTES as u64 + 1)
        .read_to_end(&mut unzipped)
        .map_err(|error| Error::invalid("unreadable_table", format!("the gzip file is damaged: {error}")))?;
    if unzipped.len() > limits::TABLE_BYTES {
        let detail = format!("the table unpacks to more than {} MiB, the limit", limits::TABLE_BYTES >> 20);
        return Err(Error::new(Kind::TooLarge, "too_large", detail));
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
