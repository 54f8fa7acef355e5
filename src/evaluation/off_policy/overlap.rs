//! How far the records reach for a policy, and why they cannot speak for it where they cannot.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::estimators::{Step, weight};
use super::schedule::Schedule;
use super::target::Choice;
use crate::numerics::Moments;

const LEAST_EFFECTIVE_SAMPLE: f64 = 20.0;
/// With more of the policy's paths than this missing from the records, an interval would span everything.
const MOST_MISSING: f64 = 0.5;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Overlap {
    /// The share of patients whose whole care the policy might have given too.
    pub patients: f64,
    /// Near 1 where the records hold all that the policy would do.
    pub mean_weight: f64,
    /// The share of the policy's paths that is clearly absent from the records. Intervals allow for any outcome on them.
    pub missing: f64,
    /// The effective sample size up to each visit.
    pub effective_sample_size_by_visit: Vec<f64>,
}

/// Weights that sum to one, from their logarithms. All are zero where nobody has any.
pub fn shares(log_weights: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let top = log_weights.clone().fold(f64::MIN, f64::max);
    let weights: Vec<f64> = log_weights.map(|log| (log - top).exp()).collect();
    let total = weights.iter().sum::<f64>().max(1.0);
    weights.into_iter().map(|weight| weight / total).collect()
}

/// Kish's (Σ w)² / Σ w².
pub fn effective_sample_size(shares: &[f64]) -> f64 {
    let squares: f64 = shares.iter().map(|share| share * share).sum();
    if squares > 0.0 { squares.recip() } else { 0.0 }
}

fn log_weights(steps: &[Vec<Step>], step: usize) -> impl Iterator<Item = f64> + Clone {
    steps.iter().map(move |steps| steps[step].log_weight)
}

impl Overlap {
    pub(super) fn of(steps: &[Vec<Step>], horizon: usize) -> Self {
        let last = log_weights(steps, horizon - 1);
        let weights: Moments = last.clone().map(weight).collect();
        let size = |step| effective_sample_size(&shares(log_weights(steps, step)));
        Self {
            patients: last.filter(|log| log.is_finite()).count() as f64 / weights.count,
            mean_weight: weights.mean,
            // Weights average to one. A clear shortfall is made of paths that the policy takes and the records lack.
            missing: (1.0 - weights.mean - 2.0 * weights.standard_error()).max(0.0),
            effective_sample_size_by_visit: (0..horizon).map(size).collect(),
        }
    }

    /// Up to the horizon.
    pub fn effective_sample_size(&self) -> f64 {
        self.effective_sample_size_by_visit.last().copied().unwrap_or(0.0)
    }

    /// Why there is no estimate, if so.
    pub(super) fn reason(
        &self,
        steps: &[Vec<Step>],
        choices: &[Vec<Choice>],
        schedule: &Schedule,
        are_logged: bool,
    ) -> Option<String> {
        let size = self.effective_sample_size();
        let mut reason = if size < LEAST_EFFECTIVE_SAMPLE {
            let cause = cause_of_small_sample(steps, schedule, size, are_logged);
            format!("{cause}: the effective sample size is {size:.1}, and an estimate needs {LEAST_EFFECTIVE_SAMPLE}")
        } else if self.missing > MOST_MISSING {
            let doubt = if are_logged { ", or the `propensity` column is too high" } else { "" };
            format!("the records hold nothing like {:.0}% of what the policy would do{doubt}", 100.0 * self.missing)
        } else {
            return None;
        };
        let first_choices = choices.iter().filter_map(|choices| choices.first());
        let known: Moments = first_choices.map(|choice| choice.iter().map(|chance| chance.1).sum()).collect();
        if known.mean < 0.99 {
            let share = 100.0 * (1.0 - known.mean);
            reason += &format!("; it would start {share:.0}% of patients on a treatment that the records lack");
        }
        let has_enough = |&horizon: &usize| {
            self.effective_sample_size_by_visit[horizon - 1] >= LEAST_EFFECTIVE_SAMPLE
                && log_weights(steps, horizon - 1).map(weight).collect::<Moments>().mean >= 1.0 - MOST_MISSING
        };
        if let Some(horizon) = (schedule.least_horizon(schedule.horizon)..schedule.horizon).rfind(has_enough) {
            reason += &format!("; a `horizon` of {horizon} may have enough");
        }
        Some(reason)
    }
}

fn cause_of_small_sample(steps: &[Vec<Step>], schedule: &Schedule, size: f64, are_logged: bool) -> String {
    let (patients, horizon) = (steps.len(), schedule.horizon);
    if (patients as f64) < LEAST_EFFECTIVE_SAMPLE {
        return format!("the records have only {patients} patients");
    }
    let followers = log_weights(steps, horizon - 1).filter(|log| log.is_finite()).count();
    let censored = || (0..patients).filter(|&patient| schedule.is_censored(patient));
    if followers as f64 >= LEAST_EFFECTIVE_SAMPLE.max(2.0 * size) {
        let heaviest = 100.0 * shares(log_weights(steps, horizon - 1)).into_iter().fold(0.0, f64::max);
        let source = if are_logged { "the `propensity` column" } else { "the estimated propensities" };
        let staying = if censored().next().is_some() { " and chances of staying" } else { "" };
        return format!(
            "{followers} patients were treated as the policy might have, but by {source}{staying} a few of those \
             histories were so unlikely that one carries {heaviest:.0}% of the weight"
        );
    }
    let followed = |&patient: &usize| {
        steps[patient][..schedule.counted[patient].len()].last().is_some_and(|step| step.log_weight.is_finite())
    };
    let span = if horizon > 1 { format!(" up to visit {horizon}") } else { String::new() };
    let left = match censored().filter(followed).count() {
        0 => String::new(),
        left => format!(", and {left} more only until they were censored"),
    };
    format!("too few patients were treated as the policy would have ({followers} of {patients}{span}{left})")
}
