//! A linear layer, with its bias and an optional ReLU, as one operation.

use std::sync::Arc;

use candle_core::{CpuStorage, CustomOp2, Layout, Shape, Tensor};

use super::Layers;
use super::layers::Weights;
use super::one_row::Narrow;
use super::product::{Floats, add_affine_input_gradient, affine, affine_weight_gradient, slice};
use crate::error::Result;

pub struct Dense {
    weights: Weights,
    relu: bool,
}

impl Dense {
    pub fn new(layers: &mut Layers, name: &'static str, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { weights: layers.weights(name, inputs, outputs, 1.0)?, relu: false })
    }

    /// A layer that starts out adding nothing.
    pub fn zero_initialised(layers: &mut Layers, name: &'static str, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { weights: layers.weights(name, inputs, outputs, 0.0)?, relu: false })
    }

    pub fn then_relu(self) -> Self {
        Self { relu: true, ..self }
    }

    /// (rows, inputs) → (rows, outputs)
    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let operation = Operation { relu: self.relu, narrow: self.weights.narrow.clone() };
        Ok(input.contiguous()?.apply_op2(&self.weights.tensor, operation)?)
    }

    pub fn through(layers: &[Self], input: &Tensor) -> Result<Tensor> {
        layers.iter().try_fold(input.clone(), |hidden, layer| layer.forward(&hidden))
    }
}

struct Operation {
    narrow: Option<Arc<[Narrow]>>,
    relu: bool,
}

impl CustomOp2 for Operation {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn cpu_fwd(
        &self,
        input: &CpuStorage,
        input_layout: &Layout,
        weights: &CpuStorage,
        weights_layout: &Layout,
    ) -> candle_core::Result<(CpuStorage, Shape)> {
        let (rows, outputs) = (input_layout.dim(0)?, weights_layout.dim(1)?);
        let mut output =
            affine(slice(input, input_layout)?, slice(weights, weights_layout)?, self.narrow.as_deref(), outputs);
        if self.relu {
            output.iter_mut().for_each(|value| *value = value.max(0.0));
        }
        Ok((CpuStorage::F32(output), (rows, outputs).into()))
    }

    fn bwd(
        &self,
        input: &Tensor,
        weights: &Tensor,
        output: &Tensor,
        gradient: &Tensor,
    ) -> candle_core::Result<(Option<Tensor>, Option<Tensor>)> {
        let (inputs, outputs, gradient) = (input.dim(1)?, output.dim(1)?, gradient.contiguous()?);
        let (gradient, output) = (Floats::of(&gradient)?, Floats::of(output)?);
        let past_relu = |(gradient, &output): (&f32, &f32)| gradient * f32::from(output > 0.0);
        let past_relu: Option<Vec<f32>> = self.relu.then(|| gradient.iter().zip(&*output).map(past_relu).collect());
        let gradient = past_relu.as_deref().unwrap_or(&gradient);
        let of_weights = affine_weight_gradient(&Floats::of(input)?, gradient, inputs, outputs);
        let of_input = input.track_op().then(|| {
            let mut sum = vec![0.0; input.elem_count()];
            add_affine_input_gradient(&mut sum, gradient, &Floats::of(weights)?, outputs);
            Tensor::from_vec(sum, input.shape(), input.device())
        });
        Ok((of_input.transpose()?, Some(Tensor::from_vec(of_weights, weights.shape(), weights.device())?)))
    }
}
