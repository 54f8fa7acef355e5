//! The kernel: training visits, found by the likeness of the histories that led to them.

use std::ops::Range;

use super::symbols::{Factor, Motion};
use crate::error::Result;
use crate::numerics::{Arrays, damaged, normalise, vectorised};

pub const EMBEDDING: usize = 32;
pub const NEIGHBOURS: usize = 24;

/// A training visit, and what followed it.
#[derive(Clone)]
pub struct Case {
    pub treatment: usize,
    pub reward: f64,
    /// The discounted rewards of the next few visits, this one included.
    pub long_term: f64,
    /// (feature, before, after) for each feature that had changed at the next visit.
    pub changes: Vec<[f32; 3]>,
    /// Only training knows it.
    pub patient: Option<usize>,
}

/// Cases are in the order of their treatments.
pub struct Kernel {
    pub cases: Vec<Case>,
    embeddings: Vec<[f32; EMBEDDING]>,
}

/// The nearest cases, nearest first.
pub struct Neighbours<'a> {
    pub cases: Vec<&'a Case>,
    pub distances: Vec<f32>,
    pub weights: Vec<f64>,
}

impl Kernel {
    pub fn new(mut cases: Vec<(Case, [f32; EMBEDDING])>) -> Self {
        cases.sort_by_key(|(case, _)| case.treatment);
        let (cases, embeddings) = cases.into_iter().unzip();
        Self { cases, embeddings }
    }

    pub fn who_took(&self, treatment: usize) -> Range<usize> {
        self.cases.partition_point(|case| case.treatment < treatment)
            ..self.cases.partition_point(|case| case.treatment <= treatment)
    }

    /// In training, a patient is `apart` from their own cases, or the kernel would always win.
    pub fn nearest(
        &self,
        embedding: &[f32],
        among: Range<usize>,
        count: usize,
        apart: Option<usize>,
    ) -> Neighbours<'_> {
        let (mut nearest, mut farthest) = (Vec::<(f32, usize)>::with_capacity(count + 1), f32::INFINITY);
        let embedding: &[f32; EMBEDDING] = embedding.try_into().expect("embeddings have one size");
        vectorised(
            #[inline(always)]
            || {
                for (index, other) in among.clone().zip(&self.embeddings[among]) {
                    let square = |i: usize| (other[i] - embedding[i]) * (other[i] - embedding[i]);
                    let lanes: [f32; 8] =
                        std::array::from_fn(|i| square(i) + square(i + 8) + square(i + 16) + square(i + 24));
                    let squared =
                        (lanes[0] + lanes[4]) + (lanes[2] + lanes[6]) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
                    let is_nearer = squared < farthest
                        || (squared == farthest
                            && nearest.last().is_some_and(|last| scrambled(index) < scrambled(last.1)));
                    if is_nearer && (apart.is_none() || self.cases[index].patient != apart) {
                        nearest.insert(
                            nearest.partition_point(|near| (near.0, scrambled(near.1)) < (squared, scrambled(index))),
                            (squared, index),
                        );
                        nearest.truncate(count);
                        farthest = if nearest.len() == count { nearest[count - 1].0 } else { f32::INFINITY };
                    }
                }
            },
        );
        // A Gaussian kernel as wide as the neighbourhood.
        let width = nearest.last().map_or(1.0, |far| f64::from(far.0) + 1e-9);
        let mut weights: Vec<f64> = nearest.iter().map(|near| (-2.0 * f64::from(near.0) / width).exp()).collect();
        normalise(&mut weights);
        let (distances, cases) = nearest.iter().map(|&(squared, index)| (squared.sqrt(), &self.cases[index])).unzip();
        Neighbours { cases, distances, weights }
    }

    /// Each treatment's long-term reward among the neighbours, shrunk to their mean. One that none took comes last.
    pub fn long_term_rewards(
        &self,
        embedding: &[f32],
        treatments: usize,
        apart: Option<usize>,
    ) -> (Vec<f64>, Neighbours<'_>) {
        const SHRINKAGE: f64 = 3.0;
        let count = (self.cases.len() / 100).clamp(NEIGHBOURS, 400);
        let (neighbours, mut sums) =
            (self.nearest(embedding, 0..self.cases.len(), count, apart), vec![[0.0; 2]; treatments]);
        let mean = neighbours.mean(|case| case.long_term);
        for (case, weight) in neighbours.cases.iter().zip(&neighbours.weights) {
            crate::numerics::add_scaled(
                &mut sums[case.treatment],
                weight * count as f64,
                &[1.0, case.long_term - mean],
            );
        }
        (
            sums.iter()
                .map(|&[weight, sum]| if weight > 0.0 { mean + sum / (weight + SHRINKAGE) } else { -1e6 })
                .collect(),
            neighbours,
        )
    }

    pub fn save(&self, arrays: &mut Arrays) {
        let facts =
            |case: &Case| [case.treatment as f32, case.reward as f32, case.long_term as f32, case.changes.len() as f32];
        arrays.insert("kernel.cases", &[self.cases.len(), 4], self.cases.iter().flat_map(facts).collect());
        arrays.insert("kernel.embeddings", &[self.cases.len(), EMBEDDING], self.embeddings.as_flattened().to_vec());
        let changes: Vec<f32> = self.cases.iter().flat_map(|case| case.changes.as_flattened()).copied().collect();
        arrays.insert("kernel.changes", &[changes.len() / 3, 3], changes);
    }

    pub fn load(arrays: &Arrays, cases: usize, treatments: usize, features: usize) -> Result<Self> {
        let facts = arrays.get("kernel.cases", &[cases, 4])?.as_chunks::<4>().0;
        let embeddings = arrays.get("kernel.embeddings", &[cases, EMBEDDING])?.as_chunks().0;
        let mut changes =
            arrays.get("kernel.changes", &[facts.iter().map(|facts| facts[3] as usize).sum(), 3])?.as_chunks::<3>().0;
        if facts.iter().any(|facts| facts[0] as usize >= treatments)
            || changes.iter().any(|change| change[0] as usize >= features)
        {
            return Err(damaged("its kernel names a treatment or feature that does not exist"));
        }
        let case = |&[treatment, reward, long_term, count]: &[f32; 4]| {
            let own = changes.split_off(..count as usize).expect("the counts were summed");
            Case {
                treatment: treatment as usize,
                reward: reward.into(),
                long_term: long_term.into(),
                changes: own.to_vec(),
                patient: None,
            }
        };
        Ok(Self::new(facts.iter().map(case).zip(embeddings.iter().copied()).collect()))
    }
}

