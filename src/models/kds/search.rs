//! Algorithm 1: a sampled forward search, pruned by the learned value and ending in it.
//!
//! A few sampled futures are noisy and the models are imperfect, so a backup moves the learned value only as far as
//! held-out patients showed sampled backups to be right. The budget is in nodes, never in time, so answers repeat.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::dynamics::{Memory, Node, Tracker, Transition};
use super::value::Appraisal;
use crate::error::Result;
use crate::numerics::{Random, best_allowed, random};

/// How many treatments are searched at a level, and how many samples of each.
fn branches(level: usize) -> (usize, usize) {
    [(4, 4), (2, 1)].get(level).copied().unwrap_or((1, 1))
}

/// Moments of the surprise, reward + discount · next value − value, over held-out visits. A sampled
/// surprise is one treatment's less its rival's.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Trust {
    /// The covariance of a sampled surprise with the real one.
    pub with_real: f64,
    /// The covariance of two samples, which no number of them averages away.
    pub with_another: f64,
    pub variance: f64,
}

impl Trust {
    /// The slope of the real surprise on the mean of this many sampled ones.
    pub fn in_mean_of(self, samples: usize) -> f64 {
        let lasting = self.with_another.max(0.0);
        (self.with_real / (lasting + (self.variance - lasting).max(0.0) / samples as f64 + 1e-3)).clamp(0.0, 1.0)
    }
}

pub struct Search<'a> {
    pub tracker: &'a Tracker,
    pub memory: &'a Memory,
    pub allowed: &'a [bool],
    pub depth: usize,
    pub discount: f64,
    pub trust: Trust,
    /// Algorithm 1 draws it anew for each sample; the paper's two baselines fix it.
    pub epsilon: Option<f64>,
}

impl Search<'_> {
    /// The allowed treatments that are searched at a level.
    pub fn promising(&self, values: &[f64], level: usize) -> Vec<usize> {
        let (width, _) = branches(level);
        let mut promising: Vec<usize> = (0..values.len()).filter(|&treatment| self.allowed[treatment]).collect();
        if width < promising.len() {
            promising.select_nth_unstable_by(width, |&a, &b| values[b].total_cmp(&values[a]).then(a.cmp(&b)));
        }
        promising.truncate(width);
        promising
    }

    /// Each treatment's value at a node: searched for the most promising, and as learned for the rest.
    pub fn values(&self, node: &Node, appraisal: &Appraisal, level: usize, seed: u64) -> Result<Vec<f64>> {
        let mut values: Vec<f64> = self.memory.value.values(appraisal).collect();
        let (_, samples) = branches(level);
        let trust = self.trust.in_mean_of(samples);
        if level == self.depth || trust == 0.0 {
            return Ok(values);
        }
        for treatment in self.promising(&values, level) {
            let (prediction, mut sum) = (self.memory.predict(node, &appraisal.embedding, treatment, None)?, 0.0);
            for sample in 0..samples {
                // Rival treatments meet the same random numbers.
                sum += self.backup(node, &prediction, level, &mut random(seed, sample as u64 + 1))?;
            }
            values[treatment] += trust * (sum / samples as f64 - values[treatment]);
        }
        Ok(values)
    }

    /// The reward, and the discounted value of one sampled next visit.
    pub fn backup(&self, node: &Node, prediction: &Transition, level: usize, random: &mut Random) -> Result<f64> {
        let (seed, drawn) = (random.random(), random.random());
        let next = self.tracker.sample(node, prediction, self.epsilon.unwrap_or(drawn), random);
        let values = self.values(&next, &self.tracker.appraise(&self.memory.value, &next)?, level + 1, seed)?;
        let (_, best) = best_allowed(values, self.allowed);
        Ok(self.tracker.expected_reward(node, prediction) + self.discount * best)
    }
}
