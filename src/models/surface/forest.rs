//! Posterior draws of the sums of trees, in a form that is read without branches.

use serde::{Deserialize, Serialize};

use super::Draws;
use super::tree::{Tree, masked};

pub const DRAWS: usize = 12;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Forest {
    /// draws × (1 + treatments) × [constant, number of splits]: the shared sum, and then each treatment's own.
    #[serde(skip)]
    sums: Vec<f32>,
    /// splits × [node, input, cut, what going right adds], in the order of the sums.
    #[serde(skip)]
    splits: Vec<f32>,
}

impl Forest {
    pub fn push(&mut self, trees: &[Tree], level: f32, factor: f32, cuts: &[Vec<f32>]) {
        let before = self.splits.len();
        for tree in trees {
            for (node, rule) in tree.rules() {
                let step = factor * (tree.leftmost(2 * node + 1) - tree.leftmost(2 * node));
                let cut = cuts[rule.input].get(usize::from(rule.cut)).copied().unwrap_or(1e6);
                self.splits.extend([node as f32, rule.input as f32, cut, step]);
            }
        }
        let constant = level + trees.iter().map(|tree| tree.leftmost(1)).sum::<f32>();
        self.sums.extend([factor * constant, ((self.splits.len() - before) / 4) as f32]);
    }

    pub fn arrays(&mut self) -> Vec<(&'static str, &mut Vec<f32>)> {
        vec![("sums", &mut self.sums), ("splits", &mut self.splits)]
    }

    pub fn is_valid(&self, width: usize, treatment_count: usize) -> bool {
        let split_count: usize = self.sums.as_chunks::<2>().0.iter().map(|sum| sum[1] as usize).sum();
        let is_in_range = |split: &[f32; 4]| (1..32).contains(&whole(split[0])) && whole(split[1]) < width;
        self.sums.len() == DRAWS * (1 + treatment_count) * 2
            && self.splits.len() == 4 * split_count
            && self.splits.as_chunks::<4>().0.iter().all(is_in_range)
    }

    /// The draws for a range of treatments.
    pub fn predict(&self, inputs: &[f32], treatments: std::ops::Range<usize>) -> Draws {
        let mut values = vec![0.0; treatments.len() * DRAWS];
        let mut rest = self.splits.as_chunks::<4>().0;
        for (draw, sums) in self.sums.chunks(self.sums.len() / DRAWS).enumerate() {
            let mut shared = 0.0;
            for (group, &[constant, count]) in sums.as_chunks::<2>().0.iter().enumerate() {
                let splits;
                (splits, rest) = rest.split_at(count as usize);
                if group == 0 {
                    shared = constant + add_splits(splits, inputs);
                } else if treatments.contains(&(group - 1)) {
                    let own = constant + add_splits(splits, inputs);
                    values[(group - 1 - treatments.start) * DRAWS + draw] = f64::from(shared + own);
                }
            }
        }
        let means = values.chunks(DRAWS).map(|draws| draws.iter().sum::<f64>() / DRAWS as f64).collect();
        Draws { means, values }
    }
}

/// A small whole number, read from the low bits of its sum with 2²³. It is several times faster than a cast.
fn whole(value: f32) -> usize {
    ((value + 8_388_608.0).to_bits() & 0x7F_FFFF) as usize
}

fn add_splits(splits: &[[f32; 4]], inputs: &[f32]) -> f32 {
    // The root is always reached, and every split marks both its children, so a new tree needs no reset.
    let mut reached = 2_u64;
    let mut total = 0.0;
    for &[node, input, cut, step] in splits {
        let node = whole(node) % 32;
        let is_here = (reached >> node) & 1;
        let is_right = u64::from(inputs[whole(input)] > cut);
        reached = reached & !(3 << (2 * node)) | (is_here << is_right) << (2 * node);
        total += masked(step, is_here & is_right == 1);
    }
    total
}
