//! Fused layers for candle. Training and serving run the same ones.
//!
//! Stock candle multiplies through a path that reads `/proc/cpuinfo` on every call, and its GRU records a dozen
//! operations a visit. These layers are one operation each, on faer's products.

mod activation;
mod adam;
mod dense;
mod gru;
mod layers;
mod one_row;
mod product;

pub use activation::{log_softmax, noisy_softmax};
pub use adam::Adam;
pub use dense::Dense;
pub use gru::{Gru, Packing};
pub use layers::{Layers, matrix, values};
