//! Columns of numbers, with either decimal mark.

use super::cells::Cells;
use super::column::Column;
use crate::error::Result;
use crate::ingest::{Decimal, Format};
use crate::limits;

/// What a cell reads as with each decimal mark.
#[derive(Clone, Copy)]
struct Readings {
    point: Option<f64>,
    comma: Option<f64>,
}

impl Readings {
    fn of(cell: &str) -> Self {
        // "<50" is read as its limit, and "12%" as 12.
        let cell = cell.trim_start_matches(['<', '>', '≤', '≥', '=', ' ']).trim_end_matches(['%', ' ', '\u{A0}']);
        Self { point: parse(cell, '.', ','), comma: parse(cell, ',', '.') }
    }

    /// The mark that this cell proves, by reading with no other.
    fn proves(self) -> Option<Decimal> {
        match (self.point, self.comma) {
            (Some(_), None) => Some(Decimal::Point),
            (None, Some(_)) => Some(Decimal::Comma),
            _ => None,
        }
    }
}

/// Reads a number with this decimal mark, and thousands set off in threes by `grouping`, a space or an apostrophe.
fn parse(cell: &str, mark: char, grouping: char) -> Option<f64> {
    let (sign, digits) = cell.strip_prefix(['-', '−']).map_or((1.0, cell), |digits| (-1.0, digits));
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let mut groups = whole.split([grouping, ' ', '\u{A0}', '\u{202F}', '\'', '’']);
    let first = groups.next()?;
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    if digits.starts_with('-') || !groups.clone().all(|group| leads && group.len() == 3) {
        return None;
    }
    let plain = first.len() == whole.len() && (mark == '.' || whole.len() == digits.len());
    let number: f64 = if plain {
        digits.parse().ok()?
    } else {
        format!("{first}{}.{fraction}", groups.collect::<String>()).parse().ok()?
    };
    number.is_finite().then_some(sign * number + 0.0)
}

pub fn is_number(cell: &str) -> bool {
    let readings = Readings::of(cell);
    readings.point.or(readings.comma).is_some()
}

/// The decimal mark that some cell of the column proves.
fn proven_mark(column: &Column) -> Option<Decimal> {
    if !column.holds_either(*b".,") {
        return None;
    }
    column.cells().flatten().filter(|cell| cell.contains(['.', ','])).find_map(|cell| Readings::of(cell).proves())
}

/// What is known of a file's decimal mark before a column is looked at.
#[derive(Clone, Copy)]
pub struct Marks {
    pub stated: Option<Decimal>,
    /// Proven by the file's other columns.
    pub elsewhere: Option<Decimal>,
    /// Semicolons go with decimal commas, so in such a file 1.234 may be a thousand and more.
    pub semicolons: bool,
}

impl Marks {
    pub fn of(cells: &Cells, format: &Format) -> Self {
        let mut proven = cells.columns.iter().filter(|column| column.is_mostly(is_number)).filter_map(proven_mark);
        let elsewhere = proven.next().filter(|&first| proven.all(|mark| mark == first));
        Self { stated: format.decimal, elsewhere, semicolons: cells.separator == b';' }
    }
}

/// The column's numbers, with NaN for missing ones. `remedy` ends the message for a cell that is no number.
pub fn read_numbers(column: &Column, marks: Marks, lines: &[u32], remedy: &str) -> Result<Vec<f64>> {
    let mark = marks.stated.or_else(|| proven_mark(column)).or(marks.elsewhere);
    let number = |row: usize, cell: &str| {
        let fault = |code, complaint: &str| Err(column.fault(code, lines, row, complaint));
        let points_are_decimal = mark == Some(Decimal::Point) || (mark.is_none() && !marks.semicolons);
        let plain = fast_float2::parse(cell)
            .ok()
            .filter(|number: &f64| number.is_finite() && (points_are_decimal || !cell.contains('.')));
        let readings = plain.map_or_else(|| Readings::of(cell), |_| Readings { point: plain, comma: plain });
        let number = match (mark, readings.point, readings.comma) {
            (_, None, None) => return fault("not_a_number", &format!("is not a number; {remedy}")),
            (Some(Decimal::Point), Some(number), _) | (Some(Decimal::Comma), _, Some(number)) => number,
            (None, Some(point), Some(comma)) if point == comma => point,
            (None, ..) => return fault("ambiguous_number", "reads two ways; set `decimal` to point or comma"),
            _ => return fault("ambiguous_number", "has another decimal mark than the rest of its column"),
        };
        if number.abs() > limits::MAGNITUDE {
            return fault("out_of_range", &format!("is beyond ±{:e}", limits::MAGNITUDE));
        }
        Ok(if column.is_missing_code(number) { f64::NAN } else { number + 0.0 })
    };
    let mut numbers = Vec::with_capacity(lines.len());
    column.cells().try_for_each(|cell| {
        cell.map_or(Ok(f64::NAN), |cell| number(numbers.len(), cell)).map(|number| numbers.push(number))
    })?;
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: &[&str], semicolons: bool) -> Result<Vec<f64>> {
        read_numbers(&Column::of("dose", cells), Marks { stated: None, elsewhere: None, semicolons }, &[2, 3, 4, 5], "")
    }

    #[test]
    fn one_cell_settles_the_mark_for_its_column() {
        assert_eq!(read(&["1,234", "0,5", "1.000,25", "−2"], true).unwrap(), [1.234, 0.5, 1000.25, -2.0]);
        assert_eq!(read(&["1,234", "2.5", "<50", "1e3"], false).unwrap(), [1234.0, 2.5, 50.0, 1000.0]);
        assert_eq!(read(&["1.234", "7"], false).unwrap(), [1.234, 7.0]);
    }

    #[test]
    fn a_number_that_reads_two_ways_is_refused_by_row() {
        for (cell, semicolons) in [("1,234", false), ("1.234", true)] {
            let error = read(&["7", cell], semicolons).unwrap_err();
            assert!(
                error.detail.starts_with("row 3, column \"dose\"") && error.detail.contains("`decimal`"),
                "{error}"
            );
        }
        assert_eq!(read(&["1.5", "2,5"], true).unwrap_err().code, "ambiguous_number");
        assert_eq!(read(&["1.5", "inf"], false).unwrap_err().code, "not_a_number");
    }
}
