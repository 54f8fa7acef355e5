//! The quasi-likelihood of an outcome with a long tail. It discounts no far value, so each estimate is the best linear
//! one for the mean, whatever the tail. For a Poisson count with a gamma rate, that is the posterior mean itself.

use super::likelihood::{Gradient, Likelihood, Observation, Terms};
use crate::numerics::normal_density;

#[derive(Debug)]
pub struct Normal;

impl Likelihood for Normal {
    fn terms(&self, &Observation { reward, precision, inverse_sd, .. }: &Observation, mean: f64) -> Terms {
        let z = (reward - mean) * inverse_sd;
        let likelihood = normal_density(z) * inverse_sd + 1e-100;
        Terms { likelihood, score: z * inverse_sd, curvature: precision, saved: [z, 1.0] }
    }

    fn terms_backward(&self, observation: &Observation, terms: &Terms, grad: [f64; 3]) -> Gradient {
        let ([grad_log, grad_score, grad_curvature], [z, _]) = (grad, terms.saved);
        let variance = 0.5 * grad_log * (z * z - 1.0) - grad_score * terms.score - grad_curvature * terms.curvature;
        Gradient {
            mean: grad_log * terms.score - grad_score * terms.curvature,
            variance: variance * observation.precision,
            outlier_probability: 0.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backward_pass_matches_finite_differences() {
        let observation = |variance| Observation::new(1.3, variance, 0.1);
        let loss = |mean: f64, variance: f64| {
            let terms = Normal.terms(&observation(variance), mean);
            0.7 * terms.likelihood.ln() - 0.4 * terms.score + 1.9 * terms.curvature
        };
        let gradient =
            Normal.terms_backward(&observation(2.0), &Normal.terms(&observation(2.0), -0.5), [0.7, -0.4, 1.9]);
        assert!(((loss(-0.4999, 2.0) - loss(-0.5001, 2.0)) / 2e-4 - gradient.mean).abs() < 1e-6);
        assert!(((loss(-0.5, 2.0001) - loss(-0.5, 1.9999)) / 2e-4 - gradient.variance).abs() < 1e-6);
    }
}
