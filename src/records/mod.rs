//! What was recorded about patients: schemas, visits, cohorts, and reading them from a table.

mod cohort;
mod named;
mod schema;
mod summary;
pub mod table;
mod translation;

pub use cohort::{Cohort, CohortSize, Visit};
pub use named::{Context, Warning, check_name, fold_id, position};
pub use schema::{Feature, FeatureKind, Goal, OTHER_TREATMENT, Outcome, OutcomeKind, Schema};
pub use summary::Summary;
pub use table::fold;
pub use translation::Translation;
