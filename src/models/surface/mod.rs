//! The response surface: the expected outcome given inputs and a treatment, with its uncertainty.
//!
//! A ridge regression, Gaussian processes and Bayesian additive regression trees are each fitted five times, with a
//! fifth of the patients held out. The held-out errors weigh them, and an answer pools the draws of all the fits.

mod bart;
mod basis;
mod design;
mod effects;
mod forest;
mod kernel;
mod process;
mod scale;
mod stack;
mod storage;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::numerics::{Moments, normal_cdf, normal_density, random};
use design::{Design, FOLDS};
use effects::Effects;
use forest::Forest;
use kernel::Shape;
use process::Process;
use scale::Scale;
use stack::Mixture;

#[derive(Clone, Copy)]
pub struct Observations<'a> {
    /// rows × width, all finite
    pub inputs: &'a [f64],
    pub width: usize,
    pub treatment_count: usize,
    pub treatments: &'a [usize],
    /// The rows of one patient are adjacent.
    pub patients: &'a [usize],
    /// In their own units; 0 or 1 for yes/no.
    pub outcomes: &'a [f64],
    /// In their own units; NaN where unknown.
    pub last_outcomes: &'a [f64],
    pub is_yes_no: bool,
}

impl Observations<'_> {
    fn row(&self, row: usize) -> &[f64] {
        &self.inputs[row * self.width..][..self.width]
    }
}

pub struct Fitted {
    pub surface: Surface,
    /// Each row's mean under the treatment given, from fits that did not see its patient. Probits for yes/no.
    pub held_out: Vec<f64>,
    pub effects: Effects,
}

/// Treatment `a`'s expected outcome is `means[a]` + common + own_a, which are independent normals.
/// For yes/no these are probits: P(yes) = Φ(mean / √(1 + common + own)).
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    pub means: Vec<f64>,
    pub common_variance: f64,
    pub own_variances: Vec<f64>,
    /// As [`Surface::unit`].
    pub unit: f64,
}

