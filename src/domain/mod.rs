//! What is recorded about patients: schemas, outcomes, visits and cohorts.

mod cohort;
mod context;
mod feature;
mod names;
mod outcomes;
mod schema;
mod summary;
mod translation;

pub use cohort::{Cohort, CohortSize, Visit, days};
pub use context::{Context, Warning};
pub use feature::{Feature, FeatureKind};
pub use names::{check_name, fold, fold_id, is_control, position, tidy, yes_or_no};
pub use outcomes::{
    Count, Goal, Likelihood, OR, Observation, Ordinal, Outcome, OutcomeKind, OutcomeWeights, Terms, TimeToEvent,
    leading_number, survival,
};
pub use schema::{OTHER_TREATMENT, Schema};
pub use summary::Summary;
pub use translation::Translation;
