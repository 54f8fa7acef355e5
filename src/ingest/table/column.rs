//! The cells of one column, as text.

use crate::domain::fold;
use crate::error::{Error, quoted};

/// Spellings of a missing value. "none" is not among them: it is a treatment.
const MISSING: &[&str] = &[
    "", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", ".", "-", "--", "–", "—", "?", "missing", "#null!",
];

/// About how many of a column's cells decide its type.
const SAMPLE: usize = 1_000;

/// The cells of some neighbouring rows, end to end.
#[derive(Clone, Default)]
pub struct Stretch {
    text: String,
    ends: Vec<u32>,
}

impl Stretch {
    pub fn push(&mut self, cell: &str) {
        let is_plain = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
        let is_trimmed = is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last());
        self.text.push_str(if is_trimmed { cell } else { cell.trim() });
        self.ends.push(self.text.len() as u32);
    }

    pub fn shrink_to_fit(&mut self) {
        self.text.shrink_to_fit();
        self.ends.shrink_to_fit();
    }

    fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.ends.iter().scan(0, |start, &end| Some(&self.text[std::mem::replace(start, end as usize)..end as usize]))
    }

    fn text(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |before| self.ends[before]) as usize..self.ends[row] as usize]
    }
}

pub struct Column {
    /// As the user named it.
    pub name: String,
    stretches: Vec<Stretch>,
    missing_codes: Vec<String>,
    /// Values that the user named, and that are so even if they look missing.
    named_values: Vec<String>,
}

impl Column {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.trim().to_owned(),
            stretches: Vec::new(),
            missing_codes: Vec::new(),
            named_values: Vec::new(),
        }
    }

    #[cfg(test)]
    pub fn of(name: &str, cells: &[&str]) -> Self {
        let mut stretch = Stretch::default();
        cells.iter().for_each(|cell| stretch.push(cell));
        Self { stretches: vec![stretch], ..Self::new(name) }
    }

    pub fn append(&mut self, stretch: Stretch) {
        self.stretches.push(stretch);
    }

    pub fn height(&self) -> usize {
        self.stretches.iter().map(|stretch| stretch.ends.len()).sum()
    }

    pub fn is_named(&self, name: &str) -> bool {
        fold(&self.name) == fold(name)
    }

    pub fn count_as_missing(&mut self, code: &str) {
        self.missing_codes.push(code.to_owned());
    }

    pub fn count_as_a_value(&mut self, value: &str) {
        self.named_values.push(value.to_owned());
    }

    pub fn is_missing_code(&self, number: f64) -> bool {
        self.missing_codes.iter().any(|code| code.parse() == Ok(number))
    }

    /// The text of every so many cells, whatever they hold.
    fn texts(&self, step: usize) -> impl Iterator<Item = &str> + Clone {
        self.stretches
            .iter()
            .flat_map(move |stretch| (0..stretch.ends.len()).step_by(step).map(|row| stretch.text(row)))
    }

    /// Each cell, or `None` where it is missing.
    pub fn cells(&self) -> impl Iterator<Item = Option<&str>> + Clone {
        self.stretches.iter().flat_map(Stretch::texts).map(|cell| Some(cell).filter(|cell| !self.is_missing(cell)))
    }

    /// Whether most cells pass. The few that do not are then faults to report, and never turn numbers into categories.
    pub fn is_mostly(&self, test: impl Fn(&str) -> bool) -> bool {
        let present = |step| self.texts(step).filter(|cell| !self.is_missing(cell));
        let mut sample: Vec<&str> = present(self.height() / SAMPLE + 1).collect();
        if sample.len() < SAMPLE / 20 {
            sample = present(1).take(SAMPLE).collect();
        }
        2 * sample.iter().filter(|cell| test(cell)).count() >= sample.len()
    }

    /// Whether any cell holds either byte. This is far quicker than asking each cell.
    pub fn holds_either(&self, [a, b]: [u8; 2]) -> bool {
        self.stretches.iter().any(|stretch| memchr::memchr2(a, b, stretch.text.as_bytes()).is_some())
    }

    #[inline]
    fn is_missing(&self, cell: &str) -> bool {
        let usual = !cell.as_bytes().last().is_some_and(u8::is_ascii_digit)
            && MISSING.iter().any(|spelling| spelling.eq_ignore_ascii_case(cell))
            && !self.named_values.iter().any(|value| value.eq_ignore_ascii_case(cell));
        usual || self.missing_codes.iter().any(|code| code.eq_ignore_ascii_case(cell))
    }

    /// An error that names a cell. `lines` holds each row's line in the file.
    pub fn fault(&self, code: &'static str, lines: &[u32], row: usize, complaint: &str) -> Error {
        let (line, name, cell) = (lines[row], quoted(&self.name), quoted(self.texts(1).nth(row).unwrap_or_default()));
        Error::invalid(code, format!("row {line}, column {name}: {cell} {complaint}"))
    }
}
