//! Training as in section 3.2.3: stretches of 2 to 6 visits, a 60/20/20 split, and early stopping.

use std::ops::Range;

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::batch::Batch;
use super::network::{Network, Structure};
use crate::domain::Schema;
use crate::error::{Result, require};
use crate::models::examples::{Examples, shuffled_patients};
use crate::models::family::{Task, Trained};
use crate::models::{AnyPredictor, Findings, HeldOut, Situation, Training};
use crate::numerics::neural::{Adam, Layers};
use crate::numerics::{Random, random};
use crate::progress::{Losses, Progress};

const BATCH: usize = 128;
/// A batch is cut into this many parts on any number of cores, and each goes through the network by itself.
const PARTS: usize = 2;
const SHORTEST: usize = 2;
const LONGEST: usize = 6;
/// A small cohort is passed over until an epoch has this many stretches.
const LEAST_STRETCHES: usize = 10 * BATCH;
const PATIENCE: usize = 6;

/// A network with its optimiser.
pub struct Trainer {
    network: Network,
    adam: Adam,
    kl_weight: f64,
    teacher_rewards: Option<Vec<f32>>,
}

impl Trainer {
    pub fn new(examples: &Examples, training: &Training, random: &mut Random) -> Result<Self> {
        let mut made = Vec::new();
        let network = Network::new(&mut Layers::Fresh { random, made: &mut made }, &examples.inputs, training.into())?;
        let kl_weight = training.kl_weight.unwrap_or(if network.structure.discrete { 0.1 } else { 1.0 });
        let rate = 1e-3 * (300.0 / network.structure.width as f32).sqrt().min(4.0);
        Ok(Self { network, adam: Adam::new(made, rate, 0.01), kl_weight, teacher_rewards: None })
    }

    /// One step of descent on these stretches of visits. Returns their summed squared error.
    pub fn step(&mut self, examples: &Examples, stretches: Vec<Range<usize>>, random: &mut Random) -> Result<f64> {
        let (visits, seed) = (visits_in(&stretches), random.random());
        let parts = stretches.par_chunks(BATCH / PARTS).enumerate().map(|(part, stretches)| {
            let (batch, random) =
                (Batch::new(examples, stretches.to_vec())?, &mut crate::numerics::random(seed, part as u64));
            let (error, divergence) = batch.losses(&self.network, self.teacher_rewards.as_deref(), random)?;
            let loss = ((&error + (divergence * self.kl_weight)?)? / visits)?;
            Ok((f64::from(error.to_scalar::<f32>()?), loss.backward()?))
        });
        let (errors, gradients): (Vec<f64>, Vec<_>) = parts.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        self.adam.descend(&gradients).map(|()| errors.iter().sum())
    }

    /// The squared error a visit, and the whole loss, on the same stretches and noise every time.
    fn evaluate(&self, examples: &Examples, patients: &[usize]) -> Result<(f64, f64)> {
        let stretches = stretches(examples, patients, &mut random(0, 1));
        let sums = stretches.par_chunks(BATCH).enumerate().map(|(index, chunk)| {
            let random = &mut random(1, index as u64);
            let (error, divergence) =
                Batch::new(examples, chunk.to_vec())?.losses(&self.network, self.teacher_rewards.as_deref(), random)?;
            Ok([error.to_scalar::<f32>()?, divergence.to_scalar()?].map(f64::from))
        });
        let sums: Vec<[f64; 2]> = sums.collect::<Result<_>>()?;
        let [error, divergence] =
            [0, 1].map(|part| sums.iter().map(|sums| sums[part]).sum::<f64>() / visits_in(&stretches));
        Ok((error, error + self.kl_weight * divergence))
    }
}

fn visits_in(stretches: &[Range<usize>]) -> f64 {
    stretches.iter().map(Range::len).sum::<usize>() as f64
}

