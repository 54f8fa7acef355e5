//! What the training data left unknown about the weights, in the form that serving needs.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};

use super::weights::Weights;
use crate::error::{Error, Result};
use crate::models::examples::Examples;
use crate::numerics::{Arrays, add_scaled, argmax, damaged, dot, vectorised};

pub struct Uncertainty {
    /// For each treatment, the variance of its effect in a subtype.
    pub effects: Vec<f64>,
    /// (treatments, modifiers): the variance of each head.
    heads: Vec<f64>,
    /// (2, inputs, inputs): the covariance of the prognosis's weights, at first visits and at later ones.
    prognosis: Vec<f64>,
}

/// Laplace's posterior over the weights, asked about treatments.
///
/// Only differences between treatments are determined, so each is set against the mix given in training.
pub struct Contrasts<'a> {
    pub weights: &'a Weights,
    pub covariance: Mat<f64>,
    /// Each treatment's share of the visits.
    pub mix: Vec<f64>,
}

impl Contrasts<'_> {
    /// The mean and variance of each treatment's contrast, where `terms` gives a treatment as (weight, coefficient).
    pub fn of(&self, terms: impl Fn(usize) -> Vec<(usize, f64)>) -> Vec<(f64, f64)> {
        let terms: Vec<_> = (0..self.mix.len()).map(terms).collect();
        let means: Vec<f64> =
            terms.iter().map(|terms| terms.iter().map(|&(i, x)| x * self.weights.values[i]).sum()).collect();
        let with_mix: Vec<f64> = terms
            .iter()
            .map(|a| terms.iter().zip(&self.mix).map(|(b, share)| share * self.between(a, b)).sum())
            .collect();
        let (mix_mean, mix_variance) = (dot(&means, &self.mix), dot(&with_mix, &self.mix));
        let contrast = |a: usize| {
            (means[a] - mix_mean, (self.between(&terms[a], &terms[a]) - 2.0 * with_mix[a] + mix_variance).max(0.0))
        };
        (0..terms.len()).map(contrast).collect()
    }

    /// The contrasts of effects, averaged over subtypes with these shares.
    pub fn of_effects(&self, shares: &[f64]) -> Vec<(f64, f64)> {
        self.of(|treatment| {
            let responses =
                self.weights.responses_to(treatment).zip(shares.iter().copied()).filter(|&(_, share)| share > 0.0);
            responses.chain([(self.weights.layout.effects.start + treatment, 1.0)]).collect()
        })
    }

    /// The contrasts of one modifier's heads.
    pub fn of_modifier(&self, modifier: usize) -> Vec<(f64, f64)> {
        self.of(|treatment| vec![(self.weights.heads_of(treatment).start + modifier, 1.0)])
    }

    pub fn of_subtype(&self, subtype: usize) -> Vec<(f64, f64)> {
        self.of_effects(&(0..self.weights.shape.subtypes).map(|other| f64::from(other == subtype)).collect::<Vec<_>>())
    }

    /// One variance for each treatment's effect, though subtypes have their own and errors are correlated. It is
    /// the treatment's part in the variance of its gap to its best rival, weighted to the subtypes where it contends.
    fn where_it_matters(&self, shares: &[f64]) -> Vec<f64> {
        let (weights, mut sums) = (self.weights, vec![[0.0; 2]; self.mix.len()]);
        for (subtype, share) in shares.iter().enumerate() {
            let contrasts = self.of_subtype(subtype);
            let own = self.as_independent(contrasts.clone());
            let terms = |a: usize, sign: f64| {
                [(weights.layout.effects.start + a, sign), (weights.responses_to(a).start + subtype, sign)]
            };
            for (a, sums) in sums.iter_mut().enumerate() {
                let rival = argmax((0..own.len()).map(|b| if b == a { f64::NAN } else { contrasts[b].0 }));
                let gap = [terms(a, 1.0), terms(rival, -1.0)].concat();
                let variance = self.between(&gap, &gap).max(1e-12);
                let behind = (contrasts[rival].0 - contrasts[a].0).max(0.0);
                let weight = (share + 1e-9) / (1.0 + behind * behind / (4.0 * variance));
                *sums = [sums[0] + weight * variance * own[a] / (own[a] + own[rival] + 1e-18), sums[1] + weight];
            }
        }
        sums.iter().map(|[sum, weight]| sum / weight).collect()
    }

    /// The covariance of two sums of (weight, coefficient) terms.
    fn between(&self, a: &[(usize, f64)], b: &[(usize, f64)]) -> f64 {
        a.iter().flat_map(|&(i, x)| b.iter().map(move |&(j, y)| x * y * self.covariance[(i, j)])).sum()
    }

    /// Variances that, taken as independent, give differences between treatments about their right variance.
    fn as_independent(&self, contrasts: Vec<(f64, f64)>) -> Vec<f64> {
        contrasts.iter().zip(&self.mix).map(|((_, variance), share)| variance / (1.0 - share).max(0.1)).collect()
    }
}

