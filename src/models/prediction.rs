//! What a model says of the treatments at one visit.

use super::inputs::Inputs;
use crate::error::{Error, Result};
use crate::numerics::{best_allowed, column_means, sum_of_rows};

/// The visit at which a treatment is to be chosen.
#[derive(Debug, Clone, Copy)]
pub struct Situation<'a> {
    pub context: &'a [f64],
    pub day: Option<f64>,
    /// One for each treatment, and at least one true.
    pub allowed: &'a [bool],
}

impl Situation<'_> {
    /// The allowed treatment with the highest merit.
    pub fn best(&self, merits: impl IntoIterator<Item = f64>) -> usize {
        best_allowed(merits, self.allowed).0
    }
}

pub enum Prediction<'a> {
    Posterior(Posterior<'a>),
    /// A planner's, which come with no uncertainty.
    Values(Values),
    /// From a baseline that knows nothing of outcomes: the probability of giving each treatment.
    Propensities(Vec<f64>),
}

/// Over each treatment's expected reward.
pub struct Posterior<'a> {
    pub draws: Box<dyn Draws + 'a>,
    /// Turns rewards into outcomes.
    pub inputs: &'a Inputs,
    /// Whether its spread covers the model's error, so that it makes intervals.
    pub is_calibrated: bool,
    /// The probability of each subtype.
    pub subtypes: Option<Vec<f64>>,
    /// Where a continuous latent's posterior is centred.
    pub latent: Option<Vec<f64>>,
    /// For each treatment, whether the records lack it for patients like this one. Empty where the model cannot tell.
    pub extrapolated: Vec<bool>,
}

impl<'a> Posterior<'a> {
    pub fn new(draws: impl Draws + 'a, inputs: &'a Inputs) -> Self {
        Self {
            draws: Box::new(draws),
            inputs,
            is_calibrated: true,
            subtypes: None,
            latent: None,
            extrapolated: Vec::new(),
        }
    }
}

/// A fixed set of numbered samples. The probabilities that follow from them are therefore exact: the propensity in an
/// answer is the very one that its treatment was drawn with.
pub trait Draws {
    /// A power of two up to 256.
    fn sample_count(&self) -> usize;

    /// How many samples to average, unless the protocol says.
    fn advised_draws(&self) -> u32;

    /// What samples are counted from, so that single precision keeps close treatments apart.
    fn origin(&self) -> f64 {
        0.0
    }

    /// Each treatment's expected reward under each of these samples, less the origin: (numbers, treatments).
    fn samples(&self, numbers: &[usize]) -> Result<Vec<f32>>;

    fn all_samples(&self) -> Result<Vec<f32>> {
        self.samples(&Vec::from_iter(0..self.sample_count()))
    }

    /// A posterior may know a shorter way to this than through each sample.
    fn sum_of_samples(&self, numbers: &[usize]) -> Result<Vec<f32>> {
        Ok(sum_of_rows(&self.samples(numbers)?, numbers.len()))
    }

    /// The exact posterior mean, where it is known.
    fn mean(&self) -> Option<Vec<f64>> {
        None
    }
}

/// Each list has one entry a treatment.
#[derive(Default)]
pub struct Values {
    /// More is better.
    pub merits: Vec<f64>,
    /// The next outcome.
    pub expected: Option<Vec<f64>>,
    /// The discounted sum of outcomes.
    pub long_term: Option<Vec<f64>>,
    /// The weight on the POMDP, as against the kernel.
    pub phi: Option<f64>,
}

impl Prediction<'_> {
    /// What ranks the treatments: more is better.
    pub fn merits(&self) -> Result<Vec<f64>> {
        match self {
            Self::Posterior(Posterior { draws, .. }) => {
                draws.mean().map_or_else(|| Ok(column_means(&draws.all_samples()?, draws.sample_count())), Ok)
            }
            Self::Values(Values { merits, .. }) | Self::Propensities(merits) => Ok(merits.clone()),
        }
    }

    /// Fails unless every number is finite.
    pub fn check(&self) -> Result<()> {
        let others: Vec<f64> = match self {
            Self::Posterior(Posterior { draws, subtypes, .. }) => {
                draws.all_samples()?.into_iter().map(f64::from).chain(subtypes.iter().flatten().copied()).collect()
            }
            Self::Values(Values { expected, long_term, phi, .. }) => {
                expected.iter().chain(long_term).flatten().chain(phi).copied().collect()
            }
            Self::Propensities(_) => Vec::new(),
        };
        check_finite(self.merits()?.iter().chain(&others))
    }

    /// Each treatment's expected outcome.
    pub fn expected(self) -> Result<Option<Vec<f64>>> {
        Ok(match self {
            Self::Posterior(Posterior { inputs, .. }) => Some(inputs.outcomes(&self.merits()?)),
            Self::Values(values) => values.expected,
            Self::Propensities(_) => None,
        })
    }
}

pub fn check_finite<'a>(mut numbers: impl Iterator<Item = &'a f64>) -> Result<()> {
    numbers
        .all(|number| number.is_finite())
        .then_some(())
        .ok_or_else(|| Error::internal("the model's answer is not a number"))
}
