//! Linear, logistic and Poisson regression, with a ridge for each group of columns that the data set (MacKay, 1992).

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Col, Mat, Side};

use super::basis::Basis;
use super::records::Records;
use crate::numerics::logistic;

/// The prior's standard deviation for an intercept, which is next to none.
const LEVEL_WIDTH: f64 = 10.0;
const NEWTON_STEPS: usize = 5;
const WIDTH_ROUNDS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    /// For a target of about unit variance.
    Squared,
    /// For a target from 0 to 1.
    Logistic,
    /// For a number of events, or such a number over its mean.
    Poisson,
}

impl Loss {
    pub fn mean(self, score: f64) -> f64 {
        match self {
            Self::Squared => score,
            Self::Logistic => logistic(score),
            Self::Poisson => score.min(10.0).exp(),
        }
    }

    /// The residual and the loss's second derivative.
    pub fn slopes(self, target: f64, score: f64) -> [f64; 2] {
        let mean = self.mean(score);
        let curvature = match self {
            Self::Squared => 1.0,
            Self::Logistic => mean * (1.0 - mean),
            // On average that of the mean alone, with which Newton's steps would overshoot.
            Self::Poisson => f64::midpoint(mean, target),
        };
        [target - mean, curvature.max(1e-6)]
    }

    pub fn of(self, target: f64, score: f64) -> f64 {
        match self {
            Self::Squared => (target - score).powi(2),
            Self::Logistic => score.max(0.0) + (-score.abs()).exp().ln_1p() - target * score,
            Self::Poisson => self.mean(score) - target * score,
        }
    }
}

/// A row to learn from. Its score is the offset, its level's intercept, and a function of its covariates.
#[derive(Clone, Copy)]
pub struct Example {
    pub row: usize,
    pub target: f64,
    pub offset: f64,
    pub level: usize,
}

pub struct Task<'a> {
    pub examples: &'a [Example],
    pub levels: usize,
    pub loss: Loss,
    /// If not, only curves are shrunk.
    pub shrinks_slopes: bool,
    /// The standard errors by which the regression must beat the intercepts alone.
    pub doubt: f64,
}

pub struct Regression {
    pub slopes: Vec<f64>,
    pub levels: Vec<f64>,
}

impl Regression {
    /// Learns the task from some of its examples. With an empty basis, it has only the intercepts.
    pub fn fit(records: &Records, basis: &Basis, examples: &[Example], task: &Task) -> Self {
        let &Task { levels, loss, shrinks_slopes, .. } = task;
        let (width, size) = (basis.size(), basis.size() + levels);
        // (columns, examples)
        let mut x = Mat::<f32>::zeros(size, examples.len());
        for (index, example) in examples.iter().enumerate() {
            let column = x.col_as_slice_mut(index);
            column
                .iter_mut()
                .zip(basis.values(records.covariates_of(example.row)))
                .for_each(|(to, it)| *to = it as f32);
            column[width + example.level] = 1.0;
        }
        let mut precisions: Vec<f64> = (0..size).map(|i| if i < width { 1.0 } else { LEVEL_WIDTH.powi(-2) }).collect();
        let (mut weights, mut noise, mut scaled) = (Col::<f64>::zeros(size), 1.0, x.clone());
        let steps = if loss == Loss::Squared { 1 } else { NEWTON_STEPS };
        for _ in 0..steps {
            // Iteratively reweighted least squares: the working response and x, each times the root of the curvature.
            let fitted = x.transpose() * Col::from_fn(size, |i| weights[i] as f32);
            let mut response = Col::<f32>::zeros(examples.len());
            for (index, example) in examples.iter().enumerate() {
                let [residual, curvature] = loss.slopes(example.target, example.offset + f64::from(fitted[index]));
                let root = curvature.sqrt() as f32;
                response[index] = root * fitted[index] + residual as f32 / root;
                scaled
                    .col_as_slice_mut(index)
                    .iter_mut()
                    .zip(x.col_as_slice(index))
                    .for_each(|(to, it)| *to = root * it);
            }
            let (gram, totals) = (&scaled * scaled.transpose(), &scaled * &response);
            // A slightly heavier diagonal makes up for single precision.
            let gram = Mat::from_fn(size, size, |i, j| f64::from(gram[(i, j)]) * (1.0 + 1e-5 * f64::from(i == j)));
            let totals = Col::from_fn(size, |i| f64::from(totals[i]));
            for _ in 0..WIDTH_ROUNDS / steps {
                let precision =
                    Mat::from_fn(size, size, |i, j| gram[(i, j)] + f64::from(i == j) * noise * precisions[i]);
                let Ok(factor) = precision.llt(Side::Lower) else { break };
                weights = factor.solve(&totals);
                let inverse = factor.inverse();
                let determined: Vec<f64> = (0..size).map(|i| 1.0 - noise * precisions[i] * inverse[(i, i)]).collect();
                learn_ridges(&mut precisions, basis, &weights, &determined, shrinks_slopes);
                if loss == Loss::Squared {
                    let explained = weights.transpose() * (&totals + &totals - &gram * &weights);
                    let freedom = examples.len() as f64 - determined.iter().sum::<f64>();
                    noise = ((f64::from(response.squared_norm_l2()) - explained) / freedom.max(1.0)).max(1e-6);
                }
            }
        }
        let mut slopes: Vec<f64> = weights.iter().copied().collect();
        Self { levels: slopes.split_off(width), slopes }
    }

    /// Without the intercept.
    pub fn score(&self, basis: &Basis, covariates: &[f64]) -> f64 {
        self.slopes.iter().zip(basis.values(covariates)).map(|(slope, value)| slope * value).sum()
    }
}

/// precision = (the weights that the data determine) / Σ weight², for each group.
fn learn_ridges(precisions: &mut [f64], basis: &Basis, weights: &Col<f64>, determined: &[f64], shrinks_slopes: bool) {
    let add = |[count, squares]: [f64; 2], i: usize| [count + determined[i], squares + weights[i].powi(2)];
    let slopes = basis.groups.iter().filter(|group| !group.is_curve).flat_map(|group| group.columns.clone());
    let [count, squares] = slopes.fold([1e-9, 0.0], add);
    for group in basis.groups.iter().filter(|group| group.is_curve || shrinks_slopes) {
        // Each has one made-up weight more: of zero for a curve, and of the usual size for a slope, so that many
        // weak slopes keep each other in.
        let made_up = [1.0, if group.is_curve { 0.0 } else { squares / count }];
        let [count, squares] = group.columns.clone().fold(made_up, add);
        precisions[group.columns.clone()].fill((count / (squares + 1e-12)).clamp(0.01, 1e9));
    }
}
