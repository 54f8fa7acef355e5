//! One thing that is known of a patient before choosing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Summary;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Feature {
    pub name: String,
    #[serde(flatten)]
    pub kind: FeatureKind,
    /// The share of training visits without a value.
    pub missing: f64,
    /// Whether it repeats the previous visit's outcome, which then stands in where it is missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_last_outcome: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FeatureKind {
    Number(Summary),
    Category {
        values: Vec<String>,
        /// How common each value is in training.
        shares: Vec<f64>,
    },
}

impl Feature {
    pub fn number(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind: FeatureKind::Number(Summary::default()),
            missing: 0.0,
            is_last_outcome: false,
        }
    }

    pub fn category<S: Into<String>>(name: &str, values: impl IntoIterator<Item = S>) -> Self {
        let values: Vec<String> = values.into_iter().map(Into::into).collect();
        let shares = vec![1.0 / values.len() as f64; values.len()];
        Self {
            name: name.to_owned(),
            kind: FeatureKind::Category { values, shares },
            missing: 0.0,
            is_last_outcome: false,
        }
    }

    /// How many model inputs its value takes.
    pub fn width(&self) -> usize {
        match &self.kind {
            FeatureKind::Number(_) => 1,
            FeatureKind::Category { values, .. } => values.len(),
        }
    }
}
