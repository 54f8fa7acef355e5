//! The train job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::care::{Care, new_model};
use crate::error::{Result, require};
use crate::limits;
use crate::policies::{Card, Model, Training};
use crate::progress::Progress;
use crate::records::Cohort;
use crate::simulators::{self, Flaws, logged_cohort};
use crate::store::NewModel;

/// Names one of `dataset`, `simulator` and `program`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TrainRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
    /// Trains on the program's stored histories.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// A model trained on the same data, to distil into this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teacher: Option<String>,
    #[serde(flatten)]
    pub simulated: Simulated,
    #[serde(flatten)]
    pub training: Training,
}

/// Made-up past patients.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
pub struct Simulated {
    /// The name of a simulator, such as `alzheimer`.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulator: Option<String>,
    /// How many patients it makes up. Default 10,000.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patients: Option<usize>,
    /// The visits of each. Default 6.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visits: Option<usize>,
    #[command(flatten)]
    #[serde(default)]
    pub flaws: Flaws,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TrainResult {
    pub model: String,
    pub synthetic: bool,
    #[serde(flatten)]
    pub card: Card,
}

impl Simulated {
    fn size(&self) -> (usize, usize) {
        (self.patients.unwrap_or(10_000), self.visits.unwrap_or(6))
    }

    pub fn check(&self) -> Result<()> {
        let Some(name) = &self.simulator else {
            require!(
                *self == Self::default(),
                "invalid_setting",
                "`patients`, `visits` and `flaws` need a `simulator`"
            );
            return Ok(());
        };
        let ((patients, visits), rounds, rows) = (self.size(), limits::SIMULATED_ROUNDS, limits::TABLE_ROWS);
        require!((1..=rounds).contains(&visits), "invalid_setting", "`visits` must be from 1 to {rounds}");
        require!(
            (5..=rows / visits).contains(&patients),
            "invalid_setting",
            "`patients` must be at least 5, and times `visits` at most {rows}"
        );
        self.flaws.check(&*simulators::by_name(name)?)
    }

    pub fn cohort(&self, seed: u64) -> Result<Cohort> {
        self.check()?;
        let (simulator, (patients, visits)) =
            (simulators::by_name(self.simulator.as_deref().unwrap_or_default())?, self.size());
        logged_cohort(&*simulator, self.flaws, patients, visits, seed)
    }
}

impl TrainRequest {
    /// Refuses at once what would only fail later.
    pub(super) async fn check(&self, care: &Care) -> Result<()> {
        let sources = [&self.dataset, &self.program, &self.simulated.simulator].into_iter().flatten().count();
        require!(sources == 1, "invalid_setting", "name exactly one of `dataset`, `simulator` and `program`");
        self.training.check()?;
        self.simulated.check()?;
        if let Some(dataset) = &self.dataset {
            care.dataset(dataset).await?;
        }
        if let Some(program) = &self.program {
            care.program_row(program).await?;
        }
        self.teacher(care).await.map(drop)
    }

    async fn teacher(&self, care: &Care) -> Result<Option<Arc<Model>>> {
        match &self.teacher {
            Some(teacher) => care.models.get(teacher).await.map(Some),
            None => Ok(None),
        }
    }

    /// Fetches what the job needs, and returns the rest of its work.
    pub(super) async fn prepare(
        self,
        care: &Care,
    ) -> Result<impl FnOnce(&Progress) -> Result<(NewModel, TrainResult)> + use<>> {
        let stored = match (&self.dataset, &self.program) {
            (Some(dataset), _) => Some(care.dataset_cohort(dataset).await?),
            (_, Some(program)) => Some(care.program_cohort(program).await?),
            _ => None,
        };
        let teacher = self.teacher(care).await?;
        Ok(move |progress: &Progress| {
            let cohort = stored.map_or_else(|| self.simulated.cohort(self.training.seed), Ok)?;
            run(&cohort, &self.training, teacher.as_deref(), progress)
        })
    }
}

pub fn run(
    cohort: &Cohort,
    training: &Training,
    teacher: Option<&Model>,
    progress: &Progress,
) -> Result<(NewModel, TrainResult)> {
    let (model, description) = new_model(Model::train(cohort, training, teacher, progress)?)?;
    let result = TrainResult { model: model.id.clone(), synthetic: description.synthetic, card: description.card };
    Ok((model, result))
}
