//! SEQ-GSM with our `mixture` latent: a subtype, and the patient's own departure from it.
//!
//! The decoder is linear in the latent, so the encoder (`filter`) adds each outcome's evidence in closed form.

mod chance;
mod filter;
mod findings;
mod fit;
mod gradient;
mod held_out;
mod knots;
mod lack_of_fit;
mod network;
mod nonlinear;
mod objective;
mod overlap;
mod predictor;
mod prior;
mod residuals;
mod search;
mod structure;
mod subtypes;
#[cfg(test)]
mod tests;
mod train;
mod uncertainty;
mod weights;

pub use predictor::Mixture;
