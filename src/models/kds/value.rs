//! The learned value: each treatment's reward now, and the best discounted sum of rewards after it.
//!
//! It prunes the search, values its leaves, and gives the kernel its metric. A treatment's output is the sum of its
//! ingredients', so that hundreds of regimens cost as little data as their twenty drugs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use candle_core::Tensor;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::history::Summariser;
use super::kernel::EMBEDDING;
use super::training_set::TrainingSet;
use crate::error::Result;
use crate::numerics::neural::{Adam, Dense, Layers, matrix, values};
use crate::numerics::{Arrays, Moments, Random, argmax, best_allowed};
use crate::progress::{Losses, Progress};

const HIDDEN: [usize; 2] = [128, 96];
const BATCH: usize = 256;
const RATE: f32 = 2e-3;
const LEAST_DECAY: f32 = 0.02;
const MOST_DECAY: f32 = 5.0;
/// How often one feature of a training history is hidden, so that a missing or new value meets a cautious answer.
const HIDING: f64 = 0.2;

/// Among hundreds of treatments the best-looking one owes much to one network's noise, so several are averaged.
pub const NETWORKS: [[&str; 4]; 4] = [
    ["value.read", "value.embed", "value.think", "value.parts"],
    ["value2.read", "value2.embed", "value2.think", "value2.parts"],
    ["value3.read", "value3.embed", "value3.think", "value3.parts"],
    ["value4.read", "value4.embed", "value4.think", "value4.parts"],
];

pub struct Value {
    networks: Vec<[Dense; 4]>,
    ingredients: Vec<Vec<usize>>,
    discount: f64,
}

/// The network's view of one history.
pub struct Appraisal {
    pub embedding: Vec<f32>,
    /// For each ingredient, its part in the reward and in what follows.
    parts: Vec<f32>,
}

