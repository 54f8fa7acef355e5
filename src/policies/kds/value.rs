//! The learned value: each treatment's reward now, and the best discounted sum of rewards after it.
//!
//! It prunes the search, values its leaves, and gives the kernel its metric. A treatment's output is the sum of its
//! ingredients', so that hundreds of regimens cost as little data as their twenty drugs.

use candle_core::Tensor;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::history::Summariser;
use super::records::Records;
use crate::error::Result;
use crate::maths::{Moments, Random, best_allowed};
use crate::policies::Arrays;
use crate::policies::neural::{Adam, Dense, Layers, matrix, values};
use crate::progress::{Losses, Progress};

pub const EMBEDDING: usize = 32;
const HIDDEN: [usize; 2] = [128, 96];
const BATCH: usize = 256;
const RATE: f32 = 2e-3;
/// How often one feature of a training history is hidden, so that a missing or new value meets a cautious answer.
const HIDING: f64 = 0.2;

pub struct Value {
    layers: [Dense; 4],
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
    pub fn new(layers: &mut Layers, summariser: &Summariser, discount: f64) -> Result<Self> {
        let layers = [
            Dense::new(layers, "value.read", summariser.width, HIDDEN[0])?.then_relu(),
            Dense::new(layers, "value.embed", HIDDEN[0], EMBEDDING)?,
            Dense::new(layers, "value.think", EMBEDDING, HIDDEN[1])?.then_relu(),
            Dense::silent(layers, "value.parts", HIDDEN[1], 2 * summariser.ingredient_count)?,
        ];
        Ok(Self { layers, ingredients: summariser.ingredients.clone(), discount })
    }

    fn forward(&self, summaries: &Tensor) -> Result<(Tensor, Tensor)> {
        let [read, embed, think, parts] = &self.layers;
        let embedding = embed.forward(&read.forward(summaries)?)?;
        Ok((parts.forward(&think.forward(&embedding)?)?, embedding))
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
}

/// Fitted Q iteration (Ernst et al., 2005) by minibatches, against a copy of the network that is renewed in stages.
/// A history's last visit teaches only its reward: the record ends there, and the patient need not.
pub fn train(
    records: &Records,
    visits: &[usize],
    discount: f64,
    random: &mut Random,
    progress: &Progress,
) -> Result<Arrays> {
    let (summariser, mut made) = (&records.summariser, Vec::new());
    let value = Value::new(&mut Layers::Fresh { random, made: &mut made }, summariser, discount)?;
    let (epoch, stages) = (visits.len().div_ceil(BATCH), (5.0 / (1.0 - discount)).clamp(20.0, 300.0) as usize);
    let steps_a_stage = ((40 * epoch).clamp(1_000, 14_000) / stages).max(if epoch > 100 { 60 } else { 10 });
    // Weights forget in about three epochs, which holds a small cohort's network back more than a large one's.
    let mut adam = Adam::new(made, RATE, (1.0 / (RATE * 3.0 * epoch as f32)).clamp(0.02, 0.5));
    let (width, parts) = (summariser.width, 2 * summariser.ingredient_count);
    for stage in 0..stages {
        progress.reach(stage as f64 / stages as f64)?;
        let target = Value::new(&mut Layers::Saved(&adam.snapshot()?), summariser, discount)?;
        adam.rate = RATE * (2.0 * (1.0 - stage as f32 / stages as f32)).min(1.0);
        let mut squares = Moments::default();
        for _ in 0..steps_a_stage {
            let batch: Vec<usize> = (0..BATCH).map(|_| *visits.choose(random).expect("there are visits")).collect();
            let mut summaries = records.summaries(batch.iter().copied());
            for summary in summaries.chunks_exact_mut(width) {
                let hidden = summariser.columns.choose(random).filter(|_| random.random_bool(HIDING));
                summary[hidden.cloned().unwrap_or_default()].fill(0.0);
            }
            let best_next = || -> Result<Vec<f64>> {
                let next = target.appraise(
                    records.summaries(batch.iter().map(|&visit| records.next(visit).unwrap_or(visit))),
                    width,
                )?;
                Ok(next.iter().map(|next| target.best(next, &records.supported) / value.later_unit()).collect())
            };
            let (output, best_next) = rayon::join(|| value.forward(&matrix(summaries, width)?), best_next);
            let (output, mut slopes) = (output?.0, vec![0.0; BATCH * parts]);
            let rows = batch.iter().zip(best_next?).zip(slopes.chunks_exact_mut(parts));
            for (((&visit, best_next), slopes), output) in rows.zip(values(&output)?.chunks_exact(parts)) {
                let ingredients =
                    &summariser.ingredients[records.cohort.visit(visit).treatment.expect("these visits were treated")];
                for (half, aim) in
                    [records.rewards[visit], records.next(visit).map(|_| best_next)].into_iter().enumerate()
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
        progress.note(Losses { training: squares.mean, validation: None });
    }
    adam.snapshot()
}
