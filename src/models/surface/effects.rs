//! What each fold's learners expect of every treatment for their held-out patients, and the average effects.

use rayon::prelude::*;

use super::design::{Design, FOLDS};
use super::{Observations, Surface};
use crate::models::Estimate;
use crate::numerics::{add_scaled, dot, normal_cdf, normal_density};

/// A large table is sampled down to this many rows, or to a sixth.
const ROWS: usize = 20_000;
const MOST_CELLS: usize = 4_000_000;

pub struct Effects {
    /// Rows of whole patients, each with every treatment's mean as in [`super::Prediction`].
    pub held_out: Vec<(usize, Vec<f64>)>,
    /// For each treatment, against those given. In the outcome's units; a difference in probability for yes/no.
    pub averages: Vec<Estimate>,
}

/// One fold's rows, and over them the sums of each treatment's gap to the one given.
struct Sums {
    held_out: Vec<(usize, Vec<f64>)>,
    gaps: Vec<f64>,
    /// treatments × draws
    deviations: Vec<Vec<f64>>,
}

impl Effects {
    pub fn of(surface: &Surface, observations: &Observations, design: &Design) -> Self {
        let folds: Vec<_> = (0..FOLDS).into_par_iter().map(|fold| sums(surface, observations, design, fold)).collect();
        let rows = folds.iter().map(|fold| fold.held_out.len()).sum::<usize>() as f64;
        let average = |arm: usize| {
            // The folds share most of their patients, so their errors add up rather than cancel.
            let sd: f64 = folds.iter().map(|fold| dot(&fold.deviations[arm], &fold.deviations[arm]).sqrt()).sum();
            Estimate::new(folds.iter().map(|fold| fold.gaps[arm]).sum::<f64>() / rows, sd / rows)
        };
        let averages = (0..design.treatment_count).map(average).collect();
        Self { averages, held_out: folds.into_iter().flat_map(|fold| fold.held_out).collect() }
    }
}

fn sums(surface: &Surface, observations: &Observations, design: &Design, fold: usize) -> Sums {
    let (arms, rows) = (design.treatment_count, design.targets.len());
    let wanted = (rows / 6).max(ROWS).min(MOST_CELLS / arms);
    let mut sums = Sums { held_out: Vec::new(), gaps: vec![0.0; arms], deviations: vec![Vec::new(); arms] };
    for row in design.held_out(fold).take((design.patients.len() * wanted).div_ceil(rows * FOLDS)).flatten() {
        let encoded = surface.scale.encode(observations.row(row), observations.last_outcomes[row]);
        let mixture = surface.mixture(&encoded.inputs, Some(fold));
        // The outcome and its derivative by the working scale.
        let link = |&mean: &f64| match design.is_yes_no {
            true => (normal_cdf(mean), normal_density(mean)),
            false => (encoded.unit * mean, encoded.unit),
        };
        let (outcomes, given): (Vec<_>, _) = (mixture.means.iter().map(link).collect(), design.treatments[row]);
        for (arm, deviations) in sums.deviations.iter_mut().enumerate() {
            sums.gaps[arm] += outcomes[arm].0 - outcomes[given].0;
            deviations.resize(mixture.deviations[arm].len(), 0.0);
            add_scaled(deviations, outcomes[arm].1, &mixture.deviations[arm]);
            add_scaled(deviations, -outcomes[given].1, &mixture.deviations[given]);
        }
        sums.held_out.push((row, mixture.means.iter().map(|mean| encoded.offset + encoded.unit * mean).collect()));
    }
    sums
}
