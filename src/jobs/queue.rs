//! Submitting, watching and cancelling jobs.

use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use utoipa::ToSchema;

use super::work::{JobError, JobResult, Work};
use crate::error::{Error, Result, quoted};
use crate::ids::new_id;
use crate::json;
use crate::memory::Budget;
use crate::progress::Losses;
use crate::services::Services;
use crate::store::{Actor, JobRow, JobStatus, Page, Paged, Store};

#[derive(Debug, Serialize, ToSchema)]
pub struct Job {
    pub id: String,
    #[schema(format = DateTime)]
    pub created_at: String,
    pub status: JobStatus,
    /// From 0 to 1.
    pub progress: f64,
    /// How many times a worker has started it.
    pub attempts: i64,
    #[serde(flatten)]
    pub work: Work,
    /// A training job's loss curve so far. Left out of lists.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub losses: Vec<Losses>,
    /// Left out of lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<JobResult>)]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<JobError>,
}

impl TryFrom<JobRow> for Job {
    type Error = Error;

    fn try_from(row: JobRow) -> Result<Self> {
        let outcome_if = |status| row.outcome.as_deref().filter(|_| row.status == status);
        Ok(Self {
            work: json::read(&row.request)?,
            losses: json::read(&row.losses)?,
            result: outcome_if(JobStatus::Succeeded).map(json::read).transpose()?,
            error: outcome_if(JobStatus::Failed).map(json::read).transpose()?,
            id: row.id,
            created_at: row.created_at,
            status: row.status,
            progress: row.progress,
            attempts: row.attempt,
        })
    }
}

#[derive(Clone)]
pub struct Jobs {
    pub(super) store: Store,
    pub(super) services: Services,
    /// Of the worker in this process. Any other judges for itself what fits.
    memory: Option<Budget>,
    /// Wakes this replica's worker. The others find the job when they next look.
    pub(super) submitted: Arc<Notify>,
}

impl Jobs {
    pub fn new(store: &Store, services: &Services, memory: Option<&Budget>) -> Self {
        Self { store: store.clone(), services: services.clone(), memory: memory.cloned(), submitted: Arc::default() }
    }

    pub async fn submit(&self, actor: &Actor, work: Work) -> Result<Job> {
        work.check(&self.services).await.map_err(Error::in_body)?;
        if let Some(memory) = &self.memory {
            memory.check(work.memory(&self.services).await?)?;
        }
        let id = new_id();
        let entry = actor.did("submit_job").with(serde_json::json!({"job": id, "work": work}));
        self.store.add_job(&id, json::write(&work), &entry).await?;
        self.submitted.notify_one();
        let created_at = crate::ids::now().to_string();
        Ok(Job {
            id,
            created_at,
            status: JobStatus::Queued,
            progress: 0.0,
            attempts: 0,
            work,
            losses: Vec::new(),
            result: None,
            error: None,
        })
    }

    pub async fn get(&self, id: &str) -> Result<Job> {
        let unknown = || Error::not_found("unknown_job", format!("there is no job {}", quoted(id)));
        self.store.job(id).await?.ok_or_else(unknown)?.try_into()
    }

    pub async fn list(&self, page: &Page) -> Result<Paged<Job>> {
        self.store.jobs(page).await?.try_map(Job::try_from)
    }

    pub async fn unfinished(&self) -> Result<i64> {
        self.store.unfinished_jobs().await
    }

    pub async fn cancel(&self, actor: &Actor, id: &str) -> Result<Job> {
        self.store.cancel_job(id, &actor.did("cancel_job").with(serde_json::json!({"job": id}))).await?;
        self.get(id).await
    }

    pub async fn file(&self, id: &str, name: &str) -> Result<String> {
        let unknown = || Error::not_found("unknown_file", format!("job {} has no file {}", quoted(id), quoted(name)));
        self.store.job_file(id, name).await?.ok_or_else(unknown)
    }
}
