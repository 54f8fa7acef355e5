//! One made-up patient, treated round by round, with the truth beside each belief.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::service::{Programs, Served};
use crate::domain::Context;
use crate::error::{Error, Result, require};
use crate::limits;
use crate::models::Situation;
use crate::numerics::{argmax, pick, rounded};
use crate::services::option::TreatmentOption;
use crate::simulators::{self, Case, NoiseSettings};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Tour {
    /// Picks the patient.
    #[serde(default)]
    pub seed: u64,
    /// Default 20.
    #[schema(minimum = 1, maximum = 100)]
    pub rounds: Option<usize>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Walkthrough {
    pub simulator: String,
    pub seed: u64,
    pub rounds: Vec<Round>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Round {
    pub round: usize,
    #[schema(value_type = Object)]
    pub context: Context,
    pub treatment: String,
    pub outcome: Value,
    /// The secondary ones, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false)]
    pub outcomes: BTreeMap<String, f64>,
    /// The truly best one, where the simulator can tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best_treatment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subtypes: Option<Vec<f64>>,
    /// Best first.
    pub options: Vec<Guess>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Guess {
    #[serde(flatten)]
    pub option: TreatmentOption,
    /// The true expected outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truth: Option<f64>,
}

fn walk(Served { model, serving, .. }: &Served, seed: u64, rounds: usize) -> Result<Walkthrough> {
    let none = || Error::invalid("no_simulator", "this program's model was not trained on a simulator");
    let (name, schema) = (model.description.simulator.clone().ok_or_else(none)?, model.schema());
    let mut simulator = simulators::by_name(&name)?;
    simulator.set_weights(serving.weights.clone());
    require!(
        schema.has_the_names_of(&simulator.schema()),
        "no_simulator",
        "this program's model does not fit its simulator"
    );
    let (mut case, mut belief) =
        (Case::new(&*simulator, NoiseSettings::default(), seed, 0), model.predictor.new_belief());
    let allowed = model.supported(serving.min_support);
    let mut treat = |round: usize| {
        let (context, truths) = (case.context.clone(), case.patient.expected_outcomes().map(<[f64]>::to_vec));
        let decision = serving.decide(&*belief, &Situation { context: &context, day: None, allowed: &allowed })?;
        decision.check()?;
        let (treatment, mut outcome, mut outcomes) =
            (pick(&decision.probabilities, case.uniform), None, BTreeMap::new());
        let best =
            case.patient.expected_sums().map(|sums| argmax(sums.iter().map(|sum| schema.outcome.goal.sign() * sum)));
        case.treat(treatment, |visit| {
            outcome = visit.outcome;
            outcomes.extend(
                schema.secondary.iter().zip(visit.secondary).map(|(it, &value)| (it.name.clone(), rounded(value))),
            );
            belief.observe(visit)
        })?;
        let guess = |treatment: usize| Guess {
            option: TreatmentOption::new(model, &decision, treatment),
            truth: truths.as_ref().map(|truths| rounded(truths[treatment])),
        };
        Ok(Round {
            round,
            context: schema.name_context(&context.iter().map(|&value| rounded(value)).collect::<Vec<_>>()),
            treatment: schema.treatments[treatment].clone(),
            outcome: outcome.map_or(Value::Null, |outcome| schema.outcome.show(rounded(outcome))),
            outcomes,
            best_treatment: best.map(|best| schema.treatments[best].clone()),
            options: decision.ranking(&allowed).into_iter().map(guess).collect(),
            subtypes: decision.subtypes,
        })
    };
    Ok(Walkthrough { simulator: name, seed, rounds: (1..=rounds).map(&mut treat).collect::<Result<_>>()? })
}

impl Programs {
    /// Stores nothing.
    pub async fn walk_through(&self, program: &str, tour: &Tour) -> Result<Walkthrough> {
        let (rounds, most) = (tour.rounds.unwrap_or(20), limits::WALKTHROUGH_ROUNDS);
        require!((1..=most).contains(&rounds), "invalid_setting", "`rounds` must be from 1 to {most}");
        let served = self.served(program).await?;
        self.models.compute(true, || walk(&served, tour.seed, rounds)).await
    }
}
