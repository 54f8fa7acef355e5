//! Models that predict outcomes, and how they are trained and saved. Maths only: no I/O, no async.

pub mod baselines;
mod bins;
mod checkpoint;
mod covariates;
mod description;
pub mod diagnostics;
pub mod evidence;
pub mod examples;
mod family;
pub mod fingerprint;
pub mod gaussians;
pub mod inputs;
pub mod joint;
pub mod kds;
mod mixture;
mod model;
mod parts;
mod prediction;
mod predictor;
mod registry;
mod surface;
mod switches;
pub mod thesis;
mod training;

pub use description::{Description, RETRAIN};
pub use diagnostics::card::{
    Band, DEFAULT_MIN_SUPPORT, Effect, Estimate, Findings, HeldOut, HeldOutRewards, ModelCard, NextVisit, Subtype,
};
pub use diagnostics::scores::calibration;
pub use family::Abilities;
pub use model::Model;
pub use prediction::{Draws, Posterior, Prediction, Situation, Values, check_finite};
pub use predictor::{AnyPredictor, Belief, Future, Plan, Predictor};
pub use training::{Decoding, Latent, Method, Training};
