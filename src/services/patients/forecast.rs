//! What some plans would bring for a patient.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::chart::{Patients, Request};
use super::visit::encoded;
use crate::decision::Eligibility;
use crate::domain::{Context, FeatureKind, Schema, Warning, days};
use crate::error::{Result, quoted, require};
use crate::ids::now;
use crate::models::{Belief, Future, Plan, check_finite};
use crate::numerics::{Moments, quantile, rounded};
use crate::{json, limits};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Plans {
    /// What is known now, over what was sent for the open visit.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub context: Context,
    /// Up to 10, each with the treatments of up to 12 visits.
    pub plans: Vec<Vec<String>>,
    #[serde(default)]
    pub confirmed: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Forecasts {
    pub model: String,
    pub synthetic: bool,
    /// One for each plan, in their order.
    pub forecasts: Vec<Forecast>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Forecast {
    pub plan: Vec<String>,
    pub steps: Vec<ForecastStep>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ForecastStep {
    pub treatment: String,
    #[serde(flatten)]
    pub main: OutcomeForecast,
    /// The same for each secondary outcome.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub outcomes: BTreeMap<String, OutcomeForecast>,
    /// At the visit after this step, where the model predicts them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub features: BTreeMap<String, FeatureForecast>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct OutcomeForecast {
    pub expected_outcome: f64,
    /// Holds the outcome itself nine times in ten, so it is wider than a recommendation's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<f64>>)]
    pub interval: Option<[f64; 2]>,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum FeatureForecast {
    Number {
        expected: f64,
        #[schema(value_type = Vec<f64>)]
        interval: [f64; 2],
    },
    Category {
        probabilities: BTreeMap<String, f64>,
    },
}

/// The mean of some values, and the middle 90% of them, stretched if need be to hold it.
fn spread(mut values: Vec<f64>) -> (f64, [f64; 2]) {
    let mean = values.iter().copied().collect::<Moments>().mean;
    (rounded(mean), [quantile(&mut values, 0.05).min(mean), quantile(&mut values, 0.95).max(mean)].map(rounded))
}

fn outcome_at(futures: &[Future], step: usize) -> OutcomeForecast {
    let (expected_outcome, interval) = spread(futures.iter().map(|future| future.outcomes[step]).collect());
    OutcomeForecast { expected_outcome, interval: (futures.len() > 1).then_some(interval) }
}

fn features_at(schema: &Schema, futures: &[Future], step: usize) -> BTreeMap<String, FeatureForecast> {
    let mut features = BTreeMap::new();
    for (index, feature) in schema.features.iter().enumerate() {
        let values = futures.iter().filter_map(|future| Some(future.contexts.get(step)?[index]));
        let values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
        // A feature that this patient never had is known in only some futures, and those are no fair sample.
        if values.len() < futures.len() {
            continue;
        }
        let forecast = match &feature.kind {
            FeatureKind::Number(_) => {
                let (expected, interval) = spread(values);
                FeatureForecast::Number { expected, interval }
            }
            FeatureKind::Category { values: names, .. } => {
                let share = |index: usize| {
                    values.iter().filter(|value| value.round() as usize == index).count() as f64 / values.len() as f64
                };
                FeatureForecast::Category { probabilities: names.iter().cloned().zip((0..).map(share)).collect() }
            }
        };
        features.insert(feature.name.clone(), forecast);
    }
    features
}

fn forecast(belief: &dyn Belief, context: &[f64], Plan { treatments, schema }: Plan) -> Result<Forecast> {
    let futures = |(schema, belief): (&Schema, &dyn Belief)| {
        let futures = belief.forecast(context, Some(days(now())), &Plan { treatments, schema })?;
        require!(!futures.is_empty(), "no_forecast", "this program's model predicts no outcomes");
        check_finite(futures.iter().flat_map(|future| &future.outcomes)).map(|()| futures)
    };
    // Those of each outcome, after the whole belief's own where that is another.
    let each = belief.each_outcome();
    let whole = (each.is_empty() || belief.is_of_a_sum()).then_some((schema, belief));
    let all = whole.into_iter().chain(each).map(futures).collect::<Result<Vec<_>>>()?;
    let by_outcome = &all[all.len() - schema.outcomes().count()..];
    let step = |(step, &treatment): (usize, &usize)| ForecastStep {
        treatment: schema.treatments[treatment].clone(),
        main: outcome_at(&by_outcome[0], step),
        outcomes: (schema.secondary.iter().zip(&by_outcome[1..]))
            .map(|(outcome, futures)| (outcome.name.clone(), outcome_at(futures, step)))
            .collect(),
        features: features_at(schema, &all[0], step),
    };
    let steps = Vec::from_iter(treatments.iter().enumerate().map(step));
    Ok(Forecast { plan: steps.iter().map(|step| step.treatment.clone()).collect(), steps })
}

impl Plans {
    fn treatments(&self, schema: &Schema, excluded: &[bool]) -> Result<Vec<Vec<usize>>> {
        require!(
            (1..=limits::PLANS).contains(&self.plans.len()),
            "invalid_plan",
            "plans must hold 1 to {} plans",
            limits::PLANS
        );
        let read = |(index, plan): (usize, &Vec<String>)| {
            let (field, most) = (format!("plans[{index}]"), limits::PLAN_STEPS);
            require!(
                (1..=most).contains(&plan.len()),
                "invalid_plan",
                "{field} has {} steps, and must have 1 to {most}",
                plan.len()
            );
            let treatment = |name: &String| {
                let treatment = schema.treatment(&field, name)?;
                require!(
                    !excluded[treatment],
                    "excluded_treatment",
                    "{field}: {} is ruled out by a standing exclusion",
                    quoted(name)
                );
                Ok(treatment)
            };
            plan.iter().map(treatment).collect()
        };
        self.plans.iter().enumerate().map(read).collect()
    }
}

impl Patients {
    pub async fn forecast(&self, request: &Request, asked: &Plans) -> Result<Forecasts> {
        let draft = self.open(request).await?;
        draft.check_no_twin(&asked.confirmed)?;
        let (model, serving, mut history) =
            (&draft.served.model, &draft.served.serving, self.whole_history(&draft).await?);
        let (schema, standing): (_, Vec<String>) = (model.schema(), json::read(&draft.patient.exclusions)?);
        schema.check_context(&asked.context, &asked.confirmed)?;
        let mut named: Context = history
            .pop_if(|visit| visit.treatment.is_none())
            .map_or(Ok(Context::new()), |open| json::read(&open.context))?;
        named.extend(asked.context.clone());
        let context = schema.encode_context(&named);
        let mut warnings = schema.context_warnings(&named, &context);
        let plans = asked
            .treatments(schema, &Eligibility::new(&draft.served.formulary(), &[], &standing, &mut warnings).excluded)?;
        let supported = model.supported(serving.min_support);
        if let Some(&rare) = plans.iter().flatten().find(|&&treatment| !supported[treatment]) {
            warnings.push(Warning::new(
                "low_support",
                format!("{} has fewer than {} training visits", quoted(&schema.treatments[rare]), serving.min_support),
            ));
        }
        let work = || {
            let mut belief = model.predictor.new_belief();
            history.iter().try_for_each(|row| encoded(row, schema, |visit| belief.observe(visit))?)?;
            plans
                .iter()
                .map(|treatments| forecast(&*belief, &context, Plan { treatments, schema }))
                .collect::<Result<Vec<_>>>()
        };
        let forecasts = self.models.compute(true, work).await?;
        if draft.patient.version > 0 {
            self.store.note(draft.entry("forecast")).await?;
        }
        Ok(Forecasts { model: model.id.clone(), synthetic: model.description.synthetic, forecasts, warnings })
    }
}
