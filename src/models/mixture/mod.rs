//! SEQ-GSM with our `mixture` latent: a subtype, and the patient's own departure from it.
//!
//! The decoder is linear in the latent, so the encoder (`filter`) adds each outcome's evidence in closed form.

mod filter;
mod fit;
mod gradient;
mod network;
mod objective;
mod predictor;
mod prior;
mod search;
mod subtypes;
#[cfg(test)]
mod tests;
mod train;
mod uncertainty;
mod weights;

pub use predictor::Mixture;
