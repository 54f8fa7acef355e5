//! A linear layer, with its bias and an optional ReLU, as one operation.

use candle_core::{CpuStorage, CustomOp2, Layout, Shape, Tensor};

use super::product::{add_affine_input_gradient, affine, affine_weight_gradient, slice};
use super::{Layers, values};
use crate::error::Result;

pub struct Dense {
    weights: Tensor,
    relu: bool,
}

impl Dense {
    pub fn new(layers: &mut Layers, name: &'static str, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { weights: layers.weights(name, inputs, outputs, 1.0)?, relu: false })
    }

    /// A layer that starts out adding nothing.
    pub fn silent(layers: &mut Layers, name: &'static str, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { weights: layers.weights(name, inputs, outputs, 0.0)?, relu: false })
    }

    pub fn then_relu(self) -> Self {
        Self { relu: true, ..self }
    }

    /// (rows, inputs) → (rows, outputs)
    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Ok(input.contiguous()?.apply_op2(&self.weights, Operation { relu: self.relu })?)
    }

    pub fn through(layers: &[Self], input: &Tensor) -> Result<Tensor> {
        layers.iter().try_fold(input.clone(), |hidden, layer| layer.forward(&hidden))
    }
}

struct Operation {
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
        let mut output = affine(slice(input, input_layout)?, slice(weights, weights_layout)?, outputs);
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
        let (inputs, outputs, mut gradient) = (input.dim(1)?, output.dim(1)?, values(gradient)?);
        if self.relu {
            gradient
                .iter_mut()
                .zip(values(output)?)
                .for_each(|(gradient, output)| *gradient *= f32::from(output > 0.0));
        }
        let of_weights = affine_weight_gradient(&values(input)?, &gradient, inputs, outputs);
        let of_input = input.track_op().then(|| {
            let mut sum = vec![0.0; input.elem_count()];
            add_affine_input_gradient(&mut sum, &gradient, &values(weights)?, outputs);
            Tensor::from_vec(sum, input.shape(), input.device())
        });
        Ok((of_input.transpose()?, Some(Tensor::from_vec(of_weights, weights.shape(), weights.device())?)))
    }
}
