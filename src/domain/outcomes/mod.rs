//! Outcomes. Each kind is one file, which says how it is written and how it is distributed.

mod count;
mod kind;
mod likelihood;
mod normal;
mod number;
mod ordinal;
mod outcome;
pub mod survival;
mod time_to_event;
mod weights;
mod yes_no;

pub use count::Count;
pub use likelihood::{Likelihood, Observation, Terms};
pub use ordinal::{Ordinal, leading_number};
pub use outcome::{Goal, Outcome, OutcomeKind};
pub use time_to_event::TimeToEvent;
pub use weights::OutcomeWeights;
pub use yes_no::OR;
