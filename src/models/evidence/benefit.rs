//! What following the model would have gained, on patients that it was not fitted to.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::contrasts::Comparisons;
use super::influence::Influence;
use super::records::Records;
use crate::models::{DEFAULT_MIN_SUPPORT, Estimate, HeldOutRewards};
use crate::numerics::{argmax, best_allowed};

const CURVE_STEPS: usize = 10;

/// A visit's gain in the outcome's units, with a 95% interval. More is better.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Benefit {
    pub over_usual_care: Estimate,
    pub over_best_single: Estimate,
    /// The treatment with the best contrast.
    pub best_single: String,
    /// The gain over the reference for all, if a tenth, two tenths and so on get the model's best other treatment.
    /// Those whom it expects to gain most come first.
    pub by_share_treated: Vec<Estimate>,
}

impl Benefit {
    pub fn of(comparisons: &Comparisons, rewards: &HeldOutRewards) -> Option<Self> {
        let (scores, arms, best) = (comparisons.scores, comparisons.arms(), comparisons.best_arm());
        let Records { cohort, rows, treatments, .. } = scores.records;
        let of_row = |row: usize| {
            let rewards = rewards.get(&rows[row].visit)?;
            Some(Vec::from_iter(arms.iter().map(|&arm| f64::from(rewards[treatments[arm]]))))
        };
        let rewards: Vec<Option<Vec<f64>>> = (0..rows.len()).map(of_row).collect();
        let is_judged = |row: usize| rewards[row].is_some();
        (arms.len() > 1 && scores.records.patients.iter().filter(|rows| is_judged(rows.start)).count() >= 10)
            .then_some(())?;

        let support = cohort.support();
        let allowed: Vec<bool> =
            arms.iter().map(|&it| it == best || support[treatments[it]] >= DEFAULT_MIN_SUPPORT).collect();
        let pick = |rewards: &[f64]| arms[best_allowed(rewards.iter().copied(), &allowed).0];
        let mean = |gain: &dyn Fn(usize, &[f64]) -> f64| {
            let term = |row: usize| rewards[row].as_ref().map_or((0.0, 0.0), |it| (rows[row].weight, gain(row, it)));
            Influence::mean(scores.records, term)
        };
        let over_usual_care = mean(&|row, rewards| {
            let (arm, sign) = (pick(rewards), cohort.schema.outcome.goal.sign());
            sign * scores.overlap(row, [arm; 2]) * (scores.score(row, arm) - rows[row].outcome)
        });
        let over_best_single = mean(&|row, rewards| scores.gain(row, [pick(rewards), best]));

        // The best arm but the reference, and the model's lead for it.
        let rival = |rewards: &[f64]| {
            let index = 1 + argmax(rewards[1..].iter().copied());
            (arms[index], rewards[index] - rewards[0])
        };
        let mut ranked: Vec<_> =
            rewards.iter().enumerate().filter_map(|(row, it)| Some((row, rival(it.as_ref()?).1))).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut steps = vec![0; rows.len()];
        ranked.iter().enumerate().for_each(|(rank, &(row, _))| steps[row] = rank * CURVE_STEPS / ranked.len());
        let treating = |last: usize| {
            mean(&|row, rewards| if steps[row] <= last { scores.gain(row, [rival(rewards).0, 0]) } else { 0.0 })
        };
        Some(Self {
            over_usual_care: of_learned_policy(comparisons, over_usual_care),
            over_best_single: of_learned_policy(comparisons, over_best_single),
            best_single: scores.records.name_of(best),
            by_share_treated: (0..CURVE_STEPS).map(|last| comparisons.estimate(&treating(last))).collect(),
        })
    }
}

/// Each fold's policy was learned from the outcomes that judge the others'. Where it follows noise, that doubles the
/// variance which the patients' parts show.
pub fn of_learned_policy(comparisons: &Comparisons, mut gain: Influence) -> Estimate {
    gain.unseen += gain.standard_error().powi(2);
    comparisons.estimate(&gain)
}
