//! A posterior that is a mixture of Gaussians with one shared covariance.

use super::selection::Posterior;
use crate::error::Result;
use crate::maths::{normal_cdf, pick};

pub const SAMPLES: usize = 256;

/// Where entry (i, j) of a symmetric matrix stands when only its lower triangle is kept, row by row.
#[inline(always)]
pub fn packed(i: usize, j: usize) -> usize {
    let (high, low) = (i.max(j), i.min(j));
    high * (high + 1) / 2 + low
}

/// A treatment's value is its mean under a subtype, plus a shift common to all treatments, plus its own departure.
/// Only the shift and the departures of `tried` treatments are correlated, which keeps many treatments cheap.
pub struct Gaussians<'a> {
    pub weights: Vec<f64>,
    /// (subtypes, treatments)
    pub means: Vec<f64>,
    pub tried: Vec<usize>,
    /// Packed, over the common shift and then each of `tried`.
    pub covariance: Vec<f64>,
    /// For each treatment, the variance that is independent of all that.
    pub apart: Vec<f64>,
    /// For a yes/no outcome, the variance that the value meets before its sign is seen.
    pub probit_noise: Option<f64>,
    /// From `noise_table(SAMPLES, treatments + 1)`.
    pub noise: &'a [f32],
    pub draws: u32,
}

/// The packed lower Cholesky factor. A direction without variance gets a column of zeros.
fn root(covariance: &[f64], size: usize) -> Vec<f64> {
    let mut root = covariance.to_vec();
    for i in 0..size {
        for j in 0..=i {
            let (row_i, row_j) = (packed(i, 0), packed(j, 0));
            let left = root[row_i + j] - (0..j).map(|k| root[row_i + k] * root[row_j + k]).sum::<f64>();
            root[row_i + j] = match (i == j, root[row_j + j]) {
                (true, _) => left.max(0.0).sqrt(),
                (false, pivot) if pivot > 1e-9 => left / pivot,
                (false, _) => 0.0,
            };
        }
    }
    root
}

impl Gaussians<'_> {
    fn variance(&self, treatment: usize) -> f64 {
        let slot = self.tried.iter().position(|&tried| tried == treatment).map(|index| index + 1);
        let joint =
            slot.map_or(0.0, |slot| self.covariance[packed(slot, slot)] + 2.0 * self.covariance[packed(slot, 0)]);
        self.covariance[0] + joint + self.apart[treatment]
    }
}

/// The mean of a reward of ±1 that is the sign of `value` plus noise.
fn signed_chance(value: f64, variance: f64) -> f64 {
    2.0 * normal_cdf(value / variance.sqrt()) - 1.0
}

impl Posterior for Gaussians<'_> {
    fn sample_count(&self) -> usize {
        SAMPLES
    }

    fn draws(&self) -> u32 {
        self.draws
    }

    fn samples(&self, numbers: &[usize]) -> Result<Vec<f32>> {
        let (treatments, size) = (self.apart.len(), self.tried.len() + 1);
        let mut covariance = self.covariance.clone();
        // (sources of noise, treatments): how the common source and each tried treatment's move every treatment.
        let mut loadings = vec![0.0_f32; size * treatments];
        let mut apart: Vec<f32> = self.apart.iter().map(|variance| variance.sqrt() as f32).collect();
        for (slot, &treatment) in (1..).zip(&self.tried) {
            covariance[packed(slot, slot)] += self.apart[treatment];
            apart[treatment] = 0.0;
        }
        let root = root(&covariance, size);
        loadings[..treatments].fill(root[0] as f32);
        for (slot, &treatment) in (1..).zip(&self.tried) {
            (0..=slot)
                .for_each(|source| loadings[source * treatments + treatment] += root[packed(slot, source)] as f32);
        }
        let mut values = vec![0.0; numbers.len() * treatments];
        for (row, &number) in values.chunks_exact_mut(treatments).zip(numbers) {
            let subtype = pick(&self.weights, (number as f64 + 0.5) / SAMPLES as f64);
            let (means, noise) = (&self.means[subtype * treatments..], &self.noise[number * (treatments + 1)..]);
            for (((value, &mean), apart), noise) in row.iter_mut().zip(means).zip(&apart).zip(&noise[1..]) {
                *value = mean as f32 + apart * noise;
            }
            let sources = [noise[0]].into_iter().chain(self.tried.iter().map(|&treatment| noise[treatment + 1]));
            for (source, loadings) in sources.zip(loadings.chunks_exact(treatments)) {
                row.iter_mut().zip(loadings).for_each(|(value, loading)| *value += source * loading);
            }
        }
        if let Some(noise) = self.probit_noise {
            values.iter_mut().for_each(|value| *value = signed_chance(f64::from(*value), noise) as f32);
        }
        Ok(values)
    }

    fn mean(&self) -> Option<Vec<f64>> {
        let treatments = self.apart.len();
        let mean = |treatment: usize| {
            let variance = self.probit_noise.map(|noise| noise + self.variance(treatment));
            let values = self.means.iter().skip(treatment).step_by(treatments);
            values
                .zip(&self.weights)
                .map(|(&value, weight)| weight * variance.map_or(value, |v| signed_chance(value, v)))
                .sum()
        };
        Some((0..treatments).map(mean).collect())
    }
}
