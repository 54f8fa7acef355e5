//! Asking for a recommendation.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::answer::Answer;
use super::answering::{DecisionInputs, answer};
use super::belief_cache::CachedBelief;
use super::chart::{Draft, Edit, Patients, Request, Tagged};
use super::time::{checked_time, is_postdated};
use super::visit::{PastVisit, history_rows, same_context};
use crate::decision::Protocol;
use crate::domain::{Context, OutcomeWeights, Schema};
use crate::error::{Error, Result, require};
use crate::ids::{digest, new_id, now};
use crate::models::Model;
use crate::services::programs::Served;
use crate::store::{AuditEntry, PatientRow, VisitRow};
use crate::{json, limits};

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    #[serde(skip)]
    pub from_record: Vec<String>,
    /// The `Idempotency-Key` header.
    #[serde(skip)]
    pub key: Option<Vec<u8>>,
    /// What is known now, by feature name.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub context: Context,
    /// Treatments to leave out at this visit. Absent: those that were last sent for it.
    pub exclude: Option<Vec<String>>,
    /// For this question only, over the patient's and the program's.
    #[serde(default)]
    pub weights: OutcomeWeights,
    /// Names of features, or `at`, whose far values are right; `patient` for a new id that looks like another's.
    #[serde(default)]
    pub confirmed: Vec<String>,
    /// The visit that the caller expects this to be.
    pub visit: Option<i64>,
    /// Default: now.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Timestamp>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AskWithHistory {
    /// Oldest first.
    #[serde(default)]
    pub history: Vec<PastVisit>,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub context: Context,
    #[serde(default)]
    pub exclude: Vec<String>,
    #[serde(default)]
    pub weights: OutcomeWeights,
    #[serde(default)]
    pub confirmed: Vec<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Timestamp>,
}

/// An [`Answer`] as JSON.
pub enum Asked {
    New(String),
    Stored(String),
}

impl Ask {
    /// Refuses a question that belongs to another visit than the current one, as a late retry does.
    async fn check_visit(&self, patients: &Patients, draft: &Draft<'_>) -> Result<()> {
        let number = draft.current_visit();
        let mismatch =
            |why: String| Err(Error::conflict("visit_mismatch", format!("{why}, but the chart is at visit {number}")));
        if let Some(expected) = self.visit.filter(|&expected| expected != number) {
            return mismatch(format!("visit is {expected}"));
        }
        let pseudonym = &draft.patient.pseudonym;
        if let Some(key) = self.key.as_ref().filter(|_| number > 1)
            && let Some(visit) = patients.store.visit_asked_under(pseudonym, &digest(key)).await?
            && visit != number
        {
            return mismatch(format!("this Idempotency-Key was used for visit {visit}"));
        }
        let last_closed = draft.recent.iter().rfind(|visit| visit.treatment.is_some());
        let is_not_later =
            |at: &Timestamp| last_closed.is_some_and(|last| last.at.parse().is_ok_and(|last| *at <= last));
        if let Some(at) = self.at.filter(|_| self.visit.is_none()).filter(is_not_later) {
            let context = json::write(&self.context);
            let asked = patients.store.closed_visits_asked_at(pseudonym, &at.to_string()).await?;
            if let Some((visit, _)) = asked.iter().find(|(_, earlier)| same_context(earlier, &context)) {
                return mismatch(format!("visit {visit} has this `at` and `context`, and is recorded"));
            }
        }
        let most = limits::HISTORY_VISITS;
        require!(number <= most as i64, "history_too_long", "the patient has {most} visits, the limit");
        Ok(())
    }
}

impl Edit for Ask {
    type Output = Asked;

