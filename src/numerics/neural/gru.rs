//! A GRU over whole sequences as one operation, with PyTorch's equations:
//!
//! ```text
//! r = σ(x_r + h_r)    z = σ(x_z + h_z)    n = tanh(x_n + r · h_n)    h' = (1 − z) · n + z · h
//! ```
//!
//! where x_· is an affine map of the input and h_· one of the state before.

use std::sync::{Arc, OnceLock};

use candle_core::{CpuStorage, CustomOp3, Device, Layout, Shape, Tensor};

use super::activation::sigmoid;
use super::layers::Weights;
use super::one_row::Narrow;
use super::product::{Floats, add_affine_input_gradient, affine, affine_weight_gradient, slice};
use super::{Dense, Layers};
use crate::error::Result;
use crate::numerics::vectorised;

/// Sequences of unequal length, longest first, laid out step by step: all first steps, then all second ones.
#[derive(Debug, Clone)]
pub struct Packing {
    /// How many sequences reach each step.
    pub sizes: Vec<usize>,
}

impl Packing {
    /// `lengths` must not increase.
    pub fn new(lengths: &[usize]) -> Self {
        Self { sizes: (0..lengths[0]).map(|step| lengths.partition_point(|&length| length > step)).collect() }
    }

    /// (sequence, step) of each row.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        self.sizes.iter().enumerate().flat_map(|(step, &size)| (0..size).map(move |sequence| (sequence, step)))
    }

    /// The row of each sequence's last step.
    pub fn last_rows(&self) -> Result<Tensor> {
        let mut last = vec![0_u32; self.sizes[0]];
        (0..).zip(self.places()).for_each(|(row, (sequence, _))| last[sequence] = row);
        Ok(Tensor::new(last, &Device::Cpu)?)
    }
}

pub struct Gru {
    from_input: Dense,
    from_state: Weights,
}

impl Gru {
    pub fn new(layers: &mut Layers, names: [&'static str; 2], inputs: usize, width: usize) -> Result<Self> {
        let from_input = Dense::new(layers, names[0], inputs, 3 * width)?;
        Ok(Self { from_input, from_state: layers.weights(names[1], width, 3 * width, 1.0)? })
    }

    /// Packed (rows, inputs) and a first state (sequences, width) → each row's state (rows, width).
    pub fn forward(&self, input: &Tensor, first_state: &Tensor, packing: &Packing) -> Result<Tensor> {
        let Weights { tensor, narrow } = &self.from_state;
        let operation = Operation { sizes: packing.sizes.clone(), narrow: narrow.clone(), gates: OnceLock::new() };
        Ok(self.from_input.forward(input)?.apply_op3(&first_state.contiguous()?, tensor, operation)?)
    }
}

#[inline(always)]
fn parts<const N: usize>(row: &[f32]) -> [&[f32]; N] {
    let width = row.len() / N;
    std::array::from_fn(|index| &row[index * width..][..width])
}

#[inline(always)]
fn parts_mut<const N: usize>(row: &mut [f32]) -> [&mut [f32]; N] {
    let mut parts = row.chunks_exact_mut(row.len() / N);
    std::array::from_fn(|_| parts.next().expect("the row has N parts"))
}

/// One row's step. `gates` receives r, z, n and h_n.
#[inline(always)]
fn step(from_input: &[f32], from_state: &[f32], before: &[f32], gates: &mut [f32], after: &mut [f32]) {
    let ([x_r, x_z, x_n], [h_r, h_z, h_n], [r, z, n, kept]) = (parts(from_input), parts(from_state), parts_mut(gates));
    kept.copy_from_slice(h_n);
    for (gate, x, h) in [(&mut *r, x_r, h_r), (&mut *z, x_z, h_z)] {
        gate.iter_mut().zip(x).zip(h).for_each(|((gate, x), h)| *gate = sigmoid(x + h));
    }
    n.iter_mut()
        .zip(x_n)
        .zip(r.iter().zip(h_n))
        .for_each(|((n, x), (r, h))| *n = 2.0 * sigmoid(2.0 * (x + r * h)) - 1.0);
    after
        .iter_mut()
        .zip(before)
        .zip(n.iter().zip(&*z))
        .for_each(|((after, before), (n, z))| *after = n + z * (before - n));
}

/// The reverse of [`step`]. `carried` comes in as the gradient of the state after, and leaves as the direct part of
/// the gradient of the state before.
#[inline(always)]
fn step_back(gates: &[f32], before: &[f32], carried: &mut [f32], of_input: &mut [f32], of_state: &mut [f32]) {
    let width = before.len();
    let [r, z, n, h_n] = parts(gates).map(|part| &part[..width]);
    let [x_r, x_z, x_n] = parts_mut(of_input).map(|part| &mut part[..width]);
    let (carried, (shared, of_h_n)) = (&mut carried[..width], of_state[..3 * width].split_at_mut(2 * width));
    for i in 0..width {
        x_n[i] = carried[i] * (1.0 - z[i]) * (1.0 - n[i] * n[i]);
        x_z[i] = carried[i] * (before[i] - n[i]) * z[i] * (1.0 - z[i]);
        x_r[i] = x_n[i] * h_n[i] * r[i] * (1.0 - r[i]);
        of_h_n[i] = x_n[i] * r[i];
        carried[i] *= z[i];
    }
    shared.copy_from_slice(&of_input[..2 * width]);
}

struct Operation {
    sizes: Vec<usize>,
    narrow: Option<Arc<[Narrow]>>,
    /// (rows, 4 · width), kept from the forward pass for the backward one.
    gates: OnceLock<Vec<f32>>,
}

impl CustomOp3 for Operation {
    fn name(&self) -> &'static str {
        "gru"
    }

