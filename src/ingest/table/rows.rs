//! A text's rows, one at a time, each with its line.

use std::io::Read;

use csv::StringRecord;

use crate::error::{Error, Result, require};
use crate::limits;

/// Text of which only so much may be read, since the parser stores a whole row before anyone can count its cells.
struct Rationed<'a> {
    rest: &'a [u8],
    allowance: usize,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let read = self.rest.read(buffer)?;
        self.allowance = self.allowance.checked_sub(read).ok_or(std::io::ErrorKind::FileTooLarge)?;
        Ok(read)
    }
}

/// Where a row begins.
#[derive(Clone, Copy)]
pub struct Place {
    pub byte: usize,
    line: u32,
}

impl Place {
    pub const FIRST: Self = Self { byte: 0, line: 1 };

    pub fn moved_to(self, byte: usize, text: &[u8]) -> Self {
        let passed = &text[self.byte..byte];
        let ending = if passed.last() == Some(&b'\r') { b'\r' } else { b'\n' };
        Self { byte, line: self.line + memchr::memchr_iter(ending, passed).count() as u32 }
    }
}

pub struct Rows<'a> {
    reader: csv::Reader<Rationed<'a>>,
    by_spaces: bool,
    pub record: StringRecord,
    /// Counted as a spreadsheet shows it, from 1.
    pub line: u32,
    text: &'a [u8],
    /// Where the reader began, and how far lines are counted.
    start: usize,
    counted_to: usize,
}

impl<'a> Rows<'a> {
    pub fn from(Place { byte: start, line }: Place, text: &'a str, separator: u8) -> Self {
        let text = text.as_bytes();
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(Rationed { rest: &text[start..], allowance: 0 });
        Self { reader, by_spaces: separator == b' ', record: StringRecord::new(), line, text, start, counted_to: start }
    }

    /// Where the next row begins.
    pub fn position(&self) -> usize {
        past_line_ends(self.text, self.start + self.reader.position().byte() as usize)
    }

    pub fn place(&self) -> Place {
        Place { byte: self.counted_to, line: self.line }.moved_to(self.position(), self.text)
    }

    pub fn advance(&mut self) -> Result<bool> {
        // The reader's own count lags behind blank lines and CRLF.
        Place { byte: self.counted_to, line: self.line } = self.place();
        self.reader.get_mut().allowance = limits::ROW_BYTES;
        let found = self.reader.read_record(&mut self.record).map_err(|_| {
            let (line, most) = (self.line, limits::ROW_BYTES >> 20);
            Error::invalid(
                "too_many_columns",
                format!("row {line} is longer than {most} MiB, the limit; look for an open quote"),
            )
        })?;
        if self.by_spaces && self.record.iter().any(str::is_empty) {
            // Runs of spaces only line the columns up.
            self.record = self.record.iter().filter(|cell| !cell.is_empty()).collect();
        }
        let most = limits::TABLE_COLUMNS;
        require!(self.record.len() <= most, "too_many_columns", "row {} has more than {most} cells", self.line);
        Ok(found)
    }
}

pub fn past_line_ends(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count()
}

/// Cells up to the last that holds anything.
pub fn filled_width(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}
