//! One step of a history, in a schema's terms.

use super::known;

/// A censored time is negative.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Visit<'a> {
    /// One value a feature: a number, a category's index, or NaN where it is missing.
    pub context: &'a [f64],
    /// Days since any fixed moment.
    pub day: Option<f64>,
    /// `None` for a treatment that the schema does not know.
    pub treatment: Option<usize>,
    pub outcome: Option<f64>,
    /// One value a secondary outcome, or NaN where it is missing. It may be empty where all are.
    pub secondary: &'a [f64],
}

impl Visit<'_> {
    /// As in `Schema::outcomes`.
    pub fn outcome_at(&self, index: usize) -> Option<f64> {
        index.checked_sub(1).map_or(self.outcome, |place| known(*self.secondary.get(place)?))
    }

    /// The main outcome plus each secondary one times its factor, if all that count are known.
    pub fn weighted_sum(&self, factors: &[f64]) -> Option<f64> {
        let mut terms = (1..).zip(factors).filter(|(_, factor)| **factor != 0.0);
        terms.try_fold(self.outcome?, |sum, (index, factor)| Some(sum + factor * self.outcome_at(index)?))
    }
}
