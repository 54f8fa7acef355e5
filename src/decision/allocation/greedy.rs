//! The treatment with the best posterior mean.

use super::rule::Rule;
use crate::decision::samples::Samples;
use crate::error::Result;
use crate::models::{Draws, Situation};
use crate::numerics::one_hot;

pub struct Greedy;

impl Rule for Greedy {
    fn probabilities(&self, samples: &Samples, _: u32) -> Vec<f64> {
        one_hot(samples.situation.best(samples.mean.iter().copied()), samples.treatments)
    }

    fn shortcut(&self, posterior: &dyn Draws, situation: &Situation, _: u32, _: f64) -> Result<Option<usize>> {
        Ok(posterior.mean().map(|mean| situation.best(mean)))
    }
}
