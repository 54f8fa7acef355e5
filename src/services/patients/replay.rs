//! Computing a past recommendation again.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::answer::Answer;
use super::answering::DecisionInputs;
use super::chart::{Patients, Request};
use crate::error::{Error, Result, quoted};
use crate::json;
use crate::models::RETRAIN;
use crate::store::AuditEntry;

/// A past recommendation, and the same computed again from what is stored.
#[derive(Debug, Serialize, ToSchema)]
pub struct Replay {
    pub matches: bool,
    #[schema(value_type = Answer)]
    pub stored: Value,
    pub recomputed: Answer,
}

impl Patients {
    /// From the visits as they stood, and without the cached belief.
    pub async fn replay(&self, request: &Request, id: &str) -> Result<Replay> {
        let draft = self.open(request).await?;
        draft.require_patient()?;
        let pseudonym = &draft.patient.pseudonym;
        let unknown =
            || Error::not_found("unknown_recommendation", format!("this patient has no recommendation {}", quoted(id)));
        let visit = self.store.recommendation(pseudonym, id).await?.ok_or_else(unknown)?;
        let (Some(question), Some(answer)) = (&visit.question, &visit.answer) else { return Err(unknown()) };
        let inputs: DecisionInputs = json::read(question)?;
        let stored: Value = json::read(answer)?;
        let history = self.store.visits_as_of(pseudonym, visit.written_in, 1..=visit.visit - 1, false).await?;
        let model = self.models.get(&inputs.model).await?;
        let mut recomputed = self.answer_afresh(id.to_owned(), &model, &history, &inputs, &visit).await?;
        self.store.note(AuditEntry { visit: Some(visit.visit), ..draft.entry("replay") }).await?;
        // The release that trained a model did not yet advise against it.
        let was_advised = stored["warnings"].as_array().into_iter().flatten().any(|warning| warning["code"] == RETRAIN);
        recomputed.warnings.retain(|warning| was_advised || warning.code != RETRAIN);
        let again = serde_json::to_value(&recomputed).map_err(Error::internal)?;
        let matches = agrees(&stored, &again, 1.0, model.schema().outcome.scale().sd);
        Ok(Replay { matches, stored, recomputed })
    }
}

/// Whether an answer holds all that a stored one does. It may have more members, and another processor or release
/// may round a last digit the other way. Numbers are compared on the scale of `unit`.
fn agrees(stored: &Value, again: &Value, unit: f64, outcome_unit: f64) -> bool {
    match (stored, again) {
        (Value::Object(members), _) => members.iter().all(|(name, stored)| {
            let is_outcome =
                matches!(name.as_str(), "expected_outcome" | "interval" | "utility" | "long_term_value" | "shift");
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
