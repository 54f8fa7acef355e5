//! Kernelised dynamical switching: planning through a POMDP and a kernel of past patients, with a learned switch
//! between the two ("Counterfactual Reasoning with Dynamic Switching Models for HIV Therapy Selection").
//!
//! Inside this module numeric features are in standard deviations, and outcomes are rewards.

mod dynamics;
mod history;
mod kernel;
mod pomdp;
mod pomdp_fit;
mod predictor;
mod search;
mod structure;
mod switch;
mod symbols;
mod train;
mod training_set;
mod value;

pub use predictor::Kds;
pub use structure::Rule;
