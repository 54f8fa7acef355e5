//! Where a feature's weight changes, in the prognosis or in some treatments' effects.
//!
//! Each knot adds a hinge to the linear mixture's inputs. Unlike a response surface, that bends the model and leaves its
//! subtypes and course as they are.

use rayon::prelude::*;

use super::objective::Forecast;
use crate::domain::FeatureKind;
use crate::models::examples::Examples;
use crate::models::inputs::Knot;
use crate::numerics::{Moments, add_scaled, chi_squared_tail, dot};

/// In standard deviations.
const PLACES: [f64; 7] = [-1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5];
const MOST_A_FEATURE: usize = 2;
const MOST: usize = 12;
const FALSE_ALARMS: f64 = 0.001;
/// A hinge must also explain this share of the residuals' variance, or large cohorts would get one everywhere.
const LEAST_SHARE: f64 = 0.001;

/// One treatment's visits: a feature's values, and the residuals less all that the directions explain.
struct Arm {
    values: Vec<f64>,
    residuals: Vec<f64>,
    /// Orthonormal: a constant, the values, and the hinges so far.
    directions: Vec<Vec<f64>>,
}

impl Arm {
    /// The part of a column that is new.
    fn remainder(&self, shape: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut column = Vec::from_iter(self.values.iter().copied().map(shape));
        for direction in &self.directions {
            let along = dot(&column, direction);
            add_scaled(&mut column, -along, direction);
        }
        column
    }

    fn explain_by(&mut self, shape: impl Fn(f64) -> f64) {
        let mut column = self.remainder(shape);
        let length = dot(&column, &column).sqrt();
        if length > 1e-6 {
            column.iter_mut().for_each(|value| *value /= length);
            let along = dot(&self.residuals, &column);
            add_scaled(&mut self.residuals, -along, &column);
            self.directions.push(column);
        }
    }

    /// A hinge's score, and its robust variance.
    fn score(&self, knot: Knot) -> [f64; 2] {
        let terms = self.remainder(|value| knot.hinge(value)).into_iter().zip(&self.residuals).map(|(x, r)| x * r);
        terms.fold([0.0, 1e-9], |[sum, squares], term| [sum + term, squares + term * term])
    }
}

/// From a straight fit's forecasts, the clearest first.
pub fn find(examples: &Examples, forecasts: &[Forecast]) -> Vec<Knot> {
    let inputs = &examples.inputs;
    let mut by_treatment = vec![Vec::new(); inputs.treatments() + 1];
    forecasts.iter().for_each(|forecast| by_treatment[examples.treatments[forecast.visit]].push(forecast));
    by_treatment.retain(|visits| visits.len() >= 10);
    let features = inputs.starts().zip(&inputs.schema().features);
    let numbers = Vec::from_iter(features.filter(|it| matches!(it.1.kind, FeatureKind::Number(_))).map(|it| it.0));
    let level = FALSE_ALARMS / (2 * PLACES.len() * numbers.len()) as f64;
    let of_input = |&input: &usize| {
        let arm = |visits: &Vec<&Forecast>| {
            let residual = |it: &&Forecast| examples.rewards[it.visit].unwrap_or(it.expected) - it.expected;
            let values = visits.iter().map(|it| examples.row(it.visit)[input]).collect();
            let mut arm = Arm { values, residuals: visits.iter().map(residual).collect(), directions: Vec::new() };
            arm.explain_by(|_| 1.0);
            arm.explain_by(|value| value);
            arm
        };
        let mut arms = Vec::from_iter(by_treatment.iter().map(arm));
        let least = LEAST_SHARE * forecasts.len() as f64;
        Vec::from_iter((0..MOST_A_FEATURE).map_while(|_| add_clearest(&mut arms, input, level, least)))
    };
    let mut found: Vec<(f64, Knot)> = numbers.par_iter().flat_map_iter(of_input).collect();
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().map(|(_, knot)| knot).take(MOST).collect()
}

/// The knot with the largest χ² beyond its freedom, if its p-value is under `level` and that excess over `least`.
fn add_clearest(arms: &mut [Arm], input: usize, level: f64, least: f64) -> Option<(f64, Knot)> {
    let test = |at: f64| {
        let knot = Knot { input, at, mean: 0.0 };
        let scores = Vec::from_iter(arms.iter().map(|arm| arm.score(knot)));
        let square = |[sum, squares]: [f64; 2]| sum * sum / squares;
        let pooled = square(scores.iter().fold([0.0, 1e-9], |all, own| [all[0] + own[0], all[1] + own[1]]));
        let tests = [(pooled, 1.0), (scores.iter().copied().map(square).sum(), scores.len() as f64)];
        let passed = tests.into_iter().filter(|&(chi_squared, freedom)| chi_squared_tail(chi_squared, freedom) < level);
        Some((passed.map(|(chi_squared, freedom)| chi_squared - freedom).reduce(f64::max)?, knot))
    };
    let (excess, knot) = PLACES.into_iter().filter_map(test).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (excess > least).then(|| arms.iter_mut().for_each(|arm| arm.explain_by(|value| knot.hinge(value))))?;
    let hinges: Moments = arms.iter().flat_map(|arm| &arm.values).map(|&value| knot.hinge(value)).collect();
    Some((excess, Knot { mean: hinges.mean, ..knot }))
}
