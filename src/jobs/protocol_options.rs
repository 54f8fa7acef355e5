//! The settings of a program that a simulation and an evaluation take too.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::decision::{Protocol, Selection};
use crate::domain::{OutcomeWeights, Schema};
use crate::error::Result;
use crate::models::{DEFAULT_MIN_SUPPORT, Model};

/// How the model would be served.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema, clap::Args)]
#[schema(as = Choosing)]
pub struct ProtocolOptions {
    /// As for a program.
    #[arg(long, value_enum, default_value_t)]
    #[serde(default)]
    pub selection: Selection,
    /// As for a program.
    #[arg(long)]
    pub draws: Option<u32>,
    /// As for a program.
    #[arg(long)]
    pub min_support: Option<usize>,
    /// As for a program; on the command line, as `bleed:3`. Outcomes then count by their weighted sum.
    #[arg(long, default_value = "", hide_default_value = true)]
    #[serde(default, skip_serializing_if = "OutcomeWeights::is_empty")]
    pub weights: OutcomeWeights,
}

impl ProtocolOptions {
    /// For the outcomes of a simulator or a dataset: those that were sent, a program's, or those of the model's training.
    pub(super) fn weights(
        &self,
        of_program: &OutcomeWeights,
        model: Option<&Model>,
        schema: &Schema,
    ) -> Result<OutcomeWeights> {
        let trained = model.map(|model| model.description.training.weights.known_to(schema));
        Ok(self.weights.checked(schema)?.over(of_program).over(&trained.unwrap_or_default()))
    }

    pub(super) fn checked(&self, model: &Model, weights: OutcomeWeights) -> Result<Protocol> {
        let (selection, draws, min_support) =
            (self.selection, self.draws, self.min_support.unwrap_or(DEFAULT_MIN_SUPPORT));
        Protocol { selection, draws, min_support, weights, ..Protocol::default() }.fitted_to(&model.description)
    }
}
