//! mTS (Hong et al., 2020) with the perfect model: the exact posterior under a simulator's own equations.
//!
//! It shares no filter with the learned model, so each is a check on the other.

use serde::{Deserialize, Serialize};

use super::disease::Disease;
use crate::domain::Visit;
use crate::error::Result;
use crate::models::gaussians::{Gaussians, SAMPLES};
use crate::models::inputs::Inputs;
use crate::models::{Prediction, Predictor, Situation};
use crate::numerics::{add_scaled, noise_table, softmax};

pub struct PerfectModel<D> {
    disease: D,
    noise_variance: f64,
    /// Of a schema without ranges, so a reward is the outcome with the goal's sign.
    inputs: Inputs,
    noise: Vec<f32>,
}

/// Over the course, and then the own response to each treatment.
#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    context: Option<Vec<f64>>,
    log_weights: Vec<f64>,
    /// One for each subtype.
    means: Vec<Vec<f64>>,
    covariance: Vec<Vec<f64>>,
}

impl<D: Disease> PerfectModel<D> {
    pub fn new(disease: D, extra_noise: f64) -> Self {
        let inputs = Inputs::new(&disease.schema());
        let noise = noise_table(SAMPLES, inputs.treatments() + 1);
        Self { disease, noise_variance: D::COURSE.noise_sd.powi(2) + extra_noise.powi(2), inputs, noise }
    }

    /// Takes in a visit's context: its markers, and what it does to the course before the drift.
    fn arrive(&self, state: &mut State, context: &[f64]) {
        for (subtype, (log_weight, means)) in state.log_weights.iter_mut().zip(&mut state.means).enumerate() {
            for marker in self.disease.markers(subtype) {
                let (mean, sd) = marker.next(state.context.as_deref());
                *log_weight -= 0.5 * ((context[marker.feature] - mean) / sd).powi(2);
            }
            let before = if state.context.is_some() { means[0] } else { context[D::COURSE.latest_feature] };
            means[0] = D::COURSE.persistence * before + self.disease.push(context);
        }
        state.covariance[0].iter_mut().for_each(|entry| *entry *= D::COURSE.persistence);
        state.covariance.iter_mut().for_each(|row| row[0] *= D::COURSE.persistence);
        state.context = Some(context.to_vec());
    }

    fn posterior(&self, state: &State, context: &[f64]) -> Gaussians<'_> {
        let (mut state, treatments) = (state.clone(), self.inputs.treatments());
        self.arrive(&mut state, context);
        softmax(&mut state.log_weights);
        let outcome =
            |k: usize, a: usize| state.means[k][0] + state.means[k][1 + a] + self.disease.effect(k, a, context);
        Gaussians {
            means: (0..state.means.len() * treatments)
                .map(|i| self.inputs.reward(outcome(i / treatments, i % treatments)))
                .collect(),
            covariance: state.covariance.iter().enumerate().flat_map(|(i, row)| &row[..=i]).copied().collect(),
            weights: state.log_weights,
            tried: (0..treatments).collect(),
            apart: vec![0.0; treatments],
            link: None,
            noise: &self.noise,
            draws: 1,
            origin: 0.0,
            extrapolated: Vec::new(),
        }
    }
}

impl<D: Disease> Predictor for PerfectModel<D> {
    type State = State;

    fn start(&self) -> State {
        let (size, shares) = (self.inputs.treatments() + 1, self.disease.shares());
        let mut covariance = vec![vec![0.0; size]; size];
        (1..size).for_each(|slot| covariance[slot][slot] = self.disease.own_sd(slot - 1).powi(2));
        let log_weights = shares.iter().map(|share| share.ln()).collect();
        State { context: None, log_weights, means: vec![vec![0.0; size]; shares.len()], covariance }
    }

    fn observe(&self, state: &mut State, visit: Visit) -> Result<()> {
        self.arrive(state, visit.context);
        state.covariance[0][0] += D::COURSE.drift_sd.powi(2);
        let Some((treatment, outcome)) = visit.treatment.zip(visit.outcome) else { return Ok(()) };
        let cross: Vec<f64> = state.covariance.iter().map(|row| row[0] + row[1 + treatment]).collect();
        let variance = cross[0] + cross[1 + treatment] + self.noise_variance;
        for (subtype, (log_weight, means)) in state.log_weights.iter_mut().zip(&mut state.means).enumerate() {
            let error =
                outcome - means[0] - means[1 + treatment] - self.disease.effect(subtype, treatment, visit.context);
            *log_weight -= 0.5 * error * error / variance;
            add_scaled(means, error / variance, &cross);
        }
        state.covariance.iter_mut().zip(&cross).for_each(|(row, entry)| add_scaled(row, -entry / variance, &cross));
        Ok(())
    }

    fn predict<'a>(&'a self, state: &'a State, situation: &Situation) -> Result<Prediction<'a>> {
        Ok(self.posterior(state, situation.context).of_subtypes(&self.inputs))
    }
}
