//! A correction for patients who leave one arm sooner than another, or because of their earlier outcomes.
//!
//! outcome = the arm's mean + the visit number's drift + the patient's level + noise. Fitted by maximum likelihood, this
//! mixed model is right wherever leaving follows from what was recorded.

use crate::domain::Cohort;
use crate::numerics::{Moments, chi_squared_tail, dot};

/// Later visits share the last one's drift.
const VISITS: usize = 24;
const ROUNDS: usize = 30;
const FALSE_ALARMS: f64 = 0.01;

struct Patient {
    arm: usize,
    /// Each with its visit's number.
    outcomes: Vec<(usize, f64)>,
}

/// By default it changes nothing.
#[derive(Default)]
pub struct Correction {
    drifts: [f64; VISITS],
    /// The variance of patients' levels over that of the noise.
    ratio: f64,
}

/// The outcomes of a patient's treated visits, each with its visit's number.
fn outcomes(cohort: &Cohort, patient: usize) -> Vec<(usize, f64)> {
    let treated = cohort.history(patient).enumerate().filter(|(_, visit)| visit.treatment.is_some());
    treated.filter_map(|(number, visit)| Some((number.min(VISITS - 1), visit.outcome?))).collect()
}

impl Correction {
    /// Only where the arms clearly differ in how long patients stay, and it moves a contrast by a standard error.
    pub fn if_needed(cohort: &Cohort, treatments: &[usize]) -> Option<Self> {
        let patient = |patient: usize| {
            let first = cohort.history(patient).find_map(|visit| visit.treatment)?;
            let arm = treatments.iter().position(|&treatment| treatment == first)?;
            Some(Patient { arm, outcomes: outcomes(cohort, patient) }).filter(|it| !it.outcomes.is_empty())
        };
        let (patients, arms) = (&Vec::from_iter((0..cohort.patient_count()).filter_map(patient)), treatments.len());
        (arms > 1 && stays_differ(patients, arms)).then_some(())?;
        let correction = Self::fit(patients, arms);
        let [plain, corrected] = [&Self::default(), &correction].map(|it| it.means(patients, arms));
        let moves = |arm: usize| {
            let shift = corrected[arm].0 - corrected[0].0 - (plain[arm].0 - plain[0].0);
            shift * shift > plain[arm].1 + plain[0].1
        };
        (1..arms).any(moves).then_some(correction)
    }

    /// A patient's mean outcome and its weight, which is 0 where they have none.
    pub fn course(&self, cohort: &Cohort, patient: usize) -> (f64, f64) {
        self.mean(&outcomes(cohort, patient))
    }

    fn mean(&self, outcomes: &[(usize, f64)]) -> (f64, f64) {
        let Moments { mean, count, .. } =
            outcomes.iter().map(|&(visit, outcome)| outcome - self.drifts[visit]).collect();
        (mean, count / (1.0 + count * self.ratio))
    }

    /// Each arm's weighted mean, and that mean's variance.
    fn means(&self, patients: &[Patient], arms: usize) -> Vec<(f64, f64)> {
        let of_arm = |arm: usize| {
            let own = patients.iter().filter(|it| it.arm == arm).map(|it| self.mean(&it.outcomes));
            let (means, weights): (Vec<f64>, Vec<f64>) = own.unzip();
            let total: f64 = weights.iter().sum();
            let mean = dot(&means, &weights) / total;
            (mean, means.iter().zip(weights).map(|(own, weight)| (weight * (own - mean) / total).powi(2)).sum())
        };
        (0..arms).map(of_arm).collect()
    }

    /// By expectation and maximisation.
    fn fit(patients: &[Patient], arms: usize) -> Self {
        let (mut fit, mut noise) = (Self { ratio: 1.0, ..Self::default() }, 0.0);
        for _ in 0..ROUNDS {
            let (means, mut by_visit) = (fit.means(patients, arms), [Moments::default(); VISITS]);
            let [mut levels, mut squares] = [Moments::default(); 2];
            for Patient { arm, outcomes } in patients {
                let (mean, weight) = fit.mean(outcomes);
                let shrinkage = fit.ratio * weight;
                let (level, doubt) = (shrinkage * (mean - means[*arm].0), noise * fit.ratio * (1.0 - shrinkage));
                levels.add(level * level + doubt);
                for &(visit, outcome) in outcomes {
                    let drift = outcome - means[*arm].0 - level;
                    by_visit[visit].add(drift);
                    squares.add((drift - fit.drifts[visit]).powi(2) + doubt);
                }
            }
            // Centred, so that the outcomes keep their mean.
            let centre = by_visit.iter().map(|it| it.count * it.mean).sum::<f64>() / squares.count;
            noise = squares.mean.max(1e-300);
            fit = Self { drifts: by_visit.map(|it| it.mean - centre), ratio: (levels.mean / noise).min(1e3) };
        }
        fit
    }
}

/// By the analysis of variance.
fn stays_differ(patients: &[Patient], arms: usize) -> bool {
    let stays = |is_in: &dyn Fn(usize) -> bool| -> Moments {
        patients.iter().filter(|it| is_in(it.arm)).map(|it| it.outcomes.len() as f64).collect()
    };
    let all = stays(&|_| true);
    let square = |own: Moments| own.count * ((own.mean - all.mean) / (all.sd() + 1e-9)).powi(2);
    chi_squared_tail((0..arms).map(|arm| square(stays(&|it| it == arm))).sum(), (arms - 1) as f64) < FALSE_ALARMS
}