impl Uncertainty {
    pub fn measure(examples: &Examples, contrasts: &Contrasts, shares: &[f64]) -> Result<Self> {
        let weights = contrasts.weights;
        let effects = contrasts.where_it_matters(shares);
        let by_modifier: Vec<_> = (0..weights.shape.modifiers.len())
            .map(|modifier| contrasts.as_independent(contrasts.of_modifier(modifier)))
            .collect();
        let heads = (0..weights.treatments)
            .flat_map(|treatment| by_modifier.iter().map(move |heads| heads[treatment]))
            .collect();
        // A response surface brings its own.
        let prognosis = match weights.shape.is_residual {
            true => vec![0.0; 2 * weights.inputs.pow(2)],
            false => prognosis_covariances(examples, weights)?,
        };
        Ok(Self { effects, heads, prognosis })
    }

    /// The variance of a treatment's heads at these inputs.
    #[inline(always)]
    pub fn of_heads(&self, treatment: usize, modifiers: &[usize], inputs: &[f64]) -> f64 {
        self.heads[treatment * modifiers.len()..]
            .iter()
            .zip(modifiers)
            .map(|(variance, &input)| variance * inputs[input].powi(2))
            .sum()
    }

    pub fn of_prognosis(&self, first_visit: bool, inputs: &[f64]) -> f64 {
        let rows = self.prognosis[if first_visit { 0 } else { inputs.len().pow(2) }..].chunks_exact(inputs.len());
        vectorised(
            #[inline(always)]
            || {
                let mut variance = 0.0_f64;
                for (row, input) in rows.zip(inputs) {
                    variance += input * dot(row, inputs);
                }
                variance.max(0.0)
            },
        )
    }

    pub fn save(&self, weights: &Weights, arrays: &mut Arrays) {
        let [effects, heads, prognosis] = shapes(weights);
        arrays.insert_f64(effects.0, &effects.1, &self.effects);
        arrays.insert_f64(heads.0, &heads.1, &self.heads);
        arrays.insert_f64(prognosis.0, &prognosis.1, &self.prognosis);
    }

    pub fn load(weights: &Weights, arrays: &Arrays) -> Result<Self> {
        let [effects, heads, prognosis] = shapes(weights).map(|(name, shape)| arrays.get_f64(name, &shape));
        let (effects, heads, prognosis) = (effects?, heads?, prognosis?);
        if effects.iter().chain(&heads).any(|&variance| variance < 0.0) {
            return Err(damaged("it holds a negative variance"));
        }
        Ok(Self { effects, heads, prognosis })
    }
}

fn shapes(weights: &Weights) -> [(&'static str, Vec<usize>); 3] {
    [
        ("uncertainty.effects", vec![weights.treatments]),
        ("uncertainty.heads", vec![weights.treatments, weights.shape.modifiers.len()]),
        ("uncertainty.prognosis", vec![2, weights.inputs, weights.inputs]),
    ]
}

/// As in least squares: (XᵀX / σ² + prior precision)⁻¹, with σ² the variance that a prediction cannot remove.
fn prognosis_covariances(examples: &Examples, weights: &Weights) -> Result<Vec<f64>> {
    const PRIOR_PRECISION: f64 = 16.0;
    let (dynamics, width) = (weights.dynamics(), weights.inputs);
    let variances =
        [dynamics.first_drift + dynamics.level, dynamics.drift].map(|drift| drift + dynamics.noise + dynamics.own[0]);
    let mut sums = [(); 2].map(|()| Mat::from_fn(width, width, |i, j| if i == j { PRIOR_PRECISION } else { 0.0 }));
    for patient in 0..examples.cohort.patient_count() {
        for (visit, _) in examples.outcomes_of(&[patient]) {
            let (later, row) = (usize::from(visit > examples.visits(patient).start), examples.row(visit));
            (0..width).for_each(|j| {
                add_scaled(&mut sums[later].col_as_slice_mut(j)[j..], row[j] / variances[later], &row[j..])
            });
        }
    }
    let mut covariances = Vec::new();
    for sum in sums {
        let inverse = sum.llt(Side::Lower).map_err(Error::internal)?.inverse();
        (0..width).for_each(|j| covariances.extend(inverse.col_as_slice(j)));
    }
    Ok(covariances)
}
