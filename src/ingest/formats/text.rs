//! Delimited text, in any encoding that the user names.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::error::{Error, Result};
use crate::ingest::Format;

pub fn decoded<'a>(bytes: &'a [u8], format: &Format) -> Result<Cow<'a, str>> {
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
