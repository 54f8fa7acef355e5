//! The logistic function and the softmax, written so that they compile to vector code.

use candle_core::{CpuStorage, CustomOp1, CustomOp2, Layout, Result, Shape, Tensor};

use super::product::{Floats, slice};
use crate::numerics::vectorised;

/// e^y = 2^k · e^rest, with |rest| ≤ ln 2 / 2. The bounds keep products clear of subnormal numbers, which are slow.
#[inline(always)]
fn exp(y: f32) -> f32 {
    // Adding 1.5 · 2²³ rounds to a whole number, which then stands in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let y = y.clamp(-30.0, 30.0);
    let rounded = y * std::f32::consts::LOG2_E + ROUNDER;
    let rest = y - (rounded - ROUNDER) * std::f32::consts::LN_2;
    let series =
        [120.0, 24.0, 6.0, 2.0, 1.0, 1.0].iter().fold(1.0 / 720.0, |sum, factorial| sum * rest + 1.0 / factorial);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// Turns logits into chances, and returns ln Σ e^logit.
fn softmax(row: &mut [f32]) -> f32 {
    vectorised(
        #[inline(always)]
        || {
            let top = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            row.iter_mut().for_each(|value| *value = exp(*value - top));
            let total: f32 = row.iter().sum();
            row.iter_mut().for_each(|value| *value /= total);
            top + total.ln()
        },
    )
}

/// Along each row of a matrix.
pub fn log_softmax(logits: &Tensor) -> Result<Tensor> {
    logits.contiguous()?.apply_op1(LogSoftmax)
}

/// softmax((logits + noise) / temperature) for each row of noise. Outside training, one row of logits may serve all.
pub fn noisy_softmax(logits: &Tensor, noise: &Tensor, temperature: f32) -> Result<Tensor> {
    logits.contiguous()?.apply_op2(noise, NoisySoftmax { temperature })
}

/// The gradient of a row-wise operation's input. `back` turns a row of the output's gradient into it.
fn by_rows(output: &Tensor, gradient: &Tensor, back: impl Fn(&[f32], &mut [f32])) -> Result<Option<Tensor>> {
    let (width, mut gradient) = (output.dim(1)?, super::values(gradient)?);
    Floats::of(output)?.chunks_exact(width).zip(gradient.chunks_exact_mut(width)).for_each(|(row, of)| back(row, of));
    Tensor::from_vec(gradient, output.shape(), output.device()).map(Some)
}

struct LogSoftmax;

impl CustomOp1 for LogSoftmax {
    fn name(&self) -> &'static str {
        "log_softmax"
    }

    fn cpu_fwd(&self, logits: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (logits, width) = (slice(logits, layout)?, layout.dim(1)?);
        let mut output = logits.to_vec();
        for (row, logits) in output.chunks_exact_mut(width).zip(logits.chunks_exact(width)) {
            let log_total = softmax(row);
            row.iter_mut().zip(logits).for_each(|(value, logit)| *value = logit - log_total);
        }
        Ok((CpuStorage::F32(output), layout.shape().clone()))
    }

    fn bwd(&self, _: &Tensor, output: &Tensor, gradient: &Tensor) -> Result<Option<Tensor>> {
        by_rows(output, gradient, |log_chances, gradient| {
            let total: f32 = gradient.iter().sum();
            gradient.iter_mut().zip(log_chances).for_each(|(gradient, &log)| *gradient -= exp(log) * total);
        })
    }
}

struct NoisySoftmax {
    temperature: f32,
}

impl CustomOp2 for NoisySoftmax {
    fn name(&self) -> &'static str {
        "noisy_softmax"
    }

    fn cpu_fwd(
        &self,
        logits: &CpuStorage,
        logits_layout: &Layout,
        noise: &CpuStorage,
        layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (mut output, width) = (slice(noise, layout)?.to_vec(), layout.dim(1)?);
        for (row, logits) in
            output.chunks_exact_mut(width).zip(slice(logits, logits_layout)?.chunks_exact(width).cycle())
        {
            row.iter_mut().zip(logits).for_each(|(value, logit)| *value = (*value + logit) / self.temperature);
            softmax(row);
        }
        Ok((CpuStorage::F32(output), layout.shape().clone()))
    }

    fn bwd(
        &self,
        _: &Tensor,
        _: &Tensor,
        output: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let of_logits = by_rows(output, gradient, |probabilities, gradient| {
            let mean: f32 = gradient.iter().zip(probabilities).map(|(gradient, chance)| gradient * chance).sum();
            let pairs = gradient.iter_mut().zip(probabilities);
            pairs.for_each(|(gradient, chance)| *gradient = chance * (*gradient - mean) / self.temperature);
        });
        Ok((of_logits?, None))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::neural::Layers;
    use crate::numerics::random;

    #[test]
    fn values_and_gradients_equal_those_of_candles_operations() -> crate::error::Result<()> {
        let (mut made, random) = (Vec::new(), &mut random(4, 0));
        let layers = &mut Layers::Fresh { random, made: &mut made };
        let [logits, noise, mask] = [60.0, 4.0, 2.0].map(|gain| layers.weights("", 4, 37, gain).unwrap().tensor);
        let noise = noise.detach();
        let theirs = |logits: &Tensor| candle_nn::ops::log_softmax(logits, 1);
        let pairs = [
            (log_softmax(&logits)?, theirs(&logits)?),
            (noisy_softmax(&logits, &noise, 4.0)?, theirs(&((&logits + &noise)? / 4.0)?)?.exp()?),
        ];
        let gap = |a: &Tensor, b: &Tensor| (a - b)?.abs()?.max_all()?.to_scalar::<f32>();
        let gradient = |output: &Tensor| (output * &mask)?.sum_all()?.backward().map(|all| all.get(&logits).cloned());
        for (ours, theirs) in pairs {
            assert!(gap(&ours, &theirs)? < 1e-5);
            assert!(gap(&gradient(&ours)?.unwrap(), &gradient(&theirs)?.unwrap())? < 1e-5);
        }
        Ok(())
    }
}
