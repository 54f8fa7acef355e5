//! The estimators, as SCOPE-RL defines them. With W_t the running product of ratios and W_{−1} = 1:
//!
//! ```text
//! IS = W_T Σ γᵗ r_t      per-decision IS = Σ γᵗ W_t r_t      DR = Σ γᵗ [W_t (r_t − Q_t) + W_{t−1} V_t]
//! ```
//!
//! each as a mean over patients. The weighted forms divide W_t by its own mean.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use rand::RngExt;
use rayon::prelude::*;

use crate::numerics::random;

const RESAMPLES: u64 = 1_000;
const COUNTS_AT_ONCE: usize = 4_000_000;
pub const NAMES: [&str; 6] = ["is", "pdis", "wis", "wpdis", "dr", "wdr"];

/// One visit of one patient.
#[derive(Debug, Clone, Copy, Default)]
pub struct Step {
    /// ln W_t for the policy under test.
    pub log_weight: f64,
    /// The same for the care that was given, which differs from zero only by censoring.
    pub log_observed_weight: f64,
    pub outcome: f64,
    pub q: f64,
    pub v: f64,
}

/// A weight near the largest number leaves an effective sample of one, whatever its exact size.
pub fn weight(log_weight: f64) -> f64 {
    log_weight.min(300.0).exp()
}

/// What every estimator needs of a patient, so that a resample is one weighted sum.
///
/// For each step: W_t, γᵗ W_t r_t, γᵗ W_t Q_t, γᵗ W_{t−1} V_t, and the first two for observed care. Last comes W_T Σ γᵗ r_t.
pub struct Contributions(Vec<f64>);

const TERMS: usize = 6;

impl Contributions {
    pub fn new(steps: &[Step], discount: f64) -> Self {
        let (mut terms, mut before, mut factor, mut total) =
            (Vec::with_capacity(TERMS * steps.len() + 1), 1.0, 1.0, 0.0);
        for step in steps {
            let (now, observed, outcome) =
                (weight(step.log_weight), weight(step.log_observed_weight), factor * step.outcome);
            terms.extend([
                now,
                now * outcome,
                factor * now * step.q,
                factor * before * step.v,
                observed,
                observed * outcome,
            ]);
            (before, factor, total) = (now, factor * discount, total + outcome);
        }
        terms.push(before * total);
        Self(terms)
    }
}

/// The values of [`NAMES`], and then that of observed care, from the patients' mean terms.
fn values(means: &[f64]) -> [f64; 7] {
    let (steps, is) = (means.as_chunks::<TERMS>().0, means[means.len() - 1]);
    let ([mut pdis, mut wpdis, mut dr, mut wdr, mut observed], mut before) = ([0.0; 5], 1.0);
    for &[weight, outcome, q, v, observed_weight, observed_outcome] in steps {
        pdis += outcome;
        wpdis += outcome / weight;
        dr += outcome - q + v;
        wdr += (outcome - q) / weight + v / before;
        observed += observed_outcome / observed_weight;
        before = weight;
    }
    [is, pdis, is / before, wpdis, dr, wdr, observed]
}

/// An estimator on all the patients, and on each resample of them. It is not finite on one that has no weight.
#[derive(Clone)]
pub struct Bootstrap {
    pub value: f64,
    pub resamples: Vec<f64>,
}

pub struct Estimates {
    pub by_name: [Bootstrap; 6],
    pub observed: Bootstrap,
}

/// The resamples depend only on the number of patients, so those of two policies are paired.
pub fn estimate(patients: &[Contributions]) -> Estimates {
    let count = patients.len();
    let terms = Mat::from_fn(patients[0].0.len(), count, |term, patient| patients[patient].0[term]);
    // Each column of `counts` says how often a sample holds each patient.
    let of_samples = |counts: Mat<f64>| -> Vec<[f64; 7]> {
        let mut means = Mat::zeros(terms.nrows(), counts.ncols());
        matmul(&mut means, Accum::Replace, &terms, &counts, 1.0 / count as f64, Par::Seq);
        (0..counts.ncols()).map(|sample| values(means.col_as_slice(sample))).collect()
    };
    let resample = |numbers: &[u64]| {
        let mut counts = Mat::zeros(count, numbers.len());
        for (sample, &number) in numbers.iter().enumerate() {
            let (counts, random) = (counts.col_as_slice_mut(sample), &mut random(0, number));
            (0..count).for_each(|_| counts[random.random_range(0..count)] += 1.0);
        }
        of_samples(counts)
    };
    let whole = of_samples(Mat::ones(count, 1))[0];
    let resamples: Vec<_> = Vec::from_iter(0..RESAMPLES)
        .par_chunks((COUNTS_AT_ONCE / count).clamp(1, 125))
        .flat_map_iter(resample)
        .collect();
    let bootstrap = |index: usize| Bootstrap {
        value: whole[index],
        resamples: resamples.iter().map(|values| values[index]).collect(),
    };
    Estimates { by_name: std::array::from_fn(bootstrap), observed: bootstrap(6) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::{Moments, normal};

    #[test]
    fn the_estimators_match_a_worked_example() {
        let step =
            |weight: f64, outcome, q, v| Step { log_weight: weight.ln(), log_observed_weight: 0.0, outcome, q, v };
        let patients = [
            [step(2.0, 1.0, 2.0, 3.0), step(4.0, 2.0, 1.0, 1.0)],
            [step(0.5, 3.0, 4.0, 3.0), step(0.0, 4.0, 2.0, 2.0)],
        ];
        let estimates = estimate(&patients.map(|steps| Contributions::new(&steps, 0.5)));
        let values: Vec<f64> =
            estimates.by_name.iter().chain([&estimates.observed]).map(|estimate| estimate.value).collect();
        // For example DR = ((2·(1 − 2) + 3) + ½·(4·(2 − 1) + 2·1) + (½·(3 − 4) + 3) + ½·(0 + ½·2)) / 2.
        let expected = [4.0, 3.75, 2.0, 2.4, 3.5, 3.1, 3.5];
        assert!(values.iter().zip(expected).all(|(value, expected)| (value - expected).abs() < 1e-12), "{values:?}");
    }

    #[test]
    fn observed_care_is_reweighted_for_those_who_left() {
        let patient = |weight: f64, outcome| {
            Contributions::new(&[Step { log_observed_weight: weight.ln(), outcome, ..Step::default() }], 1.0)
        };
        assert!((estimate(&[patient(1.0, 2.0), patient(3.0, 6.0)]).observed.value - 5.0).abs() < 1e-12);
    }

    #[test]
    fn resamples_spread_by_the_standard_error() {
        let (count, random) = (4_000, &mut random(5, 0));
        let steps: Vec<Step> = (0..count).map(|_| Step { outcome: 3.0 + normal(random), ..Step::default() }).collect();
        let patients: Vec<Contributions> = steps.iter().map(|&step| Contributions::new(&[step], 1.0)).collect();
        let exact: Moments = steps.iter().map(|step| step.outcome).collect();
        let found = estimate(&patients).observed;
        assert!((found.value - exact.mean).abs() < 1e-9);
        assert!((found.resamples.into_iter().collect::<Moments>().sd() / exact.standard_error() - 1.0).abs() < 0.1);
    }
}
