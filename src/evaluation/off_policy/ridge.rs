//! Ridge regression with a constant for each treatment, and groups of inputs that must earn their place.

use std::ops::Range;

use faer::linalg::solvers::Solve;
use faer::{ColMut, Mat, Side};

use crate::error::{Error, Result};
use crate::numerics::{add_scaled, dot};

/// Each penalty is worth so many visits.
const INPUT_RIDGE: f64 = 3.0;
const TREATMENT_RIDGE: f64 = 2.0;
/// A group starts out switched off, and tries these.
const GROUP_RIDGES: [f64; 3] = [300.0, 30.0, 3.0];
const OFF: f64 = 1e12;
/// In log-likelihood.
const CLEAR_GAIN: f64 = 1.0;

pub struct Regression {
    pub weights: Vec<f64>,
    pub constants: Vec<f64>,
}

/// The normal equations, for targets that have mean zero.
pub struct Equations {
    /// The lower triangle of XᵀX.
    squares: Mat<f64>,
    products: Vec<f64>,
    target_squares: f64,
    /// For each treatment: the sum of its inputs, that of its targets, and its count.
    sums: Vec<(Vec<f64>, f64, f64)>,
}

impl Equations {
    pub fn new(width: usize, treatments: usize) -> Self {
        Self {
            squares: Mat::zeros(width, width),
            products: vec![0.0; width],
            target_squares: 0.0,
            sums: vec![(vec![0.0; width], 0.0, 0.0); treatments],
        }
    }

    pub fn add(&mut self, inputs: &[f64], treatment: usize, target: f64) {
        self.add_products(inputs, target, 1.0);
        let (of_inputs, of_targets, count) = &mut self.sums[treatment];
        add_scaled(of_inputs, 1.0, inputs);
        *of_targets += target;
        *count += 1.0;
    }

    fn add_products(&mut self, inputs: &[f64], target: f64, weight: f64) {
        for (j, input) in inputs.iter().enumerate().filter(|(_, input)| **input != 0.0) {
            add_scaled(&mut self.squares.col_as_slice_mut(j)[j..], weight * input, &inputs[j..]);
        }
        add_scaled(&mut self.products, weight * target, inputs);
        self.target_squares += weight * target * target;
    }

    /// The weights, and the log marginal likelihood up to a constant: −n/2 ln(yᵀy − wᵀXᵀy) − ½ ln|XᵀX + Λ| + ½ ln|Λ|.
    fn solve_with(&self, penalties: &[f64], rows: f64) -> Result<(Vec<f64>, f64)> {
        let mut squares = self.squares.clone();
        penalties.iter().enumerate().for_each(|(j, penalty)| squares[(j, j)] += penalty);
        let factor = squares.llt(Side::Lower).map_err(Error::internal)?;
        let mut weights = self.products.clone();
        factor.solve_in_place(ColMut::from_slice_mut(&mut weights));
        let residual = (self.target_squares - dot(&weights, &self.products)).max(f64::MIN_POSITIVE);
        let shrinkage = penalties.iter().enumerate().map(|(j, penalty)| (penalty.sqrt() / factor.L()[(j, j)]).ln());
        Ok((weights, shrinkage.sum::<f64>() - 0.5 * rows * residual.ln()))
    }

    /// Chooses the penalty of each of the `groups` of inputs in turn, by the marginal likelihood.
    pub fn solve(mut self, groups: &[Range<usize>]) -> Result<Regression> {
        // The constants are eliminated first, so many treatments cost little.
        let sums = std::mem::take(&mut self.sums);
        for (inputs, targets, count) in sums.iter().filter(|sums| sums.2 > 0.0) {
            self.add_products(inputs, *targets, -1.0 / (count + TREATMENT_RIDGE));
        }
        let rows: f64 = sums.iter().map(|sums| sums.2).sum();
        let mut penalties = vec![INPUT_RIDGE; self.products.len()];
        groups.iter().for_each(|group| penalties[group.clone()].fill(OFF));
        let (mut weights, mut evidence) = self.solve_with(&penalties, rows)?;
        for group in groups.iter().filter(|group| !group.is_empty() && rows > group.len() as f64) {
            for penalty in GROUP_RIDGES {
                let mut tried = penalties.clone();
                tried[group.clone()].fill(penalty);
                let (new_weights, new_evidence) = self.solve_with(&tried, rows)?;
                if new_evidence > evidence + CLEAR_GAIN {
                    (penalties, weights, evidence) = (tried, new_weights, new_evidence);
                }
            }
        }
        let constant = |(inputs, targets, count): &(Vec<f64>, f64, f64)| {
            (targets - dot(inputs, &weights)) / (count + TREATMENT_RIDGE)
        };
        Ok(Regression { constants: sums.iter().map(constant).collect(), weights })
    }
}
