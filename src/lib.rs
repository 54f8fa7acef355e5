//! regimen learns from past records and recommends a patient's next treatment.
//!
//! Each module imports only from those under it in `docs/architecture.md`.

pub mod care;
pub mod cds;
pub mod cli;
pub mod error;
pub mod evaluation;
mod files;
pub mod http;
mod ids;
pub mod jobs;
mod json;
pub mod limits;
pub mod maths;
mod memory;
pub mod policies;
pub mod progress;
pub mod records;
pub mod simulators;
pub mod store;
