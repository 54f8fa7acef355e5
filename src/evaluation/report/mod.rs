//! Report pages: each is one HTML file, with its plots as SVG.

mod card;
mod evidence;
mod forest;
mod off_policy;
mod outcomes;
pub mod page;
pub mod plot;
mod simulation;

pub use card::model_card;
pub use off_policy::evaluation;
pub use simulation::{rounds_csv, simulation};
