//! Programs: what they serve, and the rules for switching it.

mod demonstrations;
mod service;
mod switch;
mod walkthrough;

pub use service::{Program, Programs, Served, unknown_program};
pub use switch::Activation;
pub use walkthrough::{Tour, Walkthrough};
