//! From a file's bytes to the cells under the named headers.

use std::borrow::Cow;
use std::io::Read;

use csv::StringRecord;
use encoding_rs::{Encoding, UTF_8};

use super::column::Column;
use super::{Format, fold, workbook};
use crate::error::{Error, Kind, Result, listed, quoted, require};
use crate::limits;

const SEPARATORS: [u8; 5] = *b",;\t| ";
/// How far down the header may stand.
const HEADER_ROWS: usize = 50;
/// How much of the text is searched for it.
const HEADER_BYTES: usize = 1 << 20;

pub struct Cells {
    /// One for each name asked for, in that order.
    pub columns: Vec<Column>,
    /// Each row's line in the file, for messages.
    pub lines: Vec<u32>,
    pub separator: u8,
}

pub fn read_cells(bytes: &[u8], names: &[&str], format: &Format) -> Result<Cells> {
    let bytes = unzipped(bytes)?;
    let text = decoded(&bytes, format)?;
    let header = find_header(&text, names)?;
    let places: Vec<usize> = names.iter().map(|name| header.place(name)).collect::<Result<_>>()?;
    let mut columns: Vec<Column> = names.iter().map(|name| Column::new(name)).collect();
    let most_rows = limits::TABLE_ROWS.min(limits::TABLE_CELLS / names.len());
    let mut lines = Vec::new();
    let mut rows = Rows::new(&text, header.separator);
    while rows.advance()? {
        if rows.line <= header.line || rows.filled_width() == 0 || rows.record == header.record {
            continue;
        }
        header.check_width(&rows)?;
        require!(lines.len() < most_rows, "too_many_rows", "the table has more than {most_rows} rows, the limit");
        for (column, &place) in columns.iter_mut().zip(&places) {
            column.push(rows.record.get(place).unwrap_or_default());
        }
        lines.push(rows.line);
    }
    require!(!lines.is_empty(), "empty_table", "the table has a header and no rows");
    Ok(Cells { columns, lines, separator: header.separator })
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

struct Rows<'a> {
    reader: csv::Reader<Rationed<'a>>,
    by_spaces: bool,
    record: StringRecord,
    /// Counted as a spreadsheet shows it, from 1.
    line: u32,
    text: &'a [u8],
    counted_to: usize,
}

impl<'a> Rows<'a> {
    fn new(text: &'a str, separator: u8) -> Self {
        let text = text.as_bytes();
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(Rationed { rest: text, allowance: 0 });
        Self { reader, by_spaces: separator == b' ', record: StringRecord::new(), line: 1, text, counted_to: 0 }
    }

    fn advance(&mut self) -> Result<bool> {
        let start = self.reader.position().byte() as usize;
        self.reader.get_mut().allowance = limits::ROW_BYTES;
        let found = self.reader.read_record(&mut self.record);
        self.count_lines(start);
        let too_long = || {
            format!(
                "row {} is longer than {} MiB, the limit; look for an open quote",
                self.line,
                limits::ROW_BYTES >> 20
            )
        };
        let found = found.map_err(|_| Error::invalid("too_many_columns", too_long()))?;
        let most = limits::TABLE_COLUMNS;
        if self.by_spaces && self.record.iter().any(str::is_empty) {
            // Runs of spaces only line the columns up.
            self.record = self.record.iter().filter(|cell| !cell.is_empty()).collect();
        }
        require!(self.record.len() <= most, "too_many_columns", "row {} has more than {most} cells", self.line);
        Ok(found)
    }

    /// The reader's own count lags behind blank lines and CRLF.
    fn count_lines(&mut self, start: usize) {
        let text = self.text;
        let start = start + text[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        let passed = &text[self.counted_to..start];
        let count = |ending: u8| passed.iter().filter(|&&byte| byte == ending).count();
        self.line += if passed.last() == Some(&b'\r') { count(b'\r') } else { count(b'\n') } as u32;
        self.counted_to = start;
    }

    /// Cells up to the last that holds anything.
    fn filled_width(&self) -> usize {
        self.record.len() - self.record.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
    }
}

struct Header {
    separator: u8,
    line: u32,
    record: StringRecord,
    width: usize,
}

/// The row and separator that show most of the named columns; of equals, the widest and then the first.
fn find_header(text: &str, names: &[&str]) -> Result<Header> {
    let opening = &text[..text.floor_char_boundary(HEADER_BYTES)];
    let mut best: Option<((usize, bool, usize), Header)> = None;
    for separator in SEPARATORS {
        let mut rows = Rows::new(opening, separator);
        for _ in 0..HEADER_ROWS {
            match rows.advance() {
                Ok(true) => {}
                Err(error) if best.is_none() => return Err(error),
                _ => break,
            }
            let header = Header { separator, line: rows.line, record: rows.record.clone(), width: rows.filled_width() };
            let titles: foldhash::HashSet<String> =
                header.record.iter().flat_map(|title| [fold(title), fold(without_unit(title))]).collect();
            let found = names.iter().filter(|name| titles.contains(&fold(name))).count();
            let score = (found, separator != b' ' && header.width > 1, header.width);
            if header.width > 0 && best.as_ref().is_none_or(|(best, _)| score > *best) {
                best = Some((score, header));
            }
        }
    }
    best.map(|(_, header)| header).ok_or_else(|| Error::invalid("empty_table", "the file is empty"))
}

/// "Weight (kg)" and "Weight [kg]" answer to "Weight".
fn without_unit(title: &str) -> &str {
    let title = title.trim();
    title.strip_suffix([')', ']']).and_then(|rest| rest.rfind(['(', '['])).map_or(title, |opening| &title[..opening])
}

impl Header {
    fn place(&self, name: &str) -> Result<usize> {
        let folded = fold(name);
        let tests: [&dyn Fn(&str) -> bool; 3] =
            [&|title| title.trim() == name, &|title| fold(title) == folded, &|title| {
                fold(without_unit(title)) == folded
            }];
        for matches in tests {
            let places: Vec<usize> = (0..self.width).filter(|&place| matches(&self.record[place])).collect();
            if let [first, second, ..] = places[..] {
                let detail = format!("columns {} and {} are both called {}", first + 1, second + 1, quoted(name));
                return Err(Error::invalid("ambiguous_column", detail));
            }
            if let [place] = places[..] {
                return Ok(place);
            }
        }
        let titles = listed(self.record.iter().take(self.width));
        Err(Error::invalid("unknown_column", format!("there is no column {}; the header has {titles}", quoted(name))))
    }

    /// A row of another width may have slipped, and would put values under the wrong names.
    fn check_width(&self, rows: &Rows) -> Result<()> {
        let (cells, titles) = (rows.record.len(), self.width);
        require!(
            cells >= titles && rows.filled_width() <= titles,
            "ragged_row",
            "row {} has {cells} cells and the header in row {} has {titles}; look for a missing cell, \
             an unquoted separator or an open quote, or remove the row if it is a note",
            rows.line,
            self.line
        );
        Ok(())
    }
}
