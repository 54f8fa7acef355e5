//! Changing one patient's chart: read it, edit it, and swap it in unless another write came first.

use super::Care;
use super::programs::{Served, unknown_program};
use crate::error::{Error, Kind, Result, quoted};
use crate::ids::new_id;
use crate::store::{Actor, AuditEntry, Chart, ChartChange, PatientKey, PatientRow, VisitRow};

/// Each round has a winner, so this many writes to one patient can race without any being turned away.
const ROUNDS: usize = 256;

/// A request about one patient.
#[derive(Clone)]
pub struct Request {
    pub actor: Actor,
    pub key: PatientKey,
    /// The entity tags of an `If-Match` header.
    pub if_match: Option<Vec<String>>,
}

/// An answer, with the entity tag that the patient's chart had then.
pub struct Tagged<T> {
    pub value: T,
    pub tag: String,
}

/// A chart as it was read, and what is being added to it.
pub(super) struct Draft<'a> {
    pub request: &'a Request,
    pub served: Served,
    pub patient: PatientRow,
    /// The visits that the stored belief does not cover.
    pub recent: Vec<VisitRow>,
    written: Vec<VisitRow>,
    entry: Option<AuditEntry>,
}

impl Draft<'_> {
    /// The pseudonym tells a new patient from an erased one of the same name.
    pub fn tag(&self) -> String {
        format!("\"{}-{}\"", self.patient.version, &self.patient.pseudonym[24..])
    }

    pub fn require_patient(&self) -> Result<()> {
        if self.patient.version == 0 {
            return Err(Error::not_found(
                "unknown_patient",
                format!("there is no patient {}", quoted(&self.request.key.name)),
            ));
        }
        Ok(())
    }

    pub fn check_if_match(&self) -> Result<()> {
        let matches = |tag: &String| self.patient.version > 0 && (tag == "*" || *tag == self.tag());
        if self.request.if_match.as_ref().is_some_and(|tags| !tags.iter().any(matches)) {
            return Err(Error::new(
                Kind::Unmet,
                "stale_version",
                "If-Match is not the patient's ETag; read the patient again",
            ));
        }
        Ok(())
    }

    pub fn entry(&self, action: &'static str) -> AuditEntry {
        let entry = self.request.actor.did(action).in_program(&self.request.key.program);
        AuditEntry { patient: Some(self.patient.pseudonym.clone()), ..entry }
    }

    pub fn write(&mut self, visit: VisitRow) {
        self.patient.last_visit = self.patient.last_visit.max(visit.visit);
        if visit.visit <= self.patient.belief_through {
            (self.patient.belief, self.patient.belief_model, self.patient.belief_through) = (None, None, 0);
        }
        self.written.push(visit);
    }

    /// Makes the draft one to store. Without this, the chart stays as it was.
    pub fn sign(&mut self, entry: AuditEntry) {
        self.entry = Some(entry);
    }
}

/// One use case's change to a chart. It is applied anew whenever another write gets in first.
pub(super) trait Edit: Sync {
    type Output: Send;

    fn apply(&self, care: &Care, draft: &mut Draft) -> impl Future<Output = Result<Self::Output>> + Send;
}

impl Care {
    pub(super) async fn open<'a>(&self, request: &'a Request) -> Result<Draft<'a>> {
        let chart = self.store.chart(&request.key).await?;
        let Chart { program, mut patient, recent } = chart.ok_or_else(|| unknown_program(&request.key.program))?;
        if patient.version == 0 {
            patient.pseudonym = new_id();
        }
        Ok(Draft { request, served: self.served(&program).await?, patient, recent, written: Vec::new(), entry: None })
    }

    pub(super) async fn edit<E: Edit>(&self, request: &Request, edit: &E) -> Result<Tagged<E::Output>> {
        for _ in 0..ROUNDS {
            let mut draft = self.open(request).await?;
            draft.check_if_match()?;
            let value = edit.apply(self, &mut draft).await?;
            let Some(entry) = draft.entry.take() else {
                // Nothing changed, yet the caller has been shown part of the chart.
                self.store.note(draft.entry("read")).await?;
                return Ok(Tagged { value, tag: draft.tag() });
            };
            draft.patient.version += 1;
            let (tag, model) = (draft.tag(), draft.served.model.id.clone());
            let change = ChartChange { key: request.key.clone(), model, patient: draft.patient, visits: draft.written };
            if self.store.change_chart(change, entry).await? {
                return Ok(Tagged { value, tag });
            }
        }
        Err(Error::patient_busy())
    }

    /// Every visit of the draft's patient.
    pub(super) async fn whole_history(&self, draft: &Draft<'_>, with_answers: bool) -> Result<Vec<VisitRow>> {
        self.store.visits_as_of(&draft.patient.pseudonym, draft.patient.version, 1..=i64::MAX, with_answers).await
    }
}
