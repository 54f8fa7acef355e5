//! A recommendation, as the caller reads it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::{OutcomeWeights, Warning};
use crate::services::option::TreatmentOption;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Answer {
    pub id: String,
    pub visit: i64,
    pub model: String,
    /// Whether the model was trained on made-up patients.
    pub synthetic: bool,
    pub treatment: String,
    /// The chance that this treatment had of being recommended.
    pub probability: f64,
    /// Whether it is not the first option.
    pub exploratory: bool,
    /// Every allowed treatment, best first.
    pub options: Vec<TreatmentOption>,
    pub excluded: Vec<String>,
    /// Those that ranked the options.
    #[serde(default, skip_serializing_if = "OutcomeWeights::is_empty")]
    pub weights: OutcomeWeights,
    /// The chance of each of the model's subtypes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subtypes: Option<Vec<f64>>,
    /// A planner's weight on its POMDP, as against its kernel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phi: Option<f64>,
    /// The patient's past outcomes that moved it most, the strongest first.
    #[serde(default)]
    pub reasons: Vec<Reason>,
    pub warnings: Vec<Warning>,
}

/// A past outcome that moved a recommendation.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Reason {
    pub visit: i64,
    pub treatment: String,
    /// Of a secondary outcome. Absent for the main one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub outcome: Value,
    /// For a time, whether it ended in the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<bool>,
    /// How far it moved the recommended treatment against the mean of the other options, when it was learned.
    /// In the main outcome's units; positive is in the recommendation's favour.
    pub shift: f64,
}
