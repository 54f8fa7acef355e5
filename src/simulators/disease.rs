//! Diseases in which a treatment shifts one visit's outcome and leaves the course alone:
//!
//! ```text
//! course_t  = persistence · course_{t−1} + push(context_t) + drift
//! outcome_t = course_t + effect(subtype, treatment, context_t) + own response + noise
//! ```

use crate::domain::Schema;
use crate::numerics::Random;

pub struct Course {
    pub persistence: f64,
    pub drift_sd: f64,
    pub noise_sd: f64,
    /// The feature that holds the latest outcome seen, and at first the untreated course itself.
    pub latest_feature: usize,
    pub outcome_range: [f64; 2],
}

/// A feature that follows a stationary AR(1) process.
#[derive(Clone, Copy)]
pub struct Marker {
    pub feature: usize,
    pub mean: f64,
    pub sd: f64,
    pub lag: f64,
}

impl Marker {
    /// The mean and standard deviation of its next value.
    pub fn next(self, before: Option<&[f64]>) -> (f64, f64) {
        match before {
            Some(before) => (
                self.mean + self.lag * (before[self.feature] - self.mean),
                self.sd * (1.0 - self.lag * self.lag).sqrt(),
            ),
            None => (self.mean, self.sd),
        }
    }
}

pub trait Disease: Clone + Send + Sync + 'static {
    const COURSE: Course;

    fn schema(&self) -> Schema;
    fn shares(&self) -> &[f64];
    fn markers(&self, subtype: usize) -> impl Iterator<Item = Marker>;
    /// Fills in the features that are not markers, from a first visit's markers.
    fn admit(&self, context: &mut [f64], random: &mut Random);
    /// Fills in the features that follow from the latest outcome.
    fn examine(&self, _context: &mut [f64], _random: &mut Random) {}
    fn push(&self, context: &[f64]) -> f64;
    fn effect(&self, subtype: usize, treatment: usize, context: &[f64]) -> f64;
    fn own_sd(&self, treatment: usize) -> f64;
    fn usual_care(&self, context: &[f64]) -> Vec<f64>;
}
