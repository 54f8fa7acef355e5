//! One treatment, as an answer shows it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::decision::{Decision, Outlook};
use crate::domain::{Outcome, OutcomeKind, TimeToEvent};
use crate::models::evidence::SurvivalCurve;
use crate::models::{Description, Model};
use crate::numerics::rounded;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TreatmentOption {
    pub treatment: String,
    #[serde(flatten)]
    pub main: Expectation,
    /// The same for each secondary outcome.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outcomes: BTreeMap<String, Expectation>,
    /// With secondary outcomes: the weighted sum of the expected ones, each turned so that more is better.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub utility: Option<f64>,
    /// The belief that it is the best of the options.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability_best: Option<f64>,
    /// A planner's discounted sum of outcomes, with this treatment now and the best ones after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_term_value: Option<f64>,
    /// The chance that this call would recommend it.
    pub probability: f64,
    /// Its training visits.
    pub support: usize,
    /// Whether the records lack it for patients like this one. It is not the pick while another option is not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub extrapolated: bool,
}

/// What is expected of one outcome under one treatment.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Expectation {
    /// In the outcome's own units: the probability of yes, the mean level, or the mean time up to the horizon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_outcome: Option<f64>,
    /// 90%, for the expected outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<f64>>, min_items = 2, max_items = 2)]
    pub interval: Option<[f64; 2]>,
    /// For a scale, lowest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level_probabilities: Option<Vec<f64>>,
    /// For a time to an event, the chance of the event by the horizon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<f64>,
}

impl Expectation {
    /// `rmse` is the model's on held-out patients, and `own` the treatment's curve.
    fn new(
        outcome: &Outcome,
        mean: f64,
        interval: Option<[f64; 2]>,
        rmse: Option<f64>,
        own: Option<&SurvivalCurve>,
    ) -> Self {
        let level_probabilities = match &outcome.kind {
            OutcomeKind::Ordinal(scale) => Some(scale.probabilities(mean, rmse.unwrap_or(f64::INFINITY).powi(2))),
            _ => None,
        };
        let curve = |time| own.map_or_else(|| TimeToEvent::curve(time), |own| own.shrunk_towards(time));
        Self {
            expected_outcome: Some(rounded(mean)),
            interval: interval.map(|ends| ends.map(rounded)),
            level_probabilities: level_probabilities.map(|all| all.iter().map(|it| (it * 1e9).round() / 1e9).collect()),
            risk: outcome.time().map(|time| rounded(curve(time).with_mean(mean / time.event_horizon).risk())),
        }
    }
}

impl TreatmentOption {
    /// As in `Schema::outcomes`.
    pub fn expected(&self, index: usize, outcome: &Outcome) -> Option<f64> {
        if index == 0 { self.main.expected_outcome } else { self.outcomes.get(&outcome.name)?.expected_outcome }
    }

    pub(super) fn new(model: &Model, decision: &Decision, treatment: usize) -> Self {
        let (Description { schema, card, .. }, name) = (&model.description, &model.schema().treatments[treatment]);
        let interval = |intervals: &Option<Vec<[f64; 2]>>| intervals.as_ref().map(|intervals| intervals[treatment]);
        let main = decision.expected.as_ref().map(|expected| {
            let (rmse, curve) =
                (card.findings.held_out.rmse, card.evidence.survival.iter().find(|it| it.treatment == *name));
            Expectation::new(&schema.outcome, expected[treatment], interval(&decision.intervals), rmse, curve)
        });
        let secondary = |(outcome, Outlook { expected, intervals }): (&Outcome, &Outlook)| {
            let rmse = card.secondary_held_out.get(&outcome.name).and_then(|held_out| held_out.rmse);
            (outcome.name.clone(), Expectation::new(outcome, expected[treatment], interval(intervals), rmse, None))
        };
        Self {
            treatment: name.clone(),
            main: main.unwrap_or_default(),
            outcomes: schema.secondary.iter().zip(&decision.secondary).map(secondary).collect(),
            utility: decision.utilities.as_ref().map(|utilities| rounded(utilities[treatment])),
            probability_best: decision.probability_best.as_ref().map(|probabilities| probabilities[treatment]),
            long_term_value: decision.long_term.as_ref().map(|values| rounded(values[treatment])),
            probability: decision.probabilities[treatment],
            support: card.support[treatment],
            extrapolated: decision.is_extrapolated(treatment),
        }
    }
}
