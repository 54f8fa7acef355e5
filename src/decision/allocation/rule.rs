//! What a rule of allocation must do.

use crate::decision::samples::Samples;
use crate::error::Result;
use crate::models::{Draws, Situation};

pub trait Rule {
    /// Of each treatment, and zero for one that is not allowed.
    fn probabilities(&self, samples: &Samples, draws: u32) -> Vec<f64>;

    /// A draw from those probabilities, where the rule knows a shorter way than through all the samples.
    fn shortcut(&self, _: &dyn Draws, _: &Situation, _draws: u32, _uniform: f64) -> Result<Option<usize>> {
        Ok(None)
    }
}
