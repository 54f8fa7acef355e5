//! A patient's own weights for secondary outcomes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::chart::{Draft, Edit, Patients, Request, Tagged};
use crate::domain::OutcomeWeights;
use crate::error::Result;
use crate::json;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Preferences {
    /// All that the patient has. For an outcome that is left out, the program's holds.
    pub weights: OutcomeWeights,
    /// `patient`, for a new id that looks like another's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub confirmed: Vec<String>,
}

impl Draft<'_> {
    pub(super) fn own_weights(&self) -> Result<OutcomeWeights> {
        self.patient.weights.as_deref().map_or(Ok(OutcomeWeights::default()), json::read)
    }
}

impl Edit for Preferences {
    type Output = Self;

    async fn apply(&self, _: &Patients, draft: &mut Draft<'_>) -> Result<Self> {
        draft.check_no_twin(&self.confirmed)?;
        let (before, weights) = (draft.own_weights()?, self.weights.checked(draft.served.model.schema())?);
        draft.served.weights(&weights, &OutcomeWeights::default())?;
        if weights != before || draft.patient.version == 0 {
            draft.patient.weights = (!weights.is_empty()).then(|| json::write(&weights));
            draft.sign(draft.entry("set_preferences").with(serde_json::json!({"before": before, "after": weights})));
        }
        Ok(Self { weights, confirmed: Vec::new() })
    }
}

impl Patients {
    pub async fn set_preferences(&self, request: &Request, preferences: &Preferences) -> Result<Tagged<Preferences>> {
        self.edit(request, preferences).await
    }
}
