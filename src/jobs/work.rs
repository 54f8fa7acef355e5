//! The kinds of job.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::compare::{CompareRequest, CompareResult};
use super::evaluate::{EvaluateRequest, EvaluateResult};
use super::simulate::{SimulateRequest, SimulateResult};
use super::train::{TrainRequest, TrainResult};
use crate::error::Result;
use crate::json;
use crate::progress::Progress;
use crate::services::Services;
use crate::store::JobOutput;

/// What any job's process takes: the program, its threads and a model or two.
const LEAST_BYTES: usize = 48 << 20;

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

/// The part of a job that needs no database.
pub(super) type Computation = Box<dyn FnOnce(&Progress) -> Result<JobOutput> + Send>;

impl Work {
    /// Refuses at once what would only fail later.
    pub(super) async fn check(&self, services: &Services) -> Result<()> {
        match self {
            Self::Train(request) => request.check(services).await,
            Self::Evaluate(request) => request.check(services).await,
            Self::Compare(request) => request.models(services).await.map(drop),
            Self::Simulate(request) => request.check(services.models.named(request.model.as_deref()).await?.as_deref()),
        }
    }

    /// Roughly the bytes that it takes at its peak.
    pub(super) async fn memory(&self, services: &Services) -> Result<usize> {
        let bytes = match self {
            Self::Train(request) => request.memory(services).await?,
            Self::Evaluate(request) => request.memory(services).await?,
            // One keeps running sums, and the other reads a bounded number of visits.
            Self::Simulate(_) | Self::Compare(_) => 0,
        };
        Ok(LEAST_BYTES + bytes)
    }

    pub(super) async fn prepare(self, services: &Services, id: &str) -> Result<Computation> {
        let folder = format!("/admin/jobs/{id}/files");
        Ok(match self {
            Self::Train(request) => {
                let train = request.prepare(services).await?;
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
                let compare = request.prepare(services).await?;
                Box::new(|progress| {
                    Ok(JobOutput {
                        result: json::write(&JobResult::Compare(compare(progress)?.into())),
                        ..JobOutput::default()
                    })
                })
            }
            Self::Evaluate(request) => {
                let (cohort, models) = request.fetch(services).await?;
                Box::new(move |progress| {
                    let (result, files) = request.run(&cohort, &models, &folder, progress)?;
                    Ok(JobOutput { result: json::write(&JobResult::Evaluate(result.into())), model: None, files })
                })
            }
            Self::Simulate(request) => {
                let model = match &request.model {
                    Some(id) => Some(services.models.checkpoint(id).await?),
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
