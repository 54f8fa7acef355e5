//! Choosing the mixture's shape: which inputs modify effects, how many subtypes, and whether own responses exist.

use super::fit::{Effort, Fit};
use super::gradient::Data;
use super::objective::{Forecast, Objective};
use super::prior::{Prior, SPREAD_SCALES};
use super::subtypes;
use super::weights::{OWN_SPREAD, Shape, Weights};
use crate::error::Result;
use crate::models::diagnostics::scores::Scorer;
use crate::models::examples::Examples;
use crate::numerics::{Moments, Random, add_scaled, quantile};
use crate::progress::{Losses, Progress};

const SUBTYPE_COUNTS: [usize; 6] = [2, 3, 4, 6, 8, 12];
/// Weights for heads, and for subtypes, beyond which the curvature would be slow to factor.
const BLOCK_BUDGET: usize = 1_300;
const FOLDS: usize = 5;
/// Small cohorts are held out fold by fold, until this many outcomes have judged each shape.
const HELD_OUTCOMES: usize = 4_000;

const ROUGH: Effort = Effort { stages: 5, least_gain: 2.0 };
const BRIEF: Effort = Effort { stages: 1, least_gain: 2.0 };
const EXACT: Effort = Effort { stages: 4, least_gain: 0.2 };

/// Patients to fit on, and patients to judge on.
pub struct Fold {
    pub fitted: Vec<usize>,
    pub held: Vec<usize>,
}

pub fn folds(examples: &Examples, shuffled: &[usize]) -> Vec<Fold> {
    let count = (HELD_OUTCOMES * FOLDS).div_ceil(examples.outcomes_of(shuffled).count()).min(FOLDS);
    let fold = |fold: usize| {
        let side = |held: bool| {
            let mut patients: Vec<usize> =
                (0..shuffled.len()).filter(|i| (i % FOLDS == fold) == held).map(|i| shuffled[i]).collect();
            patients.sort_unstable();
            patients
        };
        Fold { fitted: side(false), held: side(true) }
    };
    (0..count).map(fold).collect()
}

/// One shape, fitted on each fold.
#[derive(Clone)]
pub struct Trial {
    pub fits: Vec<Fit>,
    /// For each held-out patient.
    pub losses: Vec<f64>,
}

/// Whether held-out patients prefer the challenger by a nat, beyond so many standard errors.
pub fn is_better(challenger: &[f64], holder: &[f64], standard_errors: f64) -> bool {
    let gains: Moments = holder.iter().zip(challenger).map(|(holder, challenger)| holder - challenger).collect();
    gains.count * (gains.mean - standard_errors * gains.standard_error()) > 1.0
}

#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub data: Data<'a>,
    pub folds: &'a [Fold],
    pub everyone: &'a [usize],
    /// Whether the data are what a response surface leaves.
    pub is_residual: bool,
}

