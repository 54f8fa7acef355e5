//! Visits as the numbers that models read.

use serde::{Deserialize, Serialize};

use crate::domain::{Feature, FeatureKind, Likelihood, Schema, Summary, Visit};
use crate::numerics::normal_cdf;

/// Turns a context into a row of inputs, each centred on the training mean:
/// a leading 1, each feature, a flag for each feature that was often missing, the gap, a last yes or no, and hinges.
#[derive(Debug, Clone)]
pub struct Inputs {
    schema: Schema,
    pub width: usize,
    clip: fn(f64) -> f64,
    /// No expected outcome lies beyond them.
    bounds: [f64; 2],
    knots: Vec<Knot>,
}

/// Where an input's weight may change.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Knot {
    pub input: usize,
    pub at: f64,
    /// Of the hinge in training.
    pub mean: f64,
}

impl Knot {
    /// How far a value lies beyond the knot, towards the nearer tail.
    pub fn hinge(self, value: f64) -> f64 {
        (self.at.signum() * (value - self.at)).max(0.0) - self.mean
    }
}

/// What the inputs need from earlier visits.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Memory {
    /// Each feature's latest known value, which stands in for a missing one.
    known: Vec<f64>,
    day: Option<f64>,
    /// The previous visit's reward.
    pub reward: Option<f64>,
}

/// Below this share, there are too few missing values to learn what they mean.
const OFTEN_MISSING: f64 = 0.01;

/// A feature's own inputs, and one for its absence if it is often missing.
fn width_of(feature: &Feature) -> usize {
    feature.width() + usize::from(feature.missing >= OFTEN_MISSING)
}

/// A filter carries an additive outcome on by itself.
fn reads_last_outcome(schema: &Schema) -> bool {
    !schema.outcome.likelihood().is_additive()
}

/// Linear within three standard deviations and logarithmic beyond, so that a far value has a bounded say.
pub fn soft_clip(z: f64) -> f64 {
    if z.abs() <= 3.0 { z } else { (3.0 + (z.abs() - 2.0).ln()).min(8.0).copysign(z) }
}

impl Inputs {
    pub fn new(schema: &Schema) -> Self {
        let features = schema.features.iter().map(width_of);
        let width = 1
            + features.sum::<usize>()
            + usize::from(schema.log_gap.is_some())
            + usize::from(reads_last_outcome(schema));
        Self {
            schema: schema.clone(),
            width,
            clip: soft_clip,
            bounds: [f64::NEG_INFINITY, f64::INFINITY],
            knots: Vec::new(),
        }
    }

    /// For a model that can follow a feature to its far values.
    pub fn unclipped(self) -> Self {
        Self { clip: |z| z, ..self }
    }

    pub fn with_knots(self, knots: Vec<Knot>) -> Self {
        Self { width: self.width + knots.len(), knots, ..self }
    }

    pub fn knots(&self) -> &[Knot] {
        &self.knots
    }

    pub fn within(self, [least, most]: [Option<f64>; 2]) -> Self {
        Self { bounds: [least.unwrap_or(f64::NEG_INFINITY), most.unwrap_or(f64::INFINITY)], ..self }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// What each input stands for.
    pub fn names(&self) -> Vec<String> {
        let mut names = vec![String::new()];
        for feature in &self.schema.features {
            names.extend(vec![feature.name.clone(); width_of(feature)]);
        }
        names.extend(self.schema.log_gap.map(|_| "the time since the last visit".to_owned()));
        names.extend(reads_last_outcome(&self.schema).then(|| "the last outcome".to_owned()));
        names.extend(Vec::from_iter(self.knots.iter().map(|knot| names[knot.input].clone())));
        names
    }

    /// Where each feature's first input stands.
    pub fn starts(&self) -> impl Iterator<Item = usize> {
        self.schema.features.iter().scan(1, |next, feature| Some(std::mem::replace(next, *next + width_of(feature))))
    }

    /// The inputs that repeat the last outcome.
    pub fn last_outcomes(&self) -> Vec<usize> {
        let features = self.starts().zip(&self.schema.features).filter(|(_, feature)| feature.is_last_outcome);
        let plain = features
            .map(|(input, _)| input)
            .chain(reads_last_outcome(&self.schema).then(|| self.width - self.knots.len() - 1));
        let plain = Vec::from_iter(plain);
        let hinges = (self.width - self.knots.len()..).zip(&self.knots).filter(|(_, knot)| plain.contains(&knot.input));
        plain.iter().copied().chain(hinges.map(|(input, _)| input)).collect()
    }

    pub fn treatments(&self) -> usize {
        self.schema.treatments.len()
    }

    pub fn likelihood(&self) -> &'static dyn Likelihood {
        self.schema.outcome.likelihood()
    }

    pub fn start(&self) -> Memory {
        Memory { known: vec![f64::NAN; self.schema.features.len()], day: None, reward: None }
    }

    /// A count's model is log-linear, and would grow exponentially along a skewed input but for its logarithm.
    fn logarithm(&self, summary: &Summary, value: f64) -> Option<f64> {
        self.schema.outcome.is_count().then(|| summary.standardise_logarithm(value))?
    }

