//! From a table's columns to visits.

mod long;
mod outcomes;
mod roles;
mod times_to_event;
mod values;

pub use long::{Reading, read};
