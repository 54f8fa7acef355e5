//! Ways to choose a treatment, and how they are trained and saved. Maths only: no I/O, no async.

mod assignment;
pub mod baselines;
mod card;
mod checkpoint;
pub mod examples;
mod family;
pub mod gaussians;
mod guarded;
pub mod inputs;
mod interface;
pub mod kds;
mod leaks;
mod model;
pub mod neural;
mod regression;
mod scores;
pub mod selection;
pub mod seq_gsm;
mod training;
mod verdict;

pub use assignment::{Assignment, Design};
pub use card::{Card, Effect, Estimate, Findings, HeldOut, NextVisit, Subtype};
pub use checkpoint::Arrays;
pub use interface::{AnyPolicy, Belief, Decision, Future, Plan, Policy, Question, Selection};
pub use model::{DEFAULT_MIN_SUPPORT, Description, Model};
pub use scores::{Band, calibration};
pub use training::{Decoding, Latent, Method, Training};
