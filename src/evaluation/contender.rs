//! A policy as it enters a simulation, and the table of baselines.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Simulation;
use crate::error::{Error, Result, require};
use crate::policies::baselines::{Always, Reads, Thompson, Uniform};
use crate::policies::{AnyPolicy, Model, Selection};
use crate::records::{Schema, Translation};
use crate::simulators::logged_cohort;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Baseline {
    Uniform,
    /// The simulator's own clinicians.
    LoggedCare,
    /// The one treatment that would have been best for the cohort as a whole.
    BestSingle,
    /// Thompson sampling from scratch for each patient.
    Thompson,
    /// The same, linear in each visit's context.
    LinearThompson,
    /// The same, linear in the first visit's context.
    LinearThompsonFirst,
    /// mTS with the simulator's own equations.
    PerfectModel,
}

pub struct Contender {
    pub name: String,
    /// `None` follows the simulator's own clinicians.
    pub(super) policy: Option<Arc<dyn AnyPolicy>>,
    /// Where the policy's schema is not the simulator's.
    pub(super) translation: Option<Translation>,
    /// In the policy's own order of treatments.
    pub(super) allowed: Vec<bool>,
    pub selection: Selection,
    pub draws: Option<u32>,
}

impl Contender {
    /// A model as it would be served.
    pub fn model(name: &str, model: &Model, min_support: usize, simulated: &Schema) -> Result<Self> {
        let translation = Translation::between("simulator", simulated, model.schema())?;
        let mut allowed = model.supported(min_support);
        (0..allowed.len())
            .for_each(|treatment| allowed[treatment] &= translation.treatments.contains(&Some(treatment)));
        require!(allowed.contains(&true), "schema_mismatch", "the model supports none of the simulator's treatments");
        Ok(Self { translation: Some(translation), allowed, ..Self::new(name, Some(model.policy.clone()), simulated) })
    }

    pub fn choosing(self, selection: Selection, draws: Option<u32>) -> Self {
        Self { selection, draws, ..self }
    }

    fn new(name: &str, policy: Option<Arc<dyn AnyPolicy>>, simulated: &Schema) -> Self {
        let allowed = vec![true; simulated.treatments.len()];
        Self { name: name.to_owned(), policy, translation: None, allowed, selection: Selection::Sampling, draws: None }
    }

    /// The contenders for a baseline's place: the best of them takes it.
    pub fn baseline(baseline: Baseline, simulation: &Simulation) -> Result<Vec<Self>> {
        let (simulator, flaws) = (simulation.simulator, simulation.flaws);
        let schema = logged_cohort(simulator, flaws, 500, 6, simulation.seed)?.schema;
        let policies: Vec<Option<Arc<dyn AnyPolicy>>> = match baseline {
            Baseline::Uniform => vec![Some(Arc::new(Uniform))],
            Baseline::LoggedCare => vec![None],
            Baseline::BestSingle => {
                (0..schema.treatments.len()).map(|only| Some(Arc::new(Always(only)) as _)).collect()
            }
            Baseline::Thompson => vec![Some(Arc::new(Thompson::new(&schema, Reads::Nothing)))],
            Baseline::LinearThompson => vec![Some(Arc::new(Thompson::new(&schema, Reads::EachContext)))],
            Baseline::LinearThompsonFirst => vec![Some(Arc::new(Thompson::new(&schema, Reads::FirstContext)))],
            Baseline::PerfectModel => {
                let perfect = simulator
                    .perfect_model(flaws.outcome_noise)
                    .filter(|_| flaws.missing_features + flaws.wild_outcomes == 0.0);
                let lacking = || {
                    Error::invalid("invalid_setting", "there is no perfect_model for this simulator with these flaws")
                };
                vec![Some(perfect.ok_or_else(lacking)?.into())]
            }
        };
        let name = clap::ValueEnum::to_possible_value(&baseline).expect("every baseline has a name");
        Ok(policies.into_iter().map(|policy| Self::new(name.get_name(), policy, &schema)).collect())
    }
}
