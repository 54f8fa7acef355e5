//! The evaluate job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Choosing;
use super::simulate::REPORT_FILE;
use crate::care::{Care, Serving};
use crate::error::{Error, Result, require};
use crate::evaluation::off_policy::{Evaluation, FixedPolicy, Settings, Target, evaluate};
use crate::evaluation::report;
use crate::policies::Model;
use crate::progress::Progress;
use crate::records::{Cohort, Schema};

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
    pub serving: Choosing,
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
    /// Refuses at once what would only fail later.
    pub(super) async fn check(&self, care: &Care) -> Result<()> {
        let (cohort, model) = self.fetch(care).await?;
        self.target(model.as_deref(), &cohort.schema)?;
        self.settings.counted(&cohort).map(drop)
    }

    pub(super) async fn fetch(&self, care: &Care) -> Result<(Cohort, Option<Arc<Model>>)> {
        let cohort = match (&self.dataset, &self.program) {
            (Some(dataset), None) => care.dataset_cohort(dataset).await?,
            (None, Some(program)) => care.program_cohort(program).await?,
            _ => return Err(Error::invalid("invalid_setting", "name exactly one of `dataset` and `program`")),
        };
        Ok((cohort, care.models.named(self.model.as_deref()).await?))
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
        let Serving { selection, draws, min_support, .. } = self.serving.checked(model)?;
        Ok(Target { selection, draws, ..Target::model(model, min_support, schema)? })
    }

    /// Returns the result and its files, which will be found under `folder`.
    pub fn run(
        &self,
        cohort: &Cohort,
        model: Option<&Model>,
        folder: &str,
        progress: &Progress,
    ) -> Result<(EvaluateResult, Vec<(&'static str, String)>)> {
        let evaluation = evaluate(cohort, &self.target(model, &cohort.schema)?, self.settings, progress)?;
        let name = match (model, &self.policy) {
            (Some(model), _) => format!("model {}", model.id),
            (_, Some(FixedPolicy::Always(treatment))) => format!("always {treatment}"),
            _ => "a fixed policy".to_owned(),
        };
        let page = report::evaluation(&name, cohort, &evaluation)?;
        Ok((EvaluateResult { evaluation, report: format!("{folder}/{REPORT_FILE}") }, vec![(REPORT_FILE, page)]))
    }
}