    async fn apply(&self, patients: &Patients, draft: &mut Draft<'_>) -> Result<Asked> {
        let model = draft.served.model.clone();
        model.schema().check_context(&self.context, &self.confirmed)?;
        draft.check_no_twin(&self.confirmed)?;
        self.check_visit(patients, draft).await?;
        let number = draft.current_visit();
        let exclude = match &self.exclude {
            Some(names) => in_schema_order(model.schema(), names)?,
            None => draft.current_exclude()?,
        };
        let (key, weights) = (&draft.request.key, draft.served.weights(&self.weights, &draft.own_weights()?)?);
        let inputs = DecisionInputs {
            from_record: self.from_record.clone(),
            standing: json::read(&draft.patient.exclusions)?,
            key: self.key.as_ref().map(digest),
            ..inputs(
                &draft.served,
                weights,
                exclude,
                self.at,
                patients.uniform(&[&key.program, &key.name, &number.to_string()]),
            )
        };
        let open = draft.recent.pop_if(|visit| visit.treatment.is_none());
        let at = self.at.map(|at| checked_time(at, &self.confirmed, open.as_ref())).transpose()?;
        let context = json::write(&self.context);
        let question = Some(json::write(&inputs));
        let unchanged = open.filter(|open| {
            open.written_in == draft.patient.version
                && open.question == question
                && at.as_ref().is_none_or(|at| *at == open.at)
                && same_context(&open.context, &context)
        });
        if let Some(stored) = unchanged.and_then(|open| open.answer) {
            return Ok(Asked::Stored(stored));
        }

        let at = at.unwrap_or_else(|| now().to_string());
        let asked_in = Some(draft.patient.version + 1);
        let visit = VisitRow { visit: number, at, context, asked_in, question, ..VisitRow::default() };
        let answer = patients.answer_from_chart(draft, &model, &inputs, &visit).await?;
        let text = json::write(&answer);
        draft.patient.exclude = json::write(&inputs.exclude);
        draft.patient.exclude_through = number;
        draft.write(VisitRow { answer: Some(text.clone()), ..visit });
        let detail = Some(format!(r#"{{"recommendation":"{}"}}"#, answer.id));
        draft.sign(AuditEntry { visit: Some(number), detail, ..draft.entry("recommend") });
        Ok(Asked::New(text))
    }
}

/// Treatments in the schema's spelling, each once.
fn in_schema_order(schema: &Schema, exclude: &[String]) -> Result<Vec<String>> {
    let indices: BTreeSet<usize> =
        exclude.iter().map(|name| schema.treatment("exclude", name)).collect::<Result<_>>()?;
    Ok(indices.into_iter().map(|index| schema.treatments[index].clone()).collect())
}

fn inputs(
    served: &Served,
    weights: OutcomeWeights,
    exclude: Vec<String>,
    at: Option<Timestamp>,
    uniform: f64,
) -> DecisionInputs {
    DecisionInputs {
        model: served.model.id.clone(),
        serving: Protocol { weights, ..served.serving.clone() },
        exclude,
        standing: Vec::new(),
        uniform,
        from_record: Vec::new(),
        key: None,
        is_postdated: at.is_some_and(is_postdated),
    }
}

impl Patients {
    pub async fn ask(&self, request: &Request, ask: &Ask) -> Result<Tagged<Asked>> {
        self.edit(request, ask).await
    }

    /// Stores nothing. With no patient to key the draw, the question itself does.
    pub async fn ask_with_history(&self, program: &str, ask: &AskWithHistory) -> Result<Answer> {
        let served = self.programs.served(program).await?;
        let schema = served.model.schema();
        schema.check_context(&ask.context, &ask.confirmed)?;
        let history = history_rows("history", &ask.history, schema, &ask.confirmed, |_| None)?;
        let closed = history.last().is_none_or(|last| last.treatment.is_some());
        require!(closed, "missing_treatment", "history[{}]: treatment is required", history.len() - 1);
        let context = json::write(&ask.context);
        let facts: Vec<_> = history.iter().map(|row| (&row.context, &row.treatment, row.outcome)).collect();
        let uniform = self.uniform(&[program, &json::write(&facts), &context]);
        let weights = served.weights(&ask.weights, &OutcomeWeights::default())?;
        let inputs = inputs(&served, weights, in_schema_order(schema, &ask.exclude)?, ask.at, uniform);
        let at = checked_time(ask.at.unwrap_or_else(now), &ask.confirmed, None)?;
        let visit = VisitRow { visit: history.len() as i64 + 1, at, context, ..VisitRow::default() };
        self.answer_afresh(new_id(), &served.model, &history, &inputs, &visit).await
    }

    pub(super) async fn answer_afresh(
        &self,
        id: String,
        model: &Model,
        history: &[VisitRow],
        inputs: &DecisionInputs,
        visit: &VisitRow,
    ) -> Result<Answer> {
        let work =
            || answer(id, &CachedBelief::blank(model).after(history, &mut PatientRow::default())?, inputs, visit);
        self.models.compute(model.is_slow_for(history.len()), work).await
    }

    /// Moves the cached belief on, or rebuilds it if it is another model's, and answers from it.
    async fn answer_from_chart(
        &self,
        draft: &mut Draft<'_>,
        model: &Model,
        inputs: &DecisionInputs,
        visit: &VisitRow,
    ) -> Result<Answer> {
        let saved = CachedBelief::saved(model, &draft.patient);
        if saved.is_none() && draft.patient.belief_through > 0 {
            self.recall(draft).await?;
        }
        let past = saved.unwrap_or_else(|| CachedBelief::blank(model));
        let Draft { patient, recent, .. } = draft;
        let is_slow = model.is_slow_for(recent.len());
        self.models.compute(is_slow, || answer(new_id(), &past.after(recent, patient)?, inputs, visit)).await
    }

    /// A number in [0, 1) that is the same for the same key, and that nobody without the stored secret can foresee.
    fn uniform(&self, key: &[&str]) -> f64 {
        let mut hash = Sha256::new_with_prefix(&*self.store.secret);
        for part in key {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        let bits = u64::from_le_bytes(*hash.finalize().first_chunk().expect("a digest has 32 bytes"));
        (bits >> 11) as f64 / (1_u64 << 53) as f64
    }
}
