//! The cells of one column, as text.

use super::fold;
use crate::error::{Error, quoted};

/// Spellings of a missing value. "none" is not among them: it is a treatment.
const MISSING: &[&str] = &[
    "", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", ".", "-", "--", "–", "—", "?", "missing", "#null!",
];

pub struct Column {
    /// As the user named it.
    pub name: String,
    text: String,
    ends: Vec<u32>,
    missing_codes: Vec<String>,
}

impl Column {
    pub fn new(name: &str) -> Self {
        Self { name: name.trim().to_owned(), text: String::new(), ends: Vec::new(), missing_codes: Vec::new() }
    }

    pub fn push(&mut self, cell: &str) {
        self.text.push_str(cell.trim());
        self.ends.push(self.text.len() as u32);
    }

    pub fn is_named(&self, name: &str) -> bool {
        fold(&self.name) == fold(name)
    }

    pub fn count_as_missing(&mut self, code: &str) {
        self.missing_codes.push(code.to_owned());
    }

    pub fn is_missing_code(&self, number: f64) -> bool {
        self.missing_codes.iter().any(|code| code.parse() == Ok(number))
    }

    /// The text of a row's cell, whatever it holds.
    pub fn text(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |before| self.ends[before]) as usize..self.ends[row] as usize]
    }

    /// Each cell, or `None` where it is missing.
    pub fn cells(&self) -> impl Iterator<Item = Option<&str>> + Clone {
        (0..self.ends.len()).map(|row| Some(self.text(row)).filter(|cell| !self.is_missing(cell)))
    }

    fn is_missing(&self, cell: &str) -> bool {
        let usual = !cell.starts_with(|first: char| first.is_ascii_digit())
            && MISSING.iter().any(|spelling| spelling.eq_ignore_ascii_case(cell));
        usual || self.missing_codes.iter().any(|code| code.eq_ignore_ascii_case(cell))
    }

    /// An error that names a cell. `lines` holds each row's line in the file.
    pub fn fault(&self, code: &'static str, lines: &[u32], row: usize, complaint: &str) -> Error {
        let (line, name, cell) = (lines[row], quoted(&self.name), quoted(self.text(row)));
        Error::invalid(code, format!("row {line}, column {name}: {cell} {complaint}"))
    }
}
