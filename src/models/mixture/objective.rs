//! The loss over many patients, its gradient, and the Fisher information.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;

use super::gradient::{Data, Tape};
use super::weights::Weights;
use crate::numerics::add_scaled;

/// Work is cut into this many parts on any number of cores, so that sums come out the same.
const LANES: usize = 8;
/// Gradients to estimate the information from, where the patients alone would be too few.
const LEAST_SCORES: usize = 3_000;
/// Multiplications to spend on the information. Past it, a sample of the patients stands for all.
const INFORMATION_BUDGET: f64 = 6e10;
const VISITS_A_SCORE: usize = 6;
const SCORES_A_PRODUCT: usize = 256;

#[derive(Clone, Copy)]
pub struct Forecast {
    pub patient: usize,
    pub visit: usize,
    /// The expected reward.
    pub expected: f64,
    /// Of the reward that came.
    pub likelihood: f64,
}

#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub data: Data<'a>,
    pub patients: &'a [usize],
}

impl Objective<'_> {
    pub fn by_lanes<T: Send>(self, weights: &Weights, work: impl Fn(&mut Tape, &[usize]) -> T + Sync) -> Vec<T> {
        let lanes = self.patients.par_chunks(self.patients.len().div_ceil(LANES).max(1));
        lanes.map(|patients| work(&mut Tape::new(weights, self.data), patients)).collect()
    }

    /// Each patient's negative log-likelihood.
    pub fn losses(self, weights: &Weights) -> Vec<f64> {
        self.by_lanes(weights, |tape, patients| {
            patients.iter().map(|&patient| tape.forward(patient)).collect::<Vec<_>>()
        })
        .concat()
    }

    /// Each outcome's forecast from what came before it.
    pub fn forecasts(self, weights: &Weights) -> Vec<Forecast> {
        let examples = self.data.examples;
        let lanes = self.by_lanes(weights, |tape, patients| {
            let mut forecasts = Vec::new();
            for &patient in patients {
                tape.forward(patient);
                for (visit, reward) in examples.outcomes_of(&[patient]) {
                    let step = &tape.steps[visit - examples.visits(patient).start];
                    let likelihood =
                        step.before.iter().zip(&step.terms).map(|(prior, term)| prior * term.likelihood).sum();
                    let expected = weights.likelihood.expected_given(step.predicted, reward, likelihood);
                    forecasts.push(Forecast { patient, visit, expected, likelihood });
                }
            }
            forecasts
        });
        lanes.concat()
    }

    pub fn loss_and_gradient(self, weights: &Weights) -> (f64, Vec<f64>) {
        let lanes = self.by_lanes(weights, |tape, patients| {
            let (mut loss, mut gradient) = (0.0, vec![0.0; weights.values.len()]);
            for &patient in patients {
                loss += tape.forward(patient);
                tape.backward(&mut gradient, &|_| true);
            }
            (loss, gradient)
        });
        let add = |(loss, mut gradient): (f64, Vec<f64>), (more, other): (f64, Vec<f64>)| {
            add_scaled(&mut gradient, 1.0, &other);
            (loss + more, gradient)
        };
        lanes.into_iter().reduce(add).expect("there are patients")
    }

    /// For each visit of each patient in turn, the loss's derivative by its two offsets.
    pub fn grad_offsets(self, weights: &Weights) -> Vec<[f64; 2]> {
        let lanes = self.by_lanes(weights, |tape, patients| {
            let (mut grad_offsets, mut unused) = (Vec::<[f64; 2]>::new(), vec![0.0; weights.values.len()]);
            for &patient in patients {
                tape.forward(patient);
                tape.backward(&mut unused, &|_| true);
                grad_offsets.extend(&tape.grad_offsets);
            }
            grad_offsets
        });
        lanes.concat()
    }

    /// The lower triangle of Σ g gᵀ over the patients' gradients g, which estimates the loss's curvature.
    ///
    /// The gradients of one patient's visits are uncorrelated too, so long histories are dealt into several. Whole, they
    /// would overstate the curvature away from the optimum, by as many times as they have visits.
    pub fn information(self, weights: &Weights) -> Mat<f64> {
        let size = weights.values.len();
        let affordable = (INFORMATION_BUDGET / (size * size) as f64) as usize;
        let visits: usize = self.patients.iter().map(|&patient| self.data.examples.visits(patient).len()).sum();
        let least_deals = (visits / self.patients.len() / VISITS_A_SCORE).max(1);
        // Each deal is a pass over its patient, so fewer patients keep the cost the same.
        let scores = self.patients.len().max(LEAST_SCORES).min(affordable);
        let sample: Vec<usize> =
            self.patients.iter().copied().step_by((self.patients.len() * least_deals).div_ceil(scores)).collect();
        let deals = LEAST_SCORES.div_ceil(sample.len()).max(least_deals);
        let lanes = Objective { patients: &sample, ..self }.by_lanes(weights, |tape, patients| {
            let (mut sum, mut scores, mut gradient) = (Mat::zeros(size, size), Vec::new(), vec![0.0; size]);
            for &patient in patients {
                tape.forward(patient);
                for deal in 0..deals.min(self.data.examples.visits(patient).len()) {
                    tape.backward(&mut gradient, &|visit| deals == 1 || visit % deals == deal);
                    // Products of tinier entries would be subnormal, which is slow.
                    scores.extend(gradient.iter().map(|&entry| if entry.abs() < 1e-12 { 0.0 } else { entry as f32 }));
                    gradient.fill(0.0);
                }
                if scores.len() >= SCORES_A_PRODUCT * size {
                    add_outer_products(&mut sum, &mut scores);
                }
            }
            add_outer_products(&mut sum, &mut scores);
            sum
        });
        let scale = self.patients.len() as f64 / sample.len() as f64;
        Mat::from_fn(size, size, |i, j| scale * lanes.iter().map(|lane| f64::from(lane[(i, j)])).sum::<f64>())
    }
}

fn add_outer_products(sum: &mut Mat<f32>, scores: &mut Vec<f32>) {
    let columns = MatRef::from_column_major_slice(scores, sum.nrows(), scores.len() / sum.nrows());
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    matmul(sum, lower, Accum::Add, columns, full, columns.transpose(), full, 1.0, Par::Seq);
    scores.clear();
}
