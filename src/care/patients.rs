//! Reading, listing and erasing patients.

use serde::Serialize;
use utoipa::ToSchema;

use super::chart::Draft;
use super::{Care, Request, Tagged, VisitView};
use crate::error::Result;
use crate::json;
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
    /// Models that hold records drawn from this program.
    pub retrain: Vec<String>,
}

impl Care {
    /// The read is in the audit trail before the answer leaves.
    pub async fn patient(&self, request: &Request) -> Result<Tagged<Patient>> {
        let draft = self.open(request).await?;
        draft.require_patient()?;
        let (visits, ()) = tokio::try_join!(self.whole_history(&draft, true), self.store.note(draft.entry("read")))?;
        Ok(Tagged { value: Patient::new(&draft, &visits)?, tag: draft.tag() })
    }

    pub async fn patients(&self, actor: &Actor, program: &str, page: &Page) -> Result<Vec<PatientListing>> {
        self.program_row(program).await?;
        self.store.note(actor.did("list_patients").in_program(program)).await?;
        let patients = self.store.patients(program, page).await?;
        Ok(patients.into_iter().map(|(patient, last_visit)| PatientListing { patient, last_visit }).collect())
    }

    pub async fn erase(&self, request: &Request) -> Result<Erasure> {
        loop {
            let draft = self.open(request).await?;
            if let Err(unknown) = draft.require_patient() {
                // This may be the retry of an erasure whose scrubbing failed.
                return self.store.scrub().await.and(Err(unknown));
            }
            draft.check_if_match()?;
            if self.store.erase(&request.key, draft.patient.version, &draft.entry("erase")).await? {
                self.store.scrub().await?;
                return Ok(Erasure { pseudonym: draft.patient.pseudonym, retrain: Vec::new() });
            }
        }
    }
}
