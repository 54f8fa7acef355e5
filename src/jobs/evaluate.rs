//! The evaluate job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::protocol_options::ProtocolOptions;
use super::simulate::REPORT_FILE;
use crate::domain::{Cohort, CohortSize, OutcomeWeights, Schema};
use crate::error::{Error, Result};
use crate::evaluation::off_policy::{
    self, ChanceTable, Comparator, Evaluation, FixedPolicy, Records, Settings, Target,
};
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Against>,
    #[serde(flatten)]
    pub serving: ProtocolOptions,
    #[serde(flatten)]
    pub settings: Settings,
}

/// A second policy, for the paired difference: a model, a fixed policy, or the care that was given.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Against {
    /// The care that was given.
    Observed,
    /// A model's id. It is served with the same settings as the first.
    Model(String),
    Policy(FixedPolicy),
    // A fixed policy may also stand by itself.
    Always(String),
    Uniform,
    Table(ChanceTable),
}

/// What a request names, beside its visits.
#[derive(Default)]
pub struct Named {
    pub model: Option<Arc<Model>>,
    pub against: Option<Arc<Model>>,
    /// Those of the program whose histories are read.
    pub weights: OutcomeWeights,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EvaluateResult {
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// Where the report page is.
    pub report: String,
}

/// Says which of two models is at fault.
fn in_against(error: Error) -> Error {
    Error { detail: format!("against: {error}"), ..error }
}

impl EvaluateRequest {
    pub(super) async fn check(&self, services: &Services) -> Result<()> {
        let size = self.size(services).await?;
        self.policies(&self.models(services).await?, &size.schema)?;
        if size.bytes() <= CHECKED_BYTES {
            off_policy::check(&self.fetch(services).await?.0, self.settings)?;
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

    /// The cohort, each visit's inputs in two precisions with their ranks and splines, and for each policy its
    /// probabilities, weights and fitted values.
    pub(super) async fn memory(&self, services: &Services) -> Result<usize> {
        let size = self.size(services).await?;
        let inputs: usize = size.schema.features.iter().map(|feature| feature.width()).sum();
        let splines = (5 * inputs + 10).min(60);
        let second_policy = if self.against.is_some() { 100 } else { 0 };
        Ok(size.bytes_with_views() + size.visits * (16 * inputs + 4 * splines + 450 + second_policy))
    }

    pub(super) async fn fetch(&self, services: &Services) -> Result<(Cohort, Named)> {
        let cohort = match &self.dataset {
            Some(dataset) => services.datasets.cohort(dataset).await?,
            None => services.patients.cohort(self.program.as_deref().unwrap_or_default()).await?,
        };
        Ok((cohort, self.models(services).await?))
    }

    async fn models(&self, services: &Services) -> Result<Named> {
        let against = if let Some(Against::Model(id)) = &self.against { Some(id.as_str()) } else { None };
        let weights = match &self.program {
            Some(program) => services.programs.served(program).await?.serving.weights,
            None => OutcomeWeights::default(),
        };
        Ok(Named {
            weights,
            model: services.models.named(self.model.as_deref()).await?,
            against: services.models.named(against).await.map_err(in_against)?,
        })
    }

    /// An outcome to which nothing gives a weight does not count.
    fn weights(&self, named: &Named, schema: &Schema) -> Result<OutcomeWeights> {
        let zeros = OutcomeWeights(schema.secondary.iter().map(|outcome| (outcome.name.clone(), 0.0)).collect());
        Ok(self.serving.weights(&named.weights, named.model.as_deref(), schema)?.over(&zeros))
    }

    fn policies(&self, models: &Named, schema: &Schema) -> Result<(Target, Option<Comparator>)> {
        let weights = self.weights(models, schema)?;
        let served = |model: &Model| Target::model(model, self.serving.checked(model, weights.clone())?, schema);
        let target = match (&models.model, &self.policy) {
            (Some(model), None) => served(model)?,
            (None, Some(policy)) => Target::fixed(policy, "policy", schema)?,
            _ => return Err(Error::invalid("invalid_setting", "name exactly one of `model` and `policy`")),
        };
        let fixed = |policy| Target::fixed(&policy, "against", schema);
        let second = match self.against.clone() {
            None => return Ok((target, None)),
            Some(Against::Observed) => return Ok((target, Some(Comparator::Observed))),
            Some(Against::Model(_)) => {
                let model = models.against.as_ref().ok_or_else(|| Error::internal("a model was not fetched"))?;
                served(model).map_err(in_against)
            }
            Some(Against::Policy(policy)) => fixed(policy),
            Some(Against::Always(treatment)) => fixed(FixedPolicy::Always(treatment)),
            Some(Against::Uniform) => fixed(FixedPolicy::Uniform),
            Some(Against::Table(table)) => fixed(FixedPolicy::Table(table)),
        };
        Ok((target, Some(Comparator::Policy(second?.into()))))
    }

    /// Returns the result and its files, which will be found under `folder`.
    pub fn run(
        &self,
        cohort: &Cohort,
        models: &Named,
        folder: &str,
        progress: &Progress,
    ) -> Result<(EvaluateResult, Vec<(String, String)>)> {
        let (target, against) = self.policies(models, &cohort.schema)?;
        let records = Records::new(cohort, &self.weights(models, &cohort.schema)?, progress)?;
        let evaluation = off_policy::evaluate(&records, &target, against.as_ref(), self.settings, progress)?;
        let page = report::evaluation(&target.name, records.scored(), &evaluation)?;
        Ok((
            EvaluateResult { evaluation, report: format!("{folder}/{REPORT_FILE}") },
            vec![(REPORT_FILE.to_owned(), page)],
        ))
    }
}
