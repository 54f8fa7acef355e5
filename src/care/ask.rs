//! Asking for a recommendation.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::answer::{Terms, agrees, answer};
use super::chart::{Draft, Edit};
use super::programs::Served;
use super::recollection::Recollection;
use super::visit::{history_rows, same_context, time_text};
use super::{Answer, Care, PastVisit, Request, Tagged};
use crate::error::{Error, Result, quoted, require};
use crate::ids::{new_id, now};
use crate::policies::Model;
use crate::records::Context;
use crate::store::{AuditEntry, PatientRow, VisitRow};
use crate::{json, limits};

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    #[serde(skip)]
    pub from_record: Vec<String>,
    /// What is known now, by feature name.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub context: Context,
    /// Treatments to leave out at this visit. Absent: those that were last sent for it.
    pub exclude: Option<Vec<String>>,
    /// Names of features whose far values are right.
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
    pub confirmed: Vec<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Timestamp>,
}

/// An [`Answer`] as JSON.
pub enum Asked {
    New(String),
    Stored(String),
}

/// A past recommendation, and the same computed again from what is stored.
#[derive(Debug, Serialize, ToSchema)]
pub struct Replay {
    pub matches: bool,
    #[schema(value_type = Answer)]
    pub stored: Value,
    pub recomputed: Answer,
}

impl Edit for Ask {
    type Output = Asked;

