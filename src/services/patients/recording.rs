//! Recording what was given and what happened, correcting it, and voiding it.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::chart::{Draft, Edit, Patients, Request, Tagged};
use super::outcomes::{SecondaryOutcomes, check_together, merge_secondary, stored_secondary};
use super::time::checked_time;
use super::visit::{VisitView, audited, revision, same_facts};
use crate::domain::{Context, Schema};
use crate::error::{Error, Result, require};
use crate::json;
use crate::services::patch::present;
use crate::store::{AuditEntry, VisitRow};

/// A JSON merge patch: a member that is left out stays, and a null clears.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VisitPatch {
    /// What was really given; `other` for a treatment that the model does not know.
    #[serde(deserialize_with = "present")]
    pub treatment: Option<Option<String>>,
    /// A number; for a yes/no outcome a boolean or its label; for a scale, its level.
    #[serde(deserialize_with = "present")]
    pub outcome: Option<Option<Value>>,
    /// For a time to an event: whether it ended in the event. Until that is said, the time counts as censored.
    #[serde(deserialize_with = "present")]
    pub event: Option<Option<bool>>,
    /// Secondary outcomes, by name. A time is written `{"outcome": 120, "event": false}`.
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<Object>)]
    pub outcomes: Option<Option<SecondaryOutcomes>>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<Object>)]
    pub context: Option<Option<Context>>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = String, format = DateTime, required = false)]
    pub at: Option<Timestamp>,
    /// Names of features or secondary outcomes, `outcome` or `at`, whose far values are right.
    pub confirmed: Vec<String>,
}

impl VisitPatch {
    fn applied_to(&self, before: &VisitRow, schema: &Schema) -> Result<VisitRow> {
        let mut after = revision(before);
        if let Some(treatment) = &self.treatment {
            after.treatment = treatment.as_deref().map(|name| schema.given_treatment(name)).transpose()?;
        }
        if let Some(outcome) = &self.outcome {
            after.outcome =
                outcome.as_ref().map(|value| schema.outcome.read("outcome", value, &self.confirmed)).transpose()?;
        }
        // Clearing a time clears its event.
        after.event = self.event.unwrap_or(after.outcome.and(before.event));
        match &self.outcomes {
            Some(Some(patch)) => merge_secondary(&mut after, patch, schema, &self.confirmed)?,
            Some(None) => after.outcomes = None,
            None => {}
        }
        if let Some(at) = self.at {
            after.at = checked_time(at, &self.confirmed, Some(before))?;
            after.undated = false;
        }
        match &self.context {
            Some(Some(patch)) => {
                let (mut context, mut patch): (Context, _) = (json::read(&before.context)?, patch.clone());
                // A feature of an earlier model can still be cleared.
                patch.retain(|name, value| !(value.is_null() && context.remove(name).is_some()));
                schema.check_context(&patch, &self.confirmed)?;
                context.extend(patch.into_iter().filter(|(_, value)| !value.is_null()));
                after.context = json::write(&context);
            }
            Some(None) => after.context = "{}".to_owned(),
            None => {}
        }
        check_together(&after, schema).map(|()| after)
    }
}

struct Patch<'a>(i64, &'a VisitPatch);

impl Edit for Patch<'_> {
    type Output = VisitView;

    async fn apply(&self, patients: &Patients, draft: &mut Draft<'_>) -> Result<VisitView> {
        let (Self(number, patch), model) = (self, draft.served.model.clone());
        let before = patients.visit(draft, *number).await?;
        let after = patch.applied_to(&before, model.schema())?;
        let may_be_open = before.treatment.is_none() || *number == draft.patient.last_visit;
        require!(
            after.treatment.is_some() || may_be_open,
            "missing_treatment",
            "treatment cannot be cleared on an earlier visit; void the visit"
        );
        let view = VisitView::new(&after, model.schema())?;
        if !same_facts(&before, &after) {
            let mut outcomes = stored_secondary(&after)?;
            outcomes.extend(stored_secondary(&before)?);
            let filled = VisitRow {
                treatment: before.treatment.clone().or(after.treatment.clone()),
                outcome: before.outcome.or(after.outcome),
                event: before.event.or(after.event),
                outcomes: (!outcomes.is_empty()).then(|| json::write(&outcomes)),
                ..revision(&before)
            };
            let entry = draft.entry(if same_facts(&filled, &after) { "record" } else { "correct" });
            draft.sign(AuditEntry {
                visit: Some(*number),
                ..entry.with(json!({"before": audited(&before)?, "after": audited(&after)?}))
            });
            draft.write(VisitRow { question: after.question.clone().filter(|_| after.treatment.is_none()), ..after });
        }
        Ok(view)
    }
}

struct Void(i64);

impl Edit for Void {
    type Output = ();

    async fn apply(&self, patients: &Patients, draft: &mut Draft<'_>) -> Result<()> {
        let before = patients.visit(draft, self.0).await?;
        draft
            .sign(AuditEntry { visit: Some(self.0), ..draft.entry("void").with(json!({"before": audited(&before)?})) });
        draft.write(VisitRow { voided: true, question: None, ..revision(&before) });
        Ok(())
    }
}

impl Patients {
    pub async fn patch_visit(&self, request: &Request, number: i64, patch: &VisitPatch) -> Result<Tagged<VisitView>> {
        self.edit(request, &Patch(number, patch)).await
    }

    /// The other visits keep their numbers, and this one's is not given again, so a retry voids nothing else.
    pub async fn void_visit(&self, request: &Request, number: i64) -> Result<Tagged<()>> {
        self.edit(request, &Void(number)).await
    }

    async fn visit(&self, draft: &Draft<'_>, number: i64) -> Result<VisitRow> {
        draft.require_patient()?;
        let found = match number > draft.patient.belief_through {
            true => draft.recent.iter().find(|visit| visit.visit == number).cloned(),
            false => self
                .store
                .visits_as_of(&draft.patient.pseudonym, draft.patient.version, number..=number, false)
                .await?
                .pop(),
        };
        found.ok_or_else(|| Error::not_found("unknown_visit", format!("this patient has no visit {number}")))
    }
}
