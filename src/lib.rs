//! regimen learns from past records and recommends a patient's next treatment.
//!
//! Each module imports only from those under it in `docs/architecture.md`.

mod auth;
mod cds;
mod cli;
mod decision;
pub mod error;
pub mod evaluation;
mod files;
mod http;
mod ids;
mod jobs;
mod json;
pub mod limits;
pub mod maths;
mod memory;
pub mod policies;
pub mod progress;
pub mod records;
mod services;
pub mod simulators;
mod store;

pub use cli::run_command_line;
