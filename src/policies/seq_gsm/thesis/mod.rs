//! SEQ-GSM as the thesis has it (section 3.2), with a discrete or a continuous latent.

mod batch;
mod network;
mod policy;
mod train;

pub use policy::Thesis;
pub use train::Trainer;
