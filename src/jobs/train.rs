//! The train job.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Cohort, CohortSize};
use crate::error::{Result, require};
use crate::limits;
use crate::models::{Model, ModelCard, Training};
use crate::progress::Progress;
use crate::services::{Services, new_model};
use crate::simulators::{self, NoiseSettings, Simulator, logged_cohort};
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
    /// How many patients it makes up. Default: the simulator's own, 10,000 for most.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patients: Option<usize>,
    /// The visits of each. Default: the simulator's own, 6 for most.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visits: Option<usize>,
    #[command(flatten)]
    #[serde(default)]
    pub flaws: NoiseSettings,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TrainResult {
    pub model: String,
    pub synthetic: bool,
    /// Where the model card's page is.
    pub report: String,
    #[serde(flatten)]
    pub card: ModelCard,
}

impl Simulated {
    fn simulator(&self) -> Result<Box<dyn Simulator>> {
        simulators::by_name(self.simulator.as_deref().unwrap_or_default())
    }

    fn size(&self, simulator: &dyn Simulator) -> (usize, usize) {
        let usual = simulator.usual_size();
        (self.patients.unwrap_or(usual.logged_patients), self.visits.unwrap_or(usual.visits))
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
        let simulator = &*simulators::by_name(name)?;
        let rows = limits::TABLE_ROWS.min(limits::TABLE_CELLS / simulator.schema().features.len());
        let ((patients, visits), rounds) = (self.size(simulator), limits::SIMULATED_ROUNDS);
        require!((1..=rounds).contains(&visits), "invalid_setting", "`visits` must be from 1 to {rounds}");
        require!(
            (5..=rows / visits).contains(&patients),
            "invalid_setting",
            "`patients` must be at least 5, and times `visits` at most {rows}"
        );
        self.flaws.check(simulator)
    }

    pub fn cohort(&self, seed: u64) -> Result<Cohort> {
        self.check()?;
        let simulator = self.simulator()?;
        let (patients, visits) = self.size(&*simulator);
        let mut cohort = logged_cohort(&*simulator, self.flaws, patients, visits, seed)?;
        cohort.simulator.clone_from(&self.simulator);
        Ok(cohort)
    }
}

impl TrainRequest {
    pub(super) async fn check(&self, services: &Services) -> Result<()> {
        let sources = [&self.dataset, &self.program, &self.simulated.simulator].into_iter().flatten().count();
        require!(sources == 1, "invalid_setting", "name exactly one of `dataset`, `simulator` and `program`");
        self.training.check()?;
        self.training.check_teacher(self.teacher.is_some())?;
        self.simulated.check()?;
        self.training.check_outcomes(&self.size(services).await?.schema)?;
        services.models.named(self.teacher.as_deref()).await.map(drop)
    }

    async fn size(&self, services: &Services) -> Result<CohortSize> {
        Ok(match (&self.dataset, &self.program) {
            (Some(dataset), _) => services.datasets.cohort_size(dataset).await?,
            (_, Some(program)) => services.patients.cohort_size(program).await?,
            _ => {
                let simulator = self.simulated.simulator()?;
                let (patients, visits) = self.simulated.size(&*simulator);
                CohortSize { schema: simulator.schema(), visits: patients * visits }
            }
        })
    }

    pub(super) async fn memory(&self, services: &Services) -> Result<usize> {
        Ok(Model::memory_to_train(&self.size(services).await?, &self.training))
    }

    /// Fetches what the job needs, and returns the rest of its work.
    pub(super) async fn prepare(
        self,
        services: &Services,
    ) -> Result<impl FnOnce(&Progress) -> Result<(NewModel, TrainResult)> + use<>> {
        let stored = match (&self.dataset, &self.program) {
            (Some(dataset), _) => Some(services.datasets.cohort(dataset).await?),
            (_, Some(program)) => Some(services.patients.cohort(program).await?),
            _ => None,
        };
        let teacher = services.models.named(self.teacher.as_deref()).await?;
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
    let report = format!("/admin/models/{}/card", model.id);
    let result =
        TrainResult { model: model.id.clone(), report, synthetic: description.synthetic, card: description.card };
    Ok((model, result))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_simulated_cohort_is_refused_just_past_its_limits() {
        let fits = |patients, visits| {
            let simulator = Some("alzheimer".to_owned());
            Simulated { simulator, patients: Some(patients), visits: Some(visits), ..Simulated::default() }
                .check()
                .is_ok()
        };
        assert!(fits(833_333, 6));
        assert!(!fits(833_334, 6));
        assert!(!fits(4, 6));
        assert!(!fits(100, 0));
        assert!(Simulated { patients: Some(100), ..Simulated::default() }.check().is_err());
    }
}
