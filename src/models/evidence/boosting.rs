//! Gradient boosting (Friedman, 2001) with oblivious trees, which ask the same question all across a level.

use rand::RngExt;

use super::regression::{Example, Loss};
use crate::models::bins::Binned;
use crate::numerics::{Random, random};

pub const MOST_CUTS: usize = 31;
/// One for each number of cuts below a value, and some to spare.
const BINS: usize = 64;
const DEPTH: usize = 3;
const RATE: f64 = 0.2;
/// A leaf is shrunk as if it had this many more examples, of no residual.
const SHRINKAGE: f32 = 10.0;
/// Of the covariates, those that a tree may ask about.
const SHARE_OFFERED: f64 = 0.6;

pub struct Tree {
    /// A covariate, and the last bin on the left.
    splits: Vec<(usize, u8)>,
    leaves: [f64; 1 << DEPTH],
    /// What the round adds to each intercept.
    pub levels: Vec<f64>,
}

impl Tree {
    pub fn score(&self, binned: &Binned, row: usize) -> f64 {
        let step = |leaf, &(covariate, bin): &(usize, u8)| 2 * leaf + usize::from(binned.bins[covariate][row] > bin);
        self.leaves[self.splits.iter().fold(0, step)]
    }
}

pub struct Booster {
    /// Their offsets hold the whole score so far.
    examples: Vec<Example>,
    /// Each covariate that has a cut, with the examples' bins.
    columns: Vec<(usize, Vec<u8>)>,
    random: Random,
}

impl Booster {
    pub fn new(binned: &Binned, examples: Vec<Example>, stream: usize) -> Self {
        let column = |covariate: usize| (covariate, examples.iter().map(|it| binned.bins[covariate][it.row]).collect());
        let columns = (0..binned.cuts.len()).filter(|&covariate| !binned.cuts[covariate].is_empty()).map(column);
        Self { columns: columns.collect(), examples, random: random(0, stream as u64) }
    }

    pub fn round(&mut self, levels: usize, loss: Loss) -> Tree {
        let slopes: Vec<[f32; 2]> =
            self.examples.iter().map(|it| loss.slopes(it.target, it.offset).map(|slope| slope as f32)).collect();
        let ridge = SHRINKAGE * slopes.iter().map(|[_, curvature]| curvature).sum::<f32>() / slopes.len().max(1) as f32;
        let offered: Vec<_> = self.columns.iter().filter(|_| self.random.random_bool(SHARE_OFFERED)).collect();
        let (mut splits, mut leaves) = (Vec::new(), vec![0_u8; slopes.len()]);
        for depth in 0..DEPTH {
            let splits_by = offered.iter().map(|&column| (best_cut(&column.1, &leaves, &slopes, depth, ridge), column));
            let Some(((_, cut), (covariate, bins))) = splits_by.max_by(|a, b| a.0.0.total_cmp(&b.0.0)) else { break };
            leaves.iter_mut().zip(bins).for_each(|(leaf, &bin)| *leaf = 2 * *leaf + u8::from(bin > cut));
            splits.push((*covariate, cut));
        }
        let (mut by_leaf, mut by_level) = ([[0.0; 2]; 1 << DEPTH], vec![[0.0; 2]; levels]);
        for ((example, &leaf), &slopes) in self.examples.iter().zip(&leaves).zip(&slopes) {
            add(&mut by_leaf[usize::from(leaf)], slopes);
            add(&mut by_level[example.level], slopes);
        }
        let step =
            |[residual, curvature]: [f32; 2]| RATE * f64::from(residual / (curvature + ridge + 1e-6)).clamp(-5.0, 5.0);
        let tree = Tree { splits, leaves: by_leaf.map(step), levels: by_level.into_iter().map(step).collect() };
        for (example, leaf) in self.examples.iter_mut().zip(leaves) {
            example.offset += tree.leaves[usize::from(leaf)] + tree.levels[example.level];
        }
        tree
    }
}

fn add(sums: &mut [f32; 2], slopes: [f32; 2]) {
    *sums = [sums[0] + slopes[0], sums[1] + slopes[1]];
}

/// The most that one cut through every leaf lowers the loss, up to a constant, and that cut's last left bin.
fn best_cut(bins: &[u8], leaves: &[u8], slopes: &[[f32; 2]], depth: usize, ridge: f32) -> (f32, u8) {
    let mut histograms = [[[0.0; 2]; BINS]; 1 << (DEPTH - 1)];
    for ((&bin, &leaf), &slopes) in bins.iter().zip(leaves).zip(slopes) {
        add(&mut histograms[usize::from(leaf) % (1 << (DEPTH - 1))][usize::from(bin) % BINS], slopes);
    }
    let (mut gains, gain) = ([0.0; MOST_CUTS + 1], |[sum, curvature]: [f32; 2]| sum * sum / (curvature + ridge + 1e-6));
    for histogram in &histograms[..1 << depth] {
        let (mut left, mut all) = ([0.0; 2], [0.0; 2]);
        histogram.iter().for_each(|&sums| add(&mut all, sums));
        for (total, &sums) in gains.iter_mut().zip(histogram) {
            add(&mut left, sums);
            *total += gain(left) + gain([all[0] - left[0], (all[1] - left[1]).max(0.0)]);
        }
    }
    gains.into_iter().zip(0..).fold((f32::MIN, 0), |best, next| if next.0 > best.0 { next } else { best })
}
