//! Columns of dates, as days since 1970.

use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use super::column::Column;
use crate::domain::days;
use crate::error::Result;
use crate::ingest::DateOrder;

/// Forms that read one way only. Two-digit years come first, because %Y would take them for the first century.
const PLAIN: &[&str] = &[
    "%d.%m.%y",
    "%d.%m.%Y",
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d-%b-%y",
    "%d-%b-%Y",
    "%d%b%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
];
const DAY_FIRST: &[&str] = &["%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y"];
const MONTH_FIRST: &[&str] = &["%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y"];
const CLOCKS: &[&str] = &["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"];

fn parse(cell: &str, order: DateOrder) -> Option<f64> {
    let (date, time) = match cell.find(':') {
        None => (cell, Time::midnight()),
        Some(colon) => {
            if let Ok(moment) = cell.parse() {
                return Some(days(moment));
            }
            let (date, clock) = cell.split_at(cell[..colon].rfind([' ', 'T'])?);
            (date.trim_end_matches(','), CLOCKS.iter().find_map(|form| Time::strptime(form, &clock[1..]).ok())?)
        }
    };
    let ordered = if order == DateOrder::Dmy { DAY_FIRST } else { MONTH_FIRST };
    let by_form = |form: &&str| Date::strptime(form, date).ok().filter(|date| date.year() >= 1800);
    let date = date.parse().ok().or_else(|| ordered.iter().chain(PLAIN).find_map(by_form))?;
    Offset::UTC.to_timestamp(date.to_datetime(time)).ok().map(days)
}

/// 20240314 is a date, and other digits are a number.
pub fn is_count(cell: &str) -> bool {
    super::numbers::is_number(cell) && !(cell.len() == 8 && is_date(cell))
}

pub fn is_date(cell: &str) -> bool {
    parse(cell, DateOrder::Dmy).or_else(|| parse(cell, DateOrder::Mdy)).is_some()
}

/// The column's dates, with NaN for missing ones. Any date that reads only one way settles the order for all.
pub fn read_dates(column: &Column, stated: Option<DateOrder>, lines: &[u32]) -> Result<Vec<f64>> {
    let read = |order| -> Result<Vec<f64>, usize> {
        let date = |(row, cell): (usize, Option<&str>)| cell.map_or(Ok(f64::NAN), |cell| parse(cell, order).ok_or(row));
        column.cells().enumerate().map(date).collect()
    };
    let unreadable =
        |row| column.fault("not_a_date", lines, row, "is not a number, or a date like the others in its column");
    if let Some(order) = stated {
        return read(order).map_err(unreadable);
    }
    match rayon::join(|| read(DateOrder::Dmy), || read(DateOrder::Mdy)) {
        (Ok(a), Ok(b)) => match a.iter().zip(&b).position(|(a, b)| a.to_bits() != b.to_bits()) {
            Some(row) => {
                Err(column.fault("ambiguous_date", lines, row, "reads two ways; set `date_order` to dmy or mdy"))
            }
            None => Ok(a),
        },
        (Ok(dates), Err(_)) | (Err(_), Ok(dates)) => Ok(dates),
        (Err(a), Err(b)) => Err(unreadable(a.max(b))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_day() {
        let spellings = ["2024-03-14", "14.03.2024", "14.3.24", "3/14/2024", "3/14/24", "2024/03/14", "14-Mar-2024"];
        let with_clocks = ["March 14, 2024", "2024-03-14T01:00:00+01:00", "2024-03-14 00:00", "3/14/2024 12:00 AM"];
        for cell in spellings.iter().chain(&with_clocks) {
            assert_eq!(parse(cell, DateOrder::Mdy), Some(19_796.0), "{cell}");
        }
    }

    #[test]
    fn day_and_month_are_never_guessed() {
        let column = Column::of("seen", &["03/04/2024"]);
        assert_eq!(read_dates(&column, None, &[2]).unwrap_err().code, "ambiguous_date");
        let column = Column::of("seen", &["03/04/2024", "13/04/2024"]);
        assert_eq!(read_dates(&column, None, &[2, 3]).unwrap(), [19_816.0, 19_826.0]);
    }
}
