//! From a table's columns to visits.

mod long;
mod values;

pub use long::{Reading, read};
