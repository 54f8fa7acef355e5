//! All that a checkpoint says of itself.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ModelCard, Training};
use crate::domain::{OutcomeWeights, Schema, Warning};
use crate::error::{Result, quoted, require};

/// The code of the warning on a model of checkpoint format 1.
pub const RETRAIN: &str = "retrain";

/// All that a checkpoint says of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Description {
    /// Whether it was trained on made-up patients.
    pub synthetic: bool,
    /// The program whose stored histories it was trained on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// The simulator whose patients it was trained on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulator: Option<String>,
    pub training: Training,
    pub schema: Schema,
    pub card: ModelCard,
    /// The checkpoint format of the release that trained it.
    #[serde(default = "first_format")]
    pub format: u32,
}

fn first_format() -> u32 {
    1
}

impl Description {
    /// With what this release has to say of an earlier one's model.
    pub fn with_warnings(mut self) -> Self {
        let advice = "release 0.1.0 trained this model, and it can be sure and wrong; retrain it";
        self.card.warnings = Vec::from_iter((self.format == 1).then(|| Warning::new(RETRAIN, advice)));
        self
    }

    /// Whether it plans on one weighted sum of several outcomes.
    pub fn has_fixed_weights(&self) -> bool {
        self.training.abilities().plans && !self.schema.secondary.is_empty()
    }

    /// A weight for each secondary outcome: the one that was chosen, or else that of its training.
    pub fn weights(&self, chosen: &OutcomeWeights) -> Result<OutcomeWeights> {
        let trained = self.training.weights.known_to(&self.schema);
        let weights = chosen.checked(&self.schema)?.over(&trained);
        weights.check_complete(&self.schema)?;
        for (name, &weight) in weights.0.iter().filter(|_| self.has_fixed_weights()) {
            require!(
                weight == trained.of(name),
                "fixed_weights",
                "weights: method {} plans with the weight {} for {} that it was trained with, and takes no other from a question, a patient's preferences or a program",
                self.training.method.name(),
                trained.of(name),
                quoted(name)
            );
        }
        Ok(weights)
    }
}
