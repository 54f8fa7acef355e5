//! The Gibbs sampler for Bayesian additive regression trees: one sum of trees for all treatments, and one for each.
//!
//! target = shared(x) + own_a(x) + level_a + patient's intercept + noise_a. The size of each sum is learned, so the
//! treatments part only as far as the records ask. Inputs get a Dirichlet prior (Linero, 2018), and yes/no outcomes a
//! latent normal (Albert and Chib, 1993).

use std::ops::Range;

use rand::RngExt;
use rand_distr::{Exp1, Gamma};

use super::design::Design;
use super::forest::{DRAWS, Forest};
use super::tree::{LANES, Prior, Rows, Tree};
use crate::numerics::{Random, normal, normal_quantile, normalise};

const SHARED_TREES: usize = 70;
const MAX_OWN_TREES: usize = 25;
const OWN_TREES_IN_ALL: usize = 240;
/// The rate of the gamma prior on the scale of the treatments' own sums, which expects a twentieth of the variance.
const OWN_SCALE_RATE: f64 = 10.0;
/// Of the Dirichlet prior: about how many inputs are expected to matter.
const CONCENTRATION: f64 = 10.0;

/// The trees that serve all treatments, or one.
struct Group {
    trees: Vec<Tree>,
    /// Positions in the chain's order of rows, without the filling.
    rows: Range<usize>,
    /// The variance of the sum of the trees.
    variance: f64,
    level: f64,
    noise: f64,
}

struct Chain<'a> {
    design: &'a Design<'a>,
    rows: Rows,
    /// The shared group, and then each treatment's.
    groups: Vec<Group>,
    /// For each position, its row of the design and its patient.
    sources: Vec<Option<(usize, usize)>>,
    latents: Vec<f32>,
    intercepts: Vec<f64>,
    intercept_variance: f64,
    level_variance: f64,
    /// For the shared trees, and for the treatments' own.
    input_probabilities: [Vec<f64>; 2],
    random: Random,
}

/// Enough for the trees to settle, at about the same cost for all but the smallest and the largest tables.
pub fn sweeps(rows: usize) -> usize {
    (8_000_000 / (rows + 2000)).clamp(130, 8 * rows + 130)
}

pub fn fit(
    design: &Design,
    patients: &[Range<usize>],
    sweeps: usize,
    random: Random,
    proceed: &dyn Fn() -> bool,
) -> Option<Forest> {
    let spacing = sweeps / 2 / DRAWS;
    let mut chain = Chain::new(design, patients, random);
    let mut forest = Forest::default();
    for sweep in (0..sweeps).rev() {
        proceed().then_some(())?;
        chain.update_trees();
        if design.is_yes_no {
            chain.update_latents();
        }
        if sweep % 2 == 0 {
            chain.update_levels();
            chain.update_priors(sweep < sweeps * 9 / 10);
            if chain.intercept_variance > 0.0 {
                chain.update_intercepts();
            }
        }
        if sweep == sweeps * 4 / 5 {
            chain.intercept_variance = chain.covariance_within_patients();
        }
        if sweep % spacing == 0 && sweep / spacing < DRAWS {
            // Averaging over the patient's intercept flattens a probit.
            let factor = if design.is_yes_no { (1.0 + chain.intercept_variance).powf(-0.5) } else { 1.0 };
            for group in &chain.groups {
                forest.push(&group.trees, group.level as f32, factor as f32, &design.cuts);
            }
        }
    }
    Some(forest)
}

