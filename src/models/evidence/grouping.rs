//! A feature's values in a few groups that a reader can name.

use super::records::Records;
use crate::domain::{Feature, FeatureKind};
use crate::models::bins::cuts;
use crate::numerics::significant;

/// A number with more values than this is cut at quantiles.
const FEW_VALUES: usize = 3;

pub struct Grouping {
    pub feature: String,
    kind: Kind,
    /// For each row. `None` where the value is missing.
    pub of_row: Vec<Option<u16>>,
}

enum Kind {
    Values(Vec<String>),
    /// The upper end of each group but the last.
    Ranges(Vec<f64>),
}

/// Those of a grouping's groups that answer yes.
#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Is(usize),
    UpTo(usize),
}

impl Question {
    pub fn holds(self, group: usize) -> bool {
        match self {
            Self::Is(value) => group == value,
            Self::UpTo(last) => group <= last,
        }
    }
}

impl Grouping {
    /// One for each feature, with numbers in about this many groups of equal size.
    pub fn all(records: &Records, groups: usize) -> Vec<Self> {
        let of_feature = |(index, feature): (usize, &Feature)| {
            let values = Vec::from_iter(records.rows.iter().map(|row| records.cohort.visit(row.visit).context[index]));
            Self::new(feature, &values, groups)
        };
        records.cohort.schema.features.iter().enumerate().map(of_feature).collect()
    }

    fn new(feature: &Feature, values: &[f64], groups: usize) -> Self {
        let grouped = |kind: Kind, group: &dyn Fn(f64) -> Option<usize>| {
            let of_row = values.iter().map(|&it| Some(group(Some(it).filter(|it| !it.is_nan())?)? as u16)).collect();
            Self { feature: feature.name.clone(), kind, of_row }
        };
        if let FeatureKind::Category { values, .. } = &feature.kind {
            return grouped(Kind::Values(values.clone()), &|value| Some(value as usize));
        }
        let mut known = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()).take(20_000));
        known.sort_by(f64::total_cmp);
        let distinct = Vec::from_iter(known.chunk_by(|a, b| a == b).map(|same| same[0]));
        if distinct.len() <= FEW_VALUES {
            let labels = distinct.iter().map(f64::to_string).collect();
            return grouped(Kind::Values(labels), &|value| distinct.iter().position(|&it| it == value));
        }
        // Each end is the fine cut nearest to a quantile, with enough digits to tell it from its neighbours.
        let fine = cuts(known.iter().map(|&value| value as f32).collect(), 100);
        let digits =
            2 + (known[known.len() / 2].abs() / (known[known.len() - 1] - known[0])).max(1.0).log10().ceil() as i32;
        let end = |group: usize| {
            let gap =
                |cut: &f32| known.partition_point(|&it| it <= f64::from(*cut)).abs_diff(group * known.len() / groups);
            fine.iter().copied().min_by_key(gap).map(|cut| significant(cut.into(), digits.max(3)))
        };
        let mut ends: Vec<f64> = (1..groups).filter_map(end).collect();
        ends.dedup();
        grouped(Kind::Ranges(ends.clone()), &|value| Some(ends.partition_point(|&end| end < value)))
    }

    pub fn count(&self) -> usize {
        match &self.kind {
            Kind::Values(labels) => labels.len(),
            Kind::Ranges(ends) => ends.len() + 1,
        }
    }

    pub fn is_ordered(&self) -> bool {
        matches!(self.kind, Kind::Ranges(_))
    }

    pub fn label(&self, group: usize) -> String {
        let ends = match &self.kind {
            Kind::Values(labels) => return labels[group].clone(),
            Kind::Ranges(ends) => ends,
        };
        match (group.checked_sub(1).map(|before| ends[before]), ends.get(group)) {
            (Some(low), Some(high)) => format!("over {low}, up to {high}"),
            (Some(low), None) => format!("over {low}"),
            (None, Some(high)) => format!("up to {high}"),
            (None, None) => "any".to_owned(),
        }
    }

    /// Each way to part the groups in two.
    pub fn questions(&self) -> Vec<Question> {
        match self.kind {
            Kind::Values(_) if self.count() > 2 => (0..self.count()).map(Question::Is).collect(),
            Kind::Values(_) => (1..self.count()).map(Question::Is).collect(),
            Kind::Ranges(_) => (0..self.count() - 1).map(Question::UpTo).collect(),
        }
    }

    /// A missing value answers no.
    pub fn answers(&self, question: Question, row: usize) -> bool {
        self.of_row[row].is_some_and(|group| question.holds(group.into()))
    }

    pub fn condition(&self, question: Question, answer: bool) -> String {
        let or_missing = if self.of_row.contains(&None) { " or missing" } else { "" };
        let state = match (question, &self.kind, answer) {
            (Question::UpTo(last), Kind::Ranges(ends), true) => format!("up to {}", ends[last]),
            (Question::UpTo(last), Kind::Ranges(ends), false) => format!("over {}{or_missing}", ends[last]),
            (Question::Is(group), _, false) if self.count() == 2 => format!("{}{or_missing}", self.label(1 - group)),
            (Question::Is(group) | Question::UpTo(group), _, true) => self.label(group),
            (Question::Is(group) | Question::UpTo(group), _, false) => format!("not {}", self.label(group)),
        };
        format!("{} is {state}", self.feature)
    }
}
