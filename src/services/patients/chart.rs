//! Changing one patient's chart: read it, edit it, and swap it in unless another write came first.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::error::{Error, Kind, Result, quoted};
use crate::ids::new_id;
use crate::services::catalogue::Models;
use crate::services::programs::{Programs, Served, unknown_program};
use crate::store::{Actor, AuditEntry, Chart, ChartChange, PatientKey, PatientRow, Store, VisitRow};
use crate::{json, limits};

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

impl Request {
    /// Whether it names the version that it means to change, and so comes from someone who has seen that.
    pub(super) fn names_a_version(&self) -> bool {
        self.if_match.as_ref().is_some_and(|tags| tags.iter().all(|tag| tag != "*"))
    }
}

/// An answer, with the entity tag that the patient's chart had then.
pub struct Tagged<T> {
    pub value: T,
    pub tag: String,
}

/// A chart as it was read, and what is being added to it.
pub(in crate::services) struct Draft<'a> {
    pub request: &'a Request,
    pub served: Served,
    pub patient: PatientRow,
    /// The visits that the cached belief does not cover. The last closed visit is always among them.
    pub recent: Vec<VisitRow>,
    /// For a new patient, one whose name looks the same.
    twin: Option<String>,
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

    /// A second chart for one person would lack the first one's exclusions.
    pub fn check_no_twin(&self, confirmed: &[String]) -> Result<()> {
        let Some(twin) = self.twin.as_ref().filter(|_| !confirmed.iter().any(|name| name == "patient")) else {
            return Ok(());
        };
        let (name, twin) = (quoted(&self.request.key.name), quoted(twin));
        let detail = format!(
            "patient {name} is new, and looks like {twin}, who has a chart; \
             if this is another person, list \"patient\" in \"confirmed\""
        );
        Err(Error::conflict("similar_patient", detail))
    }

    /// The number of the visit that a question would be about.
    pub fn current_visit(&self) -> i64 {
        let open = self.recent.last().filter(|visit| visit.treatment.is_none());
        open.map_or(self.patient.last_visit + 1, |open| open.visit)
    }

    /// The `exclude` that holds for that visit.
    pub fn current_exclude(&self) -> Result<Vec<String>> {
        if self.current_visit() <= self.patient.exclude_through {
            json::read(&self.patient.exclude)
        } else {
            Ok(Vec::new())
        }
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
            self.patient.forget_belief();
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

    fn apply(&self, patients: &Patients, draft: &mut Draft) -> impl Future<Output = Result<Self::Output>> + Send;
}

#[derive(Clone)]
pub struct Patients {
    pub(super) store: Store,
    pub(super) programs: Programs,
    pub(super) models: Models,
    pub(super) long_reads: Arc<Semaphore>,
}

impl Patients {
    pub(in crate::services) fn new(store: &Store, programs: &Programs, models: &Models) -> Self {
        let long_reads = Semaphore::new(limits::LONG_CHARTS_IN_FLIGHT).into();
        Self { store: store.clone(), programs: programs.clone(), models: models.clone(), long_reads }
    }

    pub(in crate::services) async fn open<'a>(&self, request: &'a Request) -> Result<Draft<'a>> {
        let chart = self.store.chart(&request.key).await?;
        let Chart { program, mut patient, recent, twin } =
            chart.ok_or_else(|| unknown_program(&request.key.program))?;
        if patient.version == 0 {
            patient.pseudonym = new_id();
        }
        let served = self.programs.ready(&program).await?;
        let mut draft = Draft { request, served, patient, recent, twin, written: Vec::new(), entry: None };
        // A void or an undo has made the last closed visit one that the belief covers, without its time and outcome.
        if draft.patient.belief_through > 0 && draft.recent.iter().all(|visit| visit.treatment.is_none()) {
            self.recall(&mut draft).await?;
        }
        Ok(draft)
    }

    /// Forgets the cached belief, and puts the visits that it covered before the recent ones.
    pub(super) async fn recall(&self, draft: &mut Draft<'_>) -> Result<()> {
        let PatientRow { pseudonym, version, belief_through, .. } = &draft.patient;
        let covered = self.store.visits_as_of(pseudonym, *version, 1..=*belief_through, false).await?;
        draft.recent.splice(..0, covered);
        draft.patient.forget_belief();
        Ok(())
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
            let tag = draft.tag();
            let change = ChartChange {
                key: request.key.clone(),
                revision: draft.served.revision,
                has_twin: draft.twin.is_some(),
                patient: draft.patient,
                visits: draft.written,
            };
            if self.store.change_chart(change, entry).await? {
                return Ok(Tagged { value, tag });
            }
        }
        Err(Error::patient_busy())
    }

    /// Every visit of the draft's patient, without the recommendations.
    pub(super) async fn whole_history(&self, draft: &Draft<'_>) -> Result<Vec<VisitRow>> {
        self.store.visits_as_of(&draft.patient.pseudonym, draft.patient.version, 1..=i64::MAX, false).await
    }
}
