//! Many patients' visits, held by column.

use std::io::{BufWriter, Write};
use std::ops::Range;

use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{FeatureKind, OutcomeKind, Schema, Summary};
use crate::error::{Error, Result, require};
use crate::numerics::{Moments, normalise};

const PART_BYTES: usize = 512 << 10;
/// An end of a range stands as it is where this many patients share it.
const CROWD: usize = 5;
/// A share of patients.
const FEW_SWITCH: f64 = 0.05;

/// One step of a history, in a schema's terms.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Visit<'a> {
    /// One value a feature: a number, a category's index, or NaN where it is missing.
    pub context: &'a [f64],
    /// Days since any fixed moment.
    pub day: Option<f64>,
    /// `None` for a treatment that the schema does not know.
    pub treatment: Option<usize>,
    pub outcome: Option<f64>,
}

/// Histories without identifiers: a cohort cannot say who a patient is.
#[derive(Debug, Clone)]
pub struct Cohort {
    pub schema: Schema,
    /// Whether a simulator made these patients up.
    pub synthetic: bool,
    /// The program whose stored histories these are.
    pub program: Option<String>,
    /// The simulator that made them up, where it has a name.
    pub simulator: Option<String>,
    columns: Columns,
}

/// What is known of a cohort before it is read.
#[derive(Debug, Clone)]
pub struct CohortSize {
    pub schema: Schema,
    pub visits: usize,
}

impl CohortSize {
    /// The memory that the cohort takes.
    pub fn bytes(&self) -> usize {
        self.visits * (8 * self.schema.features.len() + 32)
    }
}

/// Missing numbers are NaN. This is also the stored form, so a change raises [`Cohort::FORMAT`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Columns {
    /// One past each patient's last row.
    ends: Vec<usize>,
    /// (visits, features)
    contexts: Vec<f64>,
    days: Vec<f64>,
    treatments: Vec<Option<u16>>,
    outcomes: Vec<f64>,
    propensities: Vec<f64>,
}

/// Keeps each write apart. Small parts fit into the memory that reading a table has freed, and one long buffer does not.
#[derive(Debug, Default)]
struct Parts(Vec<Vec<u8>>);

impl Write for Parts {
    fn write(&mut self, part: &[u8]) -> std::io::Result<usize> {
        self.0.push(part.to_vec());
        Ok(part.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub fn days(moment: Timestamp) -> f64 {
    moment.as_millisecond() as f64 / 86_400_000.0
}

fn known(value: f64) -> Option<f64> {
    (!value.is_nan()).then_some(value)
}

impl Cohort {
    /// Of the stored form.
    pub const FORMAT: i64 = 1;

    pub fn new(schema: Schema, synthetic: bool) -> Self {
        Self { schema, synthetic, program: None, simulator: None, columns: Columns::default() }
    }

    pub fn reserve(&mut self, visits: usize) {
        let Columns { contexts, days, treatments, outcomes, propensities, .. } = &mut self.columns;
        contexts.reserve(visits * self.schema.features.len());
        treatments.reserve(visits);
        [days, outcomes, propensities].into_iter().for_each(|column| column.reserve(visits));
    }

    /// Adds a visit to the current patient, with the chance that its treatment had of being given.
    pub fn push(&mut self, visit: Visit, propensity: Option<f64>) {
        let columns = &mut self.columns;
        columns.contexts.extend(visit.context);
        columns.days.push(visit.day.unwrap_or(f64::NAN));
        columns.treatments.push(visit.treatment.map(|treatment| treatment as u16));
        columns.outcomes.push(visit.outcome.unwrap_or(f64::NAN));
        columns.propensities.push(propensity.unwrap_or(f64::NAN));
    }

    /// Closes the current patient's history, if it has any visit.
    pub fn end_patient(&mut self) {
        if self.visit_count() > self.columns.ends.last().copied().unwrap_or(0) {
            self.columns.ends.push(self.visit_count());
        }
    }

    pub fn patient_count(&self) -> usize {
        self.columns.ends.len()
    }

    pub fn visit_count(&self) -> usize {
        self.columns.outcomes.len()
    }

    pub fn rows(&self, patient: usize) -> Range<usize> {
        patient.checked_sub(1).map_or(0, |before| self.columns.ends[before])..self.columns.ends[patient]
    }

    pub fn visit(&self, row: usize) -> Visit<'_> {
        let (columns, features) = (&self.columns, self.schema.features.len());
        Visit {
            context: &columns.contexts[row * features..][..features],
            day: known(columns.days[row]),
            treatment: columns.treatments[row].map(usize::from),
            outcome: known(columns.outcomes[row]),
        }
    }

    pub fn propensity(&self, row: usize) -> Option<f64> {
        known(self.columns.propensities[row])
    }

    pub fn history(&self, patient: usize) -> impl Iterator<Item = Visit<'_>> + Clone {
        self.rows(patient).map(|row| self.visit(row))
    }

    pub fn visits(&self) -> impl Iterator<Item = Visit<'_>> + Clone {
        (0..self.visit_count()).map(|row| self.visit(row))
    }

