//! What a policy would have earned, estimated from records of other care.

mod basis;
mod calibration;
mod episodes;
mod estimators;
mod evaluation;
mod fitted_values;
mod fixed;
mod intervals;
mod overlap;
mod propensity;
mod records;
mod ridge;
mod schedule;
mod settings;
mod target;
#[cfg(test)]
mod tests;

pub use evaluation::{Comparator, Evaluation, check, evaluate};
pub use fixed::{ChanceTable, FixedPolicy};
pub use overlap::Overlap;
pub use records::Records;
pub use settings::Settings;
pub use target::Target;
