//! The use cases. Each service is a type of its own, and keeps the store to itself.

mod all;
mod audit;
mod catalogue;
mod erasure;
mod monitoring;
mod option;
mod patch;
mod patients;
mod programs;

pub use all::Services;
pub use audit::AuditEvent;
pub use catalogue::{Dataset, ModelView, new_model};
pub use erasure::{Erasure, Scrubbed};
pub use monitoring::Monitoring;
pub use option::{Expectation, TreatmentOption};
pub use patients::*;
pub use programs::{Activation, Program, Programs, Served, Tour, Walkthrough};