    /// Each visit with the same patient's next one.
    pub fn steps(&self) -> impl Iterator<Item = (Visit<'_>, Visit<'_>)> {
        (0..self.patient_count()).flat_map(|patient| self.history(patient).zip(self.history(patient).skip(1)))
    }

    /// For each treatment, its visits that have an outcome.
    pub fn support(&self) -> Vec<usize> {
        let mut counts = vec![0; self.schema.treatments.len()];
        self.visits().filter_map(|visit| visit.outcome.and(visit.treatment)).for_each(|given| counts[given] += 1);
        counts
    }

    /// Whether patients change treatment. A few who do, as in any trial, do not count.
    pub fn has_switches(&self) -> bool {
        let switched = |patient: usize| {
            let mut given = self.history(patient).filter_map(|visit| visit.treatment).peekable();
            let first = given.next()?;
            given.peek()?;
            Some(f64::from(given.any(|treatment| treatment != first)))
        };
        let returning: Moments = (0..self.patient_count()).filter_map(switched).collect();
        returning.mean > FEW_SWITCH && returning.count > FEW_SWITCH * self.patient_count() as f64
    }

    /// The least and the most that an outcome can be: an end at which outcomes pile up, or zero where none is negative.
    pub fn bounds(&self) -> [Option<f64>; 2] {
        let outcomes = || self.visits().filter_map(|visit| visit.outcome);
        let crowd = (outcomes().count() / 100).max(CROWD);
        let is_crowded = |&end: &f64| {
            let patients =
                (0..self.patient_count()).filter(|&p| self.history(p).any(|visit| visit.outcome == Some(end)));
            patients.count() >= CROWD && outcomes().filter(|&outcome| outcome == end).count() >= crowd
        };
        let [least, most] = [f64::min, f64::max].map(|end| outcomes().reduce(end));
        [least.filter(is_crowded).or(least.filter(|&least| least >= 0.0).map(|_| 0.0)), most.filter(is_crowded)]
    }

    /// Fills in the schema's ranges and shares from the visits.
    pub fn summarised(mut self) -> Self {
        let longest = (0..self.patient_count()).map(|patient| self.rows(patient).len()).max().unwrap_or(0);
        let is_made_up = self.synthetic && self.program.is_none();
        let summary_of = |values: &[f64]| {
            let summary = Summary::of(values.iter().copied());
            if is_made_up { summary } else { summary.hiding_rare_ends(values, (CROWD - 1) * longest + 1) }
        };
        let gaps: Vec<f64> = self.steps().filter_map(|(a, b)| Some((b.day? - a.day?).max(0.0).ln_1p())).collect();
        self.schema.log_gap = Some(summary_of(&gaps)).filter(|gaps| gaps.max - gaps.min > 0.2);
        let repeats = |feature: usize| {
            let pairs = self
                .steps()
                .take(10_000)
                .filter_map(|(before, after)| before.outcome.zip(known(after.context[feature])));
            let equal: Moments = pairs.map(|(outcome, value)| f64::from(outcome == value)).collect();
            matches!(self.schema.features[feature].kind, FeatureKind::Number(_))
                && equal.count >= 20.0
                && equal.mean > 0.99
        };
        let repeats: Vec<bool> = (0..self.schema.features.len()).map(repeats).collect();
        let (columns, width) = (&self.columns, self.schema.features.len());
        self.schema.features.par_iter_mut().enumerate().for_each(|(index, feature)| {
            let values: Vec<f64> =
                columns.contexts.chunks_exact(width).filter_map(|context| known(context[index])).collect();
            let missing = columns.outcomes.len() - values.len();
            feature.is_last_outcome = repeats[index];
            feature.missing = missing as f64 / columns.outcomes.len().max(1) as f64;
            match &mut feature.kind {
                FeatureKind::Number(summary) => *summary = summary_of(&values),
                FeatureKind::Category { shares, .. } if missing < columns.outcomes.len() => {
                    shares.fill(0.0);
                    values.iter().for_each(|&value| shares[value as usize] += 1.0);
                    normalise(shares);
                }
                FeatureKind::Category { .. } => {}
            }
        });
        if let OutcomeKind::Number(summary) = &mut self.schema.outcome.kind {
            *summary = summary_of(&columns.outcomes);
        }
        self
    }

    /// The visits in their stored form, in parts. The schema is kept apart from them.
    pub fn to_parts(&self) -> Vec<Vec<u8>> {
        let writer = postcard::to_io(&self.columns, BufWriter::with_capacity(PART_BYTES, Parts::default()));
        writer.expect("numbers always serialise").into_inner().expect("memory takes every part").0
    }

    pub fn from_bytes(schema: Schema, format: i64, bytes: Vec<u8>) -> Result<Self> {
        require!(
            format == Self::FORMAT,
            "newer_dataset",
            "the dataset has format {format}, so a newer release wrote it"
        );
        Ok(Self {
            schema,
            synthetic: false,
            program: None,
            simulator: None,
            columns: postcard::from_bytes(&bytes).map_err(Error::internal)?,
        })
    }

    /// Tells whether two cohorts hold the same visits.
    pub fn hash(&self) -> String {
        crate::ids::digest_of_parts(self.to_parts())
    }
}
