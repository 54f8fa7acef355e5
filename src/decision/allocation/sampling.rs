//! Thompson sampling, on the mean of some posterior samples.

use super::rule::Rule;
use crate::decision::samples::{GROUPS, Samples, members};
use crate::error::Result;
use crate::models::{Draws, Situation};

pub struct Sampling;

impl Rule for Sampling {
    fn probabilities(&self, samples: &Samples, draws: u32) -> Vec<f64> {
        samples.share_of_wins(samples.situation.allowed, draws)
    }

    fn shortcut(
        &self,
        posterior: &dyn Draws,
        situation: &Situation,
        draws: u32,
        uniform: f64,
    ) -> Result<Option<usize>> {
        let group = (uniform * GROUPS as f64) as usize;
        let numbers = members(draws).iter().map(|draw| usize::from(draw[group]) & (posterior.sample_count() - 1));
        let sums = posterior.sum_of_samples(&Vec::from_iter(numbers))?;
        Ok(Some(situation.best(sums.into_iter().map(f64::from))))
    }
}
