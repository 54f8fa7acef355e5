//! Reading a column in its role: as a feature, an outcome, a time or a propensity.

use crate::domain::{Feature, Outcome, OutcomeKind, fold, yes_or_no};
use crate::error::{Error, Result, listed, quoted, require};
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

fn indices(labels: &Labels) -> Vec<f64> {
    labels.rows.iter().map(|index| index.map_or(f64::NAN, f64::from)).collect()
}

/// A spreadsheet's last row may be a sum, under a label in any language. It would pass for a patient.
fn ends_with_its_total(values: &[f64]) -> bool {
    let [above @ .., last] = values else { return false };
    let known = || above.iter().filter(|value| !value.is_nan());
    let stands_out = known().all(|value| 3.0 * value.abs() < last.abs());
    stands_out && (known().sum::<f64>() - last).abs() < 1e-3 * last.abs()
}

impl<'a> Reader<'a> {
    pub fn new(mapping: &'a ColumnMapping, format: &'a Format, cells: &Cells) -> Self {
        let marks = Marks::of(cells, format);
        Self { mapping, format, marks, lines: cells.lines.clone() }
    }

    pub fn feature(&self, column: &Column) -> Result<(Feature, Vec<f64>)> {
        let mut categorical = self.mapping.categorical.iter().flat_map(|list| split_list(list).chain([list.as_str()]));
        if !categorical.any(|name| column.is_named(name)) && column.is_mostly(is_number) {
            let remedy = "list it in `missing`, or the column in `categorical`";
            return Ok((Feature::number(&column.name), read_numbers(column, self.marks, &self.lines, remedy)?));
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
        Ok((Feature::category(&column.name, &labels.values), indices(&labels)))
    }

    pub fn outcome(&self, column: &Column) -> Result<(Outcome, Vec<f64>)> {
        let (_, goal) = self.mapping.outcome_and_goal()?;
        let mut outcome = Outcome::number(&column.name, goal);
        if self.mapping.positive.is_none() && column.is_mostly(is_number) {
            let values = read_numbers(column, self.marks, &self.lines, "list it in `missing` if it means no outcome")?;
            if ends_with_its_total(&values) {
                let complaint = "is the total of the rows above it; remove that row";
                return Err(column.fault("total_row", &self.lines, values.len() - 1, complaint));
            }
            if values.iter().all(|&value| value.is_nan() || value == 0.0 || value == 1.0) {
                outcome.kind = OutcomeKind::YesNo { yes: "1".to_owned(), no: "0".to_owned() };
            }
            return Ok((outcome, values));
        }
        let labels = Labels::read(column);
        let (name, values) = (quoted(&column.name), listed(&labels.values));
        require!(
            labels.values.len() == 2,
            "invalid_outcome",
            "outcome {name} must hold numbers or two values, and holds {values}"
        );
        let yes = labels.values.iter().position(|label| match &self.mapping.positive {
            Some(positive) => fold(label) == fold(positive),
            None => yes_or_no(label) == Some(true),
        });
        let unsaid =
            || Error::invalid("invalid_outcome", format!("set `positive` to the \"yes\" of {name}: one of {values}"));
        let yes = yes.ok_or_else(unsaid)?;
        outcome.kind = OutcomeKind::YesNo { yes: labels.values[yes].clone(), no: labels.values[1 - yes].clone() };
        Ok((outcome, indices(&labels).into_iter().map(|index| if yes == 1 { index } else { 1.0 - index }).collect()))
    }

    pub fn time(&self, column: &Column) -> Result<Times> {
        if column.is_mostly(is_count) {
            let values = read_numbers(column, self.marks, &self.lines, "a time is a number or a date")?;
            return Ok(Times { values, days_a_unit: self.mapping.time_unit.map(TimeUnit::days) });
        }
        Ok(Times { values: read_dates(column, self.format.date_order, &self.lines)?, days_a_unit: Some(1.0) })
    }

    pub fn propensities(&self, column: &Column) -> Result<Vec<f64>> {
        let values = read_numbers(column, self.marks, &self.lines, "a propensity is above 0 and at most 1")?;
        match values.iter().position(|&value| !(value > 0.0 && value <= 1.0)) {
            Some(row) => Err(column.fault("invalid_propensity", &self.lines, row, "is not above 0 and at most 1")),
            None => Ok(values),
        }
    }
}
