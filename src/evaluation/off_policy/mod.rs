//! What a policy would have earned, estimated from records of other care.

mod episodes;
mod estimators;
mod evaluation;
mod fitted_values;
mod fixed;
mod propensity;

pub use episodes::{Settings, Target};
pub use evaluation::{Evaluation, evaluate};
pub use fixed::FixedPolicy;
