//! Policies that learn nothing from past patients.

mod fixed;
mod thompson;

pub use fixed::{Always, Uniform};
pub use thompson::{Reads, Thompson};