/// One learner's posterior for some treatments, on the working scale.
struct Draws {
    means: Vec<f64>,
    /// treatments × draws
    values: Vec<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Learner {
    Process(Box<Process>),
    Forest(Forest),
}

impl Learner {
    fn predict(&self, inputs: &[f32], treatments: Range<usize>) -> Draws {
        match self {
            Self::Process(process) => process.predict(inputs, treatments),
            Self::Forest(forest) => forest.predict(inputs, treatments),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Member {
    weight: f64,
    /// One fit for each fold.
    fits: Vec<Learner>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Surface {
    width: usize,
    treatment_count: usize,
    scale: Scale,
    members: Vec<Member>,
    /// Added to probits, so that the probabilities that they give average to the share of yes.
    shift: f64,
}

impl Surface {
    /// `check` is told the share done, and stops the fit by answering false. None if stopped, or if there are no rows.
    pub fn fit(observations: &Observations, seed: u64, check: &(dyn Fn(f64) -> bool + Sync)) -> Option<Fitted> {
        (!observations.outcomes.is_empty()).then_some(())?;
        let patients = design::shuffled_patients(observations);
        let scale = Scale::choose(observations, &patients);
        let design = Design::new(observations, &scale, patients);
        let (members, held_out) = fit_members(&design, seed, check)?;
        let &Observations { width, treatment_count, is_yes_no, .. } = observations;
        let mut surface = Self { width, treatment_count, scale, members, shift: 0.0 };
        check(0.95).then_some(())?;

        let in_own_units = |(row, mean): (usize, &f64)| {
            let encoded = surface.scale.encode(observations.row(row), observations.last_outcomes[row]);
            encoded.offset + encoded.unit * mean
        };
        let held_out: Vec<f64> = held_out.iter().enumerate().map(in_own_units).collect();
        let effects = Effects::of(&surface, observations, &design);
        if is_yes_no {
            surface.shift = surface.probit_shift(&design, &held_out);
        }
        check(1.0).then_some(Fitted { surface, held_out, effects })
    }

    pub fn predict(&self, inputs: &[f64], last_outcome: f64) -> Prediction {
        let encoded = self.scale.encode(inputs, last_outcome);
        let mixture = self.mixture(&encoded.inputs, None);
        let (common, own) = mixture.variances();
        let square = encoded.unit.powi(2);
        Prediction {
            means: mixture.means.iter().map(|mean| encoded.offset + encoded.unit * (mean + self.shift)).collect(),
            common_variance: square * common,
            own_variances: own.iter().map(|own| square * own).collect(),
            unit: encoded.unit,
        }
    }

    /// One of `predict`'s means, for less work, and its unit.
    pub fn mean(&self, inputs: &[f64], last_outcome: f64, treatment: usize) -> (f64, f64) {
        let encoded = self.scale.encode(inputs, last_outcome);
        let parts = self.parts(&encoded.inputs, treatment..treatment + 1, None);
        let mean = parts.iter().map(|(weight, draws)| weight * draws.means[0]).sum::<f64>() / FOLDS as f64;
        (encoded.offset + encoded.unit * (mean + self.shift), encoded.unit)
    }

    /// The outcome's units in one unit of the working scale, on which the noise is about the same for everyone.
    pub fn unit(&self, inputs: &[f64], last_outcome: f64) -> f64 {
        self.scale.encode(inputs, last_outcome).unit
    }

    /// The weight and draws of every fit, or of one fold's.
    fn parts(&self, inputs: &[f32], treatments: Range<usize>, fold: Option<usize>) -> Vec<(f64, Draws)> {
        let folds = fold.map_or(0..FOLDS, |fold| fold..fold + 1);
        let fits =
            self.members.iter().flat_map(|member| member.fits[folds.clone()].iter().map(|fit| (member.weight, fit)));
        fits.map(|(weight, fit)| (weight, fit.predict(inputs, treatments.clone()))).collect()
    }

    fn mixture(&self, inputs: &[f32], fold: Option<usize>) -> Mixture {
        Mixture::new(&self.parts(inputs, 0..self.treatment_count, fold), self.treatment_count)
    }

    /// Averaging over the uncertainty pulls a probability towards a half, which would overstate a rare event.
    fn probit_shift(&self, design: &Design, held_out: &[f64]) -> f64 {
        let variance = |rows: &Range<usize>| {
            let (common, own) = self.mixture(design.row(rows.start), None).variances();
            common + own[design.treatments[rows.start]]
        };
        let spread = (1.0 + design.patients.iter().take(200).map(variance).collect::<Moments>().mean).sqrt();
        let events = design.event_rate(&design.patients) * held_out.len() as f64;
        let newton_step = |shift: f64, _| {
            let probits = || held_out.iter().map(|mean| (mean + shift) / spread);
            let slope = probits().map(normal_density).sum::<f64>() / spread;
            (shift + (events - probits().map(normal_cdf).sum::<f64>()) / (slope + 1e-9)).clamp(-1.0, 1.0)
        };
        (0..4).fold(0.0, newton_step)
    }
}

/// The members that earn a weight, and their weighted held-out prediction for each row.
fn fit_members(design: &Design, seed: u64, check: &(dyn Fn(f64) -> bool + Sync)) -> Option<(Vec<Member>, Vec<f64>)> {
    // None stands for the trees. Only a small table gains by assuming linear effects, and directions cannot be
    // learned among very many inputs.
    let mut shapes = vec![None, Some(Shape::Radial), Some(Shape::Linear)];
    shapes.extend((design.targets.len() <= 3000).then_some(Some(Shape::PartlyLinear)));
    shapes.extend((design.width <= 150).then_some(Some(Shape::Projected)));
    let tasks = shapes.len() * FOLDS;
    let done = AtomicUsize::new(0);
    let fit = |task: usize| {
        let proceed = || check(0.9 * done.load(Ordering::Relaxed) as f64 / tasks as f64);
        let patients = design.training(task % FOLDS);
        let random = random(seed, task as u64);
        let learner = match shapes[task / FOLDS] {
            Some(shape) => Learner::Process(Box::new(Process::fit(design, &patients, shape, random, &proceed)?)),
            None => Learner::Forest(bart::fit(
                design,
                &patients,
                bart::sweeps(design::row_count(&patients)),
                random,
                &proceed,
            )?),
        };
        let predict =
            |row: usize| learner.predict(design.row(row), design.treatments[row]..design.treatments[row] + 1).means[0];
        let held_out: Vec<f64> = design.held_out(task % FOLDS).flatten().map(predict).collect();
        done.fetch_add(1, Ordering::Relaxed);
        Some((learner, held_out))
    };
    let fits: Vec<_> = (0..tasks).into_par_iter().with_max_len(1).map(fit).collect::<Option<_>>()?;
    let mut members = vec![Member { weight: 0.0, fits: Vec::new() }; shapes.len()];
    let mut held_out = vec![vec![0.0; design.targets.len()]; shapes.len()];
    for (task, (learner, means)) in fits.into_iter().enumerate() {
        members[task / FOLDS].fits.push(learner);
        design.held_out(task % FOLDS).flatten().zip(means).for_each(|(row, mean)| held_out[task / FOLDS][row] = mean);
    }
    let mut stacked = vec![0.0; design.targets.len()];
    for ((member, weight), means) in members.iter_mut().zip(stack::weights(design, &held_out)).zip(&held_out) {
        member.weight = weight;
        crate::numerics::add_scaled(&mut stacked, weight, means);
    }
    members.retain(|member| member.weight > 0.0);
    Some((members, stacked))
}