    fn cpu_fwd(
        &self,
        from_input: &CpuStorage,
        input_layout: &Layout,
        first: &CpuStorage,
        first_layout: &Layout,
        weights: &CpuStorage,
        weights_layout: &Layout,
    ) -> candle_core::Result<(CpuStorage, Shape)> {
        let (rows, width) = (input_layout.dim(0)?, first_layout.dim(1)?);
        let (from_input, weights) = (slice(from_input, input_layout)?, slice(weights, weights_layout)?);
        let (mut states, mut gates) = (vec![0.0; rows * width], vec![0.0; rows * 4 * width]);
        let (mut before, mut to_fill) = (slice(first, first_layout)?, &mut states[..]);
        let mut all_rows = from_input.chunks_exact(3 * width).zip(gates.chunks_exact_mut(4 * width));
        for &size in &self.sizes {
            let (after, later) = to_fill.split_at_mut(size * width);
            let from_state = affine(&before[..size * width], weights, self.narrow.as_deref(), 3 * width);
            let rows =
                from_state.chunks_exact(3 * width).zip(before.chunks_exact(width)).zip(after.chunks_exact_mut(width));
            vectorised(
                #[inline(always)]
                || {
                    for (((from_state, before), after), (from_input, gates)) in rows.zip(&mut all_rows) {
                        step(from_input, from_state, before, gates, after);
                    }
                },
            );
            (before, to_fill) = (after, later);
        }
        self.gates.get_or_init(|| gates);
        Ok((CpuStorage::F32(states), (rows, width).into()))
    }

