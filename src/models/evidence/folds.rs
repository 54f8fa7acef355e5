//! Splitting the patients for cross-fitting.

use rand::seq::SliceRandom;

use super::records::Records;
use crate::numerics::random;

/// Rows times arms. Below it one split's luck is a fair part of a contrast's error, so several are averaged.
const SMALL: usize = 12_000;
const REPEATS: usize = 3;

pub struct Folds {
    pub count: usize,
    pub of_row: Vec<usize>,
}

impl Folds {
    /// As many splits as are worth their time.
    pub fn repeated(records: &Records) -> Vec<Self> {
        let repeats = if records.rows.len() * records.treatments.len() <= SMALL { REPEATS } else { 1 };
        (0..repeats).map(|repeat| Self::new(records, repeat)).collect()
    }

    /// Dealing each arm's patients out in turn gives every fold its share of them.
    pub fn new(records: &Records, repeat: usize) -> Self {
        let (count, mut patients) = (if records.rows.len() < 8_000 { 5 } else { 2 }, records.patients.clone());
        patients.shuffle(&mut random(1, repeat as u64));
        let (mut dealt, mut of_row) = (Vec::from_iter(0..records.treatments.len()), vec![0; records.rows.len()]);
        for rows in patients {
            let arm = records.rows[rows.start].arm;
            dealt[arm] += 1;
            of_row[rows].fill(dealt[arm] % count);
        }
        Self { count, of_row }
    }
}
