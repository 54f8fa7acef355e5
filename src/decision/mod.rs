//! From a model's predictions to a choice: which treatments a patient may get, and how one is picked.

mod allocation;
mod eligibility;
mod ingredients;
mod loosening;
mod options;
mod policy;
mod protocol;
mod samples;
mod utility;

pub use allocation::Selection;
pub use eligibility::Eligibility;
pub use ingredients::{Exclusion, Formulary, Ingredients, holds};
pub use loosening::check_exclusions_hold;
pub use options::{Decision, Outlook};
pub use policy::Policy;
pub use protocol::Protocol;
