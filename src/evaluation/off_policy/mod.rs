//! What a policy would have earned, estimated from records of other care.

mod chances;
mod episodes;
mod estimators;
mod fitted_values;
mod fixed;
mod verdict;

pub use episodes::{AfterEnd, Settings, Target};
pub use fixed::FixedPolicy;
pub use verdict::{Evaluation, Overlap, evaluate};
