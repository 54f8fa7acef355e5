//! A response surface under the filter, which then follows only a patient's own departure from it:
//!
//! ```text
//! latent value of treatment a = surface(covariates, a) + unit · the filter's value
//! ```
//!
//! For an additive outcome the unit is this patient's residual spread, and the filter reads standardised residuals.
//! For a yes or no the unit is 1, and the surface is an offset in probits.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::models::covariates::{Covariates, Moment};
use crate::models::gaussians::Gaussians;
use crate::models::inputs::Inputs;
use crate::models::surface::Surface;
use crate::numerics::{Arrays, damaged};

/// The name of an array with each input's linear weight. It sizes the doubt that a never measured feature adds.
pub const SLOPES: &str = "nonlinear.slopes";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Header {
    pub covariates: Covariates,
    pub link: Link,
    pub surface: Surface,
}

/// From the surface's scale to the filter's.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Link {
    /// The root mean square of held-out residuals, on the surface's working scale.
    pub residual_sd: f64,
    /// A probit over all patients is flatter than one patient's own, by the root of the filter's total variance.
    pub probit_gain: f64,
}

impl Link {
    /// The latent value for one of the surface's means, and its change for a change of 1 in that mean.
    pub fn latent(&self, inputs: &Inputs, mean: f64) -> (f64, f64) {
        match inputs.likelihood().is_additive() {
            true => (inputs.reward(mean), inputs.outcome_unit().recip()),
            false => (inputs.schema().outcome.goal.sign() * self.probit_gain * mean, self.probit_gain),
        }
    }

    fn unit(&self, inputs: &Inputs, working_unit: f64) -> f64 {
        match inputs.likelihood().is_additive() {
            true => (self.residual_sd * working_unit / inputs.outcome_unit()).clamp(1e-12, 1e3),
            false => 1.0,
        }
    }

    pub fn at(&self, inputs: &Inputs, mean: f64, working_unit: f64) -> Departure {
        let is_additive = inputs.likelihood().is_additive();
        Departure { from: self.latent(inputs, mean).0, unit: self.unit(inputs, working_unit), is_additive }
    }
}

/// Where the filter's value starts from at one visit, and in what unit.
#[derive(Clone, Copy)]
pub struct Departure {
    from: f64,
    pub unit: f64,
    is_additive: bool,
}

impl Departure {
    /// The reward and the offset that the filter reads.
    pub fn to_filter(self, reward: f64) -> (f64, f64) {
        if self.is_additive { (((reward - self.from) / self.unit).clamp(-1e3, 1e3), 0.0) } else { (reward, self.from) }
    }

    /// The inverse, for a reward that the filter expects.
    pub fn to_reward(self, expected: f64) -> f64 {
        if self.is_additive { self.from + self.unit * expected } else { expected }
    }
}

/// Its methods take unclipped inputs.
pub struct Nonlinear {
    pub covariates: Covariates,
    link: Link,
    surface: Surface,
    slopes: Vec<f64>,
}

impl Nonlinear {
    pub fn load(inputs: &Inputs, Header { covariates, link, surface }: Header, arrays: &Arrays) -> Result<Self> {
        let is_sound = covariates.suit(inputs) && link.residual_sd >= 0.0 && (0.0..10.0).contains(&link.probit_gain);
        let flat = arrays.by_name.iter().map(|(name, (_, values))| (name.clone(), values.clone()));
        let load = || Surface::load(surface, flat.collect(), covariates.names(inputs).len(), inputs.treatments());
        let surface = is_sound.then(load).flatten().ok_or_else(|| damaged("its response surface is impossible"))?;
        Ok(Self { slopes: arrays.get_f64(SLOPES, &[inputs.width])?, covariates, link, surface })
    }

    pub fn departure(&self, inputs: &Inputs, moment: Moment, treatment: usize) -> Departure {
        let (row, last_outcome) = self.covariates.row(inputs, moment);
        let (mean, working_unit) = self.surface.mean(&row, last_outcome, treatment);
        self.link.at(inputs, mean, working_unit)
    }

    pub fn unit(&self, inputs: &Inputs, moment: Moment) -> f64 {
        let (row, last_outcome) = self.covariates.row(inputs, moment);
        self.link.unit(inputs, self.surface.unit(&row, last_outcome))
    }

    /// Turns the filter's posterior into one over the whole latent value. Returns the spread of such patients' values.
    pub fn add_to(&self, posterior: &mut Gaussians, inputs: &Inputs, moment: Moment) -> f64 {
        let (row, last_outcome) = self.covariates.row(inputs, moment);
        let predicted = self.surface.predict(&row, last_outcome);
        let unit = self.link.unit(inputs, predicted.unit);
        let scale = self.link.latent(inputs, 0.0).1;
        for (value, &mean) in posterior.means.iter_mut().zip(predicted.means.iter().cycle()) {
            *value = self.link.latent(inputs, mean).0 + unit * *value;
        }
        for (apart, own) in posterior.apart.iter_mut().zip(predicted.own_variances) {
            *apart = unit.powi(2) * *apart + scale.powi(2) * own;
        }
        let unknown = inputs.unknown(moment.memory, moment.context);
        let unmeasured: f64 = unknown.iter().map(|&(input, variance)| self.slopes[input].powi(2) * variance).sum();
        posterior.covariance.iter_mut().for_each(|entry| *entry *= unit.powi(2));
        posterior.covariance[0] += scale.powi(2) * predicted.common_variance + unmeasured;
        posterior.origin = if posterior.link.is_none() { posterior.means[0] } else { 0.0 };
        scale * predicted.unit
    }
}
