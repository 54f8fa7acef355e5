//! Checks on the data and on a fit, and the model card that reports them.

pub mod assignment;
pub mod card;
pub mod leaks;
pub mod regression;
pub mod scores;
mod summary;
