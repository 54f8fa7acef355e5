//! Setting and lifting a patient's standing exclusions.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::chart::{Draft, Edit, Patients, Request, Tagged};
use crate::decision::holds;
use crate::domain::{check_name, position};
use crate::error::{Error, Result, listed, quoted, require};
use crate::{json, limits};

/// Standing exclusions, such as allergies. Each names a treatment or an ingredient, and covers every treatment that holds it.
#[derive(Debug, Serialize, ToSchema)]
pub struct Exclusions {
    pub exclusions: Vec<String>,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExclusionsChange {
    /// The whole list. Each names a treatment or an ingredient, and covers every treatment that holds it.
    #[serde(alias = "exclude", alias = "treatments")]
    pub exclusions: Vec<String>,
    /// Those that the patient has, and that are left out on purpose. With the patient's ETag in `If-Match`, none is needed.
    #[serde(default)]
    pub lift: Vec<String>,
    /// `patient`, for a new id that looks like another's.
    #[serde(default)]
    pub confirmed: Vec<String>,
}

impl From<Vec<String>> for ExclusionsChange {
    fn from(exclusions: Vec<String>) -> Self {
        Self { exclusions, ..Self::default() }
    }
}

impl Edit for ExclusionsChange {
    type Output = Exclusions;

    async fn apply(&self, _: &Patients, draft: &mut Draft<'_>) -> Result<Exclusions> {
        draft.check_no_twin(&self.confirmed)?;
        let before: Vec<String> = json::read(&draft.patient.exclusions)?;
        let mut exclusions = self.exclusions.clone();
        exclusions.sort();
        exclusions.dedup();
        let most = limits::EXCLUSIONS;
        require!(
            exclusions.len().max(self.lift.len()) <= most,
            "too_many_exclusions",
            "exclusions may hold {most} names"
        );
        let formulary = draft.served.formulary();
        // One that is stored already stays, even if the present model has nothing by that name.
        for name in exclusions.iter().filter(|name| !before.contains(name)) {
            check_name("an exclusion", name)?;
            require!(
                formulary.knows(name),
                "unknown_treatment",
                "exclusions: {} is no treatment or part of one; there are {}",
                quoted(name),
                listed(formulary.treatments)
            );
        }
        // "donepezil" still covers all that "Donepezil_5mg" did.
        let is_kept = |old: &String| exclusions.iter().any(|new| holds(old, new));
        let lost: Vec<_> =
            before.iter().filter(|old| !is_kept(old) && position(self.lift.iter(), old).is_none()).collect();
        if !lost.is_empty() && !draft.request.names_a_version() {
            let detail = format!(
                "exclusions leaves out {}, which the patient has; send the whole list, or name in `lift` what no longer holds",
                listed(lost)
            );
            return Err(Error::conflict("lifts_exclusion", detail));
        }
        if exclusions != before || draft.patient.version == 0 {
            draft.patient.exclusions = json::write(&exclusions);
            draft.sign(draft.entry("set_exclusions").with(serde_json::json!({"before": before, "after": exclusions})));
        }
        Ok(Exclusions { exclusions })
    }
}

impl Patients {
    pub async fn set_exclusions(&self, request: &Request, change: &ExclusionsChange) -> Result<Tagged<Exclusions>> {
        self.edit(request, change).await
    }
}
