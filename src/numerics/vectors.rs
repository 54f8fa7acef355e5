//! Vector kernels.

/// Runs `work` compiled for the widest vectors that the processor has. Only what is inlined into it gains.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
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

/// The sum of `count` rows that lie end to end.
pub fn sum_of_rows(values: &[f32], count: usize) -> Vec<f32> {
    let mut sum = vec![0.0; values.len() / count];
    values.chunks_exact(sum.len()).for_each(|row| sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value));
    sum
}

pub fn one_hot(index: usize, length: usize) -> Vec<f64> {
    (0..length).map(|other| f64::from(other == index)).collect()
}

/// Of each column of `count` rows that lie end to end.
pub fn column_means(values: &[f32], count: usize) -> Vec<f64> {
    let width = values.len() / count;
    let sum = |column: usize| values.chunks_exact(width).map(|row| f64::from(row[column])).sum::<f64>();
    (0..width).map(|column| sum(column) / count as f64).collect()
}
