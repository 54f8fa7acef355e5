//! Report pages: each is one HTML file, with its plots as SVG.

pub mod page;
pub mod plot;
mod simulation;

pub use simulation::{rounds_csv, simulation};
