//! The records as the learners see them: standardised inputs, and the outcome on its working scale.

use std::ops::Range;

use rand::seq::SliceRandom;

use super::Observations;
use super::scale::Scale;
use crate::models::bins::cuts;
use crate::numerics::random;

pub const FOLDS: usize = 5;
/// Bounds the memory of one learner. Each fold draws its own patients, so together they see more.
const MAX_TRAINING_ROWS: usize = 400_000;
const MAX_CUTS: usize = 127;

pub struct Design<'a> {
    /// rows × width
    inputs: Vec<f32>,
    pub width: usize,
    pub targets: Vec<f64>,
    pub treatments: &'a [usize],
    pub treatment_count: usize,
    pub is_yes_no: bool,
    /// Each patient's rows, in a fixed shuffled order. Patient `i` is held out of fold `i % FOLDS`.
    pub patients: Vec<Range<usize>>,
    /// For each input, where a tree may split it, ascending.
    pub cuts: Vec<Vec<f32>>,
}

/// The folds do not depend on the seed, which would only add noise to the effects.
pub fn shuffled_patients(observations: &Observations) -> Vec<Range<usize>> {
    let mut patients: Vec<Range<usize>> = Vec::new();
    for visits in observations.patients.chunk_by(|a, b| a == b) {
        let start = patients.last().map_or(0, |rows| rows.end);
        patients.push(start..start + visits.len());
    }
    patients.shuffle(&mut random(0, 0));
    // Dealing patients out by treatment, and by event, gives each fold its share of the rare ones.
    let has_event = |row: usize| observations.is_yes_no && observations.outcomes[row] > 0.5;
    patients.sort_by_key(|rows| (observations.treatments[rows.start], rows.clone().any(has_event)));
    let whole = patients.len() / FOLDS * FOLDS;
    patients[..whole].as_chunks_mut::<FOLDS>().0.shuffle(&mut random(0, 1));
    patients
}

impl<'a> Design<'a> {
    pub fn new(observations: &Observations<'a>, scale: &Scale, patients: Vec<Range<usize>>) -> Self {
        let mut inputs = Vec::with_capacity(observations.outcomes.len() * scale.width());
        let mut targets = Vec::with_capacity(observations.outcomes.len());
        for (row, outcome) in observations.outcomes.iter().enumerate() {
            let encoded = scale.encode(observations.row(row), observations.last_outcomes[row]);
            targets.push((outcome - encoded.offset) / encoded.unit);
            inputs.extend(encoded.inputs);
        }
        let width = scale.width();
        let sample: Vec<usize> = patients.iter().cloned().flatten().take(50_000).collect();
        let column = |input: usize| sample.iter().map(|row| inputs[row * width + input]).collect();
        let cuts = (0..width).map(|input| cuts(column(input), MAX_CUTS)).collect();
        let &Observations { treatments, treatment_count, is_yes_no, .. } = observations;
        Self { inputs, width, targets, treatments, treatment_count, is_yes_no, patients, cuts }
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.inputs[row * self.width..][..self.width]
    }

    /// How many of an input's cuts lie below its value.
    pub fn bin(&self, row: usize, input: usize) -> u8 {
        self.cuts[input].partition_point(|&cut| cut < self.row(row)[input]) as u8
    }

    pub fn held_out(&self, fold: usize) -> impl Iterator<Item = Range<usize>> {
        self.patients.iter().skip(fold).step_by(FOLDS).cloned()
    }

    /// The patients that a fold learns from. A lone patient is not held out.
    pub fn training(&self, fold: usize) -> Vec<Range<usize>> {
        let is_kept = |&index: &usize| index % FOLDS != fold || self.patients.len() == 1;
        let mut kept: Vec<_> = (0..self.patients.len()).filter(is_kept).map(|i| self.patients[i].clone()).collect();
        kept.shuffle(&mut random(1, fold as u64));
        kept.truncate((self.patients.len() * MAX_TRAINING_ROWS).div_ceil(self.targets.len()));
        kept
    }

    /// The share of yes among some patients' rows, kept off 0 and 1.
    pub fn event_rate(&self, patients: &[Range<usize>]) -> f64 {
        let events: f64 = patients.iter().cloned().flatten().map(|row| self.targets[row]).sum();
        (events + 0.5) / (row_count(patients) as f64 + 1.0)
    }
}

pub fn row_count(patients: &[Range<usize>]) -> usize {
    patients.iter().map(Range::len).sum()
}
