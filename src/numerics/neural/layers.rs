//! Where a network gets its weights: fresh from a seed, or from a checkpoint.

use std::sync::Arc;

use candle_core::{Device, Tensor, Var};
use rand::RngExt;

use super::one_row::Narrow;
use crate::error::Result;
use crate::numerics::{Arrays, Random};

/// Stands in for candle's `VarMap`, which cannot be seeded and lists its weights in hash order.
pub enum Layers<'a> {
    Fresh { random: &'a mut Random, made: &'a mut Vec<(&'static str, Var)> },
    Saved(&'a Arrays),
}

pub(super) struct Weights {
    pub tensor: Tensor,
    /// A copy, for those that will not change.
    pub narrow: Option<Arc<[Narrow]>>,
}

impl Layers<'_> {
    /// (inputs + 1, outputs), with the bias as the last row. Fresh weights are uniform within `gain / √inputs`.
    pub(super) fn weights(&mut self, name: &'static str, inputs: usize, outputs: usize, gain: f32) -> Result<Weights> {
        match self {
            Self::Saved(arrays) => {
                let values = arrays.get(name, &[inputs + 1, outputs])?;
                Ok(Weights { tensor: matrix(values.to_vec(), outputs)?, narrow: Narrow::all(values) })
            }
            Self::Fresh { random, made } => {
                let bound = gain / (inputs as f32).sqrt();
                let values = (0..(inputs + 1) * outputs).map(|_| bound * random.random_range(-1.0..1.0)).collect();
                let weights = Var::from_tensor(&matrix(values, outputs)?)?;
                made.push((name, weights.clone()));
                Ok(Weights { tensor: weights.into_inner(), narrow: None })
            }
        }
    }
}

pub fn matrix(values: Vec<f32>, width: usize) -> Result<Tensor> {
    let height = values.len() / width;
    Ok(Tensor::from_vec(values, (height, width), &Device::Cpu)?)
}

pub fn values(tensor: &Tensor) -> candle_core::Result<Vec<f32>> {
    tensor.flatten_all()?.to_vec1()
}