impl<'a> Search<'a> {
    pub fn on(&self, patients: &'a [usize]) -> Objective<'a> {
        Objective { data: self.data, patients }
    }

    /// How many weights the heads may have, and how many the subtypes. A weight needs a few outcomes to learn from.
    fn budget(&self) -> usize {
        BLOCK_BUDGET.min(self.data.examples.outcomes_of(self.everyone).count() / 5)
    }

    pub fn held_out_patients(&self) -> usize {
        self.folds.iter().map(|fold| fold.held.len()).sum()
    }

    /// Of the held-out outcomes.
    pub fn forecasts(&self, trial: &Trial) -> Vec<Forecast> {
        trial.fits.iter().zip(self.folds).flat_map(|(fit, fold)| self.on(&fold.held).forecasts(&fit.weights)).collect()
    }

    fn reward(&self, forecast: &Forecast) -> f64 {
        self.data.examples.rewards[forecast.visit].expect("only outcomes are forecast")
    }

    pub fn score(&self, forecasts: &[Forecast]) -> Scorer {
        let mut scorer = Scorer::default();
        forecasts.iter().for_each(|forecast| scorer.add(self.reward(forecast), forecast.expected, forecast.likelihood));
        scorer
    }

    /// For each patient, over the outcomes of known treatments.
    pub fn squared_errors(&self, forecasts: &[Forecast]) -> Vec<f64> {
        let examples = self.data.examples;
        let known: Vec<_> =
            forecasts.iter().filter(|one| examples.treatments[one.visit] < examples.inputs.treatments()).collect();
        let square = |forecast: &&Forecast| (self.reward(forecast) - forecast.expected).powi(2);
        known.chunk_by(|a, b| a.patient == b.patient).map(|own| own.iter().map(square).sum()).collect()
    }

    pub fn unfitted(&self, weights: Weights) -> Trial {
        let losses = self.folds.iter().flat_map(|fold| self.on(&fold.held).losses(&weights)).collect();
        Trial { fits: vec![Fit::new(weights); self.folds.len()], losses }
    }

    /// With one subtype.
    pub fn plain_trial(&self, progress: &Progress) -> Result<Trial> {
        self.trial(vec![self.plain_weights(progress)?; self.folds.len()], progress)
    }

    /// Adds subtypes until held-out patients stop gaining. That there are any must be clear. After that any gain
    /// counts, since a missed subtype costs far more regret than a spare one.
    pub fn with_subtypes(&self, mut latest: Trial, random: &mut Random, progress: &Progress) -> Result<Trial> {
        let plain = latest.fits[0].weights.clone();
        let (mut best, mut misses) = (latest.clone(), 0);
        // Where each patient keeps one treatment, nothing tells which responses to two of them belong together.
        let has_switches = plain.shape.repeats && self.data.examples.cohort.has_switches();
        let affordable =
            |&count: &usize| has_switches && count * (plain.treatments + 2 * plain.inputs) <= self.budget();
        for (index, count) in SUBTYPE_COUNTS.into_iter().filter(affordable).enumerate() {
            progress.reach((index + 1) as f64 / (SUBTYPE_COUNTS.len() + 1) as f64)?;
            let grown = latest
                .fits
                .iter()
                .zip(self.folds)
                .map(|(fit, fold)| subtypes::split(&fit.weights, count, self.on(&fold.fitted), random));
            latest = self.trial(grown.collect(), progress)?;
            let standard_errors = f64::from(best.fits[0].weights.shape.subtypes == 1);
            if is_better(&latest.losses, &best.losses, standard_errors) {
                (best, misses) = (latest.clone(), 0);
            } else {
                misses += 1;
            }
            if misses == 2 {
                break;
            }
        }
        // Spare subtypes help the fit to find the real ones, and then only cause needless exploration.
        while best.fits[0].weights.shape.subtypes > 3 {
            let merged = best
                .fits
                .iter()
                .zip(self.folds)
                .map(|(fit, fold)| subtypes::merged(&fit.weights, self.on(&fold.fitted)));
            let fewer = self.trial(merged.collect(), progress)?;
            if is_better(&best.losses, &fewer.losses, 0.0) {
                break;
            }
            best = fewer;
        }
        Ok(best)
    }

    fn trial(&self, starts: Vec<Weights>, progress: &Progress) -> Result<Trial> {
        let mut trial = Trial { fits: Vec::new(), losses: Vec::new() };
        for (start, fold) in starts.into_iter().zip(self.folds) {
            let mut fit = Fit::new(start);
            fit.descend(self.on(&fold.fitted), ROUGH, progress)?;
            fit.narrow(self.on(&fold.fitted), BRIEF, progress)?;
            trial.losses.extend(self.on(&fold.held).losses(&fit.weights));
            trial.fits.push(fit);
        }
        self.note_losses(&trial.fits[0].weights, progress);
        Ok(trial)
    }

    /// A point of the loss curve. Some of the fitted patients are enough for it.
    fn note_losses(&self, weights: &Weights, progress: &Progress) {
        // Residuals are on another scale.
        if self.is_residual {
            return;
        }
        let Fold { fitted, held } = &self.folds[0];
        let [training, validation] = [&fitted[..fitted.len().min(2_000)], held]
            .map(|patients| self.score(&self.on(patients).forecasts(weights)).log_loss(self.data.examples));
        progress.note(Losses { training, validation: Some(validation) });
    }

    /// One subtype, with a head for each input that seems to modify the effects.
    pub fn plain_weights(&self, progress: &Progress) -> Result<Weights> {
        let (examples, inputs) = (self.data.examples, &self.data.examples.inputs);
        let given = |patient: usize| examples.visits(patient).filter(|&visit| examples.rewards[visit].is_some());
        let patients_who = |did: &dyn Fn(usize) -> bool| self.everyone.iter().filter(|&&patient| did(patient)).count();
        let switched = |patient| {
            given(patient).zip(given(patient).skip(1)).any(|(a, b)| examples.treatments[a] != examples.treatments[b])
        };
        let mut lengths: Vec<f64> =
            self.everyone.iter().map(|&patient| examples.visits(patient).len() as f64).collect();
        let shape = Shape {
            subtypes: 1,
            modifiers: Vec::new(),
            repeats: patients_who(&|patient| given(patient).count() > 1) >= FOLDS,
            own_responses: patients_who(&switched) >= FOLDS,
            horizon: (quantile(&mut lengths, 0.75) as usize).clamp(2, 13) - 1,
            is_residual: self.is_residual,
        };
        let mut fit = Fit::new(Weights::new(shape.clone(), inputs.width, inputs.treatments(), inputs.likelihood()));
        self.note_losses(&fit.weights, progress);
        fit.descend(self.on(&self.folds[0].fitted), ROUGH, progress)?;
        self.note_losses(&fit.weights, progress);
        let modifiers = if self.is_residual { Vec::new() } else { self.modifiers(&fit.weights) };
        Ok(fit.weights.reshaped(Shape { modifiers, ..shape }))
    }

    /// A lenient score test of each input's heads. The prior drops later what gets through by chance.
    fn modifiers(&self, weights: &Weights) -> Vec<usize> {
        let (examples, treatments) = (self.data.examples, weights.treatments);
        let visits =
            self.everyone.iter().flat_map(|&patient| examples.visits(patient).map(move |visit| (patient, visit)));
        let mut by_treatment = vec![Vec::new(); treatments + 1];
        for ((patient, visit), [_, by_effect]) in visits.zip(self.on(self.everyone).grad_offsets(weights)) {
            by_treatment[examples.treatments[visit]].push((patient, examples.row(visit), by_effect));
        }
        let (mut surprise, mut tested) = (vec![0.0; weights.inputs], 0.0_f64);
        for visits in by_treatment[..treatments].iter().filter(|visits| visits.len() >= 10) {
            let mut centre = vec![0.0; weights.inputs];
            visits.iter().for_each(|(_, inputs, _)| add_scaled(&mut centre, 1.0 / visits.len() as f64, inputs));
            for (input, surprise) in surprise.iter_mut().enumerate() {
                let score = |(_, inputs, by_effect): &(usize, &[f64], f64)| by_effect * (inputs[input] - centre[input]);
                let (mut sum, mut by_visit, mut by_patient) = (0.0, 0.0, 0.0);
                for own in visits.chunk_by(|a, b| a.0 == b.0) {
                    let own_sum: f64 = own.iter().map(score).sum();
                    (sum, by_patient) = (sum + own_sum, by_patient + own_sum * own_sum);
                    by_visit += own.iter().map(|visit| score(visit).powi(2)).sum::<f64>();
                }
                // One patient's scores on one treatment largely cancel, which only their sum shows.
                *surprise += sum * sum / (f64::min(by_visit, by_patient) + 1e-9);
            }
            tested += 1.0;
        }
        let mut modifiers: Vec<usize> =
            (1..weights.inputs).filter(|&input| surprise[input] > tested + (2.0 * tested).sqrt()).collect();
        modifiers.sort_by(|&a, &b| surprise[b].total_cmp(&surprise[a]));
        modifiers.truncate(self.budget() / (treatments + 1));
        modifiers
    }

    /// Refits a chosen shape on every patient, and drops own responses where the data speak against them.
    pub fn finish(&self, mut fit: Fit, progress: &Progress) -> Result<Fit> {
        let everyone = self.on(self.everyone);
        fit.prior = Prior::open(&fit.weights);
        fit.descend(everyone, BRIEF, progress)?;
        fit.narrow(everyone, BRIEF, progress)?;
        progress.reach(0.4)?;
        fit.narrow(everyone, EXACT, progress)?;
        progress.reach(0.7)?;
        if !fit.weights.shape.own_responses {
            return Ok(fit);
        }
        let mut without = fit.clone();
        without.weights.shape.own_responses = false;
        let scale = SPREAD_SCALES[SPREAD_SCALES.len() - 1];
        without.weights.values[OWN_SPREAD] = scale.ln();
        // Laplace's odds for own responses. Without them their weight rests at its prior's mode, and that
        // posterior's width is the prior's own.
        let gain = without.descend(everyone, BRIEF, progress)? - fit.descend(everyone, BRIEF, progress)?;
        let widths = fit.covariance(everyone)?[(OWN_SPREAD, OWN_SPREAD)] * 3.0;
        let log_odds = gain + 0.5 * widths.ln();
        Ok(if log_odds > -(3.0_f64.ln()) { fit } else { without })
    }
}
