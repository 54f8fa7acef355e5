//! Weighing the learners by their held-out errors, and pooling their draws.

use rand::RngExt;
use rand_distr::Exp1;

use super::Draws;
use super::design::{Design, FOLDS};
use crate::numerics::{add_scaled, dot, normal_cdf, normalise, random};

/// Where all patients would give a variance of v, a fold's is v k / (k − 1), and the folds differ by v / (k − 1) more.
const FOLD_CORRECTION: f64 = (FOLDS - 1) as f64 / (FOLDS + 1) as f64;
/// The learners take their priors' sizes as known, which understates the doubt about differences between treatments.
/// This much restores the coverage of differences in simulation.
const CONTRAST_INFLATION: f64 = 1.3;
const GROUPS: usize = 200;
const RESAMPLES: usize = 100;

/// Stacking (Breiman, 1996): the weights on the simplex with the least squared error. They are averaged over a
/// Bayesian bootstrap of the patients, so that a small table does not bet on one learner.
/// `held_out` is learners × rows.
pub fn weights(design: &Design, held_out: &[Vec<f64>]) -> Vec<f64> {
    let count = held_out.len();
    let link = |value: f64| if design.is_yes_no { normal_cdf(value) } else { value };
    let mut products = vec![vec![0.0; count * count]; GROUPS];
    for (index, rows) in design.patients.iter().enumerate() {
        for row in rows.clone() {
            let error = |learner: usize| design.targets[row] - link(held_out[learner][row]);
            let cells = products[index % GROUPS].iter_mut().enumerate();
            cells.for_each(|(cell, product)| *product += error(cell / count) * error(cell % count));
        }
    }
    let mut random = random(2, 0);
    let mut weights = vec![0.0; count];
    for _ in 0..RESAMPLES {
        let mut gram = vec![0.0; count * count];
        products.iter().for_each(|products| add_scaled(&mut gram, random.sample(Exp1), products));
        add_scaled(&mut weights, 1.0, &minimise_on_simplex(&gram, count));
    }
    // A learner of slight weight would cost time in every answer, and change none.
    weights.iter_mut().filter(|weight| **weight < 0.02 * RESAMPLES as f64).for_each(|weight| *weight = 0.0);
    normalise(&mut weights);
    weights
}

/// Minimises wᵀ gram w by moving weight between one pair at a time.
fn minimise_on_simplex(gram: &[f64], count: usize) -> Vec<f64> {
    let mut weights = vec![1.0 / count as f64; count];
    let row = |i: usize| &gram[i * count..][..count];
    for (a, b) in (0..30 * count * count).map(|step| (step % count, step / count % count)) {
        let curvature = row(a)[a] + row(b)[b] - 2.0 * row(a)[b];
        if curvature > 1e-12 {
            let moved = ((dot(row(b), &weights) - dot(row(a), &weights)) / curvature).max(-weights[a]).min(weights[b]);
            weights[a] += moved;
            weights[b] -= moved;
        }
    }
    weights
}

/// The learners' mixture. Its spread holds their own doubt, and their disagreement.
pub struct Mixture {
    pub means: Vec<f64>,
    /// treatments × draws. Each is a deviation from the mean times the root of its draw's weight, so that a
    /// covariance is a dot product.
    pub deviations: Vec<Vec<f64>>,
}

impl Mixture {
    pub fn new(parts: &[(f64, Draws)], treatment_count: usize) -> Self {
        let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
        let mean = |arm: usize| parts.iter().map(|(weight, draws)| weight * draws.means[arm]).sum::<f64>() / total;
        let means: Vec<f64> = (0..treatment_count).map(mean).collect();
        let mut deviations = vec![Vec::new(); treatment_count];
        for (weight, draws) in parts {
            let count = draws.values.len() / treatment_count;
            let root = (FOLD_CORRECTION * weight / total / count as f64).sqrt();
            for ((deviations, values), mean) in deviations.iter_mut().zip(draws.values.chunks(count)).zip(&means) {
                deviations.extend(values.iter().map(|value| root * (value - mean)));
            }
        }
        Self { means, deviations }
    }

    /// A common variance and one for each treatment, that keep the variances of differences as well as they can.
    pub fn variances(&self) -> (f64, Vec<f64>) {
        let totals: Vec<f64> = self.deviations.iter().map(|values| dot(values, values) + 1e-12).collect();
        // Each treatment is compared with the mean of the others, in which the well known count for more.
        let precision: f64 = totals.iter().map(|total| total.recip()).sum();
        let mut sum = vec![0.0; self.deviations[0].len()];
        self.deviations.iter().zip(&totals).for_each(|(values, total)| add_scaled(&mut sum, total.recip(), values));
        let contrast = |(values, total): (&Vec<f64>, &f64)| {
            let rest = (precision - total.recip()).max(1e-12 * precision);
            let mut gaps: Vec<f64> = sum.iter().map(|sum| sum * -rest.recip()).collect();
            add_scaled(&mut gaps, precision / rest, values);
            // If errors were independent, the others' mean would add 1 / rest to this treatment's variance.
            CONTRAST_INFLATION * dot(&gaps, &gaps) * total / (total + rest.recip())
        };
        let own: Vec<f64> = self.deviations.iter().zip(&totals).map(contrast).map(|own| own + 1e-12).collect();
        let common = totals.iter().zip(&own).map(|(total, own)| 1.0 - own / total).sum::<f64>() / precision;
        (common.max(0.0), own)
    }
}
