//! One regression tree of the sum, and its Metropolis-Hastings step (Chipman, George and McCulloch, 2010).

use std::ops::Range;

use rand::RngExt;

use crate::numerics::{Random, normal, pick, vectorised};

/// Rows are handled this many at a time. Rows of weight zero fill each treatment's last block.
pub const LANES: usize = 32;
/// Nodes are numbered as in a heap: the root is 1, and the children of `i` are `2i` and `2i + 1`.
const NODES: usize = 64;
pub type Block<T> = [T; LANES];

/// What all the trees of a chain share.
pub struct Rows {
    /// inputs × blocks
    pub bins: Vec<Vec<Block<u8>>>,
    pub residuals: Vec<Block<f32>>,
    pub precisions: Vec<Block<f32>>,
}

pub struct Prior<'a> {
    pub leaf_variance: f64,
    pub input_probabilities: &'a [f64],
    pub cuts: &'a [Vec<f32>],
    /// No leaf may hold less precision than this, which stands for a few rows.
    pub min_precision: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Rule {
    pub input: usize,
    /// Rows in later bins go right.
    pub cut: u8,
}

pub struct Tree {
    blocks: Range<usize>,
    leaf_of_row: Vec<Block<u8>>,
    /// One bit for each node that is split, and for each that is a leaf.
    splits: u64,
    leaves: u64,
    rules: [Rule; NODES / 2],
    values: [f32; NODES],
}

/// Σ precision and Σ precision × residual over a leaf's rows.
#[derive(Clone, Copy)]
struct Sums(f64, f64);

impl Sums {
    fn log_evidence(self, variance: f64) -> f64 {
        let shrinkage = 1.0 + variance * self.0;
        0.5 * (variance * self.1 * self.1 / shrinkage - shrinkage.ln())
    }

    fn draw(self, variance: f64, random: &mut Random) -> f32 {
        let precision = self.0 + variance.recip();
        (self.1 / precision + normal(random) / precision.sqrt()) as f32
    }
}

fn nodes(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let node = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        node
    })
}

/// The leaves, and the splits whose children are both leaves: the places where a tree can change.
fn sites(splits: u64, leaves: u64) -> u64 {
    nodes(splits).filter(|node| (leaves >> (2 * node)) & 3 == 3).fold(leaves, |sites, node| sites | 1 << node)
}

fn split_probability(node: usize) -> f64 {
    if node < NODES / 2 { 0.95 / f64::from(1 + node.ilog2()).powi(2) } else { 0.0 }
}

impl Tree {
    pub fn new(blocks: Range<usize>) -> Self {
        let leaf_of_row = vec![[1; LANES]; blocks.len()];
        Self { blocks, leaf_of_row, splits: 0, leaves: 2, rules: [Rule::default(); NODES / 2], values: [0.0; NODES] }
    }

    pub fn leaf_values(&self) -> impl Iterator<Item = f64> {
        nodes(self.leaves).map(|node| f64::from(self.values[node]))
    }

    /// The value of the leftmost leaf under a node.
    pub fn leftmost(&self, node: usize) -> f32 {
        if (self.splits >> node) & 1 == 1 { self.leftmost(2 * node) } else { self.values[node] }
    }

    /// Each split's node and rule, parents first.
    pub fn rules(&self) -> impl Iterator<Item = (usize, Rule)> {
        nodes(self.splits).map(|node| (node, self.rules[node]))
    }

    /// Proposes to grow a leaf, or to prune or change a last split, and then redraws the leaves there.
    pub fn update(&mut self, rows: &mut Rows, prior: &Prior, random: &mut Random) {
        let site_bits = sites(self.splits, self.leaves);
        let site_count = site_bits.count_ones();
        let node = nodes(site_bits).nth(random.random_range(0..site_count) as usize).unwrap_or(1);
        if node >= NODES / 2 {
            return;
        }
        let was_split = (self.splits >> node) & 1 == 1;
        let is_change = was_split && random.random();
        let toggled = (self.splits ^ 1 << node, self.leaves ^ 1 << node ^ 3 << (2 * node));
        let old = if was_split { [2 * node, 2 * node + 1] } else { [node; 2] };
        let variance = prior.leaf_variance;
        let evidence = |[left, right]: [Sums; 2]| match left.0.min(right.0) < prior.min_precision {
            true => -1e30,
            false => left.log_evidence(variance) + right.log_evidence(variance),
        };
        let mut rule = if was_split { self.rules[node] } else { draw_rule(prior, random) };
        let mut sides = self.sums(rows, old, rule);
        let whole = Sums(sides[0].0 + sides[1].0, sides[0].1 + sides[1].1);
        let threshold = random.random::<f64>().ln();

        if is_change {
            let other = if random.random() { draw_rule(prior, random) } else { shift_rule(rule, prior, random) };
            let other_sides = self.sums(rows, old, other);
            if threshold < evidence(other_sides) - evidence(sides) {
                (rule, sides) = (other, other_sides);
            }
        } else {
            let (here, below) = (split_probability(node), split_probability(2 * node));
            // The half is the chance that a split, once picked, is pruned rather than changed.
            let prior_odds = 0.5 * here * (1.0 - below).powi(2) / (1.0 - here);
            let for_split = prior_odds.ln() + evidence(sides) - whole.log_evidence(variance);
            let site_odds = f64::from(site_count) / f64::from(sites(toggled.0, toggled.1).count_ones());
            if threshold < site_odds.ln() + if was_split { -for_split } else { for_split } {
                (self.splits, self.leaves) = toggled;
            }
        }

        let is_split = (self.splits >> node) & 1 == 1;
        let new = if is_split { [2 * node, 2 * node + 1] } else { [node; 2] };
        let values =
            if is_split { sides.map(|side| side.draw(variance, random)) } else { [whole.draw(variance, random); 2] };
        self.reassign(rows, old, rule, new, values);
        self.rules[node] = rule;
        [self.values[new[0]], self.values[new[1]]] = values;
    }

