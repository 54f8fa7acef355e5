//! Estimating the chance of what happened, where the records do not give it.
//!
//! Each patient is judged by a model that was fitted without them (cross-fitting).

use candle_core::{D, Device, Tensor};
use candle_nn::ops::log_softmax;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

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

/// A patient's fold, by chance and not by turns: a trial may have given its treatments by turns too.
pub fn fold_of(patient: usize, folds: usize) -> usize {
    random(1, patient as u64).random_range(0..folds)
}

pub struct Example {
    pub patient: usize,
    pub inputs: Vec<f32>,
    /// The class that the patient had last, which tends to be kept.
    pub last: Option<usize>,
    pub class: usize,
}

/// A multinomial logistic regression, with a small hidden layer beside it where that clearly helps.
struct Classifier {
    hidden: Dense,
    /// Both give a logit for each class, and last a bonus for staying.
    from_hidden: Dense,
    linear: Dense,
    classes: usize,
    bends: bool,
}

impl Classifier {
    fn new(layers: &mut Layers, width: usize, classes: usize, bends: bool) -> Result<Self> {
        Ok(Self {
            hidden: Dense::new(layers, "hidden", width, HIDDEN)?.then_relu(),
            from_hidden: Dense::zero_initialised(layers, "from_hidden", HIDDEN, classes + 1)?,
            linear: Dense::zero_initialised(layers, "linear", width, classes + 1)?,
            classes,
            bends,
        })
    }

    /// The log-chance of each example's own class.
    fn log_chances(&self, examples: &[&Example]) -> Result<Tensor> {
        let inputs =
            matrix(examples.iter().flat_map(|example| &example.inputs).copied().collect(), examples[0].inputs.len())?;
        let mut outputs = self.linear.forward(&inputs)?;
        if self.bends {
            outputs = (outputs + self.from_hidden.forward(&self.hidden.forward(&inputs)?)?)?;
        }
        let is_last =
            examples.iter().flat_map(|example| (0..self.classes).map(|class| f32::from(example.last == Some(class))));
        let staying = matrix(is_last.collect(), self.classes)?.broadcast_mul(&outputs.narrow(1, self.classes, 1)?)?;
        let classes =
            Tensor::from_iter(examples.iter().map(|example| example.class as u32), &Device::Cpu)?.unsqueeze(1)?;
        Ok(log_softmax(&(outputs.narrow(1, 0, self.classes)? + staying)?, D::Minus1)?.gather(&classes, 1)?)
    }

    /// Noise in a propensity costs much of the effective sample, so the hidden layer has to earn its place.
    fn fit(examples: &[&Example], classes: usize, progress: &Progress) -> Result<Self> {
        let (straight, score) = Self::fit_one(examples, classes, false, progress)?;
        let (nonlinear, bent_score) = Self::fit_one(examples, classes, true, progress)?;
        Ok(if bent_score > score + 6.0 { nonlinear } else { straight })
    }

    /// Also returns the log-likelihood of the examples that were kept for judging.
    fn fit_one(examples: &[&Example], classes: usize, bends: bool, progress: &Progress) -> Result<(Self, f32)> {
        let (mut judged, fitted): (Vec<&Example>, Vec<_>) =
            examples.iter().partition(|example| fold_of(example.patient, 6 * FOLDS).is_multiple_of(6));
        let fitted = if fitted.is_empty() || judged.is_empty() { examples } else { &fitted };
        judged.truncate(JUDGED);
        let (width, mut made, random) = (examples[0].inputs.len(), Vec::new(), &mut random(0, 0));
        let classifier = Self::new(&mut Layers::Fresh { random, made: &mut made }, width, classes, bends)?;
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
        Ok((Self::new(&mut Layers::Saved(&best), width, classes, bends)?, best_score))
    }
}

/// The log-chance of each example's class.
pub fn cross_fitted(examples: &[Example], classes: usize, progress: &Progress) -> Result<Vec<f64>> {
    let of_fold = |fold: usize| {
        let (own, others): (Vec<&Example>, Vec<_>) =
            examples.iter().partition(|example| fold_of(example.patient, FOLDS) == fold);
        let mut probabilities = Vec::new();
        if !own.is_empty() {
            let classifier = Classifier::fit(if others.is_empty() { &own } else { &others }, classes, progress)?;
            for chunk in own.chunks(4_096) {
                probabilities.extend(values(&classifier.log_chances(chunk)?)?);
            }
        }
        Ok(probabilities.into_iter())
    };
    let mut folds = (0..FOLDS).into_par_iter().map(of_fold).collect::<Result<Vec<_>>>()?;
    Ok(examples.iter().map(|example| folds[fold_of(example.patient, FOLDS)].next().map_or(0.0, f64::from)).collect())
}
