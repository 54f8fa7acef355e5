//! How much of an outcome's spread is chance, which nothing about the patient could have foretold.
//!
//! The rest is the patient's hidden course, and belongs in the interval of an expected outcome. Predictions are the
//! same however the two are split, so the fit itself does not tell.

use super::fit::{Effort, Fit};
use super::objective::Forecast;
use super::search::Search;
use crate::error::Result;
use crate::numerics::{Moments, normal_density, normal_quantile};
use crate::progress::Progress;

const EFFORT: Effort = Effort { stages: 4, least_gain: 1.0 };

/// In the filter's units. `None` where patients come once, and so show no course.
pub fn variance(search: Search, fit: &Fit, held_out: &[Forecast], progress: &Progress) -> Result<Option<f64>> {
    let (weights, fitted) = (&fit.weights, fit.weights.dynamics());
    if !weights.shape.repeats {
        return Ok(None);
    }
    // An input that repeats the last outcome passes its noise off as course. Without it, the filter tells them apart.
    let (mut blind, repeating) = (fit.clone(), search.data.examples.inputs.last_outcomes());
    if !search.is_residual && !repeating.is_empty() {
        blind.ignore_after_first_visit(&repeating);
        blind.descend(search.on(&search.folds[0].fitted), EFFORT, progress)?;
    }
    let (blind, total) = (blind.weights.dynamics(), fitted.drift + fitted.noise);
    Ok(Some(match weights.likelihood.is_additive() {
        true => total.min(blind.drift + blind.noise),
        // The probit's own noise may be course too. What a yes or no does not reveal of it persists.
        false => total * (1.0 - (1.0 - revealed(held_out)) * blind.persistence.powi(2)),
    }))
}

/// The share of a latent value's variance that its sign explains, φ(z)² / p(1 − p), as a mean over the forecasts.
fn revealed(forecasts: &[Forecast]) -> f64 {
    let share = |forecast: &Forecast| {
        let chance = (0.5 + forecast.expected / 2.0).clamp(1e-4, 1.0 - 1e-4);
        normal_density(normal_quantile(chance)).powi(2) / (chance * (1.0 - chance))
    };
    forecasts.iter().take(5_000).map(share).collect::<Moments>().mean
}
