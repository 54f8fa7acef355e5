//! SEQ-GSM (Liljeqvist and Truvé, 2022): an encoder turns the history into a posterior over a latent,
//! the latent is sampled, and a decoder's head for each treatment is maximised.

pub mod mixture;
pub mod thesis;
