//! Training from start to end: the shape, the network, the last fit, and what to tell of it.

use std::collections::BTreeSet;

use super::gradient::Data;
use super::network::{self, Network};
use super::search::{self, Search, Trial, clearly_better};
use super::subtypes;
use super::uncertainty::{Contrasts, Uncertainty};
use super::weights::{OWN_SPREAD, Structure, Weights};
use crate::error::Result;
use crate::models::diagnostics::regression;
use crate::models::diagnostics::scores::Scorer;
use crate::models::examples::{Examples, shuffled_patients};
use crate::models::family::{Task, Trained};
use crate::models::{Effect, Estimate, Findings, Subtype};
use crate::numerics::neural::Layers;
use crate::numerics::{Arrays, Moments, Random, normal_density, normal_quantile, normalise, random};
use crate::progress::Progress;

/// With fewer outcomes a network has nothing to learn that it could also prove.
const OUTCOMES_FOR_A_NETWORK: usize = 1_500;

pub fn train(&Task { cohort, training, progress, .. }: &Task) -> Result<Trained<Structure>> {
    let (examples, random) = (&Examples::new(cohort)?, &mut random(training.seed, 0));
    let mut everyone = shuffled_patients(examples.cohort, random)?;
    let folds = search::folds(examples, &everyone);
    everyone.sort_unstable();
    let linear = Search { data: Data { examples, offsets: None }, folds: &folds, everyone: &everyone };
    let trial = linear.best_trial(random, &progress.part(0.0, 0.55))?;

    let nonlinear = with_network(linear, &trial, random, &progress.part(0.55, 0.8))?;
    let (search, trial, mut arrays) = match &nonlinear {
        Some(nonlinear) => (linear.with_network(&nonlinear.offsets), &nonlinear.trial, nonlinear.arrays.clone()),
        None => (linear, &trial, Arrays::default()),
    };
    let fit = search.finish(trial.fits[0].clone(), &progress.part(0.8, 0.98))?;
    let (weights, shares) = (&fit.weights, subtypes::shares(&fit.weights, search.on(&everyone)));
    let mut mix: Vec<f64> = examples.cohort.support().iter().map(|&visits| visits as f64).collect();
    normalise(&mut mix);
    let contrasts = Contrasts { weights, covariance: fit.covariance(search.on(&everyone))?, mix };
    arrays.insert_f64("weights", &[weights.values.len()], &weights.values);
    Uncertainty::measure(examples, &contrasts, &shares)?.save(weights, &mut arrays);

    let structure = Structure {
        shape: weights.shape.clone(),
        has_network: nonlinear.is_some(),
        signal: signal(&contrasts, &shares),
    };
    Ok((structure, arrays, findings(search, trial, &contrasts, &shares)?))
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

struct WithNetwork {
    arrays: Arrays,
    offsets: Vec<[f64; 2]>,
    trial: Trial,
}

/// A network and the shape that suits it, if held-out patients clearly gain by one.
fn with_network(
    linear: Search,
    trial: &Trial,
    random: &mut Random,
    progress: &Progress,
) -> Result<Option<WithNetwork>> {
    let (examples, fold) = (linear.data.examples, &linear.folds[0]);
    if examples.outcomes_of(&fold.fitted).count() < OUTCOMES_FOR_A_NETWORK {
        return Ok(None);
    }
    let (arrays, losses) = network::train(examples, &trial.fits[0].weights, fold, random, &progress.part(0.0, 0.4))?;
    if !clearly_better(&losses, &trial.losses[..losses.len()], 2.5) {
        return Ok(None);
    }
    let mut offsets = vec![[0.0; 2]; examples.rewards.len()];
    Network::new(&mut Layers::Saved(&arrays), &examples.inputs)?.write_offsets(
        examples,
        linear.everyone,
        &mut offsets,
    )?;
    // Subtypes may have stood in for a bend, so the shape is chosen anew.
    let trial = linear.with_network(&offsets).best_trial(random, &progress.part(0.4, 1.0))?;
    Ok(Some(WithNetwork { arrays, offsets, trial }))
}

fn findings(search: Search, trial: &Trial, contrasts: &Contrasts, shares: &[f64]) -> Result<Findings> {
    let (examples, weights) = (search.data.examples, contrasts.weights);
    let (mut ours, mut baseline) = (Scorer::default(), Scorer::default());
    for (fit, fold) in trial.fits.iter().zip(search.folds) {
        ours = ours.merged(search.on(&fold.held).score(&fit.weights));
        baseline = baseline.merged(regression::score(examples, &fold.fitted, &fold.held)?);
    }
    let unit = outcome_unit(search, weights);
    let effect = |(treatment, (mean, variance)): (&String, (f64, f64))| Effect {
        treatment: treatment.clone(),
        estimate: Estimate::new(unit * mean, unit.abs() * variance.sqrt()),
    };
    let subtype = |(subtype, &share): (usize, &f64)| Subtype {
        share,
        responses: contrasts.of_subtype(subtype).iter().map(|(mean, _)| unit * mean).collect(),
    };
    Ok(Findings {
        held_out: ours.scores(examples, trial.losses.len()),
        baseline: Some(baseline.scores(examples, trial.losses.len())),
        effects: examples.cohort.schema.treatments.iter().zip(contrasts.of_effects(shares)).map(effect).collect(),
        modifiers: clear_modifiers(examples, contrasts),
        calibration: ours.calibration(examples),
        subtypes: shares.iter().enumerate().map(subtype).collect(),
        own_response_sd: Some(unit.abs() * weights.variance(OWN_SPREAD).sqrt()),
        ..Findings::default()
    })
}

/// With 1% of false alarms over all inputs and treatments.
fn clear_modifiers(examples: &Examples, contrasts: &Contrasts) -> Vec<String> {
    let (weights, names) = (contrasts.weights, examples.inputs.names());
    let least = normal_quantile(0.005 / (weights.inputs * weights.treatments) as f64).powi(2);
    let is_clear =
        |modifier| contrasts.of_modifier(modifier).iter().any(|(mean, variance)| mean * mean > least * variance);
    let clear = weights.shape.modifiers.iter().enumerate().filter(|&(modifier, _)| is_clear(modifier));
    clear.map(|(_, &input)| names[input].clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The change in outcome for one unit of effect. For a yes or no, that in the chance of a patient at the mean chance.
fn outcome_unit(search: Search, weights: &Weights) -> f64 {
    let (examples, dynamics) = (search.data.examples, weights.dynamics());
    let unit = examples.inputs.outcome(1.0) - examples.inputs.outcome(0.0);
    if weights.likelihood.is_additive() {
        return unit;
    }
    let rewards: Moments = examples.outcomes_of(search.everyone).map(|(_, reward)| reward).collect();
    let slope = 2.0 * normal_density(normal_quantile((0.5 + rewards.mean / 2.0).clamp(0.01, 0.99)));
    unit * slope / (dynamics.noise + dynamics.first_drift + dynamics.level).sqrt()
}
