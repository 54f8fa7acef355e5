//! AdamW (Loshchilov and Hutter) in one pass over each weight, where candle's makes a dozen.

use std::sync::Mutex;

use candle_core::backprop::GradStore;
use candle_core::{CpuStorage, InplaceOp1, Layout, Tensor, Var};
use rayon::prelude::*;

use super::product::Floats;
use super::values;
use crate::error::Result;
use crate::numerics::{Arrays, vectorised};

const FIRST_DECAY: f32 = 0.9;
const SECOND_DECAY: f32 = 0.999;
/// The parts' gradients are summed this many at a time, in the cache.
const BLOCK: usize = 1_024;

pub struct Adam {
    weights: Vec<(&'static str, Var)>,
    /// For each weight, the running means of its gradient and of that squared.
    moments: Vec<Mutex<[Vec<f32>; 2]>>,
    steps: i32,
    pub rate: f32,
    pub weight_decay: f32,
}

impl Adam {
    pub fn new(weights: Vec<(&'static str, Var)>, rate: f32, weight_decay: f32) -> Self {
        let moments =
            weights.iter().map(|(_, var)| Mutex::new([(); 2].map(|()| vec![0.0; var.elem_count()]))).collect();
        Self { weights, moments, steps: 0, rate, weight_decay }
    }

    /// Takes one step down the loss. A weight that the loss does not depend on stays as it is.
    pub fn minimise(&mut self, loss: &Tensor) -> Result<()> {
        self.descend(&[loss.backward()?])
    }

    /// The same for a loss whose parts each have their own gradients.
    pub fn descend(&mut self, parts: &[GradStore]) -> Result<()> {
        self.steps += 1;
        let rate = self.rate * (1.0 - SECOND_DECAY.powi(self.steps)).sqrt() / (1.0 - FIRST_DECAY.powi(self.steps));
        let keep = 1.0 - self.rate * self.weight_decay;
        let update = |((_, var), moments): (&(_, Var), _)| {
            let gradients =
                parts.iter().filter_map(|part| part.get(var)).map(Floats::of).collect::<Result<Vec<_>, _>>()?;
            if !gradients.is_empty() {
                var.inplace_op1(&Update { gradients, moments, rate, keep })?;
            }
            Ok(())
        };
        // Only a loss that is large enough to have parts is worth waking other threads for.
        match parts.len() {
            1 => self.weights.iter().zip(&self.moments).try_for_each(update),
            _ => self.weights.par_iter().zip(&self.moments).with_max_len(1).try_for_each(update),
        }
    }

    /// A copy of the weights as they are now.
    pub fn snapshot(&self) -> Result<Arrays> {
        let mut arrays = Arrays::default();
        for (name, var) in &self.weights {
            arrays.insert(name, var.dims(), values(var)?);
        }
        Ok(arrays)
    }
}

struct Update<'a> {
    gradients: Vec<Floats<'a>>,
    moments: &'a Mutex<[Vec<f32>; 2]>,
    rate: f32,
    keep: f32,
}

impl InplaceOp1 for Update<'_> {
    fn name(&self) -> &'static str {
        "adam"
    }

    fn cpu_fwd(&self, weights: &mut CpuStorage, _: &Layout) -> candle_core::Result<()> {
        let CpuStorage::F32(weights) = weights else { candle_core::bail!("weights are f32") };
        let [first, second] = &mut *self.moments.lock().expect("only this update holds the lock");
        let blocks = weights.chunks_mut(BLOCK).zip(first.chunks_mut(BLOCK).zip(second.chunks_mut(BLOCK)));
        let Self { rate, keep, .. } = *self;
        vectorised(
            #[inline(always)]
            || {
                for (block, (weights, (first, second))) in blocks.enumerate() {
                    let mut gradient = [0.0; BLOCK];
                    for part in &self.gradients {
                        gradient.iter_mut().zip(&part[block * BLOCK..]).for_each(|(sum, value)| *sum += value);
                    }
                    for ((weight, gradient), (first, second)) in
                        weights.iter_mut().zip(&gradient).zip(first.iter_mut().zip(second))
                    {
                        // The tiny terms keep an unused weight's moments clear of subnormal numbers, which are slow.
                        *first += (1.0 - FIRST_DECAY) * (gradient - *first) + 1e-25;
                        *second += (1.0 - SECOND_DECAY) * (gradient * gradient - *second) + 1e-25;
                        *weight = keep * *weight - rate * *first / (second.sqrt() + 1e-8);
                    }
                }
            },
        );
        Ok(())
    }
}
