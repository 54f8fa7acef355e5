//! Observations as discrete symbols, for the POMDP and for comparing likelihoods.

use serde::{Deserialize, Serialize};

const BINS: usize = 8;

/// How one feature, or the reward, is cut into bins, and how it moves from visit to visit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Factor {
    edges: Vec<f64>,
    /// The mean of each bin.
    pub centres: Vec<f64>,
    pub motion: Motion,
    /// Whether the POMDP is blind to it.
    pub hidden: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Motion {
    Fixed,
    /// Among a few values.
    Jumps,
    /// This share of a difference between two patients remains at their next visits.
    Drifts {
        persistence: f64,
    },
}

impl Factor {
    /// From all of its known values, and its (before, after) pairs. A category has a bin for each value.
    pub fn fit(mut values: Vec<f64>, steps: &[(f64, f64)], is_category: bool) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let few = is_category || values.chunk_by(|a, b| a == b).nth(BINS).is_none();
        let (mut bins, mut start) = (Vec::new(), 0);
        while start < values.len() {
            let last = if few { start } else { (start + values.len() / BINS).min(values.len() - 1) };
            let end = values.partition_point(|&value| value <= values[last]);
            bins.push(&values[start..end]);
            start = end;
        }
        let mean = |of: &dyn Fn(&(f64, f64)) -> f64| steps.iter().map(of).sum::<f64>() / steps.len() as f64;
        let (before, after) = (mean(&|step| step.0), mean(&|step| step.1));
        let persistence =
            mean(&|step| (step.0 - before) * (step.1 - after)) / (mean(&|step| (step.0 - before).powi(2)) + 1e-12);
        Self {
            edges: bins.windows(2).map(|pair| (pair[0][pair[0].len() - 1] + pair[1][0]) / 2.0).collect(),
            centres: bins.iter().map(|bin| bin.iter().sum::<f64>() / bin.len() as f64).collect(),
            motion: match steps.iter().all(|(before, after)| before == after) {
                true => Motion::Fixed,
                false if few => Motion::Jumps,
                false => Motion::Drifts { persistence: persistence.clamp(0.0, 1.0) },
            },
            hidden: false,
        }
    }

    pub fn bin(&self, value: f64) -> Option<usize> {
        (!value.is_nan() && !self.centres.is_empty()).then(|| self.edges.partition_point(|&edge| edge < value))
    }

    pub fn is_sound(&self) -> bool {
        let persists = !matches!(self.motion, Motion::Drifts { persistence } if !(0.0..=1.0).contains(&persistence));
        persists
            && self.edges.len() == self.centres.len().saturating_sub(1)
            && self.centres.iter().all(|centre| centre.abs() <= 1e4)
    }
}

/// The factors of an observation: each feature, and last the reward that came with it.
pub struct Alphabet {
    pub factors: Vec<Factor>,
    /// The first symbol of each factor, and one past the last.
    pub starts: Vec<usize>,
}

impl Alphabet {
    pub fn new(factors: Vec<Factor>) -> Self {
        let ends = factors.iter().scan(0, |end, factor| {
            *end += factor.centres.len();
            Some(*end)
        });
        Self { starts: [0].into_iter().chain(ends).collect(), factors }
    }

    pub fn size(&self) -> usize {
        self.starts[self.factors.len()]
    }

    /// The symbols that the POMDP sees.
    pub fn symbols(&self, known: &[f64], reward: Option<f64>) -> impl Iterator<Item = usize> {
        let values = known.iter().copied().chain([reward.unwrap_or(f64::NAN)]);
        let seen = self.factors.iter().zip(&self.starts).zip(values).filter(|((factor, _), _)| !factor.hidden);
        seen.filter_map(|((factor, start), value)| Some(start + factor.bin(value)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_has_a_bin_and_bins_keep_their_order() {
        let factor = Factor::fit((0..100).map(f64::from).collect(), &[], false);
        let bins: Vec<usize> = (-10..110).filter_map(|value| factor.bin(value.into())).collect();
        assert_eq!(bins.len(), 120);
        assert!(bins.is_sorted());
        assert_eq!([bins[0], bins[119]], [0, BINS - 1]);
        assert_eq!(factor.bin(f64::NAN), None);
    }

    #[test]
    fn a_features_motion_follows_from_its_steps() {
        let motion = |steps: &[(f64, f64)], is_category| {
            Factor::fit((0..20).map(f64::from).collect(), steps, is_category).motion
        };
        assert_eq!(motion(&[(1.0, 1.0), (2.0, 2.0)], false), Motion::Fixed);
        assert_eq!(motion(&[(1.0, 2.0)], true), Motion::Jumps);
        let halves = motion(&[(0.0, 0.0), (8.0, 4.0)], false);
        assert!(matches!(halves, Motion::Drifts { persistence } if (persistence - 0.5).abs() < 1e-9));
    }
}
