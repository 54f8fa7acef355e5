//! The evaluate job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::protocol_options::ProtocolOptions;
use super::simulate::REPORT_FILE;
use crate::domain::{Cohort, CohortSize, Schema};
use crate::error::{Error, Result, require};
use crate::evaluation::off_policy::{Evaluation, FixedPolicy, Settings, Target, evaluate};
use crate::evaluation::report;
use crate::models::Model;
use crate::progress::Progress;
use crate::services::Services;

/// Up to this size, the server reads a cohort to check the settings against it. A larger one is left to the job.
const CHECKED_BYTES: usize = 16 << 20;

/// Names one of `dataset` and `program`, and one of `model` and `policy`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EvaluateRequest {
    pub dataset: Option<String>,
    /// Evaluates on the program's stored histories.
    pub program: Option<String>,
    pub model: Option<String>,
    pub policy: Option<FixedPolicy>,
    #[serde(flatten)]
    pub serving: ProtocolOptions,
    #[serde(flatten)]
    pub settings: Settings,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EvaluateResult {
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// Where the report page is.
    pub report: String,
}

impl EvaluateRequest {
    pub(super) async fn check(&self, services: &Services) -> Result<()> {
        let size = self.size(services).await?;
        self.target(services.models.named(self.model.as_deref()).await?.as_deref(), &size.schema)?;
        if size.bytes() <= CHECKED_BYTES {
            self.settings.counted(&self.fetch(services).await?.0)?;
        }
        Ok(())
    }

    async fn size(&self, services: &Services) -> Result<CohortSize> {
        match (&self.dataset, &self.program) {
            (Some(dataset), None) => services.datasets.cohort_size(dataset).await,
            (None, Some(program)) => services.patients.cohort_size(program).await,
            _ => Err(Error::invalid("invalid_setting", "name exactly one of `dataset` and `program`")),
        }
    }

    /// The cohort, each visit's inputs in two precisions, and its probabilities, weights and fitted values.
    pub(super) async fn memory(&self, services: &Services) -> Result<usize> {
        let size = self.size(services).await?;
        let inputs: usize = size.schema.features.iter().map(|feature| feature.width()).sum();
        Ok(size.bytes() + size.visits * (12 * inputs + 450))
    }

    pub(super) async fn fetch(&self, services: &Services) -> Result<(Cohort, Option<Arc<Model>>)> {
        let cohort = match &self.dataset {
            Some(dataset) => services.datasets.cohort(dataset).await?,
            None => services.patients.cohort(self.program.as_deref().unwrap_or_default()).await?,
        };
        Ok((cohort, services.models.named(self.model.as_deref()).await?))
    }

    fn target(&self, model: Option<&Model>, schema: &Schema) -> Result<Target> {
        require!(
            model.is_some() != self.policy.is_some(),
            "invalid_setting",
            "name exactly one of `model` and `policy`"
        );
        let Some(model) = model else {
            return Target::fixed(self.policy.as_ref().expect("there is one or the other"), schema);
        };
        Target::model(model, self.serving.checked(model)?, schema)
    }

    /// Returns the result and its files, which will be found under `folder`.
    pub fn run(
        &self,
        cohort: &Cohort,
        model: Option<&Model>,
        folder: &str,
        progress: &Progress,
    ) -> Result<(EvaluateResult, Vec<(String, String)>)> {
        let evaluation = evaluate(cohort, &self.target(model, &cohort.schema)?, self.settings, progress)?;
        let name = match (model, &self.policy) {
            (Some(model), _) => format!("model {}", model.id),
            (_, Some(FixedPolicy::Always(treatment))) => format!("always {treatment}"),
            _ => "a fixed policy".to_owned(),
        };
        let page = report::evaluation(&name, cohort, &evaluation)?;
        Ok((
            EvaluateResult { evaluation, report: format!("{folder}/{REPORT_FILE}") },
            vec![(REPORT_FILE.to_owned(), page)],
        ))
    }
}
