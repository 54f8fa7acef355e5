//! Small numeric pieces that every layer shares.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// A generator whose stream is fixed by its specification, so that a seed means the same everywhere.
pub type Random = rand::rngs::Xoshiro256PlusPlus;

/// Independent generators from one seed, one for each `stream`.
pub fn random(seed: u64, stream: u64) -> Random {
    let scrambled: u64 = Random::seed_from_u64(seed).random();
    Random::seed_from_u64(scrambled ^ stream.wrapping_mul(0xD134_2543_DE82_EF95))
}

pub fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

pub fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * std::f64::consts::FRAC_1_SQRT_2)
}

pub fn normal_density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt()
}

/// Newton's method from zero, which approaches the root from one side because each half of the curve is convex or concave.
pub fn normal_quantile(probability: f64) -> f64 {
    (0..30).fold(0.0, |z, _| z - (normal_cdf(z) - probability) / normal_density(z))
}

/// Runs `work` compiled for the widest vectors that the processor has. Only what is inlined into it gains.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

pub fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Four running sums let the compiler use vector instructions.
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        for lane in 0..4 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

/// `target += scale · values`
#[inline(always)]
pub fn add_scaled(target: &mut [f64], scale: f64, values: &[f64]) {
    for (target, value) in target.iter_mut().zip(values) {
        *target += scale * value;
    }
}

/// Scales weights to sum to one, and returns what they summed to.
#[inline(always)]
pub fn normalise(weights: &mut [f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    let scale = total.recip();
    weights.iter_mut().for_each(|weight| *weight *= scale);
    total
}

#[inline(always)]
pub fn softmax(logits: &mut [f64]) {
    let top = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    logits.iter_mut().for_each(|logit| *logit = (*logit - top).exp());
    normalise(logits);
}

/// The index of the largest value; the first of equals, and 0 where there is none.
pub fn argmax(values: impl IntoIterator<Item = f64>) -> usize {
    let keep_larger = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    values.into_iter().enumerate().fold((0, f64::NEG_INFINITY), keep_larger).0
}

/// The index and value of the largest value that is allowed.
#[inline(always)]
pub fn best_allowed(values: impl IntoIterator<Item = f64>, allowed: &[bool]) -> (usize, f64) {
    let keep_larger =
        |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 && allowed[next.0] { next } else { best };
    values.into_iter().enumerate().fold((0, f64::NEG_INFINITY), keep_larger)
}

/// The index that a uniform number in [0, 1) picks. An index of probability zero is never picked.
#[inline]
pub fn pick(probabilities: &[f64], uniform: f64) -> usize {
    // Counted to the end, since where a search would stop cannot be foreseen.
    let pass = |(left, passed): (f64, usize), share: &f64| (left - share, passed + usize::from(left - share >= 0.0));
    match probabilities.iter().fold((uniform, 0), pass).1 {
        passed if passed < probabilities.len() => passed,
        _ => probabilities.iter().rposition(|&probability| probability > 0.0).unwrap_or(0),
    }
}

/// The value at a share of the way through `values`, which are reordered.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = (share * (values.len() - 1) as f64).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// Six significant digits: more would only be noise to a reader.
pub fn rounded(value: f64) -> f64 {
    let scale = 10_f64.powi(5 - value.abs().log10().floor().clamp(-17.0, 5.0) as i32);
    (value * scale).round() / scale
}

/// A running mean and spread (Welford's method).
#[derive(Debug, Default, Clone, Copy)]
pub struct Moments {
    pub count: f64,
    pub mean: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        self.merge(Self { count: 1.0, mean: value, squares: 0.0 });
    }

    pub fn merge(&mut self, other: Self) {
        if other.count > 0.0 {
            let (gap, share) = (other.mean - self.mean, other.count / (self.count + other.count));
            self.squares += other.squares + gap * gap * self.count * share;
            self.mean += gap * share;
            self.count += other.count;
        }
    }

    pub fn sd(&self) -> f64 {
        (self.squares / (self.count - 1.0).max(1.0)).sqrt()
    }

    pub fn standard_error(&self) -> f64 {
        self.sd() / self.count.max(1.0).sqrt()
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        // Sums around the first value are nearly as exact as Welford's steps, and need no division.
        let mut values = values.into_iter();
        let Some(first) = values.next() else { return Self::default() };
        let add = |[count, sum, squares]: [f64; 3], gap: f64| [count + 1.0, sum + gap, squares + gap * gap];
        let [count, sum, squares] = values.map(|value| value - first).fold([1.0, 0.0, 0.0], add);
        Self { count, mean: first + sum / count, squares: (squares - sum * sum / count).max(0.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normal_quantiles_match_the_tables() {
        assert!((normal_quantile(0.975) - 1.959964).abs() < 1e-6);
        assert!((normal_quantile(0.001) + 3.090232).abs() < 1e-6);
    }

    #[test]
    fn an_impossible_index_is_never_picked() {
        assert_eq!(pick(&[0.0, 0.5, 0.499_999, 0.0], 0.0), 1);
        assert_eq!(pick(&[0.0, 0.5, 0.499_999, 0.0], 0.999_999_9), 2);
    }

    #[test]
    fn merged_moments_equal_those_of_the_whole() {
        let mut merged: Moments = [2.0, 4.0, 4.0].into_iter().collect();
        merged.merge([4.0, 5.0, 5.0, 7.0, 9.0].into_iter().collect());
        assert!((merged.mean - 5.0).abs() < 1e-12 && (merged.sd() - (32.0_f64 / 7.0).sqrt()).abs() < 1e-12);
    }
}
