//! Many patients' visits, held by column.

mod outcomes;
mod ranges;
mod visit;

use std::io::{BufWriter, Write};
use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::visit::Visit;
use super::Schema;
use crate::error::{Error, Result, require};
use crate::numerics::Moments;

const PART_BYTES: usize = 512 << 10;
/// A share of patients.
const FEW_SWITCH: f64 = 0.05;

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
        self.visits * (8 * (self.schema.features.len() + self.schema.secondary.len()) + 32)
    }

    /// With the copies in which censored times are completed, and those that show it through another outcome.
    pub fn bytes_with_views(&self) -> usize {
        let has_times = self.schema.outcomes().any(|outcome| outcome.time().is_some());
        self.bytes() * (1 + 3 * usize::from(has_times) + 2 * usize::from(!self.schema.secondary.is_empty()))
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
    /// (visits, secondary outcomes). It is stored after the rest, and only where there is any.
    #[serde(skip)]
    secondary: Vec<f64>,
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
    pub const FORMAT: i64 = 2;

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
        columns.secondary.extend(visit.secondary);
        columns.secondary.resize(columns.outcomes.len() * self.schema.secondary.len(), f64::NAN);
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
        let (columns, features, secondary) = (&self.columns, self.schema.features.len(), self.schema.secondary.len());
        Visit {
            context: &columns.contexts[row * features..][..features],
            day: known(columns.days[row]),
            treatment: columns.treatments[row].map(usize::from),
            outcome: known(columns.outcomes[row]),
            secondary: &columns.secondary[row * secondary..][..secondary],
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

    /// The visits in their stored form, in parts. The schema is kept apart from them.
    pub fn to_parts(&self) -> Vec<Vec<u8>> {
        let mut writer = postcard::to_io(&self.columns, BufWriter::with_capacity(PART_BYTES, Parts::default()));
        if !self.schema.secondary.is_empty() {
            writer = writer.and_then(|writer| postcard::to_io(&self.columns.secondary, writer));
        }
        writer.expect("numbers always serialise").into_inner().expect("memory takes every part").0
    }

    pub fn from_bytes(schema: Schema, format: i64, bytes: Vec<u8>) -> Result<Self> {
        require!(
            format <= Self::FORMAT,
            "newer_dataset",
            "the dataset has format {format}, so a newer release wrote it"
        );
        let (mut columns, rest): (Columns, _) = postcard::take_from_bytes(&bytes).map_err(Error::internal)?;
        if !schema.secondary.is_empty() {
            columns.secondary = postcard::from_bytes(rest).map_err(Error::internal)?;
        }
        Ok(Self { columns, ..Self::new(schema, false) })
    }

    /// Tells whether two cohorts hold the same visits.
    pub fn hash(&self) -> String {
        crate::ids::digest_of_parts(self.to_parts())
    }
}