    async fn apply(&self, care: &Care, draft: &mut Draft<'_>) -> Result<Asked> {
        let model = draft.served.model.clone();
        model.schema().check_context(&self.context, &self.confirmed)?;
        let open = draft.recent.pop_if(|visit| visit.treatment.is_none());
        let number = open.as_ref().map_or(draft.patient.last_visit + 1, |open| open.visit);
        if let Some(expected) = self.visit.filter(|&expected| expected != number) {
            return Err(Error::conflict(
                "visit_mismatch",
                format!("visit is {expected}, but the chart is at visit {number}"),
            ));
        }
        require!(
            number <= limits::HISTORY_VISITS as i64,
            "history_too_long",
            "the patient has {} visits, the limit",
            number - 1
        );

        let key = &draft.request.key;
        let uniform = care.uniform(&[&key.program, &key.name, &number.to_string()]);
        let earlier: Option<Terms> =
            open.as_ref().and_then(|open| open.question.as_deref()).map(json::read).transpose()?;
        let still_known = |name: &String| model.schema().treatments.contains(name);
        let exclude = self
            .exclude
            .clone()
            .unwrap_or_else(|| earlier.into_iter().flat_map(|terms| terms.exclude).filter(still_known).collect());
        let terms = Terms {
            from_record: self.from_record.clone(),
            standing: json::read(&draft.patient.exclusions)?,
            ..terms(&draft.served, &exclude, uniform)?
        };
        let (context, question) = (json::write(&self.context), Some(json::write(&terms)));
        let at = self.at.map(|at| time_text("at", at)).transpose()?;
        let unchanged = open.filter(|open| {
            let same_time = at.as_ref().is_none_or(|at| *at == open.at);
            open.version == draft.patient.version
                && open.question == question
                && same_time
                && same_context(&open.context, &context)
        });
        if let Some(stored) = unchanged.and_then(|open| open.answer) {
            return Ok(Asked::Stored(stored));
        }

        let (at, asked_in) = (at.unwrap_or_else(|| now().to_string()), Some(draft.patient.version + 1));
        let visit = VisitRow { visit: number, at, context, asked_in, question, ..VisitRow::default() };
        let answer = care.answer_from_chart(draft, &model, &terms, &visit).await?;
        let (text, detail) = (json::write(&answer), format!(r#"{{"recommendation":"{}"}}"#, answer.id));
        draft.write(VisitRow { answer: Some(text.clone()), ..visit });
        draft.sign(AuditEntry { visit: Some(number), detail: Some(detail), ..draft.entry("recommend") });
        Ok(Asked::New(text))
    }
}

fn terms(served: &Served, exclude: &[String], uniform: f64) -> Result<Terms> {
    let schema = served.model.schema();
    let indices = exclude
        .iter()
        .map(|name| schema.treatment("exclude", name))
        .collect::<Result<std::collections::BTreeSet<_>>>()?;
    let exclude = indices.into_iter().map(|index| schema.treatments[index].clone()).collect();
    Ok(Terms {
        model: served.model.id.clone(),
        serving: served.serving.clone(),
        exclude,
        standing: Vec::new(),
        from_record: Vec::new(),
        uniform,
    })
}

impl Care {
    pub async fn ask(&self, request: &Request, ask: &Ask) -> Result<Tagged<Asked>> {
        self.edit(request, ask).await
    }

    /// Stores nothing. With no patient to key the draw, the question itself does.
    pub async fn ask_with_history(&self, program: &str, ask: &AskWithHistory) -> Result<Answer> {
        let served = self.served(&self.program_row(program).await?).await?;
        let (model, context) = (&served.model, json::write(&ask.context));
        model.schema().check_context(&ask.context, &ask.confirmed)?;
        // A visit without a time has an unknown gap, and not one of zero.
        let history = history_rows("history", &ask.history, model.schema(), &ask.confirmed, |_| String::new())?;
        let closed = history.last().is_none_or(|last| last.treatment.is_some());
        require!(closed, "missing_treatment", "history[{}]: treatment is required", history.len() - 1);
        let facts: Vec<_> = history.iter().map(|row| (&row.context, &row.treatment, row.outcome)).collect();
        let terms = terms(&served, &ask.exclude, self.uniform(&[program, &json::write(&facts), &context]))?;
        let at = time_text("at", ask.at.unwrap_or_else(now))?;
        self.answer_afresh(
            new_id(),
            model,
            &history,
            &terms,
            &VisitRow { visit: history.len() as i64 + 1, at, context, ..VisitRow::default() },
        )
        .await
    }

    /// Computes a recommendation again, from the visits as they stood and without the stored belief.
    pub async fn replay(&self, request: &Request, id: &str) -> Result<Replay> {
        let draft = self.open(request).await?;
        draft.require_patient()?;
        let unknown =
            || Error::not_found("unknown_recommendation", format!("this patient has no recommendation {}", quoted(id)));
        let visit = self.store.recommendation(&draft.patient.pseudonym, id).await?.ok_or_else(unknown)?;
        let (Some(question), Some(answer)) = (&visit.question, &visit.answer) else { return Err(unknown()) };
        let (terms, stored): (Terms, Value) = (json::read(question)?, json::read(answer)?);
        let history =
            self.store.visits_as_of(&draft.patient.pseudonym, visit.version, 1..=visit.visit - 1, false).await?;
        let model = self.models.get(&terms.model).await?;
        let recomputed = self.answer_afresh(id.to_owned(), &model, &history, &terms, &visit).await?;
        self.store.note(AuditEntry { visit: Some(visit.visit), ..draft.entry("replay") }).await?;
        let again = serde_json::to_value(&recomputed).map_err(Error::internal)?;
        let matches = agrees(&stored, &again, 1.0, model.schema().outcome.scale().sd);
        Ok(Replay { matches, stored, recomputed })
    }

    async fn answer_afresh(
        &self,
        id: String,
        model: &Model,
        history: &[VisitRow],
        terms: &Terms,
        visit: &VisitRow,
    ) -> Result<Answer> {
        let work = || answer(id, &Recollection::blank(model).after(history, &mut PatientRow::default())?, terms, visit);
        self.models.compute(model.is_slow_for(history.len()), work).await
    }

    /// Moves the stored belief on, or rebuilds it if it is another model's, and answers from it.
    async fn answer_from_chart(
        &self,
        draft: &mut Draft<'_>,
        model: &Model,
        terms: &Terms,
        visit: &VisitRow,
    ) -> Result<Answer> {
        let saved = Recollection::saved(model, &draft.patient);
        if saved.is_none() && draft.patient.belief_through > 0 {
            draft.recent = self.whole_history(draft, false).await?;
            draft.recent.retain(|earlier| earlier.visit < visit.visit);
            (draft.patient.belief, draft.patient.belief_through) = (None, 0);
        }
        let (patient, earlier) = (&mut draft.patient, &draft.recent);
        let past = saved.unwrap_or_else(|| Recollection::blank(model));
        let work = || answer(new_id(), &past.after(earlier, patient)?, terms, visit);
        self.models.compute(model.is_slow_for(earlier.len()), work).await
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