    /// The sums on each side of a rule over the rows of the `old` leaves, with those leaves' values put back.
    fn sums(&self, rows: &Rows, old: [usize; 2], rule: Rule) -> [Sums; 2] {
        let bins = &rows.bins[rule.input][self.blocks.clone()];
        let residuals = &rows.residuals[self.blocks.clone()];
        let precisions = &rows.precisions[self.blocks.clone()];
        let (ids, values) = (old.map(|node| node as u8), old.map(|node| self.values[node]));
        let totals = vectorised(
            #[inline(always)]
            || {
                let mut totals = [[0.0_f32; LANES]; 4];
                for (((leaves, bins), residuals), precisions) in
                    self.leaf_of_row.iter().zip(bins).zip(residuals).zip(precisions)
                {
                    for lane in 0..LANES {
                        let precision = masked(precisions[lane], (leaves[lane] == ids[0]) | (leaves[lane] == ids[1]));
                        let residual = residuals[lane] + if leaves[lane] == ids[0] { values[0] } else { values[1] };
                        let right = masked(precision, bins[lane] > rule.cut);
                        totals[0][lane] += precision - right;
                        totals[1][lane] += (precision - right) * residual;
                        totals[2][lane] += right;
                        totals[3][lane] += right * residual;
                    }
                }
                totals
            },
        );
        let totals = totals.map(|lanes| f64::from(lanes.iter().sum::<f32>()));
        [Sums(totals[0], totals[1]), Sums(totals[2], totals[3])]
    }

    /// Moves the rows of the `old` leaves to the `new` ones, and brings their residuals up to date.
    fn reassign(&mut self, rows: &mut Rows, old: [usize; 2], rule: Rule, new: [usize; 2], after: [f32; 2]) {
        let bins = rows.bins[rule.input][self.blocks.clone()].as_flattened();
        let residuals = rows.residuals[self.blocks.clone()].as_flattened_mut();
        let before = old.map(|node| self.values[node]);
        let leaves = self.leaf_of_row.as_flattened_mut();
        let (old, new) = (old.map(|node| node as u8), new.map(|node| node as u8));
        vectorised(
            #[inline(always)]
            move || {
                let ([old_left, old_right], [new_left, new_right]) = (old, new);
                let ([before_left, before_right], [after_left, after_right]) = (before, after);
                let cut = rule.cut;
                for ((leaf, &bin), residual) in leaves.iter_mut().zip(bins).zip(residuals) {
                    let is_moved = (*leaf == old_left) | (*leaf == old_right);
                    let removed = if *leaf == old_left { before_left } else { before_right };
                    *residual += masked(removed - if bin > cut { after_right } else { after_left }, is_moved);
                    let target = if bin > cut { new_right } else { new_left };
                    *leaf ^= (*leaf ^ target) & u8::from(is_moved).wrapping_neg();
                }
            },
        );
    }
}

/// The value or zero, without a branch.
#[inline(always)]
pub fn masked(value: f32, is_kept: bool) -> f32 {
    f32::from_bits(value.to_bits() & u32::from(is_kept).wrapping_neg())
}

fn draw_rule(prior: &Prior, random: &mut Random) -> Rule {
    let input = pick(prior.input_probabilities, random.random());
    Rule { input, cut: random.random_range(0..prior.cuts[input].len().max(1)) as u8 }
}

/// A nearby cut, which finds a sharp step far sooner than fresh draws do. One out of range leaves a side empty.
fn shift_rule(rule: Rule, prior: &Prior, random: &mut Random) -> Rule {
    let step = random.random_range(1..=1 + prior.cuts[rule.input].len() as u8 / 16);
    Rule { cut: if random.random() { rule.cut.wrapping_add(step) } else { rule.cut.wrapping_sub(step) }, ..rule }
}
