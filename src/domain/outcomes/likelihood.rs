//! How a reward arises from a latent value that is normally distributed.

use crate::numerics::normal_density;

/// A reward, and the variance of the latent value behind it, noise included.
#[derive(Debug, Clone, Copy, Default)]
pub struct Observation {
    pub(super) reward: f64,
    pub(super) precision: f64,
    pub(super) inverse_sd: f64,
    pub(super) outlier_probability: f64,
}

impl Observation {
    #[inline(always)]
    pub fn new(reward: f64, variance: f64, outlier_probability: f64) -> Self {
        let precision = variance.recip();
        Self { reward, precision, inverse_sd: precision.sqrt(), outlier_probability }
    }
}

/// With ℓ the log-likelihood as a function of the latent mean, `score` is ℓ′ and `curvature` stands for −ℓ″.
#[derive(Debug, Clone, Copy, Default)]
pub struct Terms {
    pub likelihood: f64,
    pub score: f64,
    pub curvature: f64,
    /// Two values that the backward pass needs again.
    pub(super) saved: [f64; 2],
}

/// Derivatives of the loss by the latent mean, by its variance, and by the log-odds of an outlier.
pub struct Gradient {
    pub mean: f64,
    pub variance: f64,
    pub outlier_probability: f64,
}

/// The defaults are those of additive noise.
pub trait Likelihood: std::fmt::Debug + Send + Sync {
    /// Whether a reward is the latent value plus noise. If not, the latent value's scale is set by a noise of 1.
    fn is_additive(&self) -> bool {
        true
    }

    fn terms(&self, observation: &Observation, mean: f64) -> Terms;

    /// From the loss's derivatives by the log-likelihood, the score and the curvature.
    fn terms_backward(&self, observation: &Observation, terms: &Terms, grad: [f64; 3]) -> Gradient;

    /// The expected reward, where the latent value has this mean and variance.
    fn expected(&self, mean: f64, _variance: f64) -> f64 {
        mean
    }

    /// The same, for a reward that has been seen and was given this likelihood.
    fn expected_given(&self, mean: f64, _reward: f64, _likelihood: f64) -> f64 {
        mean
    }

    /// A reward with this expectation, from a standard normal number.
    fn sample(&self, expected: f64, noise_variance: f64, normal: f64) -> f64 {
        expected + normal * noise_variance.sqrt()
    }

    /// In a generalised linear model, the expected reward and its slope in the linear term.
    fn inverse_link(&self, linear: f64) -> (f64, f64) {
        (linear, 1.0)
    }

    /// A reward's likelihood in that model, whose residuals have this standard deviation.
    fn density(&self, reward: f64, expected: f64, sd: f64) -> f64 {
        normal_density((reward - expected) / sd) / sd
    }
}
