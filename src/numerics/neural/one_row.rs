//! An affine map of one row. Its time goes into reading the weights, so it reads as few bytes as it can.

use std::sync::Arc;

use crate::numerics::vectorised;

/// Fewer weights than this stay in the processor's cache as they are.
const WORTH_NARROWING: usize = 1 << 14;
/// Brings 2⁻²⁴, the least number in half precision, to the least normal `f32`, and all below 128 into five bits of exponent.
const SCALE: f32 = (1_u128 << 102) as f32;

/// A weight over [`SCALE`]: its sign, and five bits of exponent and ten of fraction. Unlike a half-precision number,
/// it becomes an `f32` by a shift and a mask on any processor.
#[derive(Clone, Copy)]
pub struct Narrow(i16);

impl Narrow {
    /// `None` unless each is kept exactly, as those of a checkpoint in half precision are.
    pub fn all(weights: &[f32]) -> Option<Arc<[Self]>> {
        let narrow = |weight: &f32| {
            let bits = (weight / SCALE).to_bits();
            Self((bits >> 16 & 0x8000 | bits >> 13 & 0x7FFF) as i16)
        };
        let all: Arc<[Self]> = (weights.len() >= WORTH_NARROWING).then(|| weights.iter().map(narrow).collect())?;
        all.iter().zip(weights).all(|(narrow, &weight)| narrow.widened() * SCALE == weight).then_some(all)
    }

    #[inline(always)]
    fn widened(self) -> f32 {
        f32::from_bits((i32::from(self.0) << 13) as u32 & 0x8FFF_E000)
    }
}

/// `narrow` is a copy of `matrix`, and gives the same result.
pub fn affine_of_one(input: &[f32], matrix: &[f32], narrow: Option<&[Narrow]>, bias: &[f32]) -> Vec<f32> {
    match narrow.filter(|_| input.iter().all(|value| (value * SCALE).is_finite())) {
        Some(narrow) => sum_of_rows(input.iter().map(|value| value * SCALE), narrow, Narrow::widened, bias),
        None => sum_of_rows(input.iter().copied(), matrix, |weight| weight, bias),
    }
}

/// The rows of zeros in the input, which a ReLU leaves many of, are skipped.
fn sum_of_rows<W: Copy>(
    factors: impl ExactSizeIterator<Item = f32>,
    matrix: &[W],
    widened: impl Fn(W) -> f32,
    bias: &[f32],
) -> Vec<f32> {
    // Gathered without a branch: the next term overwrites a zero one. Zero terms fill the last group of four.
    let (mut terms, mut count) = (vec![(0.0, &matrix[..bias.len()]); factors.len() + 3], 0_usize);
    for term in factors.zip(matrix.chunks_exact(bias.len())) {
        terms[count] = term;
        count += usize::from(term.0 != 0.0);
    }
    let mut output = bias.to_vec();
    vectorised(
        #[inline(always)]
        || {
            for &[(a, first), (b, second), (c, third), (d, fourth)] in terms[..count.next_multiple_of(4)].as_chunks().0
            {
                for ((((sum, &w), &x), &y), &z) in output.iter_mut().zip(first).zip(second).zip(third).zip(fourth) {
                    *sum += (a * widened(w) + b * widened(x)) + (c * widened(y) + d * widened(z));
                }
            }
        },
    );
    output
}

#[cfg(test)]
mod tests {
    use half::f16;

    use super::*;
    use crate::numerics::{normal, random};

    #[test]
    fn narrow_weights_give_the_same_bits_or_are_not_made() {
        let mut halves: Vec<f32> =
            (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f32()).filter(|weight| weight.abs() < 128.0).collect();
        let (narrow, random) = (Narrow::all(&halves).unwrap(), &mut random(2, 0));
        let bias = vec![0.5; halves.len() / 22];
        for largest in [1.0, 1e9] {
            let input: Vec<f32> = (0..22).map(|_| largest * normal(random).max(0.0) as f32).collect();
            let by_definition = |column: usize| -> f32 {
                input.iter().enumerate().map(|(row, value)| value * halves[row * bias.len() + column]).sum::<f32>()
                    + 0.5
            };
            let output = affine_of_one(&input, &halves, Some(&narrow), &bias);
            assert_eq!(output, affine_of_one(&input, &halves, None, &bias));
            assert!((output[7] - by_definition(7)).abs() < 1e-3 * largest);
        }
        for unfit in [128.0, 0.1, 1e-9] {
            halves[0] = unfit;
            assert!(Narrow::all(&halves).is_none(), "{unfit}");
        }
    }
}
