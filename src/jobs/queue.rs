//! Submitting, watching and cancelling jobs, and the table of their kinds.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::Notify;
use utoipa::ToSchema;

use super::compare::{CompareRequest, CompareResult};
use super::evaluate::{EvaluateRequest, EvaluateResult};
use super::simulate::{SimulateRequest, SimulateResult};
use super::train::{TrainRequest, TrainResult};
use crate::care::Care;
use crate::error::{Error, Result, quoted};
use crate::ids::new_id;
use crate::json;
use crate::progress::{Losses, Progress};
use crate::store::{Actor, JobOutput, JobRow, JobStatus, Page};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", content = "request", rename_all = "snake_case")]
pub enum Work {
    Train(TrainRequest),
    Simulate(SimulateRequest),
    Evaluate(EvaluateRequest),
    Compare(CompareRequest),
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum JobResult {
    Train(Box<TrainResult>),
    Simulate(SimulateResult),
    Evaluate(Box<EvaluateResult>),
    Compare(Box<CompareResult>),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct JobError {
    pub code: String,
    pub detail: String,
}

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

/// The part of a job that needs no database.
pub(super) type Computation = Box<dyn FnOnce(&Progress) -> Result<JobOutput> + Send>;

impl Work {
    async fn check(&self, care: &Care) -> Result<()> {
        match self {
            Self::Train(request) => request.check(care).await,
            Self::Evaluate(request) => request.check(care).await,
            Self::Compare(request) => request.models(care).await.map(drop),
            Self::Simulate(request) => request.check(care.models.named(request.model.as_deref()).await?.as_deref()),
        }
    }

    pub(super) async fn prepare(self, care: &Care, id: &str) -> Result<Computation> {
        let folder = format!("/admin/jobs/{id}/files");
        Ok(match self {
            Self::Train(request) => {
                let train = request.prepare(care).await?;
                Box::new(|progress| {
                    let (model, result) = train(progress)?;
                    Ok(JobOutput {
                        result: json::write(&JobResult::Train(result.into())),
                        model: Some(model),
                        files: Vec::new(),
                    })
                })
            }
            Self::Compare(request) => {
                let compare = request.prepare(care).await?;
                Box::new(|progress| {
                    Ok(JobOutput {
                        result: json::write(&JobResult::Compare(compare(progress)?.into())),
                        ..JobOutput::default()
                    })
                })
            }
            Self::Evaluate(request) => {
                let (cohort, model) = request.fetch(care).await?;
                Box::new(move |progress| {
                    let (result, files) = request.run(&cohort, model.as_deref(), &folder, progress)?;
                    Ok(JobOutput { result: json::write(&JobResult::Evaluate(result.into())), model: None, files })
                })
            }
            Self::Simulate(request) => {
                let model = match &request.model {
                    Some(id) => Some(care.models.checkpoint(id).await?),
                    None => None,
                };
                Box::new(move |progress| {
                    let (result, files) = request.run(model.as_deref(), &folder, progress)?;
                    Ok(JobOutput { result: json::write(&JobResult::Simulate(result)), model: None, files })
                })
            }
        })
    }
}

#[derive(Clone)]
pub struct Jobs {
    pub(super) care: Care,
    /// Wakes this replica's worker. The others find the job when they next look.
    pub(super) submitted: Arc<Notify>,
}

impl Jobs {
    pub fn new(care: Care) -> Self {
        Self { care, submitted: Arc::default() }
    }

    pub async fn submit(&self, actor: &Actor, work: Work) -> Result<Job> {
        work.check(&self.care).await.map_err(Error::in_body)?;
        let id = new_id();
        let entry = actor.did("submit_job").with(serde_json::json!({"job": id, "work": work}));
        self.care.store.add_job(&id, json::write(&work), &entry).await?;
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
        self.care.store.job(id).await?.ok_or_else(unknown)?.try_into()
    }

    pub async fn list(&self, page: &Page) -> Result<Vec<Job>> {
        self.care.store.jobs(page).await?.into_iter().map(Job::try_from).collect()
    }

    pub async fn cancel(&self, actor: &Actor, id: &str) -> Result<Job> {
        self.care.store.cancel_job(id, &actor.did("cancel_job").with(serde_json::json!({"job": id}))).await?;
        self.get(id).await
    }

    pub async fn file(&self, id: &str, name: &str) -> Result<String> {
        let unknown = || Error::not_found("unknown_file", format!("job {} has no file {}", quoted(id), quoted(name)));
        self.care.store.job_file(id, name).await?.ok_or_else(unknown)
    }
}
