//! One treatment, as an answer shows it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::decision::Decision;
use crate::models::Model;
use crate::numerics::rounded;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TreatmentOption {
    pub treatment: String,
    /// In the outcome's own units; for a yes/no outcome, the probability of yes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_outcome: Option<f64>,
    /// 90%, for the expected outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<f64>>, min_items = 2, max_items = 2)]
    pub interval: Option<[f64; 2]>,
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

impl TreatmentOption {
    pub(super) fn new(model: &Model, decision: &Decision, treatment: usize) -> Self {
        Self {
            treatment: model.schema().treatments[treatment].clone(),
            expected_outcome: decision.expected.as_ref().map(|expected| rounded(expected[treatment])),
            interval: decision.intervals.as_ref().map(|intervals| intervals[treatment].map(rounded)),
            probability_best: decision.probability_best.as_ref().map(|probabilities| probabilities[treatment]),
            long_term_value: decision.long_term.as_ref().map(|values| rounded(values[treatment])),
            probability: decision.probabilities[treatment],
            support: model.description.card.support[treatment],
            extrapolated: decision.is_extrapolated(treatment),
        }
    }
}
