//! What a fitted mixture tells the model card.

use super::objective::Forecast;
use super::search::Search;
use super::uncertainty::Contrasts;
use super::weights::{OWN_SPREAD, Weights};
use crate::error::Result;
use crate::models::diagnostics::regression;
use crate::models::diagnostics::scores::Scorer;
use crate::models::{Effect, Estimate, Findings, HeldOut, Subtype};
use crate::numerics::{Moments, normal_density, normal_quantile};

/// `unit` is the change in outcome for one unit of effect.
pub fn findings(linear: Search, held_out: &[Forecast], contrasts: &Contrasts, shares: &[f64], unit: f64) -> Findings {
    let (examples, weights) = (linear.data.examples, contrasts.weights);
    let ours = linear.score(held_out);
    let effect = |(treatment, (mean, variance)): (&String, (f64, f64))| Effect {
        treatment: treatment.clone(),
        estimate: Estimate::new(unit * mean, unit.abs() * variance.sqrt()),
    };
    let subtype = |(subtype, &share): (usize, &f64)| Subtype {
        share,
        responses: contrasts.of_subtype(subtype).iter().map(|(mean, _)| unit * mean).collect(),
    };
    Findings {
        held_out: ours.scores(examples, linear.held_out_patients()),
        effects: examples.cohort.schema.treatments.iter().zip(contrasts.of_effects(shares)).map(effect).collect(),
        calibration: ours.calibration(examples),
        subtypes: shares.iter().enumerate().map(subtype).collect(),
        own_response_sd: Some(unit.abs() * weights.variance(OWN_SPREAD).sqrt()),
        ..Findings::default()
    }
}

/// A plain regression's scores on the same held-out patients.
pub fn baseline(linear: Search) -> Result<HeldOut> {
    let mut scorer = Scorer::default();
    for fold in linear.folds {
        scorer = scorer.merged(regression::score(linear.data.examples, &fold.fitted, &fold.held)?);
    }
    Ok(scorer.scores(linear.data.examples, linear.held_out_patients()))
}

/// The change in outcome for one unit of effect. For a yes or no, that in the chance of a patient at the mean chance.
pub fn outcome_unit(search: Search, weights: &Weights) -> f64 {
    let (examples, dynamics) = (search.data.examples, weights.dynamics());
    let unit = examples.inputs.outcome(1.0) - examples.inputs.outcome(0.0);
    if weights.likelihood.is_additive() {
        return unit;
    }
    let rewards: Moments = examples.outcomes_of(search.everyone).map(|(_, reward)| reward).collect();
    let slope = 2.0 * normal_density(normal_quantile((0.5 + rewards.mean / 2.0).clamp(0.01, 0.99)));
    unit * slope / (dynamics.noise + dynamics.first_drift + dynamics.level).sqrt()
}
