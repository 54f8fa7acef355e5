//! AdamW (Loshchilov and Hutter) in one pass over each weight, where candle's makes a dozen.

use std::sync::Mutex;

use candle_core::{CpuStorage, InplaceOp2, Layout, Tensor, Var};
use rayon::prelude::*;

use super::product::slice;
use super::values;
use crate::error::Result;
use crate::policies::Arrays;

const FIRST_DECAY: f32 = 0.9;
const SECOND_DECAY: f32 = 0.999;
const CHUNK: usize = 1 << 15;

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
        let gradients = loss.backward()?;
        self.steps += 1;
        let rate = self.rate * (1.0 - SECOND_DECAY.powi(self.steps)).sqrt() / (1.0 - FIRST_DECAY.powi(self.steps));
        for ((_, var), moments) in self.weights.iter().zip(&self.moments) {
            let Some(gradient) = gradients.get(var) else { continue };
            var.inplace_op2(
                &gradient.contiguous()?,
                &Update { moments, rate, keep: 1.0 - self.rate * self.weight_decay },
            )?;
        }
        Ok(())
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
    moments: &'a Mutex<[Vec<f32>; 2]>,
    rate: f32,
    keep: f32,
}

impl InplaceOp2 for Update<'_> {
    fn name(&self) -> &'static str {
        "adam"
    }

    fn cpu_fwd(
        &self,
        weights: &mut CpuStorage,
        _: &Layout,
        gradient: &CpuStorage,
        layout: &Layout,
    ) -> candle_core::Result<()> {
        let CpuStorage::F32(weights) = weights else { candle_core::bail!("weights are f32") };
        let [first, second] = &mut *self.moments.lock().expect("only this update holds the lock");
        let moments = first.par_chunks_mut(CHUNK).zip(second.par_chunks_mut(CHUNK));
        let chunks = weights.par_chunks_mut(CHUNK).zip(slice(gradient, layout)?.par_chunks(CHUNK)).zip(moments);
        chunks.for_each(|((weights, gradients), (first, second))| {
            for ((weight, gradient), (first, second)) in
                weights.iter_mut().zip(gradients).zip(first.iter_mut().zip(second))
            {
                // The tiny terms keep an unused weight's moments clear of subnormal numbers, which are slow.
                *first += (1.0 - FIRST_DECAY) * (gradient - *first) + 1e-25;
                *second += (1.0 - SECOND_DECAY) * (gradient * gradient - *second) + 1e-25;
                *weight = self.keep * *weight - self.rate * *first / (second.sqrt() + 1e-8);
            }
        });
        Ok(())
    }
}
