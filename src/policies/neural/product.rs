//! Matrix products on the storage of candle's tensors.

use candle_core::{CpuStorage, Layout, Result};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use crate::maths::vectorised;

/// Multiplications that are worth a second thread.
const WORTH_SPLITTING: usize = 1 << 26;

pub fn slice<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let (start, end) =
        layout.contiguous_offsets().ok_or(candle_core::Error::RequiresContiguous { op: "fused layer" })?;
    Ok(&storage.as_slice::<f32>()?[start..end])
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
pub fn affine(input: &[f32], weights: &[f32], outputs: usize) -> Vec<f32> {
    let (matrix, bias) = weights.split_at(weights.len() - outputs);
    if input.len() * outputs == matrix.len() {
        return affine_of_one(input, matrix, bias);
    }
    let input = rows(input, matrix.len() / outputs);
    let mut output = bias.repeat(input.nrows());
    add_product(&mut output, input, rows(matrix, outputs));
    output
}

/// One row's time goes into reading the weights, so those of its zeros, which a ReLU leaves many of, are skipped.
fn affine_of_one(input: &[f32], matrix: &[f32], bias: &[f32]) -> Vec<f32> {
    let mut terms: Vec<(f32, &[f32])> =
        input.iter().copied().zip(matrix.chunks_exact(bias.len())).filter(|term| term.0 != 0.0).collect();
    terms.resize(terms.len().next_multiple_of(4), (0.0, bias));
    let mut output = bias.to_vec();
    vectorised(
        #[inline(always)]
        || {
            for &[(a, first), (b, second), (c, third), (d, fourth)] in terms.as_chunks().0 {
                for ((((sum, w), x), y), z) in output.iter_mut().zip(first).zip(second).zip(third).zip(fourth) {
                    *sum += (a * w + b * x) + (c * y + d * z);
                }
            }
        },
    );
    output
}

/// The gradient of [`affine`]'s weights, from its input and its output's gradient.
pub fn affine_weight_gradient(input: &[f32], output_gradient: &[f32], inputs: usize, outputs: usize) -> Vec<f32> {
    let mut gradient = vec![0.0; (inputs + 1) * outputs];
    let (matrix, bias) = gradient.split_at_mut(inputs * outputs);
    add_product(matrix, rows(input, inputs).transpose(), rows(output_gradient, outputs));
    for row in output_gradient.chunks_exact(outputs) {
        bias.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
    }
    gradient
}

/// Adds the gradient of [`affine`]'s input to `sum`.
pub fn add_affine_input_gradient(sum: &mut [f32], output_gradient: &[f32], weights: &[f32], outputs: usize) {
    add_product(sum, rows(output_gradient, outputs), rows(&weights[..weights.len() - outputs], outputs).transpose());
}
