//! The encoder: a Kalman filter for each subtype, all sharing one covariance, and a gate that weighs them.
//!
//! ```text
//! effect_t = effect_a + head_a · x_t + response_ka + own_a
//! course_t = persistence · course_{t−1} + carry · effect_{t−1} + drive · x_t + drift      (start · x_1 at first)
//! reward_t = direct · x_t + course_t + level_k + own level + effect_t + noise
//! ```
//!
//! The state has a slot for the course, one for the patient's own level, and one for each treatment that they have
//! tried. A visit therefore costs the same however long the history is and however many treatments exist.

use serde::{Deserialize, Serialize};

use super::weights::{Dynamics, Weights};
use crate::domain::{Observation, Terms};
use crate::models::gaussians::packed;
use crate::numerics::{add_scaled, dot, normalise};

pub const COURSE: usize = 0;
pub const LEVEL: usize = 1;
pub const FIRST_TRIED: usize = 2;

/// No run of outcomes rules a subtype out for good.
const LEAST_EVIDENCE: f64 = 1e-100;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Filter {
    pub visits: usize,
    first_inputs: Vec<f64>,
    /// Σ x_t over earlier visits, with half weight on the first.
    summed_inputs: Vec<f64>,
    /// For each subtype, the likelihood of the outcomes so far, scaled to sum to one.
    evidence: Vec<f64>,
    pub tried: Vec<usize>,
    /// (slots, subtypes)
    pub means: Vec<f64>,
    /// Packed (slots, slots).
    pub covariance: Vec<f64>,
}

/// One visit as the filter reads it.
#[derive(Debug, Clone, Copy)]
pub struct FilterInput<'a> {
    pub inputs: &'a [f64],
    pub treatment: usize,
    pub reward: Option<f64>,
    /// What is added to the prognosis and to this treatment's effect.
    pub offsets: [f64; 2],
}

/// One step's intermediate values, which the backward pass needs.
#[derive(Debug, Clone, Default)]
pub struct FilterStep {
    pub gate_inputs: Vec<f64>,
    /// Each subtype's probability before this outcome, and after it.
    pub before: Vec<f64>,
    pub after: Vec<f64>,
    pub slot: usize,
    pub observation: Observation,
    pub terms: Vec<Terms>,
    /// The expected value behind the outcome, before it was seen.
    pub predicted: f64,
    /// Each slot's covariance with that value.
    pub cross: Vec<f64>,
    pub curvature: f64,
    /// For each subtype, the course and the effect that were carried on.
    pub carried: Vec<[f64; 2]>,
    /// For each slot, its covariance with those two.
    pub carried_covariance: Vec<[f64; 2]>,
}

impl Filter {
    /// Makes this the state of a new patient, and keeps its memory.
    #[inline(always)]
    pub fn restart(&mut self, weights: &Weights, dynamics: &Dynamics) {
        let subtypes = weights.shape.subtypes;
        self.visits = 0;
        self.tried.clear();
        refill(&mut self.evidence, subtypes, 1.0 / subtypes as f64);
        refill(&mut self.means, FIRST_TRIED * subtypes, 0.0);
        refill(&mut self.covariance, packed(FIRST_TRIED, 0), 0.0);
        self.covariance[packed(LEVEL, LEVEL)] = dynamics.level;
    }

    /// What the inputs add to the course at the coming visit, and the variance of its drift.
    #[inline(always)]
    pub fn push_on_course(&self, weights: &Weights, dynamics: &Dynamics, inputs: &[f64]) -> (f64, f64) {
        let layout = &weights.layout;
        let (block, drift) =
            if self.visits == 0 { (&layout.start, dynamics.first_drift) } else { (&layout.drive, dynamics.drift) };
        (dot(&weights.values[block.clone()], inputs), drift)
    }

    /// Fills `step.before` with each subtype's probability, given the outcomes so far and the inputs up to these.
    ///
    /// The gate reads the mean of the first and latest inputs, and the trapezoid sum of them all. Where features
    /// follow an AR(1) process around a subtype's mean, the exact log-odds are linear in just these two.
    #[inline(always)]
    pub fn weigh_subtypes(&self, weights: &Weights, inputs: &[f64], step: &mut FilterStep) {
        let FilterStep { gate_inputs, before, .. } = step;
        refill(before, weights.shape.subtypes, 1.0);
        if before.len() == 1 {
            return;
        }
        refill(gate_inputs, 2 * inputs.len(), 0.0);
        let (ends, trail) = gate_inputs.split_at_mut(inputs.len());
        add_scaled(ends, 0.5, inputs);
        add_scaled(ends, 0.5, if self.visits == 0 { inputs } else { &self.first_inputs });
        if self.visits > 0 {
            // Past the horizon no training checked how evidence adds up, so it grows more slowly and then stops.
            let horizons = self.visits as f64 / weights.shape.horizon.max(1) as f64;
            let scale = horizons.min(horizons.sqrt()).min(3.0) / self.visits as f64;
            add_scaled(trail, scale, &self.summed_inputs);
            add_scaled(trail, 0.5 * scale, inputs);
        }
        for (subtype, logit) in before.iter_mut().enumerate() {
            *logit = dot(&weights.values[weights.gate_of(subtype)], gate_inputs);
        }
        let top = before.iter().fold(f64::NEG_INFINITY, |top, &logit| if logit > top { logit } else { top });
        for (chance, evidence) in before.iter_mut().zip(&self.evidence) {
            *chance = (*chance - top).exp() * evidence;
        }
        normalise(before);
    }

