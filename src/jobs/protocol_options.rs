//! The settings of a program that a simulation and an evaluation take too.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::decision::{Protocol, Selection};
use crate::error::Result;
use crate::models::{DEFAULT_MIN_SUPPORT, Model};

/// How the model would be served.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema, clap::Args)]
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
}

impl ProtocolOptions {
    pub(super) fn checked(self, model: &Model) -> Result<Protocol> {
        let Self { selection, draws, min_support } = self;
        let serving = Protocol {
            selection,
            draws,
            min_support: min_support.unwrap_or(DEFAULT_MIN_SUPPORT),
            ..Protocol::default()
        };
        serving.check(&model.description).map(|()| serving)
    }
}
