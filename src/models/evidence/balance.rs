//! How alike the arms' patients are, in each covariate and in all together.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::records::Records;
use crate::models::inputs::soft_clip;
use crate::numerics::{Moments, chi_squared_tail};

const LISTED: usize = 20;
const SAMPLE: usize = 20_000;
/// In rows. It keeps a rare category that falls into a rare arm from deciding the test.
const RIDGE: f64 = 10.0;

/// The largest gap between a treatment and the reference, in a covariate's mean or its spread, in standard deviations.
/// Under 0.1 is usually called balanced.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Balance {
    pub covariate: String,
    pub before: f64,
    /// Weighted by the inverse of the propensities. The regression takes up what is left.
    pub after: f64,
}

/// For each column, the moments of its values and of their distances from the mean.
pub struct Scales<'a> {
    records: &'a Records<'a>,
    columns: Vec<[Moments; 2]>,
}

impl<'a> Scales<'a> {
    pub fn of(records: &'a Records<'a>) -> Self {
        let of_column = |column: usize| {
            let values = records.covariates.iter().skip(column).step_by(records.names.len()).take(SAMPLE);
            let plain: Moments = values.clone().copied().collect();
            [plain, values.map(|value| (value - plain.mean).abs()).collect()]
        };
        Self { records, columns: (0..records.names.len()).map(of_column).collect() }
    }

    /// For each column, the gap between an arm and the reference. `weight` takes a row and its arm.
    pub fn gaps(&self, arm: usize, weight: impl Fn(usize, usize) -> f64) -> Vec<f64> {
        let [own, reference] = [arm, 0].map(|arm| {
            let (mut sums, mut total) = (vec![[0.0; 2]; self.columns.len()], 1e-12);
            for (row, it) in self.records.rows.iter().enumerate().filter(|(_, it)| it.arm == arm) {
                let weight = it.weight * weight(row, arm);
                for ((sums, value), [plain, _]) in
                    sums.iter_mut().zip(self.records.covariates_of(row)).zip(&self.columns)
                {
                    *sums = [sums[0] + weight * value, sums[1] + weight * (value - plain.mean).abs()];
                }
                total += weight;
            }
            Vec::from_iter(sums.into_iter().map(|sums| sums.map(|sum| sum / total)))
        });
        let gap = |column: usize, shape: usize| match self.columns[column][shape].sd() {
            ..1e-9 => 0.0,
            sd => (own[column][shape] - reference[column][shape]).abs() / sd,
        };
        (0..self.columns.len()).map(|column| gap(column, 0).max(gap(column, 1))).collect()
    }

    /// The least balanced first. `weight` takes the arm that is compared with the reference, a row, and the row's arm.
    pub fn balance(&self, arms: &[usize], weight: impl Fn(usize, usize, usize) -> f64) -> Vec<Balance> {
        let mut all = Vec::<Balance>::new();
        for &arm in arms {
            let (before, after) = (self.gaps(arm, |_, _| 1.0), self.gaps(arm, |row, own| weight(arm, row, own)));
            for (column, name) in self.records.names.iter().enumerate().filter(|it| self.columns[it.0][0].sd() > 1e-9) {
                let (before, after) = (before[column], after[column]);
                match all.iter_mut().find(|it| it.covariate == *name) {
                    Some(it) => (it.before, it.after) = (it.before.max(before), it.after.max(after)),
                    None => all.push(Balance { covariate: name.clone(), before, after }),
                }
            }
        }
        all.sort_by(|a, b| b.before.total_cmp(&a.before));
        all.truncate(LISTED);
        all
    }
}

/// The chance that randomising the rows would part the arms' covariates this far, by a score test of all at once. It
/// sees many weak confounders where none shows alone.
pub fn p_value(records: &Records) -> f64 {
    let (rows, width) = (records.rows.len().min(SAMPLE), records.names.len());
    let mut x = Mat::from_fn(rows, width, |row, column| soft_clip(records.covariates_of(row)[column]));
    for column in 0..width {
        let mean = x.col_as_slice(column).iter().sum::<f64>() / rows as f64;
        x.col_as_slice_mut(column).iter_mut().for_each(|value| *value -= mean);
    }
    let arms = Mat::from_fn(rows, records.treatments.len(), |row, arm| f64::from(records.rows[row].arm == arm));
    let (gram, sums) = (x.transpose() * &x, x.transpose() * &arms);
    let Ok(factor) = (&gram + Mat::<f64>::identity(width, width) * RIDGE).llt(Side::Lower) else { return 1.0 };
    let (solved, freedom) = (factor.solve(&sums), factor.solve(&gram).diagonal().column_vector().sum());
    let of_arm = |arm: usize| sums.col(arm).transpose() * solved.col(arm) * rows as f64 / arms.col(arm).sum().max(1.0);
    match freedom * (arms.ncols() - 1) as f64 {
        ..0.5 => 1.0,
        freedom => chi_squared_tail((0..arms.ncols()).map(of_arm).sum(), freedom),
    }
}
