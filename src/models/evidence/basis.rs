//! The columns of a regression that can bend: each covariate as it is, and linear splines.

use std::ops::Range;

use super::records::Records;
use crate::models::bins::Binned;
use crate::numerics::Moments;

/// As shares of a covariate's cuts.
const KNOTS: [f64; 5] = [0.08, 0.28, 0.5, 0.72, 0.92];
/// With fewer cuts than this a covariate gets no spline.
const LEAST_CUTS: usize = 8;
/// Curves in further covariates are left to the trees.
const MOST_SPLINES: usize = 40;

/// (max(slope · covariate, floor) − mean) / sd
#[derive(Clone, Copy)]
struct Column {
    covariate: usize,
    slope: f64,
    floor: f64,
    mean: f64,
    inverse_sd: f64,
}

/// Columns that are needed together or not at all: a category's values, or one spline.
pub struct Group {
    pub columns: Range<usize>,
    pub is_curve: bool,
}

#[derive(Default)]
pub struct Basis {
    columns: Vec<Column>,
    pub groups: Vec<Group>,
}

impl Basis {
    pub fn of(records: &Records, binned: &Binned) -> Self {
        let (mut basis, all) = (Self::default(), Vec::from_iter(0..records.names.len()));
        for same in all.chunk_by(|&a, &b| records.names[a] == records.names[b]) {
            basis.add(records, same.iter().map(|&covariate| (covariate, 1.0, f64::NEG_INFINITY)), false);
        }
        for (covariate, cuts) in binned.cuts.iter().enumerate().filter(|it| it.1.len() >= LEAST_CUTS).take(MOST_SPLINES)
        {
            // Each hinge opens towards the nearer tail, so that it speaks of few patients.
            let hinge = |share: f64| {
                let slope = (share - 0.5).signum();
                (covariate, slope, slope * f64::from(cuts[(share * cuts.len() as f64) as usize]))
            };
            basis.add(records, KNOTS.into_iter().map(hinge), true);
        }
        basis
    }

    /// Standardises the columns, and leaves out those that are constant.
    fn add(&mut self, records: &Records, columns: impl Iterator<Item = (usize, f64, f64)>, is_curve: bool) {
        let start = self.columns.len();
        for (covariate, slope, floor) in columns {
            let values = records.covariates.iter().skip(covariate).step_by(records.names.len()).take(50_000);
            let moments: Moments = values.map(|value| (slope * value).max(floor)).collect();
            let column = Column { covariate, slope, floor, mean: moments.mean, inverse_sd: moments.sd().recip() };
            self.columns.extend((moments.sd() > 1e-9).then_some(column));
        }
        self.groups
            .extend((self.columns.len() > start).then_some(Group { columns: start..self.columns.len(), is_curve }));
    }

    pub fn size(&self) -> usize {
        self.columns.len()
    }

    pub fn values(&self, covariates: &[f64]) -> impl Iterator<Item = f64> {
        self.columns.iter().map(|it| ((it.slope * covariates[it.covariate]).max(it.floor) - it.mean) * it.inverse_sd)
    }
}
