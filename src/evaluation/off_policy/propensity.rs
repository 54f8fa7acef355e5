//! Estimating the chance of what happened, where the records do not give it.
//!
//! Each patient is judged by a model that was fitted without them (cross-fitting). Several shapes are fitted so, and
//! the one that best foretells those patients is kept.

use candle_core::{D, Device, Tensor};
use candle_nn::ops::log_softmax;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::basis::Basis;
use crate::error::Result;
use crate::numerics::neural::{Adam, Dense, Layers, matrix, values};
use crate::numerics::random;
use crate::progress::Progress;

const FOLDS: usize = 3;
const HIDDEN: usize = 32;
const BATCH: usize = 512;
const STAGES: usize = 16;
const STEPS_A_STAGE: usize = 50;
const JUDGED: usize = 8_000;
/// The log-likelihood by which another shape must beat the one in hand.
const CLEAR_GAIN: f64 = 3.0;

/// A patient's fold, by chance and not by turns: a trial may have given its treatments by turns too.
pub fn fold_of(patient: usize, folds: usize) -> usize {
    random(1, patient as u64).random_range(0..folds)
}

pub struct Example {
    pub patient: usize,
    /// A constant first, and a basis's remainders and splines last.
    pub inputs: Vec<f32>,
    /// The class that the patient had last, which tends to be kept.
    pub last: Option<usize>,
    pub class: usize,
}

#[derive(Clone, Copy)]
struct Shape {
    /// How many of the inputs it reads.
    width: usize,
    has_hidden_layer: bool,
}

/// A multinomial logistic regression, which may have a small hidden layer beside it.
struct Classifier {
    hidden: Dense,
    /// Both give a logit for each class, and last a bonus for staying.
    from_hidden: Dense,
    linear: Dense,
    classes: usize,
    shape: Shape,
}

impl Classifier {
    fn new(layers: &mut Layers, classes: usize, shape: Shape) -> Result<Self> {
        Ok(Self {
            hidden: Dense::new(layers, "hidden", shape.width, HIDDEN)?.then_relu(),
            from_hidden: Dense::zero_initialised(layers, "from_hidden", HIDDEN, classes + 1)?,
            linear: Dense::zero_initialised(layers, "linear", shape.width, classes + 1)?,
            classes,
            shape,
        })
    }

    /// The log-chance of each example's own class.
    fn log_chances(&self, examples: &[&Example]) -> Result<Tensor> {
        let width = self.shape.width;
        let inputs = matrix(examples.iter().flat_map(|example| &example.inputs[..width]).copied().collect(), width)?;
        let mut outputs = self.linear.forward(&inputs)?;
        if self.shape.has_hidden_layer {
            outputs = (outputs + self.from_hidden.forward(&self.hidden.forward(&inputs)?)?)?;
        }
        let is_last =
            examples.iter().flat_map(|example| (0..self.classes).map(|class| f32::from(example.last == Some(class))));
        let staying = matrix(is_last.collect(), self.classes)?.broadcast_mul(&outputs.narrow(1, self.classes, 1)?)?;
        let classes =
            Tensor::from_iter(examples.iter().map(|example| example.class as u32), &Device::Cpu)?.unsqueeze(1)?;
        Ok(log_softmax(&(outputs.narrow(1, 0, self.classes)? + staying)?, D::Minus1)?.gather(&classes, 1)?)
    }

    /// Stops early by a sixth of the patients.
    fn fit(examples: &[&Example], classes: usize, shape: Shape, progress: &Progress) -> Result<Self> {
        let (mut judged, fitted): (Vec<&Example>, Vec<_>) =
            examples.iter().partition(|example| fold_of(example.patient, 6 * FOLDS).is_multiple_of(6));
        let fitted = if fitted.is_empty() || judged.is_empty() { examples } else { &fitted };
        judged.truncate(JUDGED);
        let (mut made, random) = (Vec::new(), &mut random(0, 0));
        let classifier = Self::new(&mut Layers::Fresh { random, made: &mut made }, classes, shape)?;
        let mut adam = Adam::new(made, 0.0, 0.01);
        let (mut best, mut best_score) = (adam.snapshot()?, f32::NEG_INFINITY);
        for stage in 0..STAGES {
            progress.check()?;
            adam.rate = 0.02 * 0.8_f32.powi(stage as i32);
            for _ in 0..STEPS_A_STAGE {
                adam.minimise(
                    &classifier
                        .log_chances(&fitted.sample(random, BATCH).copied().collect::<Vec<_>>())?
                        .mean_all()?
                        .neg()?,
                )?;
            }
            let score = classifier
                .log_chances(if judged.is_empty() { fitted } else { &judged })?
                .sum_all()?
                .to_scalar::<f32>()?;
            // A later stage has less noise from its steps, so it wins unless it is clearly worse.
            if score > best_score - 2.0 {
                (best, best_score) = (adam.snapshot()?, score.max(best_score));
            }
        }
        Self::new(&mut Layers::Saved(&best), classes, shape)
    }
}

/// The log-chance of each example's class.
pub fn estimate(examples: &[Example], classes: usize, basis: &Basis, progress: &Progress) -> Result<Vec<f64>> {
    let fit = |width, has_hidden_layer| cross_fitted(examples, classes, Shape { width, has_hidden_layer }, progress);
    let width = examples.first().map_or(0, |example| example.inputs.len() - basis.remainders - basis.splines);
    let linear = fit(width, false)?;
    // In a small trial the slopes are mostly noise, which costs much of the effective sample.
    let constant = fit(1, false)?;
    let shrunk = linear.iter().zip(&constant).map(|(a, b)| (0.5 * (a.exp() + b.exp())).ln()).collect();
    let better = |best: Vec<f64>, other: Vec<f64>| {
        if other.iter().sum::<f64>() > best.iter().sum::<f64>() + CLEAR_GAIN { other } else { best }
    };
    let mut best = better(better(linear, shrunk), constant);
    let mut wider = width;
    for more in [basis.remainders, basis.splines].into_iter().filter(|&more| more > 0) {
        wider += more;
        best = better(best, fit(wider, false)?);
    }
    Ok(better(best, fit(width, true)?))
}

fn cross_fitted(examples: &[Example], classes: usize, shape: Shape, progress: &Progress) -> Result<Vec<f64>> {
    let of_fold = |fold: usize| {
        let (own, others): (Vec<&Example>, Vec<_>) =
            examples.iter().partition(|example| fold_of(example.patient, FOLDS) == fold);
        let mut probabilities = Vec::new();
        if !own.is_empty() {
            let classifier = Classifier::fit(if others.is_empty() { &own } else { &others }, classes, shape, progress)?;
            for chunk in own.chunks(4_096) {
                probabilities.extend(values(&classifier.log_chances(chunk)?)?);
            }
        }
        Ok(probabilities.into_iter())
    };
    let mut folds = (0..FOLDS).into_par_iter().map(of_fold).collect::<Result<Vec<_>>>()?;
    Ok(examples.iter().map(|example| folds[fold_of(example.patient, FOLDS)].next().map_or(0.0, f64::from)).collect())
}