    fn bwd(
        &self,
        from_input: &Tensor,
        first: &Tensor,
        weights: &Tensor,
        states: &Tensor,
        gradient: &Tensor,
    ) -> candle_core::Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let ((rows, width), gates) = (states.dims2()?, self.gates.get().expect("the forward pass came first"));
        let gradient = gradient.contiguous()?;
        let (states, gradient, matrix) = (Floats::of(states)?, Floats::of(&gradient)?, Floats::of(weights)?);
        // Each row's state before its step.
        let (mut before, mut start) = (Vec::with_capacity(states.len()), 0);
        before.extend(&*Floats::of(first)?);
        for pair in self.sizes.windows(2) {
            before.extend(&states[start * width..][..pair[1] * width]);
            start += pair[0];
        }
        let (mut of_input, mut of_state) = (vec![0.0; rows * 3 * width], vec![0.0; rows * 3 * width]);
        let (mut carried, mut end) = (vec![0.0; first.elem_count()], rows);
        for &size in self.sizes.iter().rev() {
            let (start, carried) = (end - size, &mut carried[..size * width]);
            carried.iter_mut().zip(&gradient[start * width..]).for_each(|(carried, gradient)| *carried += gradient);
            vectorised(
                #[inline(always)]
                || {
                    for (row, carried) in (start..).zip(carried.chunks_exact_mut(width)) {
                        let span = |parts: usize| row * parts * width..(row + 1) * parts * width;
                        let (of_input, of_state) = (&mut of_input[span(3)], &mut of_state[span(3)]);
                        step_back(&gates[span(4)], &before[span(1)], carried, of_input, of_state);
                    }
                },
            );
            if start > 0 || first.track_op() {
                add_affine_input_gradient(carried, &of_state[start * 3 * width..end * 3 * width], &matrix, 3 * width);
            }
            end = start;
        }
        let of_weights = affine_weight_gradient(&before, &of_state, width, 3 * width);
        let like =
            |values: Vec<f32>, tensor: &Tensor| Tensor::from_vec(values, tensor.shape(), tensor.device()).map(Some);
        Ok((
            like(of_input, from_input)?,
            like(carried, first)?.filter(|_| first.track_op()),
            like(of_weights, weights)?,
        ))
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Var;
    use candle_nn::{GRUConfig, RNN, VarBuilder, rnn::GRUState};

    use super::*;
    use crate::numerics::random;

    /// candle's own GRU is slow and independent of ours, which makes it a good judge of values and gradients.
    #[test]
    fn values_and_gradients_equal_those_of_candles_gru() -> Result<()> {
        let (inputs, width, lengths) = (5, 19, [4, 4, 2, 1]);
        let (mut made, random) = (Vec::new(), &mut random(3, 0));
        let layers = &mut Layers::Fresh { random, made: &mut made };
        let (packing, ours) = (Packing::new(&lengths), Gru::new(layers, ["input", "state"], inputs, width)?);
        let (input, first) = (layers.weights("x", 10, inputs, 9.0)?.tensor, layers.weights("h", 3, width, 2.0)?.tensor);
        let mask = layers.weights("mask", 10, width, 3.0)?.tensor;

        let named =
            [("ih", &made[0].1, inputs), ("hh", &made[1].1, width)].into_iter().flat_map(|(name, weights, rows)| {
                let (matrix, bias) = (weights.narrow(0, 0, rows).unwrap().t().unwrap(), weights.get(rows).unwrap());
                [(format!("weight_{name}_l0"), matrix), (format!("bias_{name}_l0"), bias)]
            });
        let builder = VarBuilder::from_tensors(named.collect(), candle_core::DType::F32, &Device::Cpu);
        let theirs = candle_nn::gru(inputs, width, GRUConfig::default(), builder)?;
        let (mut states, mut start) = (vec![first.clone()], 0);
        for &size in &packing.sizes {
            let h = states[states.len() - 1].narrow(0, 0, size)?;
            states.push(theirs.step(&input.narrow(0, start, size)?, &GRUState { h })?.h);
            start += size;
        }
        let (ours, theirs) = (ours.forward(&input, &first, &packing)?, Tensor::cat(&states[1..], 0)?);

        let gap = |a: &Tensor, b: &Tensor| (a - b)?.abs()?.max_all()?.to_scalar::<f32>();
        assert!(gap(&ours, &theirs)? < 1e-5);
        let (ours, theirs) = ((ours * &mask)?.sum_all()?.backward()?, (theirs * &mask)?.sum_all()?.backward()?);
        for (name, weights) in &made {
            let weights: &Var = weights;
            assert!(gap(ours.get(weights).unwrap(), theirs.get(weights).unwrap())? < 1e-4, "{name}");
        }
        Ok(())
    }
}