/// An epoch's stretches. A history longer than the longest gives several, from anywhere in it.
fn stretches(examples: &Examples, patients: &[usize], random: &mut Random) -> Vec<Range<usize>> {
    let mut stretches = Vec::new();
    while stretches.len() < LEAST_STRETCHES {
        for visits in patients.iter().map(|&patient| examples.visits(patient)) {
            for _ in 0..visits.len().div_ceil(LONGEST) {
                let length = random.random_range(SHORTEST..=LONGEST).min(visits.len());
                let start = visits.start + random.random_range(0..=visits.len().saturating_sub(LONGEST));
                stretches.push(start..start + length);
            }
        }
    }
    stretches.shuffle(random);
    stretches
}

/// The teacher's expected reward for every treatment at every visit.
fn teacher_rewards(
    examples: &Examples,
    (schema, teacher): (&Schema, &dyn AnyPredictor),
    progress: &Progress,
) -> Result<Vec<f32>> {
    let (cohort, allowed) = (examples.cohort, vec![true; schema.treatments.len()]);
    require!(*schema == cohort.schema, "schema_mismatch", "the `teacher` must have been trained on the same data");
    let teach = |patient| {
        progress.check()?;
        let (mut belief, mut teacher_rewards) = (teacher.new_belief(), Vec::new());
        for visit in cohort.history(patient) {
            let situation = Situation { context: visit.context, day: visit.day, allowed: &allowed };
            teacher_rewards.extend(belief.predict(&situation)?.merits()?.iter().map(|&merit| merit as f32));
            belief.observe(visit)?;
        }
        Ok(teacher_rewards)
    };
    Ok((0..cohort.patient_count()).into_par_iter().map(teach).collect::<Result<Vec<_>>>()?.concat())
}

pub fn train(&Task { cohort, training, teacher, progress }: &Task) -> Result<Trained<Structure>> {
    let (examples, random) = (&Examples::new(cohort)?, &mut random(training.seed, 0));
    let patients = shuffled_patients(examples.cohort, random)?;
    let (test, rest) = patients.split_at(patients.len() / 5);
    let (validation, fitted) = rest.split_at(test.len());
    let mut trainer = Trainer::new(examples, training, random)?;
    trainer.teacher_rewards = teacher.map(|teacher| teacher_rewards(examples, teacher, progress)).transpose()?;

    let (epochs, mut losses) = (training.max_epochs.unwrap_or(60), Vec::new());
    let (mut best, mut best_loss, mut stale) = (trainer.adam.snapshot()?, f64::INFINITY, 0);
    for epoch in 0..epochs {
        let (stretches, mut error) = (stretches(examples, fitted, random), 0.0);
        for (index, chunk) in stretches.chunks(BATCH).enumerate() {
            progress.step(epoch, epochs).reach((index * BATCH) as f64 / stretches.len() as f64)?;
            error += trainer.step(examples, chunk.to_vec(), random)?;
        }
        let (validation_error, loss) = trainer.evaluate(examples, validation)?;
        require!(loss.is_finite(), "training_failed", "the loss left the range of numbers in epoch {}", epoch + 1);
        losses.push(Losses { training: error / visits_in(&stretches), validation: Some(validation_error) });
        progress.note(losses[epoch]);
        stale = if loss < 0.998 * best_loss { 0 } else { stale + 1 };
        if loss < best_loss {
            (best, best_loss) = (trainer.adam.snapshot()?, loss);
        }
        // The heads settle only as the steps shrink: on a plateau, and in the last quarter of the epochs.
        if stale == PATIENCE {
            break;
        } else if stale >= 2 {
            trainer.adam.rate *= 0.5;
        } else if 4 * epoch >= 3 * epochs {
            trainer.adam.rate *= 0.05_f32.powf(4.0 / epochs as f32);
        }
    }
    let structure = trainer.network.structure;
    trainer.network = Network::new(&mut Layers::Saved(&best), &examples.inputs, structure)?;
    let held_out = HeldOut {
        patients: test.len(),
        reconstruction_loss: Some(trainer.evaluate(examples, test)?.0),
        ..HeldOut::default()
    };
    best.halved = true;
    Ok((structure, best, Findings { held_out, losses, ..Findings::default() }))
}