impl<'a> Chain<'a> {
    fn new(design: &'a Design, patients: &[Range<usize>], random: Random) -> Self {
        let mut by_treatment = vec![Vec::new(); design.treatment_count];
        for (patient, rows) in patients.iter().enumerate() {
            rows.clone().for_each(|row| by_treatment[design.treatments[row]].push(Some((row, patient))));
        }
        let group = |rows: Range<usize>, count: usize, variance: f64| {
            let blocks = rows.start / LANES..rows.end.div_ceil(LANES);
            let trees = (0..if design.width == 0 { 0 } else { count }).map(|_| Tree::new(blocks.clone())).collect();
            Group { trees, rows, variance, level: 0.0, noise: 1.0 }
        };
        let mut sources = Vec::new();
        let mut groups = Vec::new();
        for rows in by_treatment {
            let count = (OWN_TREES_IN_ALL / design.treatment_count).clamp(1, MAX_OWN_TREES);
            groups.push(group(sources.len()..sources.len() + rows.len(), count, 0.05));
            sources.extend(rows);
            sources.resize(sources.len().next_multiple_of(LANES), None);
        }
        groups.insert(0, group(0..sources.len(), SHARED_TREES, 0.3));
        if design.is_yes_no {
            groups[0].level = normal_quantile(design.event_rate(patients));
        }
        let blocks = sources.as_chunks::<LANES>().0;
        let mut bins = vec![vec![[0; LANES]; blocks.len()]; design.width];
        for (position, source) in sources.iter().enumerate() {
            for (input, bins) in bins.iter_mut().enumerate() {
                bins.as_flattened_mut()[position] = source.map_or(0, |(row, _)| design.bin(row, input));
            }
        }
        let target = |row: usize| if design.is_yes_no { 0.0 } else { design.targets[row] as f32 };
        let residuals =
            blocks.iter().map(|block| block.map(|source| source.map_or(0.0, |(row, _)| target(row)))).collect();
        let precisions = blocks.iter().map(|block| block.map(|source| f32::from(source.is_some()))).collect();
        let uniform = vec![1.0 / design.width as f64; design.width];
        Self {
            design,
            rows: Rows { bins, residuals, precisions },
            latents: vec![groups[0].level as f32; sources.len()],
            groups,
            sources,
            intercepts: vec![0.0; patients.len()],
            intercept_variance: 0.0,
            level_variance: 0.25,
            input_probabilities: [uniform.clone(), uniform],
            random,
        }
    }

    fn update_trees(&mut self) {
        for (index, group) in self.groups.iter_mut().enumerate() {
            let prior = Prior {
                leaf_variance: group.variance / group.trees.len() as f64,
                input_probabilities: &self.input_probabilities[index.min(1)],
                cuts: &self.design.cuts,
                min_precision: 2.5 / group.noise,
            };
            group.trees.iter_mut().for_each(|tree| tree.update(&mut self.rows, &prior, &mut self.random));
        }
    }

    /// Each treatment's level and noise. A treatment with few rows takes after the others.
    fn update_levels(&mut self) {
        let residuals = self.rows.residuals.as_flattened_mut();
        let precisions = self.rows.precisions.as_flattened_mut();
        let (shared, own) = self.groups.split_at_mut(1);
        let mut pooled = (0.0, 0.0);
        for group in own.iter_mut() {
            let residuals = &mut residuals[group.rows.clone()];
            let count = residuals.len() as f64;
            let total = residuals.iter().map(|&residual| f64::from(residual)).sum::<f64>() + count * group.level;
            let precision = count / group.noise + self.level_variance.recip();
            let level = total / group.noise / precision + normal(&mut self.random) / precision.sqrt();
            residuals.iter_mut().for_each(|residual| *residual += (group.level - level) as f32);
            group.level = level;
            if !self.design.is_yes_no {
                let squares: f64 = residuals.iter().map(|&residual| f64::from(residual * residual)).sum();
                pooled = (pooled.0 + squares, pooled.1 + count);
                group.noise = draw_variance(squares + 20.0 * shared[0].noise, count + 20.0, &mut self.random);
                precisions[group.rows.clone()].fill(group.noise.recip() as f32);
            }
        }
        if !self.design.is_yes_no {
            shared[0].noise = (pooled.0 + 0.3) / (pooled.1 + 1.0);
        }
        // Only the sums of the shared level and each own one are seen, so their split is drawn from the prior.
        let count = own.len() as f64;
        let mean = own.iter().map(|group| group.level).sum::<f64>() / count;
        let shift = mean + normal(&mut self.random) * (self.level_variance / count).sqrt();
        shared[0].level += shift;
        own.iter_mut().for_each(|group| group.level -= shift);
        let squares: f64 = own.iter().map(|group| group.level.powi(2)).sum();
        self.level_variance = draw_variance(squares + 0.1, count + 2.0, &mut self.random);
    }

