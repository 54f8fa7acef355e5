//! Judging policies: on simulators, on records, and in reports.

mod baselines;
pub mod comparison;
pub mod drift;
mod metrics;
pub mod off_policy;
#[cfg(feature = "papers")]
pub mod papers;
pub mod report;
mod simulation;

pub use baselines::Baseline;
pub use metrics::PolicyResult;
pub use simulation::{Candidate, Simulation};
