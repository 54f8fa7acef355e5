//! What a protocol makes of a prediction.

use super::samples::Samples;
use crate::error::Result;
use crate::models::{Posterior, check_finite};

/// What is expected of one outcome under each treatment, in its own units.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outlook {
    pub expected: Vec<f64>,
    /// 90%.
    pub intervals: Option<Vec<[f64; 2]>>,
}

impl Outlook {
    pub(super) fn of(posterior: &Posterior, samples: &Samples) -> Self {
        let interval = |ends: [f64; 2]| {
            let [a, b] = ends.map(|reward| posterior.inputs.outcome(reward));
            [a.min(b), a.max(b)]
        };
        let intervals = posterior.is_calibrated.then(|| samples.intervals().map(interval).collect());
        Self { expected: posterior.inputs.outcomes(&samples.mean), intervals }
    }
}

/// Every list but `secondary`, `subtypes` and `latent` has one entry a treatment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Decision {
    /// Of recommending each: its propensity.
    pub probabilities: Vec<f64>,
    /// Ranks the treatments: more is better.
    pub merits: Vec<f64>,
    /// In the outcome's own units.
    pub expected: Option<Vec<f64>>,
    /// 90%, for the expected outcome.
    pub intervals: Option<Vec<[f64; 2]>>,
    /// The same for each secondary outcome.
    pub secondary: Vec<Outlook>,
    /// With secondary outcomes, the weighted sum of all that are expected. More is better.
    pub utilities: Option<Vec<f64>>,
    pub probability_best: Option<Vec<f64>>,
    /// A planner's discounted sum of outcomes.
    pub long_term: Option<Vec<f64>>,
    /// A planner's weight on its POMDP, as against its kernel.
    pub phi: Option<f64>,
    pub subtypes: Option<Vec<f64>>,
    /// Where a continuous latent's posterior is centred.
    pub latent: Option<Vec<f64>>,
    /// Empty where the model cannot tell.
    pub extrapolated: Vec<bool>,
}

impl Decision {
    pub fn is_extrapolated(&self, treatment: usize) -> bool {
        self.extrapolated.get(treatment) == Some(&true)
    }

    /// The allowed treatments, best first, and those that are extrapolated last.
    pub fn ranking(&self, allowed: &[bool]) -> Vec<usize> {
        let mut ranking: Vec<usize> = (0..allowed.len()).filter(|&treatment| allowed[treatment]).collect();
        ranking.sort_by(|&a, &b| self.merits[b].total_cmp(&self.merits[a]));
        ranking.sort_by_key(|&treatment| self.is_extrapolated(treatment));
        ranking
    }

    /// Fails unless every number is finite.
    pub fn check(&self) -> Result<()> {
        let optional = [&self.expected, &self.utilities, &self.probability_best, &self.long_term, &self.subtypes];
        let numbers = self.probabilities.iter().chain(&self.merits).chain(optional.into_iter().flatten().flatten());
        let intervals = self.secondary.iter().map(|outlook| &outlook.intervals).chain([&self.intervals]);
        check_finite(numbers.chain(intervals.flatten().flatten().flatten()).chain(&self.phi))
    }
}
