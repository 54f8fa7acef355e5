//! What programs are made from: datasets and models.

mod datasets;
mod models;

pub use datasets::{Dataset, Datasets, unknown_dataset};
pub use models::{ModelView, Models, new_model, unknown_model};
