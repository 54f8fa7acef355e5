//! Outcomes. Each kind is one file, which says how it is written and what its likelihood is.

mod kind;
mod likelihood;
mod number;
mod outcome;
mod yes_no;

pub use likelihood::{Likelihood, Observation, Terms};
pub use outcome::{Goal, Outcome, OutcomeKind};
