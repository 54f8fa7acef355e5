//! The thesis's encoder, latent and decoder (3.2.1).

use candle_core::{DType, Device, Tensor};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::models::inputs::{Inputs, soft_clip};
use crate::models::{Decoding, Latent, Training};
use crate::numerics::neural::{Dense, Gru, Layers, Packing, log_softmax, noisy_softmax};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Structure {
    pub discrete: bool,
    pub latent_size: usize,
    pub width: usize,
    pub temperature: f64,
    pub decoding: Decoding,
}

impl From<&Training> for Structure {
    fn from(training: &Training) -> Self {
        Self {
            discrete: training.latent == Latent::Discrete,
            latent_size: training.latent_size.unwrap_or(100),
            width: training.width.unwrap_or(300),
            temperature: training.temperature.unwrap_or(0.5),
            decoding: training.decoding.unwrap_or_default(),
        }
    }
}

pub struct Network {
    pub structure: Structure,
    embed: Dense,
    encoder: Gru,
    to_latent: Dense,
    from_latent: Dense,
    heads: Dense,
    /// The simple decoder has none.
    recurrent: Option<Recurrent>,
}

struct Recurrent {
    gru: Gru,
    heads_from_context: Dense,
    context: Dense,
}

/// Appends the encoder's row for a visit: its inputs, and the treatment and reward of the visit before.
pub fn push_encoder_row(rows: &mut Vec<f32>, inputs: &[f64], treatments: usize, before: Option<(usize, Option<f64>)>) {
    let (treatment, reward) = before.map_or((None, None), |(treatment, reward)| (Some(treatment), reward));
    rows.extend(inputs.iter().map(|&input| input as f32));
    rows.extend((0..=treatments).map(|index| f32::from(treatment == Some(index))));
    rows.extend([reward.map_or(0.0, soft_clip) as f32, f32::from(reward.is_some())]);
}

pub fn encoder_width(inputs: &Inputs) -> usize {
    inputs.width + inputs.treatments() + 3
}

impl Network {
    pub fn new(layers: &mut Layers, inputs: &Inputs, structure: Structure) -> Result<Self> {
        let Structure { discrete, latent_size, width, decoding, .. } = structure;
        let from_latent = Dense::new(layers, "decoder.from_latent", latent_size, width)?;
        let recurrent = match decoding {
            Decoding::Simple => None,
            Decoding::OneStep | Decoding::WholeHistory => Some(Recurrent {
                gru: Gru::new(layers, ["decoder.gru.input", "decoder.gru.state"], inputs.width, width)?,
                heads_from_context: Dense::zero_initialised(
                    layers,
                    "decoder.heads_from_context",
                    inputs.width,
                    inputs.treatments(),
                )?,
                context: Dense::new(layers, "decoder.context", width, inputs.width)?,
            }),
        };
        Ok(Self {
            structure,
            embed: Dense::new(layers, "encoder.embed", encoder_width(inputs), width)?.then_relu(),
            encoder: Gru::new(layers, ["encoder.gru.input", "encoder.gru.state"], width, width)?,
            to_latent: Dense::new(layers, "encoder.to_latent", width, if discrete { 1 } else { 2 } * latent_size)?,
            from_latent: if recurrent.is_some() { from_latent } else { from_latent.then_relu() },
            heads: Dense::zero_initialised(layers, "decoder.heads", width, inputs.treatments())?,
            recurrent,
        })
    }

    pub fn blank_state(&self, sequences: usize) -> Result<Tensor> {
        Ok(Tensor::zeros((sequences, self.structure.width), DType::F32, &Device::Cpu)?)
    }

    /// Packed rows → the encoder's state after each: (rows, width).
    pub fn encode(&self, rows: &Tensor, state: &Tensor, packing: &Packing) -> Result<Tensor> {
        self.encoder.forward(&self.embed.forward(rows)?, state, packing)
    }

    pub fn posterior(&self, state: &Tensor) -> Result<LatentPosterior> {
        let (Structure { discrete, latent_size, temperature, .. }, output) =
            (self.structure, self.to_latent.forward(state)?);
        Ok(match discrete {
            true => LatentPosterior::Discrete { log_probabilities: log_softmax(&output)?, temperature },
            false => LatentPosterior::Continuous {
                mean: output.narrow(1, 0, latent_size)?.contiguous()?,
                log_sd: output.narrow(1, latent_size, latent_size)?.contiguous()?.clamp(-8.0, 4.0)?,
            },
        })
    }

    /// Latents (sequences, K) and packed contexts (rows, inputs) → the decoder's states before and after each row.
    pub fn decode(&self, latents: &Tensor, contexts: &Tensor, packing: &Packing) -> Result<(Tensor, Tensor)> {
        let first = self.from_latent.forward(latents)?;
        let states = match &self.recurrent {
            Some(recurrent) => recurrent.gru.forward(contexts, &first, packing)?,
            None => Tensor::cat(
                &packing.sizes.iter().map(|&size| first.narrow(0, 0, size)).collect::<Result<Vec<_>, _>>()?,
                0,
            )?,
        };
        Ok((first, states))
    }

    /// One head for each treatment, on the decoder's state and the context: (rows, treatments).
    pub fn rewards(&self, states: &Tensor, contexts: &Tensor) -> Result<Tensor> {
        let rewards = self.heads.forward(states)?;
        match &self.recurrent {
            Some(recurrent) => Ok((rewards + recurrent.heads_from_context.forward(contexts)?)?),
            None => Ok(rewards),
        }
    }

    /// The context that a decoder's state expects next: (rows, inputs).
    pub fn next_contexts(&self, states: &Tensor) -> Result<Option<Tensor>> {
        self.recurrent.as_ref().map(|recurrent| recurrent.context.forward(states)).transpose()
    }
}

/// Tensors are (sequences, K).
pub enum LatentPosterior {
    Discrete { log_probabilities: Tensor, temperature: f64 },
    Continuous { mean: Tensor, log_sd: Tensor },
}

impl LatentPosterior {
    /// Reparameterised samples, from Gumbel noise for a discrete latent and normal noise for a continuous one.
    pub fn sample(&self, noise: &Tensor) -> Result<Tensor> {
        Ok(match self {
            Self::Discrete { log_probabilities, temperature } => {
                noisy_softmax(log_probabilities, noise, *temperature as f32)?
            }
            Self::Continuous { mean, log_sd } => noise.broadcast_mul(&log_sd.exp()?)?.broadcast_add(mean)?,
        })
    }

    /// The summed KL divergence from the uniform or the standard normal distribution.
    pub fn divergence(&self) -> Result<Tensor> {
        let terms = match self {
            Self::Discrete { log_probabilities, .. } => {
                (log_probabilities.exp()? * (log_probabilities + (log_probabilities.dim(1)? as f64).ln())?)?
            }
            Self::Continuous { mean, log_sd } => ((mean.sqr()? + (log_sd * 2.0)?.exp()?)?.affine(0.5, -0.5)? - log_sd)?,
        };
        Ok(terms.sum_all()?)
    }
}