/// Breaks ties among equal histories, which would otherwise all go to the first treatment.
#[inline(always)]
fn scrambled(index: usize) -> u32 {
    (index as u32).wrapping_mul(0x9E37_79B9)
}

impl Neighbours<'_> {
    pub fn mean(&self, of: impl Fn(&Case) -> f64) -> f64 {
        self.cases.iter().zip(&self.weights).map(|(case, weight)| weight * of(case)).sum()
    }
}

impl Case {
    /// Another patient's features after the changes of this case. What did not change for it stays as it is for them.
    pub fn applied_to(&self, known: &[f64], factors: &[Factor]) -> Vec<f64> {
        let mut next = known.to_vec();
        for [feature, before, after] in self.changes.iter().map(|change| change.map(f64::from)) {
            let (factor, gap) = (&factors[feature as usize], known[feature as usize] - before);
            // A lowest bin of one value is a detection limit, which is the same for everyone.
            let at_limit = factor.centres.first().is_some_and(|lowest| (after - lowest).abs() < 2e-3);
            next[feature as usize] = match factor.motion {
                Motion::Drifts { persistence } if !at_limit && !gap.is_nan() => after + persistence * gap,
                _ => after,
            };
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::{normal, random};

    #[test]
    fn neighbours_are_the_nearest_of_other_patients() {
        let random = &mut random(3, 0);
        let mut point = || -> [f32; EMBEDDING] { std::array::from_fn(|_| normal(random) as f32) };
        let case = |index: usize| Case {
            treatment: 0,
            reward: index as f64,
            long_term: 0.0,
            changes: Vec::new(),
            patient: Some(index % 4),
        };
        let (points, query) = ([(); 200].map(|()| point()), point());
        let kernel = Kernel::new((0..200).map(case).zip(points).collect());

        let distance = |index: usize| points[index].iter().zip(query).map(|(a, b)| (a - b).powi(2)).sum::<f32>();
        let mut sorted: Vec<usize> = (0..200).filter(|index| index % 4 != 1).collect();
        sorted.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        let found = kernel.nearest(&query, 0..200, 10, Some(1));
        assert_eq!(Vec::from_iter(found.cases.iter().map(|case| case.reward as usize)), sorted[..10]);
    }
}
