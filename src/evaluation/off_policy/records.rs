//! The visits in the three forms that an evaluation needs.

use std::borrow::Cow;

use crate::domain::{Cohort, OutcomeWeights};
use crate::error::Result;
use crate::models::evidence::Completion;
use crate::progress::Progress;

pub struct Records<'a> {
    pub(super) recorded: &'a Cohort,
    /// With censored times completed.
    completed: Cow<'a, Cohort>,
    summed: Option<Cohort>,
}

impl<'a> Records<'a> {
    pub fn new(recorded: &'a Cohort, weights: &OutcomeWeights, progress: &Progress) -> Result<Self> {
        let completed = Completion::of(recorded, progress)?.cohort;
        let summed = weights.0.values().any(|&weight| weight > 0.0).then(|| completed.of_weighted_sum(weights));
        Ok(Self { recorded, completed, summed })
    }

    /// With the one outcome that gives a policy its value.
    pub fn scored(&self) -> &Cohort {
        self.summed.as_ref().unwrap_or(&self.completed)
    }
}
