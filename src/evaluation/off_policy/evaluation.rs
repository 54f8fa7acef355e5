//! An evaluation from start to end, and whether the records can speak for the policy at all.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::episodes::{Episodes, Settings, Target};
use super::estimators::{Contributions, NAMES, Step, estimate};
use super::fitted_values;
use crate::domain::Cohort;
use crate::error::Result;
use crate::models::Estimate;
use crate::numerics::Moments;
use crate::progress::Progress;

const LEAST_EFFECTIVE_SAMPLE: f64 = 20.0;
/// With more of the policy's paths than this missing from the records, an interval would span everything.
const MOST_MISSING: f64 = 0.5;

/// A value is the mean over patients of their summed, discounted outcomes. Intervals are 95%.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Evaluation {
    /// By estimator: `is`, `pdis` (per decision), `dr` (doubly robust), and their weighted forms `wis`, `wpdis`, `wdr`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimates: Option<BTreeMap<String, Estimate>>,
    /// Each estimate less `observed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differences: Option<BTreeMap<String, Estimate>>,
    /// Why there are no estimates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The value of the care that was given.
    pub observed: Estimate,
    pub effective_sample_size: f64,
    pub overlap: Overlap,
    /// `logged`, or `estimated` from the features, the last outcome and the last treatment.
    pub propensities: String,
    pub patients: usize,
    pub horizon: usize,
    pub discount: f64,
    /// Each patient's steps, for checking the estimates elsewhere.
    #[serde(skip)]
    pub(crate) steps: Vec<Vec<Step>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Overlap {
    /// The share of patients whose whole care the policy might have given too.
    pub patients: f64,
    /// Near 1 where the records hold all that the policy would do.
    pub mean_weight: f64,
    /// The share of the policy's paths that is clearly absent from the records. Intervals allow for any outcome on them.
    pub missing: f64,
    /// The effective sample size up to each visit.
    pub effective_sample_size_by_visit: Vec<f64>,
}

/// Kish's (Σ w)² / Σ w², from logarithms.
fn effective_sample_size(log_weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = log_weights.clone().fold(f64::NEG_INFINITY, f64::max);
    let sum = |power: f64| log_weights.clone().map(|log| (power * (log - top)).exp()).sum::<f64>();
    if top.is_finite() { sum(1.0).powi(2) / sum(2.0) } else { 0.0 }
}

pub fn evaluate(cohort: &Cohort, target: &Target, settings: Settings, progress: &Progress) -> Result<Evaluation> {
    let episodes = Episodes::new(cohort, target, settings, &progress.part(0.0, 0.6))?;
    let (log_propensities, logged) = episodes.log_propensities(progress)?;
    let mut log_chances = log_propensities.into_iter().zip(episodes.log_chances_of_staying(progress)?);
    progress.reach(0.8)?;
    let values = fitted_values::fit(&episodes, progress)?;
    let steps = values
        .iter()
        .enumerate()
        .map(|(patient, values)| episodes.steps(patient, log_chances.by_ref().take(values.len()), values));
    let (steps, Episodes { horizon, discount, .. }): (Vec<_>, _) = (steps.collect(), &episodes);
    let terms: Vec<Contributions> = steps.iter().map(|steps| Contributions::new(steps, *discount)).collect();
    let estimates = estimate(&terms);

    let by_visit: Vec<f64> =
        (0..*horizon).map(|step| effective_sample_size(steps.iter().map(|steps| steps[step].log_weight))).collect();
    let (weights, effective_sample_size): (Moments, _) =
        (terms.iter().map(Contributions::last_weight).collect(), by_visit[horizon - 1]);
    // Weights average to one. A clear shortfall is made of paths that the policy takes and the records lack.
    let missing = (1.0 - weights.mean - 2.0 * weights.standard_error()).max(0.0);
    let reason = if effective_sample_size < LEAST_EFFECTIVE_SAMPLE {
        Some(format!(
            "too few patients were treated as the policy would have: the effective sample size is {effective_sample_size:.1}, \
             and an estimate needs {LEAST_EFFECTIVE_SAMPLE}; a shorter `horizon` may have enough"
        ))
    } else {
        (missing > MOST_MISSING)
            .then(|| format!("the records hold nothing like {:.0}% of what the policy would do", 100.0 * missing))
    };
    let totals = steps.iter().map(|steps| steps.iter().rev().fold(0.0, |later, step| step.outcome + discount * later));
    let span = totals.clone().fold(f64::NEG_INFINITY, f64::max) - totals.fold(f64::INFINITY, f64::min);
    let named = |estimates: [Estimate; 6]| {
        let [_, _, wis, ..] = estimates;
        // Where paths are missing, an unweighted estimate also lacks their share of the outcome's level.
        let widened = |(index, Estimate { value, low, high }): (usize, Estimate)| {
            let (low, high) = if missing > 0.0 { (low.min(wis.low), high.max(wis.high)) } else { (low, high) };
            (NAMES[index].to_owned(), Estimate { value, low: low - missing * span, high: high + missing * span })
        };
        reason.is_none().then(|| estimates.into_iter().enumerate().map(widened).collect())
    };
    let patients = terms.iter().filter(|terms| terms.last_weight() > 0.0).count() as f64 / terms.len() as f64;
    Ok(Evaluation {
        estimates: named(estimates.by_name),
        differences: named(estimates.differences),
        observed: estimates.observed,
        overlap: Overlap { patients, mean_weight: weights.mean, missing, effective_sample_size_by_visit: by_visit },
        propensities: if logged { "logged" } else { "estimated" }.to_owned(),
        patients: terms.len(),
        horizon: *horizon,
        discount: *discount,
        reason,
        effective_sample_size,
        steps,
    })
}

impl Evaluation {
    /// One row for each patient and visit, with patients numbered in the dataset's own order.
    pub fn steps_csv(&self) -> String {
        let mut lines = vec!["patient,visit,log_weight,outcome,q,v".to_owned()];
        for (patient, steps) in (1..).zip(&self.steps) {
            lines.extend((1..).zip(steps).map(|(visit, step)| {
                format!("{patient},{visit},{},{},{},{}", step.log_weight, step.outcome, step.q, step.v)
            }));
        }
        lines.join("\n") + "\n"
    }
}
