//! One patient's loss, and its derivative: the filter's steps, run backwards.
//!
//! `grad_x` is the derivative of the loss by x.

use super::filter::{COURSE, FIRST_TRIED, Filter, FilterInput, FilterStep, LEVEL, refill};
use super::weights::{self, Dynamics, MOST_OUTLIERS, Weights};
use crate::models::examples::Examples;
use crate::models::gaussians::packed;
use crate::numerics::{add_scaled, dot, vectorised};

/// The examples, and what a response surface adds to each of their visits.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub examples: &'a Examples<'a>,
    pub offsets: Option<&'a [[f64; 2]]>,
}

impl<'a> Data<'a> {
    #[inline(always)]
    pub fn input(self, visit: usize) -> FilterInput<'a> {
        FilterInput {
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
    pub steps: Vec<FilterStep>,
    /// For each of the patient's visits, the derivative by its two offsets.
    pub grad_offsets: Vec<[f64; 2]>,
    grad_means: Vec<f64>,
    grad_covariance: Vec<f64>,
    grad_log_evidence: Vec<f64>,
    grad_cross: Vec<f64>,
    grad_effect: Vec<f64>,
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
            grad_offsets: Vec::new(),
            grad_means: Vec::new(),
            grad_covariance: Vec::new(),
            grad_log_evidence: Vec::new(),
            grad_cross: Vec::new(),
            grad_effect: Vec::new(),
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
        self.steps.resize_with(self.steps.len().max(visits.len()), FilterStep::default);
        self.filter.restart(self.weights, &self.dynamics);
        let mut loss = 0.0;
        for (visit, step) in visits.zip(&mut self.steps) {
            loss -= self.filter.step(self.weights, &self.dynamics, self.data.input(visit), step).ln();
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
        refill(&mut self.grad_means, self.filter.means.len(), 0.0);
        refill(&mut self.grad_covariance, self.filter.covariance.len(), 0.0);
        refill(&mut self.grad_log_evidence, weights.shape.subtypes, 0.0);
        self.grad_offsets.resize(visits, [0.0; 2]);
        // By the entries of `Dynamics`, where `weights` has their raw forms.
        let mut grad_scalars = [0.0; weights::SCALARS];
        for index in (0..visits).rev() {
            let input = self.data.input(self.first_visit + index);
            self.predict_backward(index, &mut grad_scalars);
            let grad_direct = match input.reward {
                Some(_) => self.update_backward(index, f64::from(counts(index)), gradient, &mut grad_scalars),
                None => 0.0,
            };
            let grad_effect: f64 = self.grad_effect.iter().sum();
            self.grad_offsets[index] = [grad_direct, grad_effect];

            let layout = &weights.layout;
            let (block, drift) =
                if index == 0 { (&layout.start, weights::FIRST_DRIFT) } else { (&layout.drive, weights::DRIFT) };
            grad_scalars[drift] += self.grad_covariance[packed(COURSE, COURSE)];
            add_scaled(
                &mut gradient[block.clone()],
                self.grad_means[..weights.shape.subtypes].iter().sum(),
                input.inputs,
            );
            add_scaled(&mut gradient[layout.direct.clone()], grad_direct, input.inputs);
            add_scaled(&mut gradient[weights.responses_to(input.treatment)], 1.0, &self.grad_effect);
            gradient[layout.effects.start + input.treatment] += grad_effect;
            for (head, &modifier) in
                gradient[weights.heads_of(input.treatment)].iter_mut().zip(&weights.shape.modifiers)
            {
                *head += grad_effect * input.inputs[modifier];
            }
        }
        grad_scalars[weights::LEVEL_SPREAD] = self.grad_covariance[packed(LEVEL, LEVEL)];
        let known = (FIRST_TRIED..).zip(&self.filter.tried).filter(|&(_, &treatment)| treatment < weights.treatments);
        grad_scalars[weights::OWN_SPREAD] = known.map(|(slot, _)| self.grad_covariance[packed(slot, slot)]).sum();
        self.add_scalars(gradient, grad_scalars);
    }

    /// Through the logistic and exponential maps of [`Weights::dynamics`].
    #[inline(always)]
    fn add_scalars(&self, gradient: &mut [f64], grad_scalars: [f64; weights::SCALARS]) {
        let Dynamics { persistence, outlier_probability, first_drift, drift, noise, level, ref own, .. } =
            self.dynamics;
        let noise = if self.weights.likelihood.is_additive() { noise - weights::LEAST_NOISE } else { 0.0 };
        // The outlier probability's derivative arrives by its log-odds.
        let outlier_probability = (1.0 - outlier_probability / MOST_OUTLIERS) / (1.0 - outlier_probability);
        let slopes = [
            persistence * (1.0 - persistence),
            1.0,
            outlier_probability,
            2.0 * first_drift,
            2.0 * drift,
            2.0 * noise,
            2.0 * level,
            2.0 * own[0],
        ];
        for ((gradient, grad_scalar), slope) in gradient.iter_mut().zip(grad_scalars).zip(slopes) {
            *gradient += grad_scalar * slope;
        }
    }

    /// The reverse of `Filter::predict`.
    #[inline(always)]
    fn predict_backward(&mut self, index: usize, grad_scalars: &mut [f64; weights::SCALARS]) {
        let FilterStep { slot, ref carried, ref carried_covariance, .. } = self.steps[index];
        let Dynamics { persistence, carry, .. } = self.dynamics;
        let mut unmix = |grad_mix: f64, [course, effect]: [f64; 2]| {
            grad_scalars[weights::PERSISTENCE] += grad_mix * course;
            grad_scalars[weights::CARRY] += grad_mix * effect;
            [grad_mix * persistence, grad_mix * carry]
        };
        let grad_mixes = &mut self.grad_cross;
        grad_mixes.clear();
        grad_mixes.extend(
            (0..carried_covariance.len()).map(|i| std::mem::take(&mut self.grad_covariance[packed(i, COURSE)])),
        );
        let mixes = [COURSE, slot].map(|i| persistence * carried_covariance[i][0] + carry * carried_covariance[i][1]);
        let [grad_course, grad_effect] = unmix(grad_mixes[COURSE], mixes);
        grad_mixes[COURSE] = grad_course;
        grad_mixes[slot] += grad_effect;
        for (i, (&grad_mix, &pair)) in grad_mixes.iter().zip(carried_covariance).enumerate() {
            let [grad_course, grad_effect] = unmix(grad_mix, pair);
            self.grad_covariance[packed(i, COURSE)] += grad_course;
            self.grad_covariance[packed(i, slot)] += grad_effect;
        }
        self.grad_effect.clear();
        for (subtype, &pair) in carried.iter().enumerate() {
            let [grad_course, grad_effect] = unmix(self.grad_means[subtype], pair);
            self.grad_means[subtype] = grad_course;
            self.grad_means[slot * carried.len() + subtype] += grad_effect;
            self.grad_effect.push(grad_effect);
        }
    }

    /// The reverse of `Filter::update`, whose loss has this `weight`. Returns the derivative by the direct term.
    #[inline(always)]
    fn update_backward(
        &mut self,
        index: usize,
        weight: f64,
        gradient: &mut [f64],
        grad_scalars: &mut [f64; weights::SCALARS],
    ) -> f64 {
        let FilterStep { gate_inputs, before, after, slot, observation, terms, cross, curvature, .. } =
            &self.steps[index];
        let (subtypes, seen, grad_cross) = (before.len(), [COURSE, LEVEL, *slot], &mut self.grad_cross);
        let mut grad_curvature = 0.0;
        refill(grad_cross, cross.len(), 0.0);
        for (i, grad_means) in self.grad_means.chunks_exact(subtypes).take(cross.len()).enumerate() {
            let grad_row = &self.grad_covariance[packed(i, 0)..=packed(i, i)];
            let along = dot(grad_row, &cross[..=i]);
            grad_curvature -= along * cross[i];
            add_scaled(grad_cross, -curvature * cross[i], grad_row);
            grad_cross[i] += grad_means.iter().zip(terms).map(|(grad_mean, term)| grad_mean * term.score).sum::<f64>()
                - curvature * along;
        }
        let (mut grad_direct, mut grad_variance) = (0.0, 0.0);
        for (subtype, term) in terms.iter().enumerate() {
            let grad_score =
                cross.iter().enumerate().map(|(i, cross)| cross * self.grad_means[i * subtypes + subtype]).sum();
            let grad_log_joint = after[subtype] * (grad_curvature * (term.curvature - curvature) - weight);
            let grad_logit = grad_log_joint + weight * before[subtype];
            let grad_log = grad_log_joint + self.grad_log_evidence[subtype];
            let grad_terms = [grad_log, grad_score, grad_curvature * after[subtype]];
            let slopes = self.weights.likelihood.terms_backward(observation, term, grad_terms);
            if subtypes > 1 {
                self.grad_log_evidence[subtype] += grad_logit;
                add_scaled(&mut gradient[self.weights.gate_of(subtype)], grad_logit, gate_inputs);
            }
            seen.iter().for_each(|&i| self.grad_means[i * subtypes + subtype] += slopes.mean);
            self.grad_effect[subtype] += slopes.mean;
            gradient[self.weights.layout.levels.start + subtype] += slopes.mean;
            grad_scalars[weights::OUTLIERS] += slopes.outlier_probability;
            grad_direct += slopes.mean;
            grad_variance += slopes.variance;
        }
        grad_scalars[weights::NOISE] += grad_variance;
        seen.iter().for_each(|&i| grad_cross[i] += grad_variance);
        for (i, grad_cross) in grad_cross.iter().enumerate() {
            seen.iter().for_each(|&j| self.grad_covariance[packed(i, j)] += grad_cross);
        }
        grad_direct
    }
}
