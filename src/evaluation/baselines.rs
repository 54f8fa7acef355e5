//! The table of baselines in a simulation.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::simulation::{Candidate, Chooser};
use super::{PolicyResult, Simulation};
use crate::decision::Policy;
use crate::error::{Error, Result};
use crate::models::baselines::{Always, Reads, Thompson, Uniform};
use crate::models::joint::{Head, Joint, Source};
use crate::models::kds::Rule;
use crate::numerics::random;
use crate::progress::Progress;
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

impl Candidate {
    /// The candidates for a baseline's place: the best of them takes it.
    pub fn baseline(baseline: Baseline, simulation: &Simulation) -> Result<Vec<Self>> {
        let (simulator, flaws) = (simulation.simulator, simulation.flaws);
        let (logs, weights) = (logged_cohort(simulator, flaws, 300, 6, simulation.seed)?, simulator.weights());
        let schema = &logs.schema;
        let lacking = || {
            Error::invalid(
                "invalid_setting",
                format!("`baselines`: this simulator, model and flaws allow no {}", baseline.name()),
            )
        };
        let policy = |predictor| Chooser::Policy(Policy::of_baseline(predictor, weights.clone(), schema).into());
        // A bandit knows one reward: the weighted sum.
        let thompson = |reads| {
            let (source, schema) = (Source::Sum(weights.factors(schema)), logs.of_weighted_sum(&weights).schema);
            let predictor = Arc::new(Thompson::new(if weights.is_empty() { &logs.schema } else { &schema }, reads));
            policy(if weights.is_empty() {
                predictor
            } else {
                Arc::new(Joint(vec![Head { source, schema, predictor }]))
            })
        };
        // These keep a covariance of all inputs for each treatment.
        let is_small = schema.treatments.len() * schema.features.len().pow(2) <= 100_000;
        let choosers = match baseline {
            Baseline::Uniform => vec![policy(Arc::new(Uniform))],
            Baseline::LoggedCare => vec![Chooser::UsualCare],
            Baseline::BestSingle => (0..schema.treatments.len()).map(|only| policy(Arc::new(Always(only)))).collect(),
            Baseline::Thompson => vec![thompson(Reads::Nothing)],
            Baseline::LinearThompson if is_small => vec![thompson(Reads::EachContext)],
            Baseline::LinearThompsonFirst if is_small => vec![thompson(Reads::FirstContext)],
            Baseline::PerfectModel if flaws.missing_features + flaws.wild_outcomes == 0.0 => {
                vec![policy(simulator.perfect_model(flaws.outcome_noise).ok_or_else(lacking)?.into())]
            }
            Baseline::Oracle if simulator.patient(random(0, 0)).foresight().is_some() => vec![Chooser::Foresight],
            _ => return Err(lacking()),
        };
        Ok(choosers.into_iter().map(|chooser| Self { name: baseline.name(), chooser }).collect())
    }
}

impl Simulation<'_> {
    pub fn run_baseline(&self, baseline: Baseline, progress: &Progress) -> Result<PolicyResult> {
        let (candidates, sign) = (Candidate::baseline(baseline, self)?, self.simulator.schema().outcome.goal.sign());
        let run = |(index, candidate)| self.run(candidate, &progress.step(index, candidates.len()));
        let results = candidates.iter().enumerate().map(run).collect::<Result<Vec<_>>>()?;
        let merit = |result: &PolicyResult| sign * result.total_return().value;
        Ok(results.into_iter().max_by(|a, b| merit(a).total_cmp(&merit(b))).expect("a baseline has a candidate"))
    }
}
