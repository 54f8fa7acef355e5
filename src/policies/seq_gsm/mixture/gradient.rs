//! One patient's loss, and its derivative: the filter's steps, run backwards.
//!
//! `by_x` is the derivative of the loss by x.

use super::filter::{COURSE, FIRST_TRIED, Filter, LEVEL, Reading, Step, refill};
use super::weights::{self, Dynamics, MOST_WILD, Weights};
use crate::maths::{add_scaled, dot, vectorised};
use crate::policies::examples::Examples;
use crate::policies::gaussians::packed;

/// The examples, and what the network adds to each of their visits.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub examples: &'a Examples<'a>,
    pub offsets: Option<&'a [[f64; 2]]>,
}

impl<'a> Data<'a> {
    #[inline(always)]
    fn reading(self, visit: usize) -> Reading<'a> {
        Reading {
            inputs: self.examples.row(visit),
            treatment: self.examples.treatments[visit],
            reward: self.examples.rewards[visit],
            offsets: self.offsets.map_or([0.0; 2], |offsets| offsets[visit]),
        }
    }
}

/// Runs patients through the filter one after another, and reuses its memory.
pub struct Tape<'a> {
    weights: &'a Weights,
    dynamics: Dynamics,
    data: Data<'a>,
    filter: Filter,
    first_visit: usize,
    pub steps: Vec<Step>,
    /// For each of the patient's visits, the derivative by its two offsets.
    pub by_offsets: Vec<[f64; 2]>,
    by_means: Vec<f64>,
    by_covariance: Vec<f64>,
    by_log_evidence: Vec<f64>,
    by_cross: Vec<f64>,
    by_effect: Vec<f64>,
}

impl<'a> Tape<'a> {
    pub fn new(weights: &'a Weights, data: Data<'a>) -> Self {
        Self {
            weights,
            dynamics: weights.dynamics(),
            data,
            filter: Filter::default(),
            first_visit: 0,
            steps: Vec::new(),
            by_offsets: Vec::new(),
            by_means: Vec::new(),
            by_covariance: Vec::new(),
            by_log_evidence: Vec::new(),
            by_cross: Vec::new(),
            by_effect: Vec::new(),
        }
    }

    /// The negative log-likelihood of the patient's outcomes.
    pub fn forward(&mut self, patient: usize) -> f64 {
        vectorised(
            #[inline(always)]
            || self.run_forward(patient),
        )
    }

    #[inline(always)]
    fn run_forward(&mut self, patient: usize) -> f64 {
        let visits = self.data.examples.visits(patient);
        self.first_visit = visits.start;
        self.steps.resize_with(self.steps.len().max(visits.len()), Step::default);
        self.filter.restart(self.weights, &self.dynamics);
        let mut loss = 0.0;
        for (visit, step) in visits.zip(&mut self.steps) {
            loss -= self.filter.update(self.weights, &self.dynamics, self.data.reading(visit), step).ln();
        }
        loss
    }

    /// Adds to `gradient` the derivative of the last patient's loss, or of the part from the visits that count.
    pub fn backward(&mut self, gradient: &mut [f64], counts: &dyn Fn(usize) -> bool) {
        vectorised(
            #[inline(always)]
            || self.run_backward(gradient, counts),
        );
    }

    #[inline(always)]
    fn run_backward(&mut self, gradient: &mut [f64], counts: &dyn Fn(usize) -> bool) {
        let (weights, visits) = (self.weights, self.filter.visits);
        refill(&mut self.by_means, self.filter.means.len(), 0.0);
        refill(&mut self.by_covariance, self.filter.covariance.len(), 0.0);
        refill(&mut self.by_log_evidence, weights.shape.subtypes, 0.0);
        self.by_offsets.resize(visits, [0.0; 2]);
        // By the entries of `Dynamics`, where `weights` has their raw forms.
        let mut by_scalars = [0.0; weights::SCALARS];
        for index in (0..visits).rev() {
            let reading = self.data.reading(self.first_visit + index);
            self.undo_carry(index, &mut by_scalars);
            let by_direct = match reading.reward {
                Some(_) => self.undo_outcome(index, f64::from(counts(index)), gradient, &mut by_scalars),
                None => 0.0,
            };
            let by_effect: f64 = self.by_effect.iter().sum();
            self.by_offsets[index] = [by_direct, by_effect];

            let layout = &weights.layout;
            let (block, drift) =
                if index == 0 { (&layout.start, weights::FIRST_DRIFT) } else { (&layout.drive, weights::DRIFT) };
            by_scalars[drift] += self.by_covariance[packed(COURSE, COURSE)];
            add_scaled(
                &mut gradient[block.clone()],
                self.by_means[..weights.shape.subtypes].iter().sum(),
                reading.inputs,
            );
            add_scaled(&mut gradient[layout.direct.clone()], by_direct, reading.inputs);
            add_scaled(&mut gradient[weights.responses_to(reading.treatment)], 1.0, &self.by_effect);
            gradient[layout.effects.start + reading.treatment] += by_effect;
            for (head, &input) in gradient[weights.heads_of(reading.treatment)].iter_mut().zip(&weights.shape.modifiers)
            {
                *head += by_effect * reading.inputs[input];
            }
        }
        by_scalars[weights::LEVEL_SPREAD] = self.by_covariance[packed(LEVEL, LEVEL)];
        let known = (FIRST_TRIED..).zip(&self.filter.tried).filter(|&(_, &treatment)| treatment < weights.treatments);
        by_scalars[weights::OWN_SPREAD] = known.map(|(slot, _)| self.by_covariance[packed(slot, slot)]).sum();
        self.add_scalars(gradient, by_scalars);
    }

