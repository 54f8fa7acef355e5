//! Reading a column in its role: as a feature, a time or a propensity.

use crate::domain::Feature;
use crate::error::{Result, quoted, require};
use crate::ingest::mapping::split_list;
use crate::ingest::table::cells::Cells;
use crate::ingest::table::column::Column;
use crate::ingest::table::labels::Labels;
use crate::ingest::table::numbers::{Marks, is_number, read_numbers};
use crate::ingest::table::times::{is_count, read_dates};
use crate::ingest::{ColumnMapping, Format, TimeUnit};
use crate::limits;

pub struct Reader<'a> {
    mapping: &'a ColumnMapping,
    format: &'a Format,
    marks: Marks,
    /// Each row's line in the file.
    pub lines: Vec<u32>,
}

pub struct Times {
    pub values: Vec<f64>,
    /// `None` where the values only give an order.
    pub days_a_unit: Option<f64>,
}

/// Whether it has no plain number, and some cell that is none at all, as with "<=20", "20-50" and ">50".
pub fn holds_bands(column: &Column) -> bool {
    let mut cells = column.cells().flatten().filter(|cell| !cell.starts_with(['<', '>', '≤', '≥'])).peekable();
    cells.peek().is_some() && !cells.any(is_number)
}

impl<'a> Reader<'a> {
    pub fn new(mapping: &'a ColumnMapping, format: &'a Format, cells: &Cells) -> Self {
        let marks = Marks::of(cells, format);
        Self { mapping, format, marks, lines: cells.lines.clone() }
    }

    pub fn feature(&self, column: &Column) -> Result<(Feature, Vec<f64>)> {
        let mut categorical = self.mapping.categorical.iter().flat_map(|list| split_list(list).chain([list.as_str()]));
        if !categorical.any(|name| column.is_named(name)) && column.is_mostly(is_number) && !holds_bands(column) {
            let remedy = "list it in `missing`, or the column in `categorical`";
            return Ok((Feature::number(&column.name), self.numbers(column, remedy)?));
        }
        let labels = Labels::read(column);
        let (name, values, most) = (quoted(&column.name), labels.values.len(), limits::CATEGORY_VALUES);
        require!(values > 0, "empty_feature", "column {name} has no values");
        require!(
            values <= most,
            "too_many_categories",
            "column {name} has {values} different values, such as {}, and a category may have {most}; \
             an identifier, a date or a number with its unit cannot be a feature",
            quoted(&labels.values[0])
        );
        Ok((Feature::category(&column.name, &labels.values), labels.mapped(|index| index as f64)))
    }

    pub fn numbers(&self, column: &Column, remedy: &str) -> Result<Vec<f64>> {
        read_numbers(column, self.marks, &self.lines, remedy)
    }

    pub fn time(&self, column: &Column) -> Result<Times> {
        if column.is_mostly(is_count) {
            let values = self.numbers(column, "a time is a number or a date")?;
            return Ok(Times { values, days_a_unit: self.mapping.time_unit.map(TimeUnit::days) });
        }
        Ok(Times { values: read_dates(column, self.format.date_order, &self.lines)?, days_a_unit: Some(1.0) })
    }

    pub fn propensities(&self, column: &Column) -> Result<Vec<f64>> {
        let values = self.numbers(column, "a propensity is above 0 and at most 1")?;
        match values.iter().position(|&value| !(value > 0.0 && value <= 1.0)) {
            Some(row) => Err(column.fault("invalid_propensity", &self.lines, row, "is not above 0 and at most 1")),
            None => Ok(values),
        }
    }
}
