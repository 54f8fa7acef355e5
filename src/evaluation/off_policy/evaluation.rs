//! An evaluation from start to end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::episodes::{Chances, Episodes};
use super::estimators::{Bootstrap, Contributions, NAMES, Step, estimate};
use super::intervals::{Scale, Values};
use super::schedule::Schedule;
use super::{Overlap, Records, Settings, Target, calibration, fitted_values};
use crate::domain::Cohort;
use crate::error::Result;
use crate::models::Estimate;
use crate::progress::Progress;

/// A value is the mean over patients of their summed, discounted outcomes. Intervals are 95%.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Evaluation {
    /// By estimator: `is`, `pdis` (per decision), `dr` (doubly robust), and their weighted forms `wis`, `wpdis`, `wdr`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimates: Option<BTreeMap<String, Estimate>>,
    /// Each estimate less `observed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differences: Option<BTreeMap<String, Estimate>>,
    /// The comparison with the request's `against`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Contrast>,
    /// Why there are no estimates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The value of the care that was given.
    pub observed: Estimate,
    pub effective_sample_size: f64,
    pub overlap: Overlap,
    /// `logged`, or `estimated` from the features, the last outcome and the last treatment.
    pub propensities: String,
    pub patients: usize,
    pub horizon: usize,
    pub discount: f64,
    /// Each patient's steps, for checking the estimates elsewhere.
    #[serde(skip)]
    pub(crate) steps: Vec<Vec<Step>>,
}

/// A second policy, on the same patients.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = PolicyContrast)]
pub struct Contrast {
    /// The second policy, in words.
    pub name: String,
    /// Its value, by estimator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimates: Option<BTreeMap<String, Estimate>>,
    /// The evaluated policy's value less the second's, from the same resamples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differences: Option<BTreeMap<String, Estimate>>,
    /// Why there are no differences.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Left out for the care that was given, as is `overlap`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effective_sample_size: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<Overlap>,
}

/// What a policy is compared with.
pub enum Comparator {
    Observed,
    Policy(Box<Target>),
}

/// One policy's weights, and what the estimators make of them.
struct Weighted {
    steps: Vec<Vec<Step>>,
    overlap: Overlap,
    reason: Option<String>,
    by_name: [Bootstrap; 6],
    observed: Bootstrap,
}

impl Weighted {
    fn new(
        recorded: &Cohort,
        episodes: &Episodes,
        chances: &Chances,
        target: &Target,
        progress: &Progress,
    ) -> Result<Self> {
        let schedule = &episodes.schedule;
        let choices = target.choices(recorded, &schedule.counted, &progress.part(0.0, 0.8))?;
        let steps = episodes.steps(chances, &choices, &fitted_values::fit(episodes, &choices, progress)?);
        let overlap = Overlap::of(&steps, schedule.horizon);
        let for_overlap = || overlap.reason(&steps, &choices, schedule, chances.are_logged);
        let reason = target.reason_to_withhold(recorded).or_else(for_overlap);
        drop(choices);
        let terms: Vec<_> = steps.iter().map(|steps| Contributions::new(steps, schedule.discount)).collect();
        let estimates = estimate(&terms);
        Ok(Self { steps, overlap, reason, by_name: estimates.by_name, observed: estimates.observed })
    }

    fn last_steps(&self) -> impl Iterator<Item = &Step> + Clone {
        self.steps.iter().filter_map(|steps| steps.last())
    }

    /// `None` where the records cannot speak for the policy.
    fn values(&self, scale: &Scale) -> Option<Values> {
        let doubt = scale.doubt(self.last_steps().map(|step| step.log_weight), self.overlap.missing);
        self.reason.is_none().then(|| Values { by_name: self.by_name.clone(), doubt })
    }

    /// The care that was given has one value, whatever the estimator.
    fn observed_values(&self, scale: &Scale) -> Values {
        let doubt = scale.doubt(self.last_steps().map(|step| step.log_observed_weight), 0.0);
        Values { by_name: std::array::from_fn(|_| self.observed.clone()), doubt }
    }
}

fn named(estimates: [Estimate; 6]) -> BTreeMap<String, Estimate> {
    NAMES.map(str::to_owned).into_iter().zip(estimates).collect()
}

impl Contrast {
    fn new(name: &str, scale: &Scale, first: Option<&Values>, second: Option<&Values>) -> Self {
        Self {
            name: name.to_owned(),
            estimates: second.map(|second| named(scale.estimates(second))),
            differences: first.zip(second).map(|(first, second)| named(scale.differences(first, second))),
            reason: first.is_none().then(|| "the evaluated policy has no estimate".to_owned()),
            effective_sample_size: None,
            overlap: None,
        }
    }
}

fn checked_schedule(cohort: &Cohort, settings: Settings) -> Result<Schedule> {
    let schedule = Schedule::new(cohort, settings)?;
    calibration::check(cohort, schedule.horizon).map(|()| schedule)
}

/// Refuses settings that do not fit the cohort, and propensities that cannot be right.
pub fn check(cohort: &Cohort, settings: Settings) -> Result<()> {
    checked_schedule(cohort, settings).map(drop)
}

pub fn evaluate(
    records: &Records,
    target: &Target,
    against: Option<&Comparator>,
    settings: Settings,
    progress: &Progress,
) -> Result<Evaluation> {
    let cohort = records.scored();
    let episodes = Episodes::new(cohort, checked_schedule(cohort, settings)?)?;
    let chances = episodes.chances(progress)?;
    let policies = 1 + usize::from(matches!(against, Some(Comparator::Policy(_))));
    let weigh = |target, index| {
        Weighted::new(records.recorded, &episodes, &chances, target, &progress.part(0.2, 1.0).step(index, policies))
    };
    let first = weigh(target, 0)?;
    let scale = Scale::new(&episodes, &first.steps);
    let (values, observed) = (first.values(&scale), first.observed_values(&scale));
    let of_observed = Contrast::new("the care that was given", &scale, values.as_ref(), Some(&observed));
    let against = match against {
        None => None,
        Some(Comparator::Observed) => Some(of_observed.clone()),
        Some(Comparator::Policy(target)) => {
            let second = weigh(target, 1)?;
            let contrast = Contrast::new(&target.name, &scale, values.as_ref(), second.values(&scale).as_ref());
            Some(Contrast {
                reason: second.reason.or(contrast.reason),
                effective_sample_size: Some(second.overlap.effective_sample_size()),
                overlap: Some(second.overlap),
                ..contrast
            })
        }
    };
    Ok(Evaluation {
        estimates: values.map(|values| named(scale.estimates(&values))),
        differences: of_observed.differences,
        against,
        reason: first.reason,
        observed: scale.estimates(&observed)[0],
        effective_sample_size: first.overlap.effective_sample_size(),
        overlap: first.overlap,
        propensities: if chances.are_logged { "logged" } else { "estimated" }.to_owned(),
        patients: cohort.patient_count(),
        horizon: episodes.schedule.horizon,
        discount: episodes.schedule.discount,
        steps: first.steps,
    })
}

impl Evaluation {
    /// One row for each patient and visit, with patients numbered in the dataset's own order.
    pub fn steps_csv(&self) -> String {
        let mut lines = vec!["patient,visit,log_weight,outcome,q,v".to_owned()];
        for (patient, steps) in (1..).zip(&self.steps) {
            lines.extend((1..).zip(steps).map(|(visit, step)| {
                format!("{patient},{visit},{},{},{},{}", step.log_weight, step.outcome, step.q, step.v)
            }));
        }
        lines.join("\n") + "\n"
    }
}
