//! A measurement, with normal noise and some outliers.

use serde_json::Value;

use super::kind::Kind;
use super::likelihood::{Gradient, Likelihood, Observation, Terms};
use crate::domain::Summary;
use crate::error::Result;
use crate::numerics::normal_density;

pub struct Number<'a>(pub &'a Summary);

impl Kind for Number<'_> {
    fn scale(&self) -> Summary {
        *self.0
    }

    fn read(&self, field: &str, value: &Value, confirmed: &[String]) -> Result<f64> {
        self.0.read(&|| field.to_owned(), field.strip_prefix("outcomes.").unwrap_or(field), value, confirmed)
    }
}

/// Outliers follow a Cauchy distribution of scale 2, whatever the subtype and treatment.
#[derive(Debug)]
pub struct ContaminatedNormal;

impl Likelihood for ContaminatedNormal {
    fn terms(
        &self,
        &Observation { reward, precision, inverse_sd, outlier_probability }: &Observation,
        mean: f64,
    ) -> Terms {
        let z = (reward - mean) * inverse_sd;
        let inlier = (1.0 - outlier_probability) * normal_density(z) * inverse_sd;
        let outlier = outlier_probability * 2.0 / (std::f64::consts::PI * (4.0 + reward * reward));
        let likelihood = inlier + outlier + 1e-100;
        let weight = inlier / likelihood;
        Terms { likelihood, score: weight * z * inverse_sd, curvature: weight * precision, saved: [z, weight] }
    }

    fn terms_backward(&self, observation: &Observation, terms: &Terms, grad: [f64; 3]) -> Gradient {
        let Observation { precision, inverse_sd, outlier_probability, .. } = *observation;
        let [grad_log, grad_score, grad_curvature] = grad;
        let [z, weight] = terms.saved;
        let (via_score, via_curvature) = (grad_score * terms.score, grad_curvature * terms.curvature);
        let grad_odds = (via_score + via_curvature) * (1.0 - weight);
        let (grad_inlier, grad_outlier) = (grad_log * weight + grad_odds, grad_log * (1.0 - weight) - grad_odds);
        Gradient {
            mean: grad_inlier * z * inverse_sd - grad_score * terms.curvature,
            variance: (0.5 * grad_inlier * (z * z - 1.0) - via_score - via_curvature) * precision,
            outlier_probability: grad_outlier * (1.0 - outlier_probability) - grad_inlier * outlier_probability,
        }
    }
}
