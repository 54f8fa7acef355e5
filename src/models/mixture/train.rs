//! Training from start to end: the linear mixture, a response surface where that is not enough, and the last fit.

use super::findings::{baseline, findings, outcome_unit};
use super::gradient::Data;
use super::nonlinear::SLOPES;
use super::objective::Forecast;
use super::overlap::Overlap;
use super::residuals::Residuals;
use super::search::{self, Search, Trial};
use super::structure::Structure;
use super::uncertainty::{Contrasts, Uncertainty};
use super::weights::Weights;
use super::{chance, held_out, knots, lack_of_fit, subtypes};
use crate::error::Result;
use crate::models::Findings;
use crate::models::covariates::{Covariates, Recall};
use crate::models::examples::{Examples, shuffled_patients};
use crate::models::family::{Task, Trained};
use crate::numerics::{Arrays, Moments, normalise, random};
use crate::progress::Progress;

/// The tests for knots and for lack of fit read about this many visits at most.
const TESTED_VISITS: usize = 30_000;

pub fn train(&Task { cohort, training, progress, .. }: &Task) -> Result<Trained<Structure>> {
    // The folds do not depend on the seed, which would only add noise to the choice of shape.
    let (examples, mut everyone) = (&Examples::new(cohort)?, shuffled_patients(cohort, &mut random(0, 0))?);
    let folds = search::folds(examples, &everyone);
    everyone.sort_unstable();
    let straight =
        Search { data: Data { examples, offsets: None }, folds: &folds, everyone: &everyone, is_residual: false };
    let (baseline, bent) = (Some(baseline(straight)?), with_knots(straight, &progress.part(0.0, 0.03))?);
    let linear = Search { data: Data { examples: bent.as_ref().unwrap_or(examples), offsets: None }, ..straight };
    let (structure, arrays, found) = linear_or_not(linear, training.seed, progress)?;
    let structure = Structure { overlap: Some(Overlap::fit(cohort, &everyone)), bounds: cohort.bounds(), ..structure };
    Ok((structure, arrays, Findings { baseline, ..found }))
}

/// The examples with hinges, where a first fit's residuals call for any.
fn with_knots<'a>(straight: Search<'a>, progress: &Progress) -> Result<Option<Examples<'a>>> {
    let (examples, weights) = (straight.data.examples, straight.plain_weights(progress)?);
    // A response surface will have its own.
    if !weights.shape.repeats {
        return Ok(None);
    }
    let knots = knots::find(examples, &straight.on(&tested_patients(straight)).forecasts(&weights));
    let inputs = (!knots.is_empty()).then(|| examples.inputs.clone().with_knots(knots));
    inputs.map(|inputs| Examples::with_inputs(examples.cohort, inputs)).transpose()
}

fn tested_patients(search: Search) -> Vec<usize> {
    search.everyone.iter().copied().step_by(search.data.examples.rewards.len().div_ceil(TESTED_VISITS)).collect()
}

fn linear_or_not(linear: Search, seed: u64, progress: &Progress) -> Result<Trained<Structure>> {
    let (random, searching) = (&mut random(seed, 0), &progress.part(0.03, 0.3));
    let trial = linear.with_subtypes(linear.plain_trial(searching)?, random, searching)?;
    let held_out = linear.forecasts(&trial);
    let (weights, mut of_linear) = finish(linear, linear, &trial, &held_out, 1.0, &progress.part(0.3, 0.4))?;
    let repeats = weights.shape.repeats;
    let mut kept_linear = || {
        of_linear.2.held_out_rewards = held_out::rewards(linear, &trial, |_, latents| Some(latents));
        Ok(of_linear.clone())
    };

    // With one visit each the filter has nothing to add, and the surface holds a linear model among its own.
    // A long tail needs the surface's scale: the linear filter would discount it, and expect less than nothing.
    let may_be_linear = repeats && !linear.data.examples.cohort.schema.outcome.has_a_long_tail();
    if may_be_linear && !lacks_fit(linear, &weights) {
        return kept_linear();
    }
    let recall = if repeats { Recall::AllVisits } else { Recall::Nothing };
    let Some(residuals) = &Residuals::fit(linear, recall, seed, &progress.part(0.4, 0.9))? else {
        return kept_linear();
    };
    let (search, trial) = (residuals.search(linear), residuals.best_trial(linear, random, &progress.part(0.9, 0.96))?);
    let forecasts = residuals.forecasts(search, &trial);
    let error = |forecasts: &[Forecast]| linear.squared_errors(forecasts).iter().sum::<f64>();
    if may_be_linear && error(&forecasts) >= error(&held_out) {
        return kept_linear();
    }

    let (_, (structure, mut arrays, mut found)) =
        finish(linear, search, &trial, &forecasts, residuals.typical_unit(), &progress.part(0.96, 0.99))?;
    let width = weights.inputs - structure.knots.len();
    let slopes = weights.layout.direct.clone().zip(weights.layout.start.clone()).take(width);
    arrays.insert_f64(SLOPES, &[width], &Vec::from_iter(slopes.map(|(a, b)| weights.values[a] + weights.values[b])));
    for (treatment, (effect, &average)) in found.effects.iter_mut().zip(&residuals.average_effects).enumerate() {
        let shift = average.value - effect.estimate.value;
        found.subtypes.iter_mut().for_each(|subtype| subtype.responses[treatment] += shift);
        effect.estimate = average;
    }
    found.held_out_rewards = held_out::rewards(search, &trial, |visit, own| residuals.latents(visit, own));
    Ok((Structure { nonlinear: Some(residuals.save(&mut arrays)), ..structure }, arrays, found))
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

    let structure = Structure {
        shape: weights.shape.clone(),
        knots: examples.inputs.knots().to_vec(),
        has_network: false,
        nonlinear: None,
        overlap: None,
        bounds: [None; 2],
        chance: chance::variance(search, &fit, held_out, progress)?,
        signal: signal(&contrasts, &shares),
    };
    let found = findings(linear, held_out, &contrasts, &shares, scale * outcome_unit(linear, weights));
    Ok((fit.weights, (structure, arrays, found)))
}

fn lacks_fit(linear: Search, weights: &Weights) -> bool {
    let examples = linear.data.examples;
    let patients = tested_patients(linear);
    let table = Covariates::of(examples.cohort, Recall::LastVisit).table(examples.cohort, &patients);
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
