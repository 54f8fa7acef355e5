//! regimen learns from past records and recommends a patient's next treatment.
//!
//! A [`Model`] predicts, and a [`Protocol`] decides:
//!
//! ```
//! use regimen::{Model, NoiseSettings, Progress, Protocol, Situation, Training};
//!
//! // Made-up patients. `read_table` makes a cohort from a file.
//! let simulator = regimen::simulator("alzheimer")?;
//! let cohort = regimen::logged_cohort(&*simulator, NoiseSettings::default(), 300, 6, 1)?;
//! let checkpoint = Model::train(&cohort, &Training::default(), None, &Progress::default())?;
//! let model = Model::load(&checkpoint)?;
//!
//! let mut belief = model.predictor.new_belief();
//! belief.observe(cohort.visit(0))?;
//!
//! let protocol = Protocol::default();
//! let mut allowed = model.supported(protocol.min_support);
//! allowed[0] = false;
//! let decision = protocol.decide(&*belief, &Situation { context: cohort.visit(1).context, day: None, allowed: &allowed })?;
//! assert_eq!(decision.probabilities[0], 0.0);
//! assert_eq!(decision.probabilities.iter().sum::<f64>(), 1.0);
//! # Ok::<(), regimen::Error>(())
//! ```

// Each module imports only from those under it in `docs/architecture.md`.
mod auth;
mod cds;
mod cli;
mod decision;
mod domain;
mod error;
mod evaluation;
mod files;
mod http;
mod ids;
mod ingest;
mod jobs;
mod json;
mod limits;
mod memory;
mod models;
mod numerics;
mod progress;
mod services;
mod simulators;
mod store;
#[cfg(test)]
mod tests;

pub use cli::run_command_line;
pub use decision::{Decision, Protocol, Selection};
pub use domain::{Cohort, Goal, OutcomeWeights, Schema, Visit};
pub use error::{Error, Result};
pub use ingest::{ColumnMapping, Format, Reading, Room, read as read_table};
pub use models::{Belief, Decoding, Latent, Method, Model, Situation, Training};
pub use progress::Progress;
pub use simulators::{Case, NoiseSettings, Simulator, by_name as simulator, logged_cohort};

/// For this crate's own benchmarks and tests. It may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::models::examples::Examples;
    pub use crate::models::thesis::Trainer;
    pub use crate::numerics::{Moments, Random, quantile, random};
}
