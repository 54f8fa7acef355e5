//! The working scale: outcome = offset + unit × target, where the unit may differ between patients.
//!
//! The outcome is divided and never bent, so a mean of targets is a mean of outcomes, tails included.

use std::ops::Range;

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::design::{Design, FOLDS, shuffled_patients};
use super::{Observations, bart};
use crate::numerics::{Moments, argmax, dot, random};

const MAX_UNIT_ROWS: usize = 20_000;
const MAX_PILOT_ROWS: usize = 3000;
/// About what a unit that varies by 30% gains. The plain scale copes with less.
const MIN_GAIN: f64 = 0.08;
const PILOT_SWEEPS: usize = 96;
/// Keeps single precision finite, whatever is asked.
const MAX_INPUT: f64 = 1e4;

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Unit {
    Plain,
    /// exp(a linear predictor): inputs multiply, and the noise grows with the mean.
    Logarithmic {
        predictor: Linear,
        low: f64,
        high: f64,
    },
    /// The last outcome, or where there is none a linear prediction of this one.
    Relative {
        fallback: Linear,
        floor: f64,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scale {
    unit: Unit,
    /// The mean and spread of each input, and then of each that the unit adds.
    inputs: Vec<(f64, f64)>,
    mean: f64,
    spread: f64,
}

pub struct Encoded {
    pub inputs: Vec<f32>,
    pub offset: f64,
    pub unit: f64,
}

/// How a short run of trees does on one scale, for held-out patients.
struct Pilot {
    /// Squared, in the outcome's own units.
    errors: Vec<f64>,
    /// The normal log-likelihood that a row gains when the noise is in proportion to the unit, rather than constant.
    gain: f64,
}

impl Pilot {
    fn is_clearly_worse(&self, other: &Self) -> bool {
        let gaps: Moments = self.errors.iter().zip(&other.errors).map(|(own, other)| own - 1.05 * other).collect();
        gaps.mean > 2.0 * gaps.standard_error()
    }
}

impl Unit {
    fn of(&self, inputs: &[f64], last_outcome: f64) -> f64 {
        match self {
            Self::Plain => 1.0,
            Self::Logarithmic { predictor, low, high } => predictor.at(inputs).max(*low).min(*high).exp(),
            Self::Relative { floor, .. } if last_outcome.is_finite() => last_outcome.max(1e-6 * floor),
            Self::Relative { fallback, floor } => fallback.at(inputs).max(*floor),
        }
    }

    /// The inputs, and the unit itself, so that the learners can undo it where it does not suit.
    fn extend(&self, inputs: &[f64], last_outcome: f64) -> Vec<f64> {
        let added = [self.of(inputs, last_outcome).ln(), f64::from(last_outcome.is_finite())];
        [inputs, if matches!(self, Self::Plain) { &[] } else { &added }].concat()
    }
}

impl Scale {
    /// The plain scale, unless held-out errors grow with another's unit, and in the outcome's own units are not
    /// clearly worse there. A curved mean alone is no reason: the learners can bend.
    pub fn choose(observations: &Observations, patients: &[Range<usize>]) -> Self {
        let rows: Vec<usize> = patients.iter().cloned().flatten().take(MAX_UNIT_ROWS).collect();
        let units = candidates(observations, &rows);
        let mut scales: Vec<_> = units.into_iter().map(|unit| Self::new(observations, unit)).collect();
        if scales.len() == 1 {
            return scales.swap_remove(0);
        }
        let visits = MAX_PILOT_ROWS.div_ceil(patients.len());
        let spaced = |(index, rows): (usize, &Range<usize>)| {
            let step = rows.len().div_ceil(visits);
            rows.clone().skip(index % step).step_by(step)
        };
        let sample: Vec<usize> = patients.iter().enumerate().flat_map(spaced).take(MAX_PILOT_ROWS).collect();
        let pilots: Vec<_> = scales.par_iter().map(|scale| scale.pilot(observations, &sample)).collect();
        let head_start = MIN_GAIN + 5.0 / sample.len() as f64;
        let is_refuted = |pilot: &Pilot| pilots.iter().any(|other| pilot.is_clearly_worse(other));
        let gains = pilots[1..].iter().map(|pilot| if is_refuted(pilot) { f64::NEG_INFINITY } else { pilot.gain });
        scales.swap_remove(argmax([head_start].into_iter().chain(gains)))
    }

    fn new(observations: &Observations, unit: Unit) -> Self {
        let mut inputs = vec![Moments::default(); unit.extend(observations.row(0), f64::NAN).len()];
        let mut targets = Moments::default();
        for (row, &last_outcome) in observations.last_outcomes.iter().enumerate() {
            let values = unit.extend(observations.row(row), last_outcome);
            inputs.iter_mut().zip(values).for_each(|(moments, value)| moments.add(value));
            targets.add(observations.outcomes[row] / unit.of(observations.row(row), last_outcome));
        }
        // A rare category keeps a small spread: it should not count as a long way from the rest.
        let inputs = inputs.iter().map(|moments| (moments.mean, moments.sd().max(0.4))).collect();
        let spread = targets.sd().max(1e-9 * targets.mean.abs()).max(1e-100);
        let (mean, spread) = if observations.is_yes_no { (0.0, 1.0) } else { (targets.mean, spread) };
        Self { unit, inputs, mean, spread }
    }

    pub fn width(&self) -> usize {
        self.inputs.len()
    }

    pub fn is_valid(&self, width: usize) -> bool {
        let added = if matches!(self.unit, Unit::Plain) { 0 } else { 2 };
        let is_unit_valid = match &self.unit {
            Unit::Plain => true,
            Unit::Logarithmic { predictor, low, high } => {
                predictor.slopes.len() == width && low.abs() < 300.0 && high.abs() < 300.0
            }
            Unit::Relative { fallback, floor } => fallback.slopes.len() == width && *floor > 0.0,
        };
        let is_usable = |&(mean, spread): &(f64, f64)| mean.abs() < 1e150 && spread > 0.0 && spread < 1e150;
        is_unit_valid
            && self.width().checked_sub(added) == Some(width)
            && self.inputs.iter().chain([&(self.mean, self.spread)]).all(is_usable)
    }

    pub fn encode(&self, inputs: &[f64], last_outcome: f64) -> Encoded {
        let unit = self.unit.of(inputs, last_outcome);
        let mut values = self.unit.extend(inputs, last_outcome);
        values.resize(self.width(), 0.0);
        let standardise = |(value, (mean, spread)): (&f64, &(f64, f64))| {
            ((value - mean) / spread).clamp(-MAX_INPUT, MAX_INPUT) as f32
        };
        let inputs = values.iter().zip(&self.inputs).map(standardise).collect();
        Encoded { inputs, offset: unit * self.mean, unit: unit * self.spread }
    }

    fn pilot(&self, observations: &Observations, sample: &[usize]) -> Pilot {
        let pilot = Observations {
            inputs: &sample.iter().flat_map(|&row| observations.row(row)).copied().collect::<Vec<_>>(),
            treatments: &select(observations.treatments, sample),
            patients: &select(observations.patients, sample),
            outcomes: &select(observations.outcomes, sample),
            last_outcomes: &select(observations.last_outcomes, sample),
            ..*observations
        };
        let design = Design::new(&pilot, self, shuffled_patients(&pilot));
        let mut errors = Vec::new();
        let (mut squares, mut jacobian) = (0.0, 0.0);
        for fold in 0..FOLDS {
            let Some(forest) = bart::fit(&design, &design.training(fold), PILOT_SWEEPS, random(3, 0), &|| true) else {
                continue;
            };
            for row in design.held_out(fold).flatten() {
                let treatment = design.treatments[row];
                let error = design.targets[row] - forest.predict(design.row(row), treatment..treatment + 1).means[0];
                let unit = self.spread * self.unit.of(pilot.row(row), pilot.last_outcomes[row]);
                errors.push((unit * error).powi(2));
                squares += error * error;
                jacobian += unit.ln();
            }
        }
        let gain = 0.5 * (errors.iter().sum::<f64>() / squares).ln() - jacobian / sample.len() as f64;
        Pilot { errors, gain }
    }
}

fn select<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

/// The plain unit, and the others where the outcome is never negative.
fn candidates(observations: &Observations, rows: &[usize]) -> Vec<Unit> {
    let &Observations { outcomes, last_outcomes, width, .. } = observations;
    let mean = rows.iter().map(|&row| outcomes[row]).sum::<f64>() / rows.len() as f64;
    if observations.is_yes_no || rows.len() < 50 || mean <= 0.0 || outcomes.iter().any(|&outcome| outcome < 0.0) {
        return vec![Unit::Plain];
    }
    let logarithm = |row: usize| (outcomes[row] + 0.05 * mean).ln();
    let logarithms = rows.iter().map(|&row| (observations.row(row), logarithm(row), 1.0));
    let predictor = Linear::fit(width, logarithms, 5.0 + width as f64);
    let spread = rows.iter().map(|&row| logarithm(row)).collect::<Moments>().sd();
    let (low, high) = ((0.05 * mean).ln(), (predictor.intercept + 4.0 * spread).max(mean.ln()));
    let mut units = vec![Unit::Plain, Unit::Logarithmic { predictor, low, high }];

    let first: Vec<usize> = rows.iter().copied().filter(|&row| !last_outcomes[row].is_finite()).collect();
    if first.len() < rows.len() {
        // A gamma regression with the identity link, by reweighting: small outcomes are fitted as closely as large.
        let floor = 0.01 * mean;
        let mut fallback = Linear { intercept: mean, slopes: vec![0.0; width] };
        for _ in 0..if first.len() < 20 { 0 } else { 4 } {
            let weight = |row: usize| (mean / fallback.at(observations.row(row)).max(floor)).powi(2);
            fallback =
                Linear::fit(width, first.iter().map(|&row| (observations.row(row), outcomes[row], weight(row))), 1.0);
        }
        units.push(Unit::Relative { fallback, floor });
    }
    units
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Linear {
    intercept: f64,
    slopes: Vec<f64>,
}

impl Linear {
    /// Ridge regression on rows of inputs, target and weight.
    fn fit<'a>(width: usize, rows: impl Iterator<Item = (&'a [f64], f64, f64)>, penalty: f64) -> Self {
        let rows: Vec<_> = rows.collect();
        let x = Mat::from_fn(rows.len(), width + 1, |i, j| rows[i].2.sqrt() * rows[i].0.get(j).unwrap_or(&1.0));
        let y = Mat::from_fn(rows.len(), 1, |i, _| rows[i].2.sqrt() * rows[i].1);
        let mut gram = x.transpose() * &x;
        (0..width).for_each(|j| gram[(j, j)] += penalty);
        let solve = |factor: faer::linalg::solvers::Llt<f64>| factor.solve(x.transpose() * &y);
        let solution = gram.llt(Side::Lower).map_or(Mat::zeros(width + 1, 1), solve);
        Self { intercept: solution[(width, 0)], slopes: solution.col_as_slice(0)[..width].to_vec() }
    }

    fn at(&self, inputs: &[f64]) -> f64 {
        self.intercept + dot(&self.slopes, inputs)
    }
}
