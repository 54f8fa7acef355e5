//! A first look at a table, from which a person can name its columns.

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::Format;
use super::formats::with_text;
use super::room::Room;
use super::table::cells::read_cells;
use super::table::column::Column;
use super::table::header::Header;
use super::table::numbers::{Marks, read_numbers};
use super::table::times::{is_count, is_date, read_dates};
use crate::error::Result;

const SAMPLES: usize = 5;
const SAMPLE_CHARS: usize = 80;
const MOST_DISTINCT: usize = 1_000;

#[derive(Debug, Serialize, ToSchema)]
pub struct Preview {
    pub rows: usize,
    /// Counted from 1.
    pub header_row: u32,
    pub columns: Vec<ColumnPreview>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct ColumnPreview {
    pub name: String,
    pub r#type: ColumnType,
    /// The share of rows without a value.
    pub missing: f64,
    /// Counted up to 1,000.
    pub distinct: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// The earliest date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<String>,
    /// The first few different values, as they are written.
    pub samples: Vec<String>,
    /// Why an upload would refuse this column as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    Number,
    Date,
    Text,
    #[default]
    Empty,
}

pub fn preview(bytes: &[u8], format: &Format, room: Room) -> Result<Preview> {
    with_text(bytes, format, room, |text| {
        let header = Header::by_shape(text)?;
        let cells = read_cells(text, &header, &header.record.iter().zip(0..header.width).collect::<Vec<_>>(), room)?;
        let marks = Marks::of(&cells, format);
        let columns = cells.columns.par_iter().map(|column| describe(column, marks, format, &cells.lines)).collect();
        Ok(Preview { rows: cells.lines.len(), header_row: header.line, columns })
    })
}

fn describe(column: &Column, marks: Marks, format: &Format, lines: &[u32]) -> ColumnPreview {
    let mut seen = foldhash::HashSet::default();
    let distinct: Vec<&str> = column.cells().flatten().filter(|&cell| seen.insert(cell)).take(MOST_DISTINCT).collect();
    let (r#type, values) = match distinct.is_empty() {
        true => (ColumnType::Empty, Ok(Vec::new())),
        _ if column.is_mostly(is_count) => (
            ColumnType::Number,
            read_numbers(column, marks, lines, "list it in `missing`, or the column in `categorical`"),
        ),
        _ if column.is_mostly(is_date) => (ColumnType::Date, read_dates(column, format.date_order, lines)),
        _ => (ColumnType::Text, Ok(Vec::new())),
    };
    let known = || values.iter().flatten().copied().filter(|value| !value.is_nan());
    let ends = [known().reduce(f64::min), known().reduce(f64::max)];
    let date =
        |days: f64| Some(Timestamp::from_second((days * 86_400.0).round() as i64).ok()?.strftime("%F").to_string());
    let [min, max] = ends.map(|end| end.filter(|_| r#type == ColumnType::Number));
    let [first, last] = ends.map(|end| end.filter(|_| r#type == ColumnType::Date).and_then(date));
    ColumnPreview {
        name: column.name.clone(),
        r#type,
        missing: column.cells().filter(Option::is_none).count() as f64 / lines.len() as f64,
        distinct: distinct.len(),
        min,
        max,
        first,
        last,
        samples: distinct.iter().take(SAMPLES).map(|cell| cell.chars().take(SAMPLE_CHARS).collect()).collect(),
        problem: values.err().map(|error| error.detail),
    }
}
