//! A policy as it enters a simulation, and the table of baselines.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Simulation;
use crate::error::{Error, Result, require};
use crate::maths::random;
use crate::policies::baselines::{Always, Reads, Thompson, Uniform};
use crate::policies::kds::Rule;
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
    /// A planner that knows the simulator and each patient's hidden state.
    Oracle,
    /// The POMDP planner in the model's own checkpoint. This and all that follow need a model with a kernel.
    Pomdp,
    Kernel,
    MixtureOfExperts,
    /// A coin's toss between the POMDP's treatment and the kernel's.
    RandomSwitching,
    /// KDS with ε fixed at 0.004.
    LowEpsilon,
    /// KDS with ε fixed at 0.7.
    HighEpsilon,
    /// KDS's learned value, with no search.
    ValueAlone,
}

impl Baseline {
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).expect("every baseline has a name").get_name().to_owned()
    }

    /// The rule, for a baseline that is made from a planner's checkpoint.
    pub fn rule(self) -> Option<Rule> {
        Some(match self {
            Self::Pomdp => Rule::Pomdp,
            Self::Kernel => Rule::Kernel,
            Self::MixtureOfExperts => Rule::MixtureOfExperts,
            Self::RandomSwitching => Rule::RandomSwitch { best_neighbour: false },
            Self::LowEpsilon => Rule::FixedEpsilon(0.004),
            Self::HighEpsilon => Rule::FixedEpsilon(0.7),
            Self::ValueAlone => Rule::ValueAlone,
            _ => return None,
        })
    }
}

/// Who chooses.
pub(super) enum Chooser {
    Policy(Arc<dyn AnyPolicy>),
    UsualCare,
    Foresight,
}

pub struct Contender {
    pub name: String,
    pub(super) chooser: Chooser,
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
        Ok(Self {
            translation: Some(translation),
            allowed,
            ..Self::new(name, Chooser::Policy(model.policy.clone()), simulated)
        })
    }

    pub fn choosing(self, selection: Selection, draws: Option<u32>) -> Self {
        Self { selection, draws, ..self }
    }

    fn new(name: &str, chooser: Chooser, simulated: &Schema) -> Self {
        let allowed = vec![true; simulated.treatments.len()];
        Self { name: name.to_owned(), chooser, translation: None, allowed, selection: Selection::Sampling, draws: None }
    }

    /// The contenders for a baseline's place: the best of them takes it.
    pub fn baseline(baseline: Baseline, simulation: &Simulation) -> Result<Vec<Self>> {
        let (simulator, flaws) = (simulation.simulator, simulation.flaws);
        let schema = logged_cohort(simulator, flaws, 300, 6, simulation.seed)?.schema;
        let lacking = || {
            Error::invalid(
                "invalid_setting",
                format!("`baselines`: this simulator, model and flaws allow no {}", baseline.name()),
            )
        };
        let thompson = |reads| Chooser::Policy(Arc::new(Thompson::new(&schema, reads)));
        // These keep a covariance of all inputs for each treatment.
        let is_small = schema.treatments.len() * schema.features.len().pow(2) <= 100_000;
        let choosers = match baseline {
            Baseline::Uniform => vec![Chooser::Policy(Arc::new(Uniform))],
            Baseline::LoggedCare => vec![Chooser::UsualCare],
            Baseline::BestSingle => {
                (0..schema.treatments.len()).map(|only| Chooser::Policy(Arc::new(Always(only)))).collect()
            }
            Baseline::Thompson => vec![thompson(Reads::Nothing)],
            Baseline::LinearThompson if is_small => vec![thompson(Reads::EachContext)],
            Baseline::LinearThompsonFirst if is_small => vec![thompson(Reads::FirstContext)],
            Baseline::PerfectModel if flaws.missing_features + flaws.wild_outcomes == 0.0 => {
                vec![Chooser::Policy(simulator.perfect_model(flaws.outcome_noise).ok_or_else(lacking)?.into())]
            }
            Baseline::Oracle if simulator.patient(random(0, 0)).foresight().is_some() => vec![Chooser::Foresight],
            _ => return Err(lacking()),
        };
        Ok(choosers.into_iter().map(|chooser| Self::new(&baseline.name(), chooser, &schema)).collect())
    }
}
