//! Each treatment against the reference, or the reason why the records cannot tell.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::FALSE_ALARMS;
use super::influence::Influence;
use super::records::{LEAST_PATIENTS, MOST_TREATMENTS, Records, Scope};
use super::scores::Scores;
use super::trust::{self, EValue};
use crate::models::{Effect, Estimate};
use crate::numerics::{argmax, normalise};

/// `treatment` minus `reference`, in the outcome's units and not shrunk, with a 95% interval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Contrast {
    pub treatment: String,
    pub reference: String,
    pub scope: Scope,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub low: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub high: Option<f64>,
    /// Of the two means, for an outcome that is never negative.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ratio: Option<Estimate>,
    /// The share of visits that it speaks for: those of patients like whom some got each treatment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overlap: Option<f64>,
    /// For observational data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub e_value: Option<EValue>,
    /// Why there are no numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Contrast {
    pub fn estimate(&self) -> Option<Estimate> {
        Some(Estimate { value: self.value?, low: self.low?, high: self.high? })
    }

    /// With no numbers, and the reason where that is its size.
    fn of(records: &Records, treatment: usize) -> Self {
        let [name, reference] = [treatment, records.reference].map(|it| records.cohort.schema.treatments[it].clone());
        let is_few = |treatment: usize| records.patient_counts[treatment] < LEAST_PATIENTS;
        let reason = match (is_few(treatment), is_few(records.reference)) {
            (_, true) => format!("fewer than {LEAST_PATIENTS} patients have an outcome on the reference"),
            (true, _) => format!("fewer than {LEAST_PATIENTS} patients have an outcome on it"),
            _ => format!("only the {MOST_TREATMENTS} commonest treatments are compared"),
        };
        let (scope, reason) = (records.scope, Some(reason));
        let (value, low, high, ratio, overlap, e_value) = Default::default();
        Self { treatment: name, reference, scope, value, low, high, ratio, overlap, e_value, reason }
    }
}

pub fn all_withheld(records: &Records) -> Vec<Contrast> {
    let others = (0..records.patient_counts.len()).filter(|&treatment| treatment != records.reference);
    others.map(|treatment| Contrast::of(records, treatment)).collect()
}

pub struct Comparison {
    pub arm: usize,
    pub difference: Influence,
    ratio: Option<Estimate>,
    overlap: f64,
}

pub struct Comparisons<'a> {
    pub scores: &'a Scores<'a>,
    pub made: Vec<Comparison>,
    /// Arms, each with the reason.
    withheld: Vec<(usize, String)>,
}

impl<'a> Comparisons<'a> {
    pub fn of(scores: &'a Scores<'a>) -> Self {
        let (records, mut made, mut withheld) = (scores.records, Vec::new(), Vec::new());
        let [least, most] = records.bounds;
        let is_positive = least.is_some_and(|least| least >= 0.0);
        for arm in 1..records.treatments.len() {
            if least.is_some() && least == most && !records.is_yes_no() {
                withheld.push((arm, "the outcome never varies".to_owned()));
                continue;
            }
            let share = |row: usize| scores.overlap(row, [arm, 0]);
            let overlap = Influence::mean(records, |row| (records.rows[row].weight, share(row))).value;
            if let Some(cause) = trust::inseparable_from(scores, arm, overlap) {
                let reason =
                    format!("which of the two was given follows from {cause}, so their effects cannot be told apart");
                withheld.push((arm, reason));
                continue;
            }
            let [own, reference] = [arm, 0].map(|arm| scores.mean(arm, share));
            let ratio = is_positive.then(|| ratio(&own, &reference)).flatten();
            made.push(Comparison { arm, difference: own.plus(-1.0, &reference), ratio, overlap });
        }
        Self { scores, made, withheld }
    }

    /// After Bonferroni's correction.
    pub fn any_is_clear(&self) -> bool {
        let misses = FALSE_ALARMS / self.made.len() as f64;
        self.made.iter().any(|it| it.difference.value.abs() > it.difference.margin(misses) + self.rounding())
    }

    /// A difference below it is no difference, however small its standard error.
    pub fn rounding(&self) -> f64 {
        1e-9 * self.scores.records.cohort.schema.outcome.scale().sd
    }

    /// The reference and the arms that could be compared with it.
    pub fn arms(&self) -> Vec<usize> {
        [0].into_iter().chain(self.made.iter().map(|it| it.arm)).collect()
    }

    pub fn best_arm(&self) -> usize {
        let sign = self.scores.records.cohort.schema.outcome.goal.sign();
        self.arms()[argmax([0.0].into_iter().chain(self.made.iter().map(|it| sign * it.difference.value)))]
    }

    /// A difference's estimate, within what two means of the outcome can differ by.
    pub fn estimate(&self, difference: &Influence) -> Estimate {
        let most = if self.scores.records.is_yes_no() { 1.0 } else { f64::INFINITY };
        difference.estimate().map(|value| if value.abs() < self.rounding() { 0.0 } else { value.clamp(-most, most) })
    }

    /// In the schema's order.
    pub fn contrasts(&self, is_observational: bool) -> Vec<Contrast> {
        let (records, mut contrasts) = (self.scores.records, all_withheld(self.scores.records));
        let place = |arm: usize| records.treatments[arm] - usize::from(records.treatments[arm] > records.reference);
        self.withheld.iter().for_each(|(arm, reason)| contrasts[place(*arm)].reason = Some(reason.clone()));
        for &Comparison { arm, ref difference, ratio, overlap } in &self.made {
            let estimate = self.estimate(difference);
            contrasts[place(arm)] = Contrast {
                value: Some(estimate.value),
                low: Some(estimate.low),
                high: Some(estimate.high),
                ratio,
                overlap: Some(overlap),
                e_value: is_observational.then(|| EValue::of(records, estimate, ratio)).flatten(),
                reason: None,
                ..contrasts[place(arm)].clone()
            };
        }
        contrasts
    }

    /// Each treatment against the mix that was given, if all could be compared.
    pub fn effects(&self) -> Option<Vec<Effect>> {
        let Records { cohort, treatments, .. } = self.scores.records;
        let mut mix: Vec<f64> = cohort.support().into_iter().map(|visits| visits as f64).collect();
        (self.made.len() + 1 == mix.len()).then(|| normalise(&mut mix))?;
        let none = Influence::mean(self.scores.records, |_| (0.0, 0.0));
        let effect = |(treatment, name): (usize, &String)| {
            let add = |sum: Influence, it: &Comparison| {
                sum.plus(f64::from(treatments[it.arm] == treatment) - mix[treatments[it.arm]], &it.difference)
            };
            Effect { treatment: name.clone(), estimate: self.estimate(&self.made.iter().fold(none.clone(), add)) }
        };
        Some(cohort.schema.treatments.iter().enumerate().map(effect).collect())
    }
}

/// By the delta method on its logarithm. `None` where either mean could well be zero.
fn ratio(own: &Influence, reference: &Influence) -> Option<Estimate> {
    [own, reference].iter().all(|mean| mean.value > 0.5 * mean.standard_error() && mean.value > 0.0).then_some(())?;
    let ratio = own.value / reference.value;
    let margin = own.clone().plus(-ratio, reference).margin(0.05) / own.value;
    Some(Estimate { value: ratio, low: ratio * (-margin).exp(), high: ratio * margin.exp() })
}
