//! Judging policies: on simulators, and in reports.

pub mod comparison;
mod contender;
pub mod drift;
pub mod off_policy;
pub mod papers;
pub mod report;
mod simulation;
mod tally;

pub use contender::{Baseline, Contender};
pub use simulation::Simulation;
pub use tally::{Checkup, PolicyResult};