    pub fn standardise(&self, summary: &Summary, value: f64) -> f64 {
        self.logarithm(summary, value).unwrap_or_else(|| summary.standardise(value))
    }

    /// An earlier outcome as an input.
    pub fn of_outcome(&self, outcome: f64) -> f64 {
        self.logarithm(&self.schema.outcome.scale(), outcome).unwrap_or_else(|| self.reward(outcome))
    }

    /// Appends one row to `rows`.
    pub fn push(&self, rows: &mut Vec<f64>, memory: &Memory, context: &[f64], day: Option<f64>) {
        let start = rows.len();
        rows.push(1.0);
        for ((feature, &now), &before) in self.schema.features.iter().zip(context).zip(&memory.known) {
            let value = if now.is_nan() { before } else { now };
            match &feature.kind {
                _ if value.is_nan() => rows.resize(rows.len() + feature.width(), 0.0),
                FeatureKind::Number(summary) => rows.push((self.clip)(self.standardise(summary, value))),
                FeatureKind::Category { shares, .. } => {
                    rows.extend(
                        shares.iter().enumerate().map(|(index, share)| f64::from(index == value as usize) - share),
                    );
                }
            }
            if feature.missing >= OFTEN_MISSING {
                rows.push(f64::from(now.is_nan()) - feature.missing);
            }
        }
        if let Some(gaps) = &self.schema.log_gap {
            let log_gap =
                day.zip(memory.day).map(|(now, before)| (now - before).max(0.0).ln_1p().clamp(gaps.min, gaps.max));
            rows.push(log_gap.map_or(0.0, |log_gap| soft_clip(gaps.standardise(log_gap))));
        }
        if reads_last_outcome(&self.schema) {
            rows.push(memory.reward.unwrap_or(0.0));
        }
        self.knots.iter().for_each(|knot| rows.push(knot.hinge(rows[start + knot.input])));
    }

    pub fn row(&self, memory: &Memory, context: &[f64], day: Option<f64>) -> Vec<f64> {
        let mut row = Vec::with_capacity(self.width);
        self.push(&mut row, memory, context, day);
        row
    }

    /// The inputs of features that this patient has never had, each with its variance over patients.
    pub fn unknown(&self, memory: &Memory, context: &[f64]) -> Vec<(usize, f64)> {
        let (mut unknown, features) = (Vec::new(), self.starts().zip(&self.schema.features));
        for (((input, feature), now), before) in features.zip(context).zip(&memory.known) {
            match &feature.kind {
                _ if !(now.is_nan() && before.is_nan()) => {}
                FeatureKind::Number(_) => unknown.push((input, 1.0)),
                FeatureKind::Category { shares, .. } => unknown.extend((input..).zip(shares.iter().copied())),
            }
        }
        unknown
    }

    pub fn remember(&self, memory: &mut Memory, visit: Visit) {
        for (known, &value) in memory.known.iter_mut().zip(visit.context).filter(|(_, value)| !value.is_nan()) {
            *known = value;
        }
        if let Some(outcome) = visit.outcome {
            self.schema.repeat_outcome(&mut memory.known, outcome);
        }
        memory.day = visit.day;
        memory.reward = visit.outcome.map(|outcome| self.reward(outcome));
    }

    /// An outcome in standard deviations, turned so that more is better. Yes and no become ±1.
    pub fn reward(&self, outcome: f64) -> f64 {
        (self.schema.outcome.goal.sign() * self.schema.outcome.scale().standardise(outcome)).clamp(-1e3, 1e3)
    }

    /// The inverse of `reward`.
    pub fn outcome(&self, reward: f64) -> f64 {
        let Summary { mean, sd, .. } = self.schema.outcome.scale();
        self.schema
            .outcome
            .bounded(mean + self.schema.outcome.goal.sign() * sd * reward)
            .max(self.bounds[0])
            .min(self.bounds[1])
    }

    /// One outcome from a standard normal number. Its mean and variance are in rewards.
    pub fn sample(&self, expected: f64, variance: f64, normal: f64) -> f64 {
        let (outcome, unit) = (&self.schema.outcome, self.outcome_unit());
        let of_its_kind = outcome.quantile(self.outcome(expected), variance * unit * unit, normal_cdf(normal));
        of_its_kind.unwrap_or_else(|| self.outcome(self.likelihood().sample(expected, variance, normal)))
    }

    pub fn outcomes(&self, rewards: &[f64]) -> Vec<f64> {
        rewards.iter().map(|&reward| self.outcome(reward)).collect()
    }

    /// Rewards in the outcome's units, with more still better.
    pub fn worths(&self, rewards: impl IntoIterator<Item = f64>) -> Vec<f64> {
        rewards.into_iter().map(|reward| reward * self.outcome_unit()).collect()
    }

    /// The outcome's units in one unit of reward.
    pub fn outcome_unit(&self) -> f64 {
        self.schema.outcome.scale().sd
    }
}