    /// Through the logistic and exponential maps of [`Weights::dynamics`].
    #[inline(always)]
    fn add_scalars(&self, gradient: &mut [f64], by_scalars: [f64; weights::SCALARS]) {
        let Dynamics { persistence, wild, first_drift, drift, noise, level, ref own, .. } = self.dynamics;
        let noise = if self.weights.yes_no { 0.0 } else { noise - weights::LEAST_NOISE };
        // The wild share's derivative arrives by its log-odds.
        let wild = (1.0 - wild / MOST_WILD) / (1.0 - wild);
        let slopes = [
            persistence * (1.0 - persistence),
            1.0,
            wild,
            2.0 * first_drift,
            2.0 * drift,
            2.0 * noise,
            2.0 * level,
            2.0 * own[0],
        ];
        for ((gradient, by_scalar), slope) in gradient.iter_mut().zip(by_scalars).zip(slopes) {
            *gradient += by_scalar * slope;
        }
    }

    /// The reverse of `Filter::carry_on`.
    #[inline(always)]
    fn undo_carry(&mut self, index: usize, by_scalars: &mut [f64; weights::SCALARS]) {
        let Step { slot, ref carried, ref carried_covariance, .. } = self.steps[index];
        let Dynamics { persistence, carry, .. } = self.dynamics;
        let mut unmix = |by_mix: f64, [course, effect]: [f64; 2]| {
            by_scalars[weights::PERSISTENCE] += by_mix * course;
            by_scalars[weights::CARRY] += by_mix * effect;
            [by_mix * persistence, by_mix * carry]
        };
        let by_mixes = &mut self.by_cross;
        by_mixes.clear();
        by_mixes
            .extend((0..carried_covariance.len()).map(|i| std::mem::take(&mut self.by_covariance[packed(i, COURSE)])));
        let mixes = [COURSE, slot].map(|i| persistence * carried_covariance[i][0] + carry * carried_covariance[i][1]);
        let [by_course, by_effect] = unmix(by_mixes[COURSE], mixes);
        by_mixes[COURSE] = by_course;
        by_mixes[slot] += by_effect;
        for (i, (&by_mix, &pair)) in by_mixes.iter().zip(carried_covariance).enumerate() {
            let [by_course, by_effect] = unmix(by_mix, pair);
            self.by_covariance[packed(i, COURSE)] += by_course;
            self.by_covariance[packed(i, slot)] += by_effect;
        }
        self.by_effect.clear();
        for (subtype, &pair) in carried.iter().enumerate() {
            let [by_course, by_effect] = unmix(self.by_means[subtype], pair);
            self.by_means[subtype] = by_course;
            self.by_means[slot * carried.len() + subtype] += by_effect;
            self.by_effect.push(by_effect);
        }
    }

    /// The reverse of `Filter::take_in`, whose loss has this `weight`. Returns the derivative by the direct term.
    #[inline(always)]
    fn undo_outcome(
        &mut self,
        index: usize,
        weight: f64,
        gradient: &mut [f64],
        by_scalars: &mut [f64; weights::SCALARS],
    ) -> f64 {
        let Step { gate_inputs, before, after, slot, observation, verdicts, cross, shrink, .. } = &self.steps[index];
        let (subtypes, seen, by_cross) = (before.len(), [COURSE, LEVEL, *slot], &mut self.by_cross);
        let mut by_shrink = 0.0;
        refill(by_cross, cross.len(), 0.0);
        for (i, by_means) in self.by_means.chunks_exact(subtypes).take(cross.len()).enumerate() {
            let by_row = &self.by_covariance[packed(i, 0)..=packed(i, i)];
            let along = dot(by_row, &cross[..=i]);
            by_shrink -= along * cross[i];
            add_scaled(by_cross, -shrink * cross[i], by_row);
            by_cross[i] += by_means.iter().zip(verdicts).map(|(by_mean, verdict)| by_mean * verdict.pull).sum::<f64>()
                - shrink * along;
        }
        let (mut by_direct, mut by_variance) = (0.0, 0.0);
        for (subtype, verdict) in verdicts.iter().enumerate() {
            let by_pull =
                cross.iter().enumerate().map(|(i, cross)| cross * self.by_means[i * subtypes + subtype]).sum();
            let by_log_joint = after[subtype] * (by_shrink * (verdict.shrink - shrink) - weight);
            let by_logit = by_log_joint + weight * before[subtype];
            let by_log = by_log_joint + self.by_log_evidence[subtype];
            let slopes = observation.slopes(verdict, by_log, by_pull, by_shrink * after[subtype]);
            if subtypes > 1 {
                self.by_log_evidence[subtype] += by_logit;
                add_scaled(&mut gradient[self.weights.gate_of(subtype)], by_logit, gate_inputs);
            }
            seen.iter().for_each(|&i| self.by_means[i * subtypes + subtype] += slopes.mean);
            self.by_effect[subtype] += slopes.mean;
            gradient[self.weights.layout.levels.start + subtype] += slopes.mean;
            by_scalars[weights::WILD] += slopes.wild;
            by_direct += slopes.mean;
            by_variance += slopes.variance;
        }
        by_scalars[weights::NOISE] += by_variance;
        seen.iter().for_each(|&i| by_cross[i] += by_variance);
        for (i, by_cross) in by_cross.iter().enumerate() {
            seen.iter().for_each(|&j| self.by_covariance[packed(i, j)] += by_cross);
        }
        by_direct
    }
}
