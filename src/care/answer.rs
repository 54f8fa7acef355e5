//! A recommendation: from a belief and a question to the answer that the caller reads.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::recollection::{Reason, Recollection};
use super::visit::day_of;
use super::{Serving, exclusions};
use crate::error::{Result, require};
use crate::json;
use crate::maths::{pick, rounded};
use crate::policies::{Decision, Model, Question};
use crate::records::{Context, Warning};
use crate::store::VisitRow;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Answer {
    pub id: String,
    pub visit: i64,
    pub model: String,
    /// Whether the model was trained on made-up patients.
    pub synthetic: bool,
    pub treatment: String,
    /// The chance that this treatment had of being recommended.
    pub probability: f64,
    /// Whether it is not the first option.
    pub exploratory: bool,
    /// Every allowed treatment, best first.
    pub options: Vec<TreatmentOption>,
    pub excluded: Vec<String>,
    /// The chance of each of the model's subtypes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subtypes: Option<Vec<f64>>,
    /// A planner's weight on its POMDP, as against its kernel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phi: Option<f64>,
    /// The patient's past outcomes that moved it most, the strongest first.
    #[serde(default)]
    pub reasons: Vec<Reason>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TreatmentOption {
    pub treatment: String,
    /// In the outcome's own units; for a yes/no outcome, the probability of yes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_outcome: Option<f64>,
    /// 90%, for the expected outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<f64>>, min_items = 2, max_items = 2)]
    pub interval: Option<[f64; 2]>,
    /// The belief that it is the best of the options.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability_best: Option<f64>,
    /// A planner's discounted sum of outcomes, with this treatment now and the best ones after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_term_value: Option<f64>,
    /// The chance that this call would recommend it.
    pub probability: f64,
    /// Its training visits.
    pub support: usize,
}

impl TreatmentOption {
    pub(super) fn new(model: &Model, decision: &Decision, treatment: usize) -> Self {
        Self {
            treatment: model.schema().treatments[treatment].clone(),
            expected_outcome: decision.expected.as_ref().map(|expected| rounded(expected[treatment])),
            interval: decision.intervals.as_ref().map(|intervals| intervals[treatment].map(rounded)),
            probability_best: decision.probability_best.as_ref().map(|chances| chances[treatment]),
            long_term_value: decision.long_term.as_ref().map(|values| rounded(values[treatment])),
            probability: decision.probabilities[treatment],
            support: model.description.card.support[treatment],
        }
    }
}

/// All that an answer depends on besides the visits. It is stored with the answer, which can then be computed again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Terms {
    pub model: String,
    pub serving: Serving,
    pub exclude: Vec<String>,
    pub standing: Vec<String>,
    /// The draw among treatments, in [0, 1).
    pub uniform: f64,
    /// The features whose values came from a health record, which may withdraw them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub from_record: Vec<String>,
}

/// Answers for an open visit, given all the visits before it.
pub(super) fn answer(id: String, past: &Recollection, terms: &Terms, visit: &VisitRow) -> Result<Answer> {
    let Recollection { model, belief, .. } = past;
    let (schema, serving) = (model.schema(), &terms.serving);
    let named: Context = json::read(&visit.context)?;
    let context = schema.encode_context(&named);
    let (day, mut warnings) = (day_of(visit), schema.context_warnings(&named, &context));
    warnings.extend(day.zip(past.day).and_then(|(now, before)| schema.gap_warning(now - before)));

    let excluded = exclusions::excluded(schema, serving, &terms.exclude, &terms.standing, &mut warnings);
    require!(excluded.contains(&false), "nothing_allowed", "exclude and the standing exclusions leave no treatment");
    let allowed: Vec<bool> = model
        .supported(serving.min_support)
        .iter()
        .zip(&excluded)
        .map(|(&supported, &excluded)| supported && !excluded)
        .collect();
    let names_where = |test: &dyn Fn(usize) -> bool| {
        (0..allowed.len()).filter(|&index| test(index)).map(|index| schema.treatments[index].clone()).collect()
    };
    let unsupported: Vec<String> = names_where(&|treatment| !allowed[treatment] && !excluded[treatment]);
    if !unsupported.is_empty() {
        let detail = format!(
            "left out for having fewer than {} training visits: {}",
            serving.min_support,
            crate::error::listed(unsupported)
        );
        require!(allowed.contains(&true), "nothing_allowed", "no treatment is left; {detail}");
        warnings.push(Warning::new("low_support", detail));
    }

    let question =
        Question { context: &context, day, allowed: &allowed, selection: serving.selection, draws: serving.draws };
    let decision = belief.decide(&question)?;
    decision.check()?;
    let ranking = decision.ranking(&allowed);
    // In the schema's order and not by rank, so that a small edit seldom changes the pick.
    let picked = pick(&decision.probabilities, terms.uniform);
    Ok(Answer {
        id,
        visit: visit.visit,
        model: model.id.clone(),
        synthetic: model.description.synthetic,
        treatment: schema.treatments[picked].clone(),
        probability: decision.probabilities[picked],
        exploratory: picked != ranking[0],
        options: ranking.iter().map(|&treatment| TreatmentOption::new(model, &decision, treatment)).collect(),
        excluded: names_where(&|treatment| excluded[treatment]),
        subtypes: decision
            .subtypes
            .map(|chances| chances.into_iter().map(|chance| (chance * 1e9).round() / 1e9).collect()),
        phi: decision.phi.map(rounded),
        reasons: past.reasons(picked, &ranking),
        warnings,
    })
}

/// Whether an answer holds all that a stored one does. It may have more members, and another processor or release
/// may round a last digit the other way. Numbers are compared on the scale of `unit`.
pub(super) fn agrees(stored: &Value, again: &Value, unit: f64, outcome_unit: f64) -> bool {
    match (stored, again) {
        (Value::Object(members), _) => members.iter().all(|(name, stored)| {
            let is_outcome = matches!(name.as_str(), "expected_outcome" | "interval" | "long_term_value" | "shift");
            agrees(stored, &again[name], if is_outcome { outcome_unit } else { 1.0 }, outcome_unit)
        }),
        (Value::Array(stored), Value::Array(again)) => {
            stored.len() == again.len() && stored.iter().zip(again).all(|(a, b)| agrees(a, b, unit, outcome_unit))
        }
        _ => match stored.as_f64().zip(again.as_f64()).filter(|_| stored.is_f64()) {
            Some((stored, again)) => (stored - again).abs() <= 2e-5 * stored.abs().max(unit),
            None => stored == again,
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_last_digit_or_a_new_member_is_no_disagreement() {
        let with = |option: Value| json!({"treatment": "a", "options": [option]});
        let stored = with(json!({"expected_outcome": 0.0012345, "probability": 0.5, "support": 100_000}));
        let agrees_with = |change: Value| {
            let mut option = stored["options"][0].clone();
            option.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            agrees(&stored, &with(option), 1.0, 0.001)
        };
        assert!(agrees_with(json!({"expected_outcome": 0.00123451, "new": 1})));
        assert!(!agrees_with(json!({"expected_outcome": 0.0012355})));
        assert!(!agrees_with(json!({"probability": 0.5039})) && !agrees_with(json!({"support": 100_001})));
        assert!(!agrees(&stored, &json!({"treatment": "a", "options": []}), 1.0, 0.001));
    }
}