    /// Updates on a visit and predicts the next. Returns the likelihood of its outcome given all before it, or 1 where it has none.
    #[inline(always)]
    pub fn step(&mut self, weights: &Weights, dynamics: &Dynamics, input: FilterInput, step: &mut FilterStep) -> f64 {
        let (subtypes, inputs) = (weights.shape.subtypes, input.inputs);
        let slot = self.slot_of(input.treatment, subtypes, dynamics);
        let (push, drift) = self.push_on_course(weights, dynamics, inputs);
        self.means[..subtypes].iter_mut().for_each(|course| *course += push);
        self.covariance[packed(COURSE, COURSE)] += drift;

        let effect = weights.effect(input.treatment, inputs) + input.offsets[1];
        step.slot = slot;
        step.carried.clear();
        step.carried.extend(
            weights.values[weights.responses_to(input.treatment)].iter().map(|response| [0.0, effect + response]),
        );
        let likelihood = match input.reward {
            Some(reward) => self.update(weights, dynamics, input, reward, step),
            None => 1.0,
        };
        self.predict(dynamics, step);

        if self.visits == 0 {
            inputs.clone_into(&mut self.first_inputs);
            refill(&mut self.summed_inputs, inputs.len(), 0.0);
        }
        add_scaled(&mut self.summed_inputs, if self.visits == 0 { 0.5 } else { 1.0 }, inputs);
        self.visits += 1;
        likelihood
    }

    #[inline(always)]
    fn slot_of(&mut self, treatment: usize, subtypes: usize, dynamics: &Dynamics) -> usize {
        if let Some(index) = self.tried.iter().position(|&tried| tried == treatment) {
            return FIRST_TRIED + index;
        }
        let slot = FIRST_TRIED + self.tried.len();
        self.tried.push(treatment);
        self.means.resize((slot + 1) * subtypes, 0.0);
        self.covariance.resize(packed(slot, slot), 0.0);
        self.covariance.push(dynamics.own[treatment]);
        slot
    }

    /// The Kalman update step: means += score · cross, covariance −= curvature · cross crossᵀ.
    #[inline(always)]
    fn update(
        &mut self,
        weights: &Weights,
        dynamics: &Dynamics,
        input: FilterInput,
        reward: f64,
        step: &mut FilterStep,
    ) -> f64 {
        self.weigh_subtypes(weights, input.inputs, step);
        let FilterStep { before, after, slot, observation, terms, predicted, cross, curvature, carried, .. } = step;
        let (subtypes, slots, seen) = (before.len(), FIRST_TRIED + self.tried.len(), [COURSE, LEVEL, *slot]);
        cross.clear();
        cross.extend((0..slots).map(|i| seen.iter().map(|&j| self.covariance[packed(i, j)]).sum::<f64>()));
        let variance = seen.iter().map(|&i| cross[i]).sum::<f64>().max(0.0) + dynamics.noise;
        *observation = Observation::new(reward, variance, dynamics.outlier_probability);

        let direct = dot(&weights.values[weights.layout.direct.clone()], input.inputs) + input.offsets[0];
        terms.clear();
        after.clear();
        *predicted = 0.0;
        for (subtype, level) in weights.values[weights.layout.levels.clone()].iter().enumerate() {
            let own: f64 = seen.iter().map(|&i| self.means[i * subtypes + subtype]).sum();
            let mean = direct + level + carried[subtype][1] + own;
            let term = weights.likelihood.terms(observation, mean);
            *predicted += before[subtype] * mean;
            self.evidence[subtype] = self.evidence[subtype] * term.likelihood + LEAST_EVIDENCE;
            after.push(before[subtype] * term.likelihood);
            terms.push(term);
        }
        normalise(&mut self.evidence);
        let likelihood = normalise(after);
        *curvature = after.iter().zip(&*terms).map(|(chance, term)| chance * term.curvature).sum();

        for (i, means) in self.means.chunks_exact_mut(subtypes).enumerate() {
            means.iter_mut().zip(&*terms).for_each(|(mean, term)| *mean += term.score * cross[i]);
            add_scaled(&mut self.covariance[packed(i, 0)..=packed(i, i)], -*curvature * cross[i], cross);
        }
        likelihood
    }

    /// The Kalman predict step: course ← persistence · course + carry · effect
    #[inline(always)]
    fn predict(&mut self, dynamics: &Dynamics, step: &mut FilterStep) {
        let FilterStep { slot, carried, carried_covariance, .. } = step;
        let mix = |[course, effect]: [f64; 2]| dynamics.persistence * course + dynamics.carry * effect;
        let subtypes = carried.len();
        for (subtype, carried) in carried.iter_mut().enumerate() {
            *carried = [self.means[subtype], carried[1] + self.means[*slot * subtypes + subtype]];
            self.means[subtype] = mix(*carried);
        }
        let with_both = |i| [COURSE, *slot].map(|j| self.covariance[packed(i, j)]);
        carried_covariance.clear();
        carried_covariance.extend((0..FIRST_TRIED + self.tried.len()).map(with_both));
        for (i, &pair) in carried_covariance.iter().enumerate() {
            self.covariance[packed(i, COURSE)] = mix(pair);
        }
        self.covariance[packed(COURSE, COURSE)] = mix([COURSE, *slot].map(|i| mix(carried_covariance[i])));
    }
}

#[inline(always)]
pub fn refill(values: &mut Vec<f64>, count: usize, value: f64) {
    values.clear();
    values.resize(count, value);
}
