//! Finding the separator and the header, which may stand under a title.

use std::cmp::Reverse;

use csv::StringRecord;

use super::rows::{Place, Rows, filled_width};
use crate::domain::fold;
use crate::error::{Error, Result, listed, quoted};

const SEPARATORS: [u8; 5] = *b",;\t| ";
/// How far down the header may stand.
const HEADER_ROWS: usize = 50;
/// How much of the text is searched for it.
const HEADER_BYTES: usize = 1 << 20;

pub struct Header {
    pub separator: u8,
    pub line: u32,
    pub record: StringRecord,
    pub width: usize,
    /// Where the row after it begins.
    pub end: Place,
}

/// The first rows that hold anything, as each separator would cut them.
fn candidates(text: &str) -> Result<Vec<Header>> {
    let (opening, mut candidates) = (&text[..text.floor_char_boundary(HEADER_BYTES)], Vec::new());
    for separator in SEPARATORS {
        let mut rows = Rows::from(Place::FIRST, opening, separator);
        for _ in 0..HEADER_ROWS {
            match rows.advance() {
                Ok(true) => {}
                Err(error) if candidates.is_empty() => return Err(error),
                _ => break,
            }
            let (width, end) = (filled_width(&rows.record), rows.place());
            candidates.extend((width > 0).then(|| Header {
                separator,
                line: rows.line,
                record: rows.record.clone(),
                width,
                end,
            }));
        }
    }
    Ok(candidates)
}

/// The candidate with the highest score; of equals, the first.
fn best<Score: Ord>(text: &str, score: impl Fn(&Header, &[Header]) -> Score) -> Result<Header> {
    let mut all = candidates(text)?;
    let index = (0..all.len()).min_by_key(|&index| Reverse(score(&all[index], &all[index + 1..])));
    Ok(all.swap_remove(index.ok_or_else(|| Error::invalid("empty_table", "the file is empty"))?))
}

/// "Weight (kg)" and "Weight [kg]" answer to "Weight".
fn without_unit(title: &str) -> &str {
    let title = title.trim();
    title.strip_suffix([')', ']']).and_then(|rest| rest.rfind(['(', '['])).map_or(title, |opening| &title[..opening])
}

impl Header {
    /// The row that shows most of the named columns; of equals, the widest.
    pub fn naming(names: &[&str], text: &str) -> Result<Self> {
        best(text, |header, _| {
            let titles: foldhash::HashSet<String> =
                header.record.iter().flat_map(|title| [fold(title), fold(without_unit(title))]).collect();
            let found = names.iter().filter(|name| titles.contains(&fold(name))).count();
            (found, header.separator != b' ' && header.width > 1, header.width)
        })
    }

    /// With no names to go by: the widest row that most of the rows under it fit.
    pub fn by_shape(text: &str) -> Result<Self> {
        best(text, |header, later| {
            let under = later.iter().take_while(|row| row.separator == header.separator);
            let fitting = under.clone().filter(|row| header.fits(&row.record)).count();
            (2 * fitting > under.count(), header.width, Reverse(header.line))
        })
    }

    /// A row of another width may have slipped, and would put values under the wrong names.
    pub fn fits(&self, row: &StringRecord) -> bool {
        row.len() == self.width || (row.len() > self.width && filled_width(row) <= self.width)
    }

    pub fn place(&self, name: &str) -> Result<usize> {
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
}
