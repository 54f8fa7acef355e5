//! Deleting patients, datasets, models and programs, so that nothing is left of them.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::catalogue::{Models, unknown_dataset, unknown_model};
use super::patients::{Patients, Request};
use super::programs::Programs;
use crate::error::{Error, Kind, Result, listed, quoted};
use crate::json;
use crate::models::{Description, Training};
use crate::store::{Actor, Erased, Page, Store};

/// How far a deletion has reached into the database's files. Its tables hold nothing of it either way.
#[derive(Debug, Serialize, ToSchema)]
pub struct Scrubbed {
    /// Whether the files are clean too.
    pub finished: bool,
    /// Why they are not yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<&'static str>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Erasure {
    /// What the patient's rows in the audit trail are now known by.
    pub pseudonym: String,
    /// Kernel models that may hold this patient's visits: those trained on this program, or on an uploaded table.
    pub retrain: Vec<String>,
    /// Unfinished jobs that train such a model on an uploaded table.
    pub jobs: Vec<String>,
    /// Unfinished jobs that train on this program. They start again, without the patient.
    pub restarted_jobs: Vec<String>,
    #[serde(flatten)]
    pub scrubbed: Scrubbed,
}

#[derive(Clone)]
pub struct Eraser {
    store: Store,
    patients: Patients,
    programs: Programs,
    models: Models,
}

/// These lines outlive the database, and `regimen erasures --apply` reads them.
fn log(kind: &str, id: &str) {
    tracing::warn!(erased = kind, id, "erased");
}

impl Eraser {
    pub(super) fn new(store: &Store, patients: &Patients, programs: &Programs, models: &Models) -> Self {
        Self { store: store.clone(), patients: patients.clone(), programs: programs.clone(), models: models.clone() }
    }

    pub async fn erase_patient(&self, request: &Request) -> Result<Erasure> {
        loop {
            let draft = self.patients.open(request).await?;
            draft.require_patient()?;
            draft.check_if_match()?;
            let pseudonym = draft.patient.pseudonym;
            if let Some(restarted_jobs) = self.erase(&request.actor, &pseudonym, Some(draft.patient.version)).await? {
                // In this order, a job that ends meanwhile is in one list or both.
                let jobs = self.jobs_that_keep_records().await?;
                let retrain = self.models_with_records_of(&request.key.program).await?;
                return Ok(Erasure { pseudonym, retrain, jobs, restarted_jobs, scrubbed: self.scrub().await });
            }
        }
    }

    pub async fn delete_dataset(&self, actor: &Actor, id: &str) -> Result<Scrubbed> {
        self.remove_dataset(actor, id).await?;
        Ok(self.scrub().await)
    }

    pub async fn delete_model(&self, actor: &Actor, id: &str) -> Result<Scrubbed> {
        self.remove_model(actor, id).await?;
        Ok(self.scrub().await)
    }

    pub async fn delete_program(&self, actor: &Actor, name: &str, erase_patients: bool) -> Result<Scrubbed> {
        self.programs.check_exists(name).await?;
        while !self.store.delete_program(name, &actor.did("delete_program").in_program(name)).await? {
            if !erase_patients {
                let detail = "the program has patients; to erase them all with it, send erase_patients=true";
                return Err(Error::conflict("program_has_patients", detail));
            }
            for pseudonym in self.store.some_pseudonyms(name).await? {
                self.erase(actor, &pseudonym, None).await?;
            }
        }
        Ok(self.scrub().await)
    }

    /// Erases again what a restore brought back. Returns whether it was there. The caller scrubs.
    pub async fn erase_again(&self, actor: &Actor, erased: &Erased) -> Result<bool> {
        let removed = match erased {
            Erased::Patient(pseudonym) => return Ok(self.erase(actor, pseudonym, None).await?.is_some()),
            Erased::Dataset(id) => self.remove_dataset(actor, id).await,
            Erased::Model(id) => self.remove_model(actor, id).await,
        };
        removed.map(|()| true).or_else(|error| if error.kind == Kind::NotFound { Ok(false) } else { Err(error) })
    }

    pub async fn is_unfinished(&self) -> Result<bool> {
        self.store.is_scrub_due().await
    }

    async fn scrub(&self) -> Scrubbed {
        let unfinished = self.store.scrub().await;
        Scrubbed { finished: unfinished.is_none(), unfinished }
    }

    async fn erase(&self, actor: &Actor, pseudonym: &str, version: Option<i64>) -> Result<Option<Vec<String>>> {
        Ok(self.store.erase(actor, pseudonym, version).await?.inspect(|_| log("patient", pseudonym)))
    }

    async fn remove_dataset(&self, actor: &Actor, id: &str) -> Result<()> {
        let deleted = self.store.delete_dataset(id, &actor.did("delete_dataset").with(json!({"dataset": id}))).await?;
        deleted.then(|| log("dataset", id)).ok_or_else(|| unknown_dataset(id))
    }

    async fn remove_model(&self, actor: &Actor, id: &str) -> Result<()> {
        let served_by = self.store.delete_model(id, &actor.did("delete_model").with(json!({"model": id}))).await?;
        let programs = served_by.ok_or_else(|| unknown_model(id))?;
        if !programs.is_empty() {
            let detail = format!("model {} is served by {}; switch or delete that first", quoted(id), listed(programs));
            return Err(Error::conflict("model_in_use", detail));
        }
        self.models.forget(id);
        log("model", id);
        Ok(())
    }

    /// An uploaded table may hold any patient, and has no identifiers to tell by.
    async fn jobs_that_keep_records(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Job {
            request: JobRequest,
        }
        #[derive(Deserialize)]
        struct JobRequest {
            dataset: Option<String>,
            #[serde(flatten)]
            training: Training,
        }
        let mut ids = Vec::new();
        for (id, request) in self.store.unfinished_requests().await? {
            let JobRequest { dataset, training } = json::read::<Job>(&request)?.request;
            ids.extend((dataset.is_some() && training.abilities().keeps_records).then_some(id));
        }
        Ok(ids)
    }

    async fn models_with_records_of(&self, program: &str) -> Result<Vec<String>> {
        let may_hold = |model: &Description| {
            model.training.abilities().keeps_records
                && model.program.as_ref().map_or(!model.synthetic, |source| source == program)
        };
        let mut ids = Vec::new();
        let mut page = Page { after: None, limit: 100 };
        loop {
            let models = self.models.list(&page).await?.items;
            let Some(last) = models.last() else { return Ok(ids) };
            page.after = Some(last.id.clone());
            ids.extend(models.into_iter().filter(|model| may_hold(&model.description)).map(|model| model.id));
        }
    }
}
