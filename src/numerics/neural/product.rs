//! Matrix products on the storage of candle's tensors.

use std::ops::{Deref, Range};

use candle_core::{CpuStorage, Layout, Result, Storage, Tensor};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::one_row::{Narrow, affine_of_one};
use crate::numerics::vectorised;

/// Multiplications that are worth a second thread.
const WORTH_SPLITTING: usize = 1 << 26;

pub fn slice<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let (start, end) =
        layout.contiguous_offsets().ok_or(candle_core::Error::RequiresContiguous { op: "fused layer" })?;
    Ok(&storage.as_slice::<f32>()?[start..end])
}

/// A tensor's values, without a copy.
pub struct Floats<'a>(Box<dyn Deref<Target = Storage> + 'a>, Range<usize>);

impl<'a> Floats<'a> {
    pub fn of(tensor: &'a Tensor) -> Result<Self> {
        let (storage, layout) = tensor.storage_and_layout();
        let Storage::Cpu(values) = &*storage else { candle_core::bail!("tensors are on the CPU") };
        let range = layout.start_offset()..layout.start_offset() + slice(values, layout)?.len();
        Ok(Self(Box::new(storage), range))
    }
}

impl Deref for Floats<'_> {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        let Storage::Cpu(CpuStorage::F32(values)) = &**self.0 else { unreachable!("`of` has checked it") };
        &values[self.1.clone()]
    }
}

pub fn rows(values: &[f32], width: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(values, values.len() / width, width)
}

/// `sum += left · right`, where `sum` is row-major.
pub fn add_product(sum: &mut [f32], left: MatRef<f32>, right: MatRef<f32>) {
    split_product(MatMut::from_row_major_slice_mut(sum, left.nrows(), right.ncols()), left, right, 2);
}

/// The split depends on the sizes alone, so the result is the same on any number of cores.
fn split_product(sum: MatMut<f32>, left: MatRef<f32>, right: MatRef<f32>, splits: usize) {
    let (height, width) = (sum.nrows(), sum.ncols());
    if splits == 0 || height * width * left.ncols() < WORTH_SPLITTING {
        matmul(sum, Accum::Add, left, right, 1.0, Par::Seq);
    } else if height >= width {
        let ((top, bottom), (upper, lower)) = (sum.split_at_row_mut(height / 2), left.split_at_row(height / 2));
        rayon::join(
            || split_product(top, upper, right, splits - 1),
            || split_product(bottom, lower, right, splits - 1),
        );
    } else {
        let half = (width / 2).next_multiple_of(64).min(width);
        let ((near, far), (first, second)) = (sum.split_at_col_mut(half), right.split_at_col(half));
        rayon::join(|| split_product(near, left, first, splits - 1), || split_product(far, left, second, splits - 1));
    }
}

/// `input · weights + bias`. The weights are (inputs + 1, outputs), with the bias as their last row.
pub fn affine(input: &[f32], weights: &[f32], narrow: Option<&[Narrow]>, outputs: usize) -> Vec<f32> {
    let (matrix, bias) = weights.split_at(weights.len() - outputs);
    if input.len() * outputs == matrix.len() {
        return affine_of_one(input, matrix, narrow, bias);
    }
    let inputs = matrix.len() / outputs;
    let (mut output, blank) = (bias.repeat(input.len() / inputs), blank_rows(input, inputs));
    add_product(&mut output[blank * outputs..], rows(&input[blank * inputs..], inputs), rows(matrix, outputs));
    output
}

/// How many rows at the start hold only zeros, as a GRU's first states do. They add nothing to a product.
fn blank_rows(values: &[f32], width: usize) -> usize {
    values.iter().take_while(|&&value| value == 0.0).count() / width
}

/// The gradient of [`affine`]'s weights, from its input and its output's gradient.
pub fn affine_weight_gradient(input: &[f32], output_gradient: &[f32], inputs: usize, outputs: usize) -> Vec<f32> {
    let mut gradient = vec![0.0; (inputs + 1) * outputs];
    let (matrix, bias) = gradient.split_at_mut(inputs * outputs);
    let blank = blank_rows(input, inputs);
    let input = rows(&input[blank * inputs..], inputs);
    add_product(matrix, input.transpose(), rows(&output_gradient[blank * outputs..], outputs));
    vectorised(
        #[inline(always)]
        || {
            for row in output_gradient.chunks_exact(outputs) {
                bias.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
        },
    );
    gradient
}

/// Adds the gradient of [`affine`]'s input to `sum`.
pub fn add_affine_input_gradient(sum: &mut [f32], output_gradient: &[f32], weights: &[f32], outputs: usize) {
    add_product(sum, rows(output_gradient, outputs), rows(&weights[..weights.len() - outputs], outputs).transpose());
}
