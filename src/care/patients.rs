//! Reading, listing and erasing patients.

use serde::Serialize;
use utoipa::ToSchema;

use super::chart::Draft;
use super::{Care, Request, Tagged, VisitView};
use crate::error::Result;
use crate::json;
use crate::policies::Description;
use crate::store::{Actor, Page, VisitRow};

#[derive(Debug, Serialize, ToSchema)]
pub struct Patient {
    pub program: String,
    pub patient: String,
    pub exclusions: Vec<String>,
    pub visits: Vec<VisitView>,
}

impl Patient {
    pub(super) fn new(draft: &Draft, visits: &[VisitRow]) -> Result<Self> {
        Ok(Self {
            program: draft.request.key.program.clone(),
            patient: draft.request.key.name.clone(),
            exclusions: json::read(&draft.patient.exclusions)?,
            visits: visits
                .iter()
                .map(|visit| VisitView::new(visit, draft.served.model.schema()))
                .collect::<Result<_>>()?,
        })
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct PatientListing {
    pub patient: String,
    pub last_visit: i64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Erasure {
    /// What the patient's rows in the audit trail are now known by.
    pub pseudonym: String,
    /// Kernel models that may hold this patient's visits: those trained on this program, or on an uploaded table.
    pub retrain: Vec<String>,
}

impl Care {
    /// The read is in the audit trail before the answer leaves.
    pub async fn patient(&self, request: &Request) -> Result<Tagged<Patient>> {
        let draft = self.open(request).await?;
        draft.require_patient()?;
        let (history, feedback) = (self.whole_history(&draft, true), self.store.feedback(&draft.patient.pseudonym));
        let (visits, feedback, ()) = tokio::try_join!(history, feedback, self.store.note(draft.entry("read")))?;
        let mut patient = Patient::new(&draft, &visits)?;
        for (number, content) in feedback {
            if let Ok(index) = patient.visits.binary_search_by_key(&number, |visit| visit.visit) {
                patient.visits[index].feedback.push(json::read(&content)?);
            }
        }
        Ok(Tagged { value: patient, tag: draft.tag() })
    }

    pub async fn patients(
        &self,
        actor: &Actor,
        program: &str,
        prefix: &str,
        page: &Page,
    ) -> Result<Vec<PatientListing>> {
        self.program_row(program).await?;
        self.store.note(actor.did("list_patients").in_program(program)).await?;
        let patients = self.store.patients(program, prefix, page).await?;
        Ok(patients.into_iter().map(|(patient, last_visit)| PatientListing { patient, last_visit }).collect())
    }

    /// An uploaded table may hold any patient too, and has no identifiers to tell by.
    async fn models_with_records_of(&self, program: &str) -> Result<Vec<String>> {
        let (mut ids, mut page) = (Vec::new(), Page { after: None, limit: 100 });
        loop {
            let models = self.models.list(&page).await?;
            let Some(last) = models.last() else { return Ok(ids) };
            page.after = Some(last.id.clone());
            let may_hold = |model: &Description| {
                model.training.keeps_records()
                    && model.program.as_ref().map_or(!model.synthetic, |source| source == program)
            };
            ids.extend(models.into_iter().filter(|model| may_hold(&model.description)).map(|model| model.id));
        }
    }

    pub async fn erase(&self, request: &Request) -> Result<Erasure> {
        loop {
            let draft = self.open(request).await?;
            draft.require_patient()?;
            draft.check_if_match()?;
            let retrain = self.models_with_records_of(&request.key.program).await?;
            if self.store.erase(&request.key, draft.patient.version, &draft.entry("erase")).await? {
                self.store.scrub().await;
                return Ok(Erasure { pseudonym: draft.patient.pseudonym, retrain });
            }
        }
    }
}
