//! Seeded random numbers.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::normal_quantile;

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

/// 0..count in a random order, by a method that no library update can change.
pub fn permutation(count: usize, random: &mut Random) -> Vec<usize> {
    let mut keyed: Vec<(u64, usize)> = (0..count).map(|index| (random.random(), index)).collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, index)| index).collect()
}

/// Standard normal noise for numbered samples: (samples, dimensions). Each column holds every quantile once,
/// and neighbouring samples mirror each other, so that few samples go far.
pub fn noise_table(samples: usize, dimensions: usize) -> Vec<f32> {
    let sizes: Vec<f64> = (0..samples / 2).map(|rank| normal_quantile((rank as f64 + 0.5) / samples as f64)).collect();
    let (mut table, random) = (vec![0.0; samples * dimensions], &mut random(0, 0));
    for dimension in 0..dimensions {
        for (pair, rank) in permutation(samples / 2, random).into_iter().enumerate() {
            let value = if random.random() { sizes[rank] } else { -sizes[rank] } as f32;
            table[2 * pair * dimensions + dimension] = value;
            table[(2 * pair + 1) * dimensions + dimension] = -value;
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impossible_index_is_never_picked() {
        assert_eq!(pick(&[0.0, 0.5, 0.499_999, 0.0], 0.0), 1);
        assert_eq!(pick(&[0.0, 0.5, 0.499_999, 0.0], 0.999_999_9), 2);
    }
}
