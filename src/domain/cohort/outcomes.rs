//! The same visits, seen through another outcome.

use super::Cohort;
use crate::domain::{Outcome, OutcomeWeights};

impl Cohort {
    /// One outcome at each visit, or NaN where it is missing.
    pub fn outcomes(&self, index: usize) -> Vec<f64> {
        self.visits().map(|visit| visit.outcome_at(index).unwrap_or(f64::NAN)).collect()
    }

    pub fn set_outcomes(&mut self, index: usize, outcomes: Vec<f64>) {
        if let Some(place) = index.checked_sub(1) {
            let rows = self.columns.secondary.chunks_exact_mut(self.schema.secondary.len());
            rows.zip(outcomes).for_each(|(row, outcome)| row[place] = outcome);
        } else {
            self.columns.outcomes = outcomes;
        }
    }

    /// With one of its outcomes as the only one.
    pub fn of_outcome(&self, index: usize) -> Self {
        self.with_only(self.schema.outcome_at(index).clone(), self.outcomes(index))
    }

    /// With these numbers as the only outcome. It has the main one's goal.
    pub fn of_numbers(&self, name: &str, numbers: Vec<f64>) -> Self {
        let mut outcome = Outcome::number(name, self.schema.outcome.goal);
        outcome.summarise(&numbers, &self.summariser());
        self.with_only(outcome, numbers)
    }

    pub fn of_weighted_sum(&self, weights: &OutcomeWeights) -> Self {
        let factors = weights.factors(&self.schema);
        let sums = self.visits().map(|visit| visit.weighted_sum(&factors).unwrap_or(f64::NAN));
        self.of_numbers("the weighted sum of the outcomes", sums.collect())
    }

    fn with_only(&self, outcome: Outcome, outcomes: Vec<f64>) -> Self {
        let mut cohort = self.clone();
        (cohort.schema.outcome, cohort.columns.outcomes) = (outcome, outcomes);
        (cohort.schema.secondary, cohort.columns.secondary) = Default::default();
        cohort.mark_last_outcomes();
        cohort
    }
}
