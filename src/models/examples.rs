//! A cohort as model inputs, ready for training.

use std::ops::Range;
use std::sync::Arc;

use rand::seq::SliceRandom;

use super::inputs::Inputs;
use crate::domain::Cohort;
use crate::error::{Result, require};
use crate::limits;
use crate::numerics::Random;

#[derive(Clone)]
pub struct Examples<'a> {
    pub cohort: &'a Cohort,
    pub inputs: Inputs,
    /// (visits, inputs)
    rows: Arc<Vec<f64>>,
    /// For each visit. One past the last treatment stands for `other`.
    pub treatments: Vec<usize>,
    pub rewards: Vec<Option<f64>>,
}

impl<'a> Examples<'a> {
    pub fn new(cohort: &'a Cohort) -> Result<Self> {
        Self::with_inputs(cohort, Inputs::new(&cohort.schema))
    }

    pub fn with_inputs(cohort: &'a Cohort, inputs: Inputs) -> Result<Self> {
        let (cells, most) = (cohort.visit_count() * inputs.width, limits::TABLE_CELLS);
        require!(
            cells <= most,
            "too_many_rows",
            "the visits times the model's inputs come to {cells}; the limit is {most}"
        );
        let mut rows = Vec::with_capacity(cells);
        for patient in 0..cohort.patient_count() {
            let mut memory = inputs.start();
            for visit in cohort.history(patient) {
                inputs.push(&mut rows, &memory, visit.context, visit.day);
                inputs.remember(&mut memory, visit);
            }
        }
        let treatments = cohort.visits().map(|visit| visit.treatment.unwrap_or(inputs.treatments())).collect();
        let rewards = cohort.visits().map(|visit| visit.outcome.map(|outcome| inputs.reward(outcome))).collect();
        Ok(Self { cohort, inputs, rows: rows.into(), treatments, rewards })
    }

    pub fn row(&self, visit: usize) -> &[f64] {
        &self.rows[visit * self.inputs.width..][..self.inputs.width]
    }

    pub fn visits(&self, patient: usize) -> Range<usize> {
        self.cohort.rows(patient)
    }

    /// The visits of these patients that have an outcome.
    pub fn outcomes_of(&self, patients: &[usize]) -> impl Iterator<Item = (usize, f64)> {
        patients
            .iter()
            .flat_map(|&patient| self.visits(patient))
            .filter_map(|visit| Some((visit, self.rewards[visit]?)))
    }
}

/// The patients who have an outcome, in a random order.
pub fn shuffled_patients(cohort: &Cohort, random: &mut Random) -> Result<Vec<usize>> {
    let has_outcome = |&patient: &usize| cohort.history(patient).any(|visit| visit.outcome.is_some());
    let mut patients: Vec<usize> = (0..cohort.patient_count()).filter(has_outcome).collect();
    let count = patients.len();
    require!(count >= 5, "too_few_patients", "training needs 5 patients with an outcome, and there are {count}");
    patients.shuffle(random);
    Ok(patients)
}
