//! Watching a live program: whether it is followed, whether it is right, and whether its patients have changed.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::patients::{Answer, recorded_outcomes};
use super::programs::Programs;
use crate::domain::{Outcome, Schema, Warning};
use crate::error::{Result, listed, quoted};
use crate::evaluation::drift::{Drift, Watch};
use crate::models::{Band, Estimate, calibration};
use crate::numerics::Moments;
use crate::store::{Actor, OwnedVisit, Store};
use crate::{json, limits};

/// Over the visits of the program's latest 5,000 recommendations.
#[derive(Debug, Serialize, ToSchema)]
pub struct Monitoring {
    pub model: String,
    pub synthetic: bool,
    pub patients: usize,
    pub visits: usize,
    pub followed: Followed,
    /// Of the active model's recommendations only.
    pub outcomes: Outcomes,
    /// The same for each secondary outcome.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false)]
    pub secondary: BTreeMap<String, Outcomes>,
    pub by_month: Vec<Month>,
    pub drift: Vec<Drift>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Followed {
    /// Those whose visit has a recorded treatment.
    pub recommendations: usize,
    pub followed: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
}

/// Outcomes beside what the recommendation had expected of the treatment that was given.
#[derive(Debug, Serialize, ToSchema)]
pub struct Outcomes {
    pub count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicted: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<f64>,
    /// Observed less predicted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bias: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    pub calibration: Vec<Band>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Month {
    #[schema(example = "2027-01")]
    pub month: String,
    pub recommendations: usize,
    pub followed: usize,
    pub outcomes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicted: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<f64>,
}

/// What came of one recommendation.
struct FollowUp {
    month: String,
    by_active_model: bool,
    followed: Option<bool>,
    /// (predicted, observed) for each outcome.
    outcomes: Vec<Option<[f64; 2]>>,
}

fn followed<'a>(follow_ups: impl Iterator<Item = &'a FollowUp>) -> Followed {
    let known: Vec<bool> = follow_ups.filter_map(|follow_up| follow_up.followed).collect();
    let (recommendations, followed) = (known.len(), known.iter().filter(|&&followed| followed).count());
    Followed {
        recommendations,
        followed,
        share: (recommendations > 0).then(|| followed as f64 / recommendations as f64),
    }
}

fn outcomes<'a>(follow_ups: impl Iterator<Item = &'a FollowUp>, index: usize) -> Outcomes {
    let pairs: Vec<[f64; 2]> = follow_ups.filter_map(|follow_up| follow_up.outcomes[index]).collect();
    let over_pairs =
        |of: fn(&[f64; 2]) -> f64| Some(pairs.iter().map(of).collect::<Moments>()).filter(|all| all.count > 0.0);
    Outcomes {
        count: pairs.len(),
        predicted: over_pairs(|pair| pair[0]).map(|all| all.mean),
        observed: over_pairs(|pair| pair[1]).map(|all| all.mean),
        bias: over_pairs(|pair| pair[1] - pair[0])
            .filter(|errors| errors.count > 1.0)
            .map(|errors| Estimate::from(&errors)),
        rmse: over_pairs(|pair| (pair[1] - pair[0]).powi(2)).map(|squares| squares.mean.sqrt()),
        calibration: calibration(pairs),
    }
}

fn by_month(follow_ups: &[FollowUp]) -> Vec<Month> {
    let mut months = BTreeMap::<&str, Vec<&FollowUp>>::new();
    follow_ups.iter().for_each(|follow_up| months.entry(&follow_up.month).or_default().push(follow_up));
    let month = |(month, follow_ups): (&str, Vec<&FollowUp>)| {
        let Followed { recommendations, followed, .. } = followed(follow_ups.iter().copied());
        let Outcomes { count, predicted, observed, .. } = outcomes(follow_ups.into_iter(), 0);
        Month { month: month.to_owned(), recommendations, followed, outcomes: count, predicted, observed }
    };
    months.into_iter().map(month).collect()
}

fn warnings<'a>(schema: &Schema, all: impl Iterator<Item = &'a Outcomes>, drift: &[Drift]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (outcome, outcomes) in schema.outcomes().zip(all) {
        let tolerated = 0.1 * outcome.scale().sd;
        if let Some(bias) =
            outcomes.bias.filter(|bias| outcomes.count >= 20 && (bias.low > tolerated || bias.high < -tolerated))
        {
            let side = if bias.value > 0.0 { "higher" } else { "lower" };
            let which =
                if schema.secondary.is_empty() { String::new() } else { format!(" in {}", quoted(&outcome.name)) };
            warnings
                .push(Warning::new("biased", format!("outcomes{which} are clearly {side} than the model predicts")));
        }
    }
    let drifted: Vec<_> = drift.iter().filter(|drift| drift.drifted).map(|drift| &drift.feature).collect();
    if !drifted.is_empty() {
        warnings.push(Warning::new("drift", format!("patients differ from those in training in {}", listed(drifted))));
    }
    warnings
}

#[derive(Clone)]
pub struct Monitor {
    store: Store,
    programs: Programs,
}

impl Monitor {
    pub(super) fn new(store: &Store, programs: &Programs) -> Self {
        Self { store: store.clone(), programs: programs.clone() }
    }

    pub async fn report(&self, actor: &Actor, program: &str) -> Result<Monitoring> {
        let model = self.programs.served(program).await?.model;
        let (mut follow_ups, mut patients, mut watch) = (Vec::new(), HashSet::new(), Watch::new(model.schema()));
        let mut add = |OwnedVisit { owner, visit }: OwnedVisit| {
            let Some(answer) = visit.answer.as_deref().map(json::read::<Answer>).transpose()? else { return Ok(()) };
            let given = answer.options.iter().find(|option| Some(&option.treatment) == visit.treatment.as_ref());
            let pair = |(index, (outcome, recorded)): (usize, (&Outcome, Option<f64>))| {
                let predicted = given?.expected(index, outcome)?;
                Some([predicted, outcome.completed(recorded?, Some(predicted))])
            };
            let recorded = recorded_outcomes(&visit, model.schema())?;
            follow_ups.push(FollowUp {
                month: visit.at.chars().take(7).collect(),
                by_active_model: answer.model == model.id,
                followed: visit.treatment.as_ref().map(|given| *given == answer.treatment),
                outcomes: model.schema().outcomes().zip(recorded).enumerate().map(pair).collect(),
            });
            watch.add(&json::read(&visit.context)?);
            patients.insert(owner);
            Ok(())
        };
        let each = |visits: Vec<OwnedVisit>| block_in_place(|| visits.into_iter().try_for_each(&mut add));
        self.store.latest_recommended(program, limits::MONITORED_VISITS, each).await?;
        self.store.note(actor.did("monitor").in_program(program)).await?;
        let of_active = |index| outcomes(follow_ups.iter().filter(|follow_up| follow_up.by_active_model), index);
        let (schema, drift) = (model.schema(), watch.drift(patients.len()));
        let mut all = Vec::from_iter((0..=schema.secondary.len()).map(of_active));
        Ok(Monitoring {
            model: model.id.clone(),
            synthetic: model.description.synthetic,
            patients: patients.len(),
            visits: follow_ups.len(),
            followed: followed(follow_ups.iter()),
            by_month: by_month(&follow_ups),
            warnings: warnings(schema, all.iter(), &drift),
            outcomes: all.remove(0),
            secondary: schema.secondary.iter().map(|outcome| outcome.name.clone()).zip(all).collect(),
            drift,
        })
    }
}
