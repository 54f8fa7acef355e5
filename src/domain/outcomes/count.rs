//! A number of events, negative binomial around its mean.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Likelihood;
use super::kind::Kind;
use super::normal::Normal;
use super::number::Number;
use crate::domain::Summary;
use crate::error::{Result, require};
use crate::numerics::chi_squared_quantile;

/// No patient is expected to have fewer events than this share of the mean.
const FLOOR: f64 = 0.01;
/// With a larger mean or spread, a gamma distribution stands in for the sum over all counts.
const SUMMED: f64 = 200.0;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Count {
    #[serde(flatten)]
    pub summary: Summary,
    /// Whether the upload said so. Only then are other numbers refused.
    pub declared: bool,
}

impl Count {
    pub fn allows(number: f64) -> bool {
        number >= 0.0 && number.fract() == 0.0
    }
}

impl Kind for Count {
    fn likelihood(&self) -> &'static dyn Likelihood {
        &Normal
    }

    fn scale(&self) -> Summary {
        self.summary
    }

    fn read(&self, field: &str, value: &Value, confirmed: &[String]) -> Result<f64> {
        let is_allowed = !self.declared || value.as_f64().is_none_or(Self::allows);
        require!(is_allowed, "invalid_outcome", "{field} is a count, so it must be a whole number from 0 up");
        Number(&self.summary).read(field, value, confirmed)
    }

    fn bounded(&self, expected: f64) -> f64 {
        expected.max(FLOOR * self.summary.mean)
    }

    fn quantile(&self, mean: f64, variance: f64, share: f64) -> Option<f64> {
        let mean = mean.max(1e-9);
        let variance = variance.max(1.001 * mean);
        if mean.max(variance.sqrt()) > SUMMED {
            let freedom = 2.0 * mean * mean / variance;
            return Some((mean * chi_squared_quantile(share, freedom) / freedom).max(0.0).round());
        }
        // P(0) = pʳ, and P(k + 1) = P(k) (1 − p) (k + r) / (k + 1).
        let (p, r) = (mean / variance, mean * mean / (variance - mean));
        let (mut count, mut chance, mut left) = (0.0, p.powf(r), share);
        while chance < left && count < 100.0 * SUMMED {
            left -= chance;
            chance *= (1.0 - p) * (count + r) / (count + 1.0);
            count += 1.0;
        }
        Some(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::Moments;

    #[test]
    fn quantiles_have_the_mean_and_variance_that_were_asked_for() {
        for (mean, variance) in [(0.3, 0.9), (4.0, 4.0), (8.0, 120.0), (900.0, 40_000.0)] {
            let quantile = |step: i32| Count::default().quantile(mean, variance, (f64::from(step) + 0.5) / 4_000.0);
            let counts = Vec::from_iter((0..4_000).filter_map(quantile));
            assert!(counts.iter().copied().all(Count::allows));
            let moments: Moments = counts.into_iter().collect();
            assert!((moments.mean / mean - 1.0).abs() < 0.01 && (moments.sd().powi(2) / variance - 1.0).abs() < 0.03);
        }
    }
}
