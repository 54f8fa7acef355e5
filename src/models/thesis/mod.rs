//! SEQ-GSM as the thesis has it (section 3.2), with a discrete or a continuous latent.

mod batch;
mod network;
mod predictor;
mod train;

pub use predictor::Thesis;
pub use train::Trainer;