    fn update_priors(&mut self, is_selecting: bool) {
        let own = &self.groups[1..];
        let typical = own.len() as f64 / own.iter().map(|group| group.variance.recip()).sum::<f64>();
        // The treatments' variances share a scale, whose own gamma prior lets it come near zero.
        let shape = 0.5 + own.len() as f64;
        let scale = draw_gamma(shape, &mut self.random) / (own.len() as f64 / typical + OWN_SCALE_RATE);
        let mut counts = [vec![0.0; self.design.width], vec![0.0; self.design.width]];
        for (index, group) in self.groups.iter_mut().enumerate() {
            let leaves = group.trees.iter().flat_map(Tree::leaf_values);
            let (squares, count) = leaves.fold((0.0, 0.0), |sums, value| (sums.0 + value * value, sums.1 + 1.0));
            let guess = if index == 0 { 0.1 } else { scale };
            group.variance =
                draw_variance(squares * group.trees.len() as f64 + 2.0 * guess, count + 2.0, &mut self.random);
            group.trees.iter().flat_map(Tree::rules).for_each(|(_, rule)| counts[index.min(1)][rule.input] += 1.0);
        }
        if is_selecting {
            let concentration = (CONCENTRATION / self.design.width as f64).min(1.0);
            for (probabilities, counts) in self.input_probabilities.iter_mut().zip(counts) {
                *probabilities =
                    counts.iter().map(|count| draw_gamma(count + concentration, &mut self.random)).collect();
                normalise(probabilities);
            }
        }
    }

    /// The intercepts' variance is set once, from the residuals of a fit without them. Were it sampled, intercepts
    /// would take over what a patient's earlier outcomes explain, and the surface would be wrong for a new patient.
    fn covariance_within_patients(&self) -> f64 {
        let mut sums = vec![(0.0, 0.0); self.intercepts.len()];
        let (mut products, mut pairs) = (0.0, 0.0);
        for (source, &residual) in self.sources.iter().zip(self.rows.residuals.as_flattened()) {
            let Some((_, patient)) = *source else { continue };
            let (total, count) = sums[patient];
            products += total * f64::from(residual);
            pairs += count;
            sums[patient] = (total + f64::from(residual), count + 1.0);
        }
        (products / f64::max(pairs, 1.0)).max(0.0)
    }

    fn update_intercepts(&mut self) {
        let residuals = self.rows.residuals.as_flattened_mut();
        let mut sums = vec![(self.intercept_variance.recip(), 0.0); self.intercepts.len()];
        for ((source, &residual), &precision) in
            self.sources.iter().zip(&*residuals).zip(self.rows.precisions.as_flattened())
        {
            let Some((_, patient)) = *source else { continue };
            sums[patient].0 += f64::from(precision);
            sums[patient].1 += f64::from(precision) * (f64::from(residual) + self.intercepts[patient]);
        }
        let draw = |&(precision, total): &(f64, f64)| total / precision + normal(&mut self.random) / precision.sqrt();
        let intercepts: Vec<f64> = sums.iter().map(draw).collect();
        for (source, residual) in self.sources.iter().zip(residuals) {
            *residual += source.map_or(0.0, |(_, patient)| self.intercepts[patient] - intercepts[patient]) as f32;
        }
        self.intercepts = intercepts;
    }

    fn update_latents(&mut self) {
        let residuals = self.rows.residuals.as_flattened_mut();
        for ((source, residual), latent) in self.sources.iter().zip(residuals).zip(&mut self.latents) {
            let Some((row, _)) = *source else { continue };
            let mean = *latent - *residual;
            let sign = if self.design.targets[row] > 0.5 { 1.0 } else { -1.0 };
            *residual = (sign * draw_normal_above(-sign * f64::from(mean), &mut self.random)) as f32;
            *latent = mean + *residual;
        }
    }
}

fn draw_gamma(shape: f64, random: &mut Random) -> f64 {
    Gamma::new(shape, 1.0).map_or(shape, |gamma| random.sample(gamma)).max(1e-12)
}

/// A scaled inverse chi-squared draw.
fn draw_variance(squares: f64, count: f64, random: &mut Random) -> f64 {
    (0.5 * squares / draw_gamma(0.5 * count, random)).clamp(1e-8, 1e3)
}

/// A truncated normal draw by rejection, from an exponential in the tail (Robert, 1995).
fn draw_normal_above(bound: f64, random: &mut Random) -> f64 {
    let mut attempt = || {
        if bound < 0.0 {
            return Some(normal(random)).filter(|&value| value > bound);
        }
        let rate = 0.5 * (bound + (bound * bound + 4.0).sqrt());
        let value = bound + random.sample::<f64, _>(Exp1) / rate;
        (random.sample::<f64, _>(Exp1) > 0.5 * (value - rate).powi(2)).then_some(value)
    };
    (0..100).find_map(|_| attempt()).unwrap_or(bound)
}
