//! Inputs in forms that let a linear model follow skewed and curved features.
//!
//! An input x with a long tail becomes its normal score z = Φ⁻¹(rank). Where the two differ, the remainder x − z is a
//! further term, so that a line in either can be fitted. Curves are linear splines in z.

use crate::numerics::{Moments, normal_quantile};

/// An input with fewer values is a flag or a category.
const LEAST_VALUES: usize = 5;
/// The root mean square of x − z above which they count as different.
const DIFFERENT: f64 = 0.15;
const MOST_KNOTS: usize = 5;
/// Over all inputs. Many inputs get fewer knots each.
const MOST_SPLINES: usize = 60;

struct Number {
    input: usize,
    moments: Moments,
    /// (value, normal score), in rising order.
    scores: Vec<(f64, f64)>,
    has_remainder: bool,
    has_long_tail: bool,
}

impl Number {
    fn new(input: usize, mut values: Vec<f64>) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        let ties = || values.chunk_by(|a, b| a == b);
        ties().nth(LEAST_VALUES - 1)?;
        let (mut scores, mut below) = (Vec::new(), 0.0);
        for tied in ties() {
            scores.push((tied[0], normal_quantile((below + 0.5 * tied.len() as f64) / values.len() as f64)));
            below += tied.len() as f64;
        }
        let moments = values.iter().copied().collect();
        let number = Self { input, moments, scores, has_remainder: false, has_long_tail: false };
        let squares: f64 = values.iter().map(|&value| (number.standardise(value) - number.score(value)).powi(2)).sum();
        let has_remainder = squares / values.len() as f64 > DIFFERENT * DIFFERENT;
        let ends = [number.scores[0], number.scores[number.scores.len() - 1]];
        let reaches_further = ends.iter().any(|&(value, score)| number.standardise(value).abs() > score.abs());
        Some(Self { has_remainder, has_long_tail: has_remainder && reaches_further, ..number })
    }

    fn standardise(&self, value: f64) -> f64 {
        (value - self.moments.mean) / self.moments.sd().max(1e-6)
    }

    /// Interpolated, and constant beyond the sample.
    fn score(&self, value: f64) -> f64 {
        let next = self.scores.partition_point(|point| point.0 < value).clamp(1, self.scores.len() - 1);
        let [(from, low), (to, high)] = [self.scores[next - 1], self.scores[next]];
        low + (high - low) * ((value - from) / (to - from)).clamp(0.0, 1.0)
    }
}

pub struct Basis {
    numbers: Vec<Number>,
    knots: Vec<f64>,
    /// How many linear terms `expand` gives. They end with the remainders.
    pub linear: usize,
    pub remainders: usize,
    pub splines: usize,
}

impl Basis {
    /// From a sample of rows, each of `width` inputs.
    pub fn new(rows: &[Vec<f64>], width: usize) -> Self {
        let number = |input: usize| Number::new(input, rows.iter().map(|row| row[input]).collect());
        let numbers: Vec<Number> = (0..width).filter_map(number).collect();
        let knots = (MOST_SPLINES / numbers.len().max(1)).min(MOST_KNOTS);
        let remainders = numbers.iter().filter(|number| number.has_remainder).count();
        Self {
            knots: (1..=knots).map(|knot| 4.0 * knot as f64 / (knots + 1) as f64 - 2.0).collect(),
            linear: width + remainders,
            remainders,
            splines: knots * numbers.len(),
            numbers,
        }
    }

    /// A row's linear terms, and its splines.
    pub fn expand(&self, mut row: Vec<f64>) -> (Vec<f64>, Vec<f64>) {
        let mut splines = Vec::with_capacity(self.splines);
        for number in &self.numbers {
            let value = row[number.input];
            let score = number.score(value);
            if number.has_long_tail {
                row[number.input] = score;
            }
            if number.has_remainder {
                row.push(number.standardise(value) - score);
            }
            // Each hinge opens away from the middle, so that few are large at once.
            splines.extend(self.knots.iter().map(|&knot| ((score - knot) * knot.signum()).max(0.0)));
        }
        (row, splines)
    }
}
