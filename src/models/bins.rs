//! Columns cut into bins, for trees to split.

use rayon::prelude::*;

/// Cuts are placed among this many rows at most.
const RANKED: usize = 20_000;

pub struct Binned {
    /// For each column, ascending.
    pub cuts: Vec<Vec<f32>>,
    /// (columns, rows): how many of the column's cuts lie below the value.
    pub bins: Vec<Vec<u8>>,
}

impl Binned {
    /// `values` is (rows, width).
    pub fn new(values: &[f64], width: usize, most_cuts: usize) -> Self {
        let rows = values.len() / width;
        let column = |column: usize| {
            let value = |row: usize| values[row * width + column] as f32;
            // A large prime scatters the sample, where a stride could fall in with patients' numbers of visits.
            let cuts = cuts((0..rows.min(RANKED)).map(|i| value(i * 2_654_435_761 % rows)).collect(), most_cuts);
            let bins: Vec<u8> = (0..rows).map(|row| cuts.partition_point(|&cut| cut < value(row)) as u8).collect();
            (cuts, bins)
        };
        let (cuts, bins) = (0..width).into_par_iter().map(column).unzip();
        Self { cuts, bins }
    }
}

/// Cuts near evenly spaced quantiles. Each is the mean of six values, so that none is a patient's own.
pub fn cuts(mut values: Vec<f32>, most: usize) -> Vec<f32> {
    values.sort_unstable_by(f32::total_cmp);
    let spacing = values.len().div_ceil(most).max(3);
    let mut cuts = Vec::new();
    let mut last_rank = 0;
    for rank in 3..values.len().saturating_sub(2) {
        let is_due = cuts.is_empty() || rank >= last_rank + spacing;
        if is_due && values[rank] > values[rank - 1] {
            cuts.push(values[rank - 3..rank + 3].iter().sum::<f32>() / 6.0);
            last_rank = rank;
        }
    }
    cuts
}
