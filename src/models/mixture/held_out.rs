//! What each fold's fit expects of every treatment, at the visits of its held-out patients.

use rayon::prelude::*;

use super::filter::{COURSE, FIRST_TRIED, Filter, FilterStep, LEVEL};
use super::gradient::Data;
use super::search::{Search, Trial};
use super::weights::{Dynamics, Weights};
use crate::models::HeldOutRewards;
use crate::numerics::dot;

/// Visits times treatments. Past it, a sample of the patients stands for all.
const MOST_CELLS: usize = 4_000_000;

/// `whole` turns the filter's latent values at a visit into the model's, where it knows them.
pub fn rewards(
    search: Search,
    trial: &Trial,
    whole: impl Fn(usize, Vec<f64>) -> Option<Vec<f64>> + Sync,
) -> HeldOutRewards {
    let Data { examples, .. } = search.data;
    let visits: usize = search.folds.iter().map(|fold| examples.outcomes_of(&fold.held).count()).sum();
    let stride = (visits * examples.inputs.treatments()).div_ceil(MOST_CELLS);
    let mut rewards = HeldOutRewards::new();
    for (fit, fold) in trial.fits.iter().zip(search.folds) {
        let (weights, dynamics) = (&fit.weights, &fit.weights.dynamics());
        let of_patient = |&patient: &usize| {
            let (mut filter, mut step, mut rewards) = (Filter::default(), FilterStep::default(), Vec::new());
            filter.restart(weights, dynamics);
            for visit in examples.visits(patient) {
                let own = latents(&filter, weights, dynamics, examples.row(visit), &mut step);
                let expected = |latent| weights.likelihood.expected(latent, dynamics.drift + dynamics.noise) as f32;
                rewards.extend(whole(visit, own).map(|whole| (visit, whole.into_iter().map(expected).collect())));
                filter.step(weights, dynamics, search.data.input(visit), &mut step);
            }
            rewards
        };
        rewards.extend(fold.held.par_iter().step_by(stride).flat_map_iter(of_patient).collect::<Vec<_>>());
    }
    rewards
}

/// Each treatment's latent value, as a mean over the subtypes.
fn latents(filter: &Filter, weights: &Weights, dynamics: &Dynamics, inputs: &[f64], step: &mut FilterStep) -> Vec<f64> {
    filter.weigh_subtypes(weights, inputs, step);
    let mean = |by_subtype: &[f64]| dot(&step.before, by_subtype);
    let own = |slot: usize| mean(&filter.means[slot * step.before.len()..][..step.before.len()]);
    let prognosis = dot(&weights.values[weights.layout.direct.clone()], inputs)
        + filter.push_on_course(weights, dynamics, inputs).0
        + mean(&weights.values[weights.layout.levels.clone()])
        + own(COURSE)
        + own(LEVEL);
    let latent = |treatment: usize| {
        let tried = filter.tried.iter().position(|&tried| tried == treatment);
        let response = mean(&weights.values[weights.responses_to(treatment)]);
        prognosis + weights.effect(treatment, inputs) + response + tried.map_or(0.0, |index| own(FIRST_TRIED + index))
    };
    (0..weights.treatments).map(latent).collect()
}
