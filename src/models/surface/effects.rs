//! Each treatment's average effect against the treatments given, by cross-fitted augmented inverse probability
//! weighting (Chernozhukov et al., 2018). It is right if either the surface or the propensities are.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::design::{Design, FOLDS};
use super::{Observations, Surface};
use crate::numerics::{add_scaled, dot, normal_cdf, normal_density};

/// In the outcome's own units; a difference in probability for yes/no.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct AverageEffect {
    pub estimate: f64,
    pub standard_error: f64,
    /// The share of rows for which the treatment is extrapolated. There the estimate rests on the surface alone.
    pub extrapolated_share: f64,
}

/// What one fold's learners say of a sample of its held-out patients, summed over their rows.
struct Contrasts {
    /// For each patient, the number of rows and each treatment's summed contrast with the one given.
    patients: Vec<(f64, Vec<f64>)>,
    /// treatments × draws
    deviations: Vec<Vec<f64>>,
    /// For each treatment, the number of extrapolated rows.
    extrapolated: Vec<f64>,
}

fn contrasts(surface: &Surface, observations: &Observations, design: &Design, fold: usize) -> Contrasts {
    let arms = design.treatment_count;
    let rows = design.targets.len();
    let wanted = (rows / 6).max(5000).min(4_000_000 / arms);
    let mut sums =
        Contrasts { patients: Vec::new(), deviations: vec![Vec::new(); arms], extrapolated: vec![0.0; arms] };
    for rows in design.held_out(fold).take((design.patients.len() * wanted).div_ceil(rows * FOLDS)) {
        let mut totals = vec![0.0; arms];
        for row in rows.clone() {
            let encoded = surface.scale.encode(observations.row(row), observations.last_outcomes[row]);
            let mixture = surface.mixture(&encoded.inputs, Some(fold));
            // The outcome and its derivative by the working scale.
            let link = |&mean: &f64| match design.is_yes_no {
                true => (normal_cdf(mean), normal_density(mean)),
                false => (encoded.unit * mean, encoded.unit),
            };
            let outcomes: Vec<_> = mixture.means.iter().map(link).collect();
            let given = design.treatments[row];
            for (arm, deviations) in sums.deviations.iter_mut().enumerate() {
                totals[arm] += outcomes[arm].0 - outcomes[given].0;
                deviations.resize(mixture.deviations[arm].len(), 0.0);
                add_scaled(deviations, outcomes[arm].1, &mixture.deviations[arm]);
                add_scaled(deviations, -outcomes[given].1, &mixture.deviations[given]);
            }
            sums.extrapolated
                .iter_mut()
                .zip(surface.extrapolated(&encoded.inputs))
                .for_each(|(count, is)| *count += f64::from(is));
        }
        sums.patients.push((rows.len() as f64, totals));
    }
    sums
}

/// `residuals` are held out, in the outcome's own units, and `propensities` those of the treatments given.
pub fn average_effects(
    surface: &Surface,
    observations: &Observations,
    design: &Design,
    residuals: &[f64],
    propensities: &[f64],
) -> Vec<AverageEffect> {
    let arms = design.treatment_count;
    let rows = residuals.len() as f64;
    // Weights are normalised within each treatment (Hájek), which steadies them.
    let mut weights = vec![0.0; arms];
    let mut corrections = vec![0.0; arms];
    for (row, &arm) in design.treatments.iter().enumerate() {
        weights[arm] += propensities[row].recip();
        corrections[arm] += residuals[row] / propensities[row];
    }
    corrections.iter_mut().zip(&weights).for_each(|(correction, weight)| *correction /= weight.max(1.0));
    let mean_residual = residuals.iter().sum::<f64>() / rows;

    // The sandwich: Σ over patients of (own − all)², expanded so that a patient touches only their own treatments.
    let mut all_squares = 0.0;
    let mut sandwich = vec![0.0; arms];
    let mut patient_counts = vec![0.0_f64; arms];
    for visits in &design.patients {
        let all = visits.clone().map(|row| residuals[row] - mean_residual).sum::<f64>() / rows;
        all_squares += all * all;
        let mut visits: Vec<usize> = visits.clone().collect();
        visits.sort_by_key(|&row| design.treatments[row]);
        for same in visits.chunk_by(|&a, &b| design.treatments[a] == design.treatments[b]) {
            let arm = design.treatments[same[0]];
            let own = same.iter().map(|&row| (residuals[row] - corrections[arm]) / propensities[row]).sum::<f64>()
                / weights[arm];
            sandwich[arm] += own * (own - 2.0 * all);
            patient_counts[arm] += 1.0;
        }
    }

    let folds: Vec<_> = (0..FOLDS).into_par_iter().map(|fold| contrasts(surface, observations, design, fold)).collect();
    let patients = || folds.iter().flat_map(|fold| &fold.patients);
    let sampled: f64 = patients().map(|(rows, _)| rows).sum();
    let effect = |arm: usize| {
        let plug_in = patients().map(|(_, totals)| totals[arm]).sum::<f64>() / sampled;
        let sampling: f64 = patients().map(|(rows, totals)| ((totals[arm] - rows * plug_in) / sampled).powi(2)).sum();
        let count: f64 = folds.iter().map(|fold| fold.extrapolated[arm]).sum();
        // The folds share most of their patients, so their errors add up rather than cancel.
        let posterior_sd =
            folds.iter().map(|fold| dot(&fold.deviations[arm], &fold.deviations[arm]).sqrt()).sum::<f64>() / sampled;
        // The sandwich knows nothing of a treatment given to a few, so there the surface's own doubt stands in.
        let trust = patient_counts[arm] / (patient_counts[arm] + 3.0);
        let robust =
            (sandwich[arm] + all_squares).max(0.0) * patient_counts[arm] / (patient_counts[arm] - 1.0).max(1.0);
        let is_few = patient_counts[arm] < 10.0;
        let share = if is_few { trust } else { 1.0 };
        AverageEffect {
            estimate: plug_in + share * (corrections[arm] - mean_residual),
            standard_error: (robust.max(posterior_sd.powi(2)) + sampling).sqrt(),
            extrapolated_share: count / sampled,
        }
    };
    (0..arms).map(effect).collect()
}
