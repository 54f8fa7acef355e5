//! Predictions beside what came true.

use super::card::{Band, Estimate, HeldOut};
use crate::models::examples::Examples;
use crate::numerics::Moments;

const MOST_BANDS: usize = 10;
/// Fewer outcomes would say little, and too much about each patient.
const LEAST_IN_A_BAND: usize = 20;

/// Cuts (predicted, observed) pairs into bands of equal size.
pub fn calibration(mut pairs: Vec<[f64; 2]>) -> Vec<Band> {
    pairs.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let bands = (pairs.len() / LEAST_IN_A_BAND).min(MOST_BANDS);
    let band = |index: usize| {
        let pairs = &pairs[index * pairs.len() / bands..(index + 1) * pairs.len() / bands];
        let [predicted, observed]: [Moments; 2] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).collect());
        Band { count: pairs.len(), predicted: predicted.mean, observed: Estimate::from(&observed) }
    };
    (0..bands).map(band).collect()
}

/// Collects held-out predictions of rewards, and scores them in the outcome's own units.
#[derive(Default)]
pub struct Scorer {
    losses: Moments,
    /// (predicted, observed)
    pairs: Vec<[f64; 2]>,
}

impl Scorer {
    /// A reward, the reward predicted, and the likelihood that the prediction gave it.
    pub fn add(&mut self, reward: f64, predicted: f64, likelihood: f64) {
        self.losses.add(-likelihood.max(1e-100).ln());
        self.pairs.push([predicted, reward]);
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.losses.merge(other.losses);
        self.pairs.extend(other.pairs);
        self
    }

    pub fn log_loss(&self, Examples { inputs, .. }: &Examples) -> f64 {
        self.losses.mean + if inputs.likelihood().is_additive() { inputs.outcome_unit().ln() } else { 0.0 }
    }

    pub fn scores(&self, examples: &Examples, patients: usize) -> HeldOut {
        let squares: Moments = self.pairs.iter().map(|[predicted, reward]| (reward - predicted).powi(2)).collect();
        let rmse = examples.inputs.outcome_unit() * squares.mean.sqrt();
        HeldOut { patients, log_loss: Some(self.log_loss(examples)), rmse: Some(rmse), ..HeldOut::default() }
    }

    pub fn calibration(&self, examples: &Examples) -> Vec<Band> {
        calibration(self.pairs.iter().map(|pair| pair.map(|reward| examples.inputs.outcome(reward))).collect())
    }
}
