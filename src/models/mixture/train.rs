//! Training from start to end: the linear mixture, a response surface where that is not enough, and the last fit.

use super::covariates::Covariates;
use super::findings::{findings, outcome_unit};
use super::gradient::Data;
use super::lack_of_fit;
use super::nonlinear::SLOPES;
use super::objective::Forecast;
use super::residuals::Residuals;
use super::search::{self, Search, Trial};
use super::structure::Structure;
use super::subtypes;
use super::uncertainty::{Contrasts, Uncertainty};
use super::weights::Weights;
use crate::error::Result;
use crate::models::examples::{Examples, shuffled_patients};
use crate::models::family::{Task, Trained};
use crate::models::{Estimate, Findings};
use crate::numerics::{Arrays, Moments, normalise, random};
use crate::progress::Progress;

/// The test for lack of fit reads about this many visits at most.
const TESTED_VISITS: usize = 30_000;

pub fn train(&Task { cohort, training, progress, .. }: &Task) -> Result<Trained<Structure>> {
    let (examples, random) = (&Examples::new(cohort)?, &mut random(training.seed, 0));
    let mut everyone = shuffled_patients(examples.cohort, random)?;
    let folds = search::folds(examples, &everyone);
    everyone.sort_unstable();
    let linear =
        Search { data: Data { examples, offsets: None }, folds: &folds, everyone: &everyone, is_residual: false };
    let searching = &progress.part(0.0, 0.3);
    let trial = linear.with_subtypes(linear.plain_trial(searching)?, random, searching)?;
    let held_out = linear.forecasts(&trial);
    let (weights, of_linear) = finish(linear, linear, &trial, &held_out, 1.0, &progress.part(0.3, 0.4))?;

    // With one visit each the filter has nothing to add, and the surface holds a linear model among its own.
    let covariates = Covariates::of(cohort, weights.shape.repeats);
    if weights.shape.repeats && !lacks_fit(linear, covariates, &weights) {
        return Ok(of_linear);
    }
    let Some(residuals) = &Residuals::fit(linear, covariates, training.seed, &progress.part(0.4, 0.9))? else {
        return Ok(of_linear);
    };
    let (search, trial) = (residuals.search(linear), residuals.best_trial(linear, random, &progress.part(0.9, 0.96))?);
    let forecasts = residuals.forecasts(search, &trial);
    let error = |forecasts: &[Forecast]| linear.squared_errors(forecasts).iter().sum::<f64>();
    if weights.shape.repeats && error(&forecasts) >= error(&held_out) {
        return Ok(of_linear);
    }

    let (_, (structure, mut arrays, mut found)) =
        finish(linear, search, &trial, &forecasts, residuals.typical_unit(), &progress.part(0.96, 0.99))?;
    let slopes = weights.layout.direct.clone().zip(weights.layout.start.clone());
    arrays.insert_f64(
        SLOPES,
        &[weights.inputs],
        &Vec::from_iter(slopes.map(|(a, b)| weights.values[a] + weights.values[b])),
    );
    for (treatment, (effect, average)) in found.effects.iter_mut().zip(&residuals.average_effects).enumerate() {
        let shift = average.estimate - effect.estimate.value;
        found.subtypes.iter_mut().for_each(|subtype| subtype.responses[treatment] += shift);
        effect.estimate = Estimate::new(average.estimate, average.standard_error);
    }
    let structure = Structure { nonlinear: Some(residuals.save(&mut arrays)), ..structure };
    Ok((structure, arrays, Findings { modifiers: of_linear.2.modifiers, ..found }))
}

/// The last fit, on every patient. One unit of its values is `scale` units of reward.
fn finish(
    linear: Search,
    search: Search,
    trial: &Trial,
    held_out: &[Forecast],
    scale: f64,
    progress: &Progress,
) -> Result<(Weights, Trained<Structure>)> {
    let (examples, everyone) = (linear.data.examples, search.on(search.everyone));
    let first = trial.fits[0].clone();
    let is_inert = search.is_residual && !first.weights.shape.repeats;
    let fit = if is_inert { first } else { search.finish(first, progress)? };
    let (weights, shares) = (&fit.weights, subtypes::shares(&fit.weights, everyone));
    let mut mix: Vec<f64> = examples.cohort.support().iter().map(|&visits| visits as f64).collect();
    normalise(&mut mix);
    let contrasts = Contrasts { weights, covariance: fit.covariance(everyone)?, mix };
    let mut arrays = Arrays::default();
    arrays.insert_f64("weights", &[weights.values.len()], &weights.values);
    Uncertainty::measure(examples, &contrasts, &shares)?.save(weights, &mut arrays);

    let signal = signal(&contrasts, &shares);
    let structure = Structure { shape: weights.shape.clone(), has_network: false, nonlinear: None, signal };
    let found = findings(linear, held_out, &contrasts, &shares, scale * outcome_unit(linear, weights))?;
    Ok((fit.weights, (structure, arrays, found)))
}

fn lacks_fit(linear: Search, covariates: Covariates, weights: &Weights) -> bool {
    let examples = linear.data.examples;
    let patients: Vec<usize> =
        linear.everyone.iter().copied().step_by(examples.rewards.len().div_ceil(TESTED_VISITS)).collect();
    let table = covariates.table(examples.cohort, &patients);
    let forecasts = linear.on(&patients).forecasts(weights);
    let known = forecasts.iter().filter(|forecast| examples.treatments[forecast.visit] < weights.treatments);
    let pairs =
        known.filter_map(|forecast| Some((forecast.expected, examples.rewards[forecast.visit]? - forecast.expected)));
    let (predictions, residuals): (Vec<f64>, Vec<f64>) = pairs.unzip();
    weights.likelihood.is_additive() && lack_of_fit::is_heteroscedastic(&predictions, &residuals)
        || lack_of_fit::is_found(&table, &residuals, weights.treatments)
}

/// How much patients differ in their responses, as a share of an outcome's noise: what one outcome can teach.
fn signal(contrasts: &Contrasts, shares: &[f64]) -> f64 {
    let (overall, dynamics) = (contrasts.of_effects(shares), contrasts.weights.dynamics());
    let apart = |(subtype, share): (usize, &f64)| {
        let gaps: Moments =
            contrasts.of_subtype(subtype).iter().zip(&overall).map(|(own, overall)| own.0 - overall.0).collect();
        share * gaps.sd().powi(2)
    };
    (shares.iter().enumerate().map(apart).sum::<f64>() + dynamics.own[0]) / (dynamics.drift + dynamics.noise)
}
