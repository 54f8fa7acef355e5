//! A posterior that is a mixture of Gaussians with one shared covariance.

use super::inputs::Inputs;
use super::{Draws, Posterior, Prediction};
use crate::domain::Likelihood;
use crate::error::Result;
use crate::numerics::{pick, sum_of_rows};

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
    /// Where a reward is not the value plus noise: its likelihood, and the variance that is added to the value first.
    pub link: Option<(&'static dyn Likelihood, f64)>,
    /// From `noise_table(SAMPLES, treatments + 1)`.
    pub noise: &'a [f32],
    pub draws: u32,
    /// As in [`Draws`]. Zero where there is a link.
    pub origin: f64,
    /// As in [`Posterior`].
    pub extrapolated: Vec<bool>,
}

/// The packed lower Cholesky factor. A direction without variance gets a column of zeros.
fn root(covariance: Vec<f64>, size: usize) -> Vec<f64> {
    let mut root = covariance;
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

/// How independent noise moves each treatment's value.
struct Spread<'a> {
    tried: &'a [usize],
    /// The packed root of the covariance, over the common shift and then each of `tried`.
    root: Vec<f64>,
    /// For each treatment. Zero for those in `tried`, whose own variance is in the root.
    apart: Vec<f32>,
}

impl Spread<'_> {
    /// `noise` holds the common source, and then one for each treatment.
    #[inline(always)]
    fn add(&self, values: &mut [f32], noise: &[f32]) {
        let common = self.root[0] as f32 * noise[0];
        values
            .iter_mut()
            .zip(&self.apart)
            .zip(&noise[1..])
            .for_each(|((value, apart), own)| *value += common + apart * own);
        for (slot, &treatment) in (1..).zip(self.tried) {
            let loadings = &self.root[packed(slot, 0)..=packed(slot, slot)];
            let of_tried =
                loadings[1..].iter().zip(self.tried).map(|(&loading, &source)| loading as f32 * noise[source + 1]);
            values[treatment] += of_tried.fold(loadings[0] as f32 * noise[0], |sum, term| sum + term);
        }
    }
}

impl<'a> Gaussians<'a> {
    /// As a prediction whose components are subtypes.
    pub fn of_subtypes(mut self, inputs: &'a Inputs) -> Prediction<'a> {
        let (subtypes, extrapolated) = (Some(self.weights.clone()), std::mem::take(&mut self.extrapolated));
        Prediction::Posterior(Posterior { subtypes, extrapolated, ..Posterior::new(self, inputs) })
    }

    fn spread(&self) -> Spread<'_> {
        let mut covariance = self.covariance.clone();
        let mut apart: Vec<f32> = self.apart.iter().map(|&variance| (variance as f32).sqrt()).collect();
        for (slot, &treatment) in (1..).zip(&self.tried) {
            covariance[packed(slot, slot)] += self.apart[treatment];
            apart[treatment] = 0.0;
        }
        Spread { tried: &self.tried, root: root(covariance, self.tried.len() + 1), apart }
    }

    /// The means under a sample's subtype.
    fn means_at(&self, number: usize) -> &[f64] {
        &self.means[pick(&self.weights, (number as f64 + 0.5) / SAMPLES as f64) * self.apart.len()..]
    }

    fn noise_at(&self, number: usize) -> &[f32] {
        &self.noise[number * (self.apart.len() + 1)..]
    }

    fn variance(&self, treatment: usize) -> f64 {
        let slot = self.tried.iter().position(|&tried| tried == treatment).map(|index| index + 1);
        let joint =
            slot.map_or(0.0, |slot| self.covariance[packed(slot, slot)] + 2.0 * self.covariance[packed(slot, 0)]);
        self.covariance[0] + joint + self.apart[treatment]
    }
}

impl Draws for Gaussians<'_> {
    fn sample_count(&self) -> usize {
        SAMPLES
    }

    fn advised_draws(&self) -> u32 {
        self.draws
    }

    fn origin(&self) -> f64 {
        self.origin
    }

    fn samples(&self, numbers: &[usize]) -> Result<Vec<f32>> {
        let (spread, treatments) = (self.spread(), self.apart.len());
        let mut values = vec![0.0; numbers.len() * treatments];
        for (row, &number) in values.chunks_exact_mut(treatments).zip(numbers) {
            row.iter_mut().zip(self.means_at(number)).for_each(|(value, &mean)| *value = (mean - self.origin) as f32);
            spread.add(row, self.noise_at(number));
        }
        if let Some((likelihood, noise)) = self.link {
            values.iter_mut().for_each(|value| *value = likelihood.expected(f64::from(*value), noise) as f32);
        }
        Ok(values)
    }

    /// Without a link, a sample is linear in its noise, so the noise can be summed first.
    fn sum_of_samples(&self, numbers: &[usize]) -> Result<Vec<f32>> {
        if self.link.is_some() {
            return Ok(sum_of_rows(&self.samples(numbers)?, numbers.len()));
        }
        let (mut sum, mut noise) = (vec![0.0; self.apart.len()], vec![0.0; self.apart.len() + 1]);
        for &number in numbers {
            sum.iter_mut().zip(self.means_at(number)).for_each(|(sum, &mean)| *sum += (mean - self.origin) as f32);
            noise.iter_mut().zip(self.noise_at(number)).for_each(|(sum, noise)| *sum += noise);
        }
        self.spread().add(&mut sum, &noise);
        Ok(sum)
    }

    fn mean(&self) -> Option<Vec<f64>> {
        let treatments = self.apart.len();
        let mean = |treatment: usize| {
            let link = self.link.map(|(likelihood, noise)| (likelihood, noise + self.variance(treatment)));
            let values = self.means.iter().skip(treatment).step_by(treatments);
            values
                .zip(&self.weights)
                .map(|(&value, weight)| weight * link.map_or(value, |(link, variance)| link.expected(value, variance)))
                .sum()
        };
        Some((0..treatments).map(mean).collect())
    }
}
