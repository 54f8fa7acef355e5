//! What one outcome says about the value that a subtype predicted for it.

use crate::maths::{normal_cdf, normal_density};

/// A reward, and the variance of the value behind it, noise included.
#[derive(Debug, Clone, Copy, Default)]
pub struct Observation {
    reward: f64,
    yes_no: bool,
    precision: f64,
    inverse_sd: f64,
    wild: f64,
    wild_density: f64,
}

/// With ℓ the log-likelihood as a function of the predicted mean, `pull` is ℓ′ and `shrink` stands for −ℓ″.
#[derive(Debug, Clone, Copy, Default)]
pub struct Verdict {
    pub likelihood: f64,
    pub pull: f64,
    pub shrink: f64,
    /// The error in standard deviations; for a yes or no, how far the mean lay on the side that came true.
    z: f64,
    /// The chance that the outcome is not wild; for a yes or no, φ(z) / Φ(z).
    weight: f64,
}

/// Derivatives of the loss by a verdict's mean, its variance, and the share of wild outcomes.
pub struct Slopes {
    pub mean: f64,
    pub variance: f64,
    pub wild: f64,
}

impl Observation {
    #[inline(always)]
    pub fn new(reward: f64, variance: f64, yes_no: bool, wild: f64) -> Self {
        // Wild outcomes follow a Cauchy distribution of scale 2, whatever the subtype and treatment.
        let wild_density = wild * 2.0 / (std::f64::consts::PI * (4.0 + reward * reward));
        let precision = variance.recip();
        Self { reward, yes_no, precision, inverse_sd: precision.sqrt(), wild, wild_density }
    }

    #[inline(always)]
    pub fn judge(&self, mean: f64) -> Verdict {
        let Self { reward, precision, inverse_sd, .. } = *self;
        if self.yes_no {
            // A probit likelihood, folded into the Gaussian belief by matching moments.
            let z = (reward * mean * inverse_sd).max(-30.0);
            let likelihood = normal_cdf(z);
            let weight = normal_density(z) / likelihood;
            return Verdict {
                likelihood,
                pull: reward * weight * inverse_sd,
                shrink: weight * (weight + z) * precision,
                z,
                weight,
            };
        }
        let z = (reward - mean) * inverse_sd;
        let tame = (1.0 - self.wild) * normal_density(z) * inverse_sd;
        let likelihood = tame + self.wild_density + 1e-100;
        let weight = tame / likelihood;
        Verdict { likelihood, pull: weight * z * inverse_sd, shrink: weight * precision, z, weight }
    }

    /// The reverse of `judge`, from the loss's derivatives by the log-likelihood, `pull` and `shrink`.
    #[inline(always)]
    pub fn slopes(&self, verdict: &Verdict, by_log: f64, by_pull: f64, by_shrink: f64) -> Slopes {
        let (Self { reward, precision, inverse_sd, .. }, Verdict { z, weight, .. }) = (*self, *verdict);
        let (pulled, shrunk) = (by_pull * verdict.pull, by_shrink * verdict.shrink);
        if self.yes_no {
            let bend = weight * (weight + z);
            let bend_slope = weight * (1.0 - bend) - bend * (weight + z);
            let by_z = by_log * weight - by_pull * reward * bend * inverse_sd + by_shrink * bend_slope * precision;
            let variance = -(0.5 * (by_z * z + pulled) + shrunk) * precision;
            return Slopes { mean: by_z * reward * inverse_sd, variance, wild: 0.0 };
        }
        let by_odds = (pulled + shrunk) * (1.0 - weight);
        let (by_log_tame, by_log_wild) = (by_log * weight + by_odds, by_log * (1.0 - weight) - by_odds);
        Slopes {
            mean: by_log_tame * z * inverse_sd - by_pull * verdict.shrink,
            variance: (0.5 * by_log_tame * (z * z - 1.0) - pulled - shrunk) * precision,
            wild: by_log_wild * (1.0 - self.wild) - by_log_tame * self.wild,
        }
    }
}
