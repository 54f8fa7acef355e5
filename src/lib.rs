//! regimen learns from past records and recommends a patient's next treatment.
//!
//! Each module imports only from those above it in `docs/architecture.md`.

pub mod error;
pub mod evaluation;
pub mod limits;
pub mod maths;
pub mod policies;
pub mod progress;
pub mod records;
pub mod simulators;
