//! A score test of whether a model's one-step residuals still hold a curve, a step or an interaction.
//!
//! It costs a small part of a response surface, and spares fitting one where the linear model is right.

use rayon::prelude::*;

use crate::models::covariates::Table;
use crate::numerics::{Moments, normal_quantile};

const FALSE_ALARMS: f64 = 0.01;
/// A term must also explain this share of the residuals' variance, or large cohorts would fail on trifles.
const LEAST_SHARE: f64 = 0.003;
/// Of a residual's size with the prediction.
const MOST_CORRELATION: f64 = 0.3;
/// In standard deviations.
const STEPS: [f64; 5] = [-2.0, -1.0, 0.0, 1.0, 2.0];
/// Products are tried among this many covariates, the first ones.
const MOST_FACTORS: usize = 64;

#[derive(Clone, Copy)]
enum Term {
    Step(usize, f64),
    /// Covariate 0 is the constant, so this covers the linear terms too.
    Product(usize, usize),
}

impl Term {
    fn at(self, row: &[f64]) -> f64 {
        match self {
            Self::Step(column, threshold) => f64::from(row[column] > threshold),
            Self::Product(a, b) => row[a] * row[b],
        }
    }

    /// The largest z² over each treatment and all together, with z = Σ g·r / √Σ (g·r)² and g centred.
    fn statistic(self, table: &Table, residuals: &[f64], by_treatment: &[Vec<usize>]) -> f64 {
        let (mut largest, mut pooled) = (0.0_f64, [0.0; 2]);
        let square = |[sum, squares]: [f64; 2]| sum * sum / (squares + 1e-12);
        for rows in by_treatment {
            let values = || rows.iter().map(|&row| self.at(table.row(row)));
            let centre =
                if matches!(self, Self::Product(0, 0)) { 0.0 } else { values().sum::<f64>() / rows.len() as f64 };
            let scores = values().zip(rows).map(|(value, &row)| (value - centre) * residuals[row]);
            let sums = scores.fold([0.0; 2], |[sum, squares], score| [sum + score, squares + score * score]);
            largest = largest.max(square(sums));
            pooled = [pooled[0] + sums[0], pooled[1] + sums[1]];
        }
        largest.max(square(pooled))
    }
}

/// `residuals` has one entry for each row of the table.
pub fn is_found(table: &Table, residuals: &[f64], treatments: usize) -> bool {
    let mut by_treatment = vec![Vec::new(); treatments];
    table.treatments.iter().enumerate().for_each(|(row, &treatment)| by_treatment[treatment].push(row));
    let steps = (1..table.width).flat_map(|column| STEPS.map(|threshold| Term::Step(column, threshold)));
    let products = (0..table.width)
        .flat_map(|a| (0..=a).filter(move |&b| a < MOST_FACTORS || b == 0 || b == a).map(move |b| Term::Product(a, b)));
    let terms: Vec<Term> = steps.chain(products).collect();
    let critical = normal_quantile(FALSE_ALARMS / (2 * terms.len() * (treatments + 1)) as f64).powi(2);
    let least = critical.max(LEAST_SHARE * residuals.len() as f64);
    terms.par_iter().any(|term| term.statistic(table, residuals, &by_treatment) > least)
}

/// Whether residuals grow with the prediction, as where an outcome multiplies. A few large ones then blunt the score test.
pub fn is_heteroscedastic(predictions: &[f64], residuals: &[f64]) -> bool {
    let predicted: Moments = predictions.iter().copied().collect();
    let sizes: Moments = residuals.iter().map(|residual| residual.abs()).collect();
    let products = predictions.iter().zip(residuals).map(|(a, b)| (a - predicted.mean) * (b.abs() - sizes.mean));
    products.collect::<Moments>().mean.abs() > MOST_CORRELATION * predicted.sd() * sizes.sd()
}