impl Value {
    pub fn new(
        layers: &mut Layers,
        names: &[[&'static str; 4]],
        summariser: &Summariser,
        discount: f64,
    ) -> Result<Self> {
        let network = |&[read, embed, think, parts]: &[&'static str; 4]| {
            Ok([
                Dense::new(layers, read, summariser.width, HIDDEN[0])?.then_relu(),
                Dense::new(layers, embed, HIDDEN[0], EMBEDDING)?,
                Dense::new(layers, think, EMBEDDING, HIDDEN[1])?.then_relu(),
                Dense::zero_initialised(layers, parts, HIDDEN[1], 2 * summariser.ingredient_count)?,
            ])
        };
        Ok(Self {
            networks: names.iter().map(network).collect::<Result<_>>()?,
            ingredients: summariser.ingredients.clone(),
            discount,
        })
    }

    /// The first network's. It is all that the kernel needs.
    pub fn embed(&self, summaries: &Tensor) -> Result<Tensor> {
        Dense::through(&self.networks[0][..2], summaries)
    }

    /// The networks' mean parts, and the embedding.
    fn forward(&self, summaries: &Tensor) -> Result<(Tensor, Tensor)> {
        let (embedding, count) = (self.embed(summaries)?, self.networks.len());
        let mut parts = Dense::through(&self.networks[0][2..], &embedding)?;
        for network in &self.networks[1..] {
            parts = (parts + Dense::through(network, summaries)?)?;
        }
        Ok((if count == 1 { parts } else { (parts / count as f64)? }, embedding))
    }

    /// Summaries (histories, width) → an appraisal of each.
    pub fn appraise(&self, summaries: Vec<f32>, width: usize) -> Result<Vec<Appraisal>> {
        let (parts, embeddings) = self.forward(&matrix(summaries, width)?)?;
        let rows = parts.to_vec2()?.into_iter().zip(embeddings.to_vec2()?);
        Ok(rows.map(|(parts, embedding)| Appraisal { embedding, parts }).collect())
    }

    /// What follows sums many rewards, so it is learned in a larger unit.
    fn later_unit(&self) -> f64 {
        (1.0 - self.discount).sqrt().recip()
    }

    /// The expected reward, and that plus the discounted value of what follows.
    pub fn of(&self, appraisal: &Appraisal, treatment: usize) -> (f64, f64) {
        let parts =
            self.ingredients[treatment].iter().map(|&ingredient| appraisal.parts.as_chunks::<2>().0[ingredient]);
        let [now, later] = parts.fold([0.0; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]]).map(f64::from);
        (now, now + self.discount * self.later_unit() * later)
    }

    pub fn values(&self, appraisal: &Appraisal) -> impl Iterator<Item = f64> {
        (0..self.ingredients.len()).map(|treatment| self.of(appraisal, treatment).1)
    }

    pub fn best(&self, appraisal: &Appraisal, allowed: &[bool]) -> f64 {
        best_allowed(self.values(appraisal), allowed).1
    }

    /// The root mean squared error of the rewards that it expects at these visits.
    pub fn error(&self, training_set: &TrainingSet, visits: &[usize]) -> Result<f64> {
        let mut squares = Moments::default();
        for some in visits.chunks(BATCH) {
            let appraisals =
                self.appraise(training_set.summaries(some.iter().copied()), training_set.summariser.width)?;
            for (&visit, appraisal) in some.iter().zip(&appraisals) {
                let given = training_set.cohort.visit(visit).treatment.zip(training_set.rewards[visit]);
                let (treatment, reward) = given.expect("these visits are complete");
                squares.add((self.of(appraisal, treatment).0 - reward).powi(2));
            }
        }
        Ok(squares.mean.sqrt())
    }
}

fn stages(discount: f64) -> usize {
    (5.0 / (1.0 - discount)).clamp(20.0, 300.0) as usize
}

/// Trains this many networks on the `fitted` visits.
///
/// Weight decay keeps a network from learning noise, but blurs a disease that has fine detail and little noise. So a
/// lone network is trained with less and less of it, and the `held` visits choose.
pub fn train(
    training_set: &TrainingSet,
    [fitted, held]: [&[usize]; 2],
    networks: usize,
    discount: f64,
    random: &mut Random,
    progress: &Progress,
) -> Result<Arrays> {
    // Weights forget in about three epochs, which holds a small cohort's network back more than a large one's.
    let decay = (1.0 / (RATE * 3.0 * fitted.len().div_ceil(BATCH) as f32)).clamp(LEAST_DECAY, MOST_DECAY);
    let mut trials: Vec<(usize, f32)> = (0..networks).map(|network| (network, decay)).collect();
    if networks == 1 {
        trials.extend((decay > 25.0 * LEAST_DECAY).then(|| (0, (decay * LEAST_DECAY).sqrt())));
        trials.push((0, LEAST_DECAY));
    }
    let (seed, stages_done) = (random.random(), AtomicUsize::new(0));
    let train_one = |(trial, &(network, decay)): (usize, &(usize, f32))| {
        let (random, mut note) = (&mut crate::numerics::random(seed, network as u64), |loss| {
            // The first curve stands for all.
            if trial == 0 {
                progress.note(Losses { training: loss, validation: None });
            }
            progress.reach(stages_done.fetch_add(1, Relaxed) as f64 / (trials.len() * stages(discount)) as f64)
        });
        train_network(training_set, fitted, &NETWORKS[network..=network], discount, decay, random, &mut note)
    };
    let mut trained = trials.par_iter().enumerate().map(train_one).collect::<Result<Vec<_>>>()?;
    if networks == 1 {
        let error = |arrays| {
            Value::new(&mut Layers::Saved(arrays), &NETWORKS[..1], &training_set.summariser, discount)?
                .error(training_set, held)
        };
        // Each step down must gain more than chance would give.
        let merits = (0..).zip(&trained).map(|(step, arrays)| Ok(-error(arrays)? * 1.03_f64.powi(step)));
        let best = argmax(merits.collect::<Result<Vec<_>>>()?);
        return Ok(trained.swap_remove(best));
    }
    let mut arrays = Arrays::default();
    trained.into_iter().for_each(|network| arrays.extend(network));
    Ok(arrays)
}

/// Fitted Q iteration (Ernst et al., 2005) by minibatches, against a copy of the network that is renewed in stages.
/// A history's last visit teaches only its reward: the record ends there, and the patient need not.
fn train_network(
    training_set: &TrainingSet,
    visits: &[usize],
    names: &[[&'static str; 4]],
    discount: f64,
    weight_decay: f32,
    random: &mut Random,
    after_a_stage: &mut dyn FnMut(f64) -> Result<()>,
) -> Result<Arrays> {
    let (summariser, mut made) = (&training_set.summariser, Vec::new());
    let value = Value::new(&mut Layers::Fresh { random, made: &mut made }, names, summariser, discount)?;
    let (epoch, stages) = (visits.len().div_ceil(BATCH), stages(discount));
    let steps_a_stage = ((40 * epoch).clamp(1_000, 14_000) / stages).max(if epoch > 100 { 60 } else { 10 });
    let mut adam = Adam::new(made, RATE, weight_decay);
    let (width, parts) = (summariser.width, 2 * summariser.ingredient_count);
    for stage in 0..stages {
        let target = Value::new(&mut Layers::Saved(&adam.snapshot()?), names, summariser, discount)?;
        adam.rate = RATE * (2.0 * (1.0 - stage as f32 / stages as f32)).min(1.0);
        let mut squares = Moments::default();
        for _ in 0..steps_a_stage {
            let batch: Vec<usize> = (0..BATCH).map(|_| *visits.choose(random).expect("there are visits")).collect();
            let mut summaries = training_set.summaries(batch.iter().copied());
            for summary in summaries.chunks_exact_mut(width) {
                let hidden = summariser.columns.choose(random).filter(|_| random.random_bool(HIDING));
                summary[hidden.cloned().unwrap_or_default()].fill(0.0);
            }
            let next = training_set.summaries(batch.iter().map(|&visit| training_set.next(visit).unwrap_or(visit)));
            let best_next = target
                .appraise(next, width)?
                .into_iter()
                .map(|next| target.best(&next, &training_set.supported) / value.later_unit());
            let (output, mut slopes) = (value.forward(&matrix(summaries, width)?)?.0, vec![0.0; BATCH * parts]);
            let rows = batch.iter().zip(best_next).zip(slopes.chunks_exact_mut(parts));
            for (((&visit, best_next), slopes), output) in rows.zip(values(&output)?.chunks_exact(parts)) {
                let ingredients = &summariser.ingredients
                    [training_set.cohort.visit(visit).treatment.expect("these visits were treated")];
                for (half, aim) in
                    [training_set.rewards[visit], training_set.next(visit).map(|_| best_next)].into_iter().enumerate()
                {
                    let predicted: f32 = ingredients.iter().map(|ingredient| output[2 * ingredient + half]).sum();
                    let error = aim.map_or(0.0, |aim| predicted - aim as f32);
                    ingredients.iter().for_each(|ingredient| slopes[2 * ingredient + half] += error);
                    squares.add(f64::from(error * error));
                }
            }
            // This sum has the derivative of half the squared errors.
            adam.minimise(&(output * matrix(slopes, parts)?)?.sum_all()?)?;
        }
        after_a_stage(squares.mean)?;
    }
    adam.snapshot()
}
