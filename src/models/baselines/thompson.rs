//! Thompson sampling from scratch for each patient (Agrawal and Goyal, 2012 and 2013).
//!
//! Each treatment has its own Bayesian linear regression of the reward. With no context it is the plain bandit.

use serde::{Deserialize, Serialize};

use crate::domain::{Schema, Visit};
use crate::error::Result;
use crate::models::gaussians::{Gaussians, SAMPLES};
use crate::models::inputs::{Inputs, Memory};
use crate::models::{Posterior, Prediction, Predictor, Situation};
use crate::numerics::{add_scaled, dot, noise_table};

/// Rewards have variance 1 over all patients. One patient's are taken to have half of that as noise.
const NOISE: f64 = 0.5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    Nothing,
    EachContext,
    FirstContext,
}

pub struct Thompson {
    inputs: Inputs,
    reads: Reads,
    noise: Vec<f32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    memory: Memory,
    first: Option<Vec<f64>>,
    arms: Vec<Arm>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Arm {
    mean: Vec<f64>,
    /// (inputs, inputs)
    covariance: Vec<f64>,
}

impl Arm {
    fn cross(&self, inputs: &[f64]) -> Vec<f64> {
        self.covariance.chunks_exact(inputs.len()).map(|row| dot(row, inputs)).collect()
    }
}

impl Thompson {
    /// The schema supplies only the scales of the features and the outcome.
    pub fn new(schema: &Schema, reads: Reads) -> Self {
        Self { inputs: Inputs::new(schema), reads, noise: noise_table(SAMPLES, schema.treatments.len() + 1) }
    }

    fn row(&self, state: &State, context: &[f64], day: Option<f64>) -> Vec<f64> {
        match (self.reads, &state.first) {
            (Reads::Nothing, _) => vec![1.0],
            (Reads::FirstContext, Some(first)) => first.clone(),
            _ => self.inputs.row(&state.memory, context, day),
        }
    }

    fn posterior(&self, state: &State, situation: &Situation) -> Gaussians<'_> {
        let inputs = self.row(state, situation.context, situation.day);
        Gaussians {
            weights: vec![1.0],
            means: state.arms.iter().map(|arm| dot(&arm.mean, &inputs)).collect(),
            tried: Vec::new(),
            covariance: vec![0.0],
            apart: state.arms.iter().map(|arm| dot(&arm.cross(&inputs), &inputs).max(0.0)).collect(),
            link: None,
            noise: &self.noise,
            draws: 1,
            origin: 0.0,
            extrapolated: Vec::new(),
        }
    }
}

impl Predictor for Thompson {
    type State = State;

    fn start(&self) -> State {
        let width = if self.reads == Reads::Nothing { 1 } else { self.inputs.width };
        // A reward's prior variance is about 1, however many inputs share it.
        let covariance = (0..width * width).map(|entry| f64::from(entry % (width + 1) == 0) / width as f64).collect();
        State {
            memory: self.inputs.start(),
            first: None,
            arms: vec![Arm { mean: vec![0.0; width], covariance }; self.inputs.treatments()],
        }
    }

    fn observe(&self, state: &mut State, visit: Visit) -> Result<()> {
        let inputs = self.row(state, visit.context, visit.day);
        self.inputs.remember(&mut state.memory, visit);
        if let Some((treatment, reward)) = visit.treatment.zip(state.memory.reward) {
            let arm = &mut state.arms[treatment];
            let cross = arm.cross(&inputs);
            let (variance, error) = (dot(&cross, &inputs) + NOISE, reward - dot(&arm.mean, &inputs));
            add_scaled(&mut arm.mean, error / variance, &cross);
            arm.covariance
                .chunks_exact_mut(cross.len())
                .zip(&cross)
                .for_each(|(row, entry)| add_scaled(row, -entry / variance, &cross));
        }
        state.first.get_or_insert(inputs);
        Ok(())
    }

    fn predict<'a>(&'a self, state: &'a State, situation: &Situation) -> Result<Prediction<'a>> {
        Ok(Prediction::Posterior(Posterior::new(self.posterior(state, situation), &self.inputs)))
    }
}
