//! From a model's predictions to a choice: which treatments a patient may get, and how one is picked.

mod eligibility;
mod ingredients;
mod loosening;
mod serving;

pub use eligibility::Eligibility;
pub use ingredients::{Exclusion, Formulary, Ingredients, holds};
pub use loosening::check_exclusions_hold;
pub use serving::Serving;
