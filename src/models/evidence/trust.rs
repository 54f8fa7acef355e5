//! How far to trust a contrast: whether the arms meet at all, and the room for a hidden confounder.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::balance::Scales;
use super::records::{ORDER, Records};
use super::scores::Scores;
use crate::error::quoted;
use crate::models::Estimate;
use crate::numerics::argmax;

/// The risk ratio that a hidden confounder would need, with both the treatment and the outcome (VanderWeele and Ding,
/// 2017).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EValue {
    /// To explain the whole contrast.
    pub value: f64,
    /// To make its interval reach no difference.
    pub limit: f64,
}

impl EValue {
    pub fn of(records: &Records, difference: Estimate, ratio: Option<Estimate>) -> Option<Self> {
        // For a measurement, a difference of d standard deviations is about a risk ratio of exp(0.91 d).
        let as_ratio = |gap: f64| (0.91 * gap / records.cohort.schema.outcome.scale().sd).clamp(-20.0, 20.0).exp();
        let ratio = if records.is_yes_no() { ratio? } else { difference.map(as_ratio) };
        let of_ratio = |ratio: f64| {
            let ratio = ratio.max(ratio.recip());
            ratio + (ratio * (ratio - 1.0)).sqrt()
        };
        Some(Self { value: of_ratio(ratio.value), limit: of_ratio(1.0_f64.max(ratio.low).min(ratio.high)) })
    }
}

/// What settles the choice between an arm and the reference, if too few like patients got each.
pub fn inseparable_from(scores: &Scores, arm: usize, overlap: f64) -> Option<String> {
    let records = scores.records;
    // How many of the rarer arm's rows could have been in the other.
    let [own, reference] = [[arm, 0], [0, arm]].map(|[own, other]| {
        let chance = |row: usize| {
            scores.propensities[other][row] / (scores.propensities[other][row] + scores.propensities[own][row])
        };
        (0..records.rows.len()).filter(|&row| records.rows[row].arm == own).map(chance).sum::<f64>()
    });
    let doubtful = own.min(reference);
    let is_narrow = doubtful < 1.5 || overlap < 0.1 && doubtful < 30.0 || overlap < 1e-3;
    let most_apart = || argmax(Scales::of(records).gaps(arm, |_, _| 1.0));
    let name = &records.names[divider(records, arm).or_else(|| is_narrow.then(most_apart))?];
    let is_feature = records.cohort.schema.feature_names().any(|feature| feature == name);
    Some(if is_feature { quoted(name) } else { name.clone() })
}

/// A covariate in which an arm and the reference have no range in common, unless chance could well do that.
fn divider(records: &Records, arm: usize) -> Option<usize> {
    let width = records.names.len();
    let [own, reference] = [arm, 0].map(|arm| {
        let mut ranges = vec![[f64::INFINITY, f64::NEG_INFINITY]; width];
        for row in (0..records.rows.len()).filter(|&row| records.rows[row].arm == arm) {
            let values = ranges.iter_mut().zip(records.covariates_of(row));
            values.for_each(|(range, &value)| *range = [range[0].min(value), range[1].max(value)]);
        }
        ranges
    });
    // Of the ways to deal a + b patients into two arms, two keep them apart.
    let [a, b] = [arm, 0].map(|arm| records.patients_in(arm, |_| true) as f64);
    let ways = libm::lgamma(a + b + 1.0) - libm::lgamma(a + 1.0) - libm::lgamma(b + 1.0);
    let is_no_accident = |column: usize| records.names[column] == ORDER || ways > (200.0 * width as f64).ln();
    let divides = |&column: &usize| own[column][1] < reference[column][0] || reference[column][1] < own[column][0];
    // The order of visits comes first, since much else follows from it.
    (0..width).filter(divides).filter(|&column| is_no_accident(column)).min_by_key(|&it| records.names[it] != ORDER)
}
