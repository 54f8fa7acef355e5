//! From histories to steps with weights: how long each counts, and how likely the policy was to do the same.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::FixedPolicy;
use super::estimators::Step;
use super::propensity::{Example, cross_fitted};
use crate::decision::{Policy, Protocol};
use crate::domain::{Cohort, Schema};
use crate::error::{Result, require};
use crate::limits;
use crate::models::Model;
use crate::models::examples::Examples;
use crate::models::inputs::soft_clip;
use crate::progress::Progress;

/// What to count once a history has ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a number, or \"censored\"")]
pub enum AfterEnd {
    /// The outcome of each visit that never came.
    Outcome(f64),
    Word(Censored),
}

/// Those who stayed stand in for those like them who left.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Censored {
    Censored,
}

impl std::str::FromStr for AfterEnd {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "censored" {
            Ok(Self::Word(Censored::Censored))
        } else {
            text.parse().map(Self::Outcome).map_err(|_| "a number, or censored")
        }
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema, clap::Args)]
pub struct Settings {
    /// Default 1.
    #[arg(long)]
    pub discount: Option<f64>,
    /// How many visits count. Default: as many as the longest history has.
    #[arg(long)]
    pub horizon: Option<usize>,
    /// For histories shorter than the horizon: the outcome of each visit that never came, or `censored`.
    #[arg(long, allow_hyphen_values = true)]
    pub after_end: Option<AfterEnd>,
}

/// The policy under test.
pub struct Target {
    policy: Policy,
    /// A slow policy is not asked about a patient once their recorded care has left its path for good.
    is_slow: bool,
}

pub struct Episodes<'a> {
    pub examples: Examples<'a>,
    pub horizon: usize,
    pub discount: f64,
    /// `None` where histories that end early are censored.
    pub after_end: Option<f64>,
    /// Each patient's visits that count.
    pub counted: Vec<Range<usize>>,
    /// For each of them, the policy's (treatment, chance) pairs.
    pub probabilities: Vec<Vec<Vec<(usize, f64)>>>,
}

impl Settings {
    /// Each patient's visits that count, and the horizon. Fails on settings that do not fit the cohort.
    pub fn counted(&self, cohort: &Cohort) -> Result<(Vec<Range<usize>>, usize)> {
        require!(
            self.discount.is_none_or(|discount| discount > 0.0 && discount <= 1.0),
            "invalid_setting",
            "`discount` must be above 0 and at most 1"
        );
        let stand_in = if let Some(AfterEnd::Outcome(outcome)) = self.after_end { Some(outcome) } else { None };
        require!(
            stand_in.is_none_or(|outcome| outcome.abs() <= limits::MAGNITUDE),
            "invalid_setting",
            "`after_end` is out of range"
        );
        let has_outcome = |&visit: &usize| cohort.visit(visit).outcome.is_some();
        let up_to_a_gap =
            |rows: Range<usize>| rows.start..rows.clone().find(|visit| !has_outcome(visit)).unwrap_or(rows.end);
        let mut counted: Vec<_> =
            (0..cohort.patient_count()).map(|patient| up_to_a_gap(cohort.rows(patient))).collect();
        let longest = counted.iter().map(Range::len).max().unwrap_or(0);
        let (horizon, patients) = (self.horizon.unwrap_or(longest), counted.len());
        require!(
            patients >= 2 && longest > 0,
            "too_few_patients",
            "an evaluation needs two patients, and a first visit with an outcome"
        );
        let most =
            if stand_in.is_some() { limits::HISTORY_VISITS } else { longest }.min(limits::EVALUATED_VISITS / patients);
        require!(
            (1..=most).contains(&horizon),
            "invalid_setting",
            "`horizon` is {horizon}, and for this dataset must be from 1 to {most}"
        );
        counted.iter_mut().for_each(|visits| visits.end = visits.end.min(visits.start + horizon));

        let short = || counted.iter().enumerate().filter(|(_, visits)| visits.len() < horizon);
        require!(
            self.after_end.is_some() || short().count() == 0,
            "missing_parameter",
            "{} histories end before visit {horizon}; set `after_end` to the outcome that each missing visit counts as, or to \"censored\"",
            short().count()
        );
        let resumed = short()
            .filter(|(patient, visits)| (visits.end..cohort.rows(*patient).end).any(|visit| has_outcome(&visit)))
            .count();
        require!(
            stand_in.is_none() || resumed == 0,
            "missing_outcomes",
            "{resumed} histories go on after a visit without an outcome; set `after_end` to \"censored\""
        );
        Ok((counted, horizon))
    }
}

impl<'a> Episodes<'a> {
    pub fn new(cohort: &'a Cohort, target: &Target, settings: Settings, progress: &Progress) -> Result<Self> {
        let (counted, horizon) = settings.counted(cohort)?;
        let mut probabilities = Vec::new();
        for patients in counted.chunks(256) {
            progress.reach(probabilities.len() as f64 / counted.len() as f64)?;
            probabilities.extend(
                patients
                    .par_iter()
                    .map(|visits| target.probabilities(cohort, visits.clone()))
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        let after_end = if let Some(AfterEnd::Outcome(outcome)) = settings.after_end { Some(outcome) } else { None };
        Ok(Self {
            examples: Examples::new(cohort)?,
            horizon,
            discount: settings.discount.unwrap_or(1.0),
            after_end,
            counted,
            probabilities,
        })
    }

    /// What was known at a visit, for the models of chances and values.
    pub fn inputs(&self, patient: usize, visit: usize) -> impl Iterator<Item = f64> {
        let earlier = visit - self.counted[patient].start;
        let last_reward = if earlier == 0 { 0.0 } else { self.examples.rewards[visit - 1].map_or(0.0, soft_clip) };
        self.examples.row(visit).iter().copied().chain([last_reward, f64::from(earlier == 0), (earlier as f64).ln_1p()])
    }

    pub fn chance_of_given(&self, patient: usize, step: usize) -> f64 {
        probability_of(&self.probabilities[patient][step], self.examples.treatments[self.counted[patient].start + step])
    }

    fn visits(&self) -> impl Iterator<Item = (usize, usize)> {
        self.counted.iter().enumerate().flat_map(|(patient, visits)| visits.clone().map(move |visit| (patient, visit)))
    }

    /// For each counted visit the log-chance of its treatment, and whether those were logged.
    pub fn log_propensities(&self, progress: &Progress) -> Result<(Vec<f64>, bool)> {
        if let Some(logged) =
            self.visits().map(|(_, visit)| self.examples.cohort.propensity(visit).map(f64::ln)).collect()
        {
            return Ok((logged, true));
        }
        let example = |(patient, visit): (usize, usize)| {
            let last = (visit > self.counted[patient].start).then(|| self.examples.treatments[visit - 1]);
            let inputs = self.inputs(patient, visit).map(|input| input as f32).chain(self.flags(last)).collect();
            Example { patient, inputs, last, class: self.examples.treatments[visit] }
        };
        Ok((
            cross_fitted(
                &self.visits().map(example).collect::<Vec<_>>(),
                self.examples.inputs.treatments() + 1,
                progress,
            )?,
            false,
        ))
    }

    /// One flag for each treatment, where there are few enough for that.
    fn flags(&self, treatment: Option<usize>) -> impl Iterator<Item = f32> {
        let treatments = self.examples.inputs.treatments();
        (0..if treatments <= 64 { treatments } else { 0 }).map(move |flag| f32::from(treatment == Some(flag)))
    }

    /// For each counted visit, the log-chance that its outcome was seen, given that the one before was.
    pub fn log_chances_of_staying(&self, progress: &Progress) -> Result<Vec<f64>> {
        if self.after_end.is_some() || self.counted.iter().all(|visits| visits.len() == self.horizon) {
            return Ok(vec![0.0; self.visits().count()]);
        }
        let mut examples = Vec::new();
        for (patient, visits) in self.counted.iter().enumerate() {
            for step in 0..self.horizon.min(visits.len() + 1) {
                // A first outcome is foretold by its own visit, and a later one by the visit before and its outcome.
                let visit = visits.start + step.saturating_sub(1);
                let reward = if step == 0 { 0.0 } else { self.examples.rewards[visit].map_or(0.0, soft_clip) };
                let inputs =
                    self.inputs(patient, visit).chain([reward, f64::from(step == 0)]).map(|input| input as f32);
                let inputs = inputs.chain(self.flags(Some(self.examples.treatments[visit]))).collect();
                examples.push(Example { patient, inputs, last: None, class: usize::from(step < visits.len()) });
            }
        }
        let probabilities = cross_fitted(&examples, 2, progress)?;
        Ok(examples
            .iter()
            .zip(probabilities)
            .filter(|(example, _)| example.class == 1)
            .map(|(_, chance)| chance)
            .collect())
    }

    /// A patient's steps up to the horizon. The two iterators give one entry for each counted visit.
    pub fn steps(
        &self,
        patient: usize,
        log_chances: impl Iterator<Item = (f64, f64)>,
        values: &[[f64; 2]],
    ) -> Vec<Step> {
        let (mut steps, mut step) = (Vec::with_capacity(self.horizon), Step::default());
        for ((visit, (log_propensity, log_staying)), &[q, v]) in
            self.counted[patient].clone().zip(log_chances).zip(values)
        {
            step.log_weight += self.chance_of_given(patient, steps.len()).ln() - log_propensity - log_staying;
            step.log_observed_weight -= log_staying;
            // V goes with the weight of the step before, which does not yet make up for those censored at this one.
            let v = v * (-log_staying).exp();
            steps.push(Step { outcome: self.examples.cohort.visit(visit).outcome.unwrap_or_default(), q, v, ..step });
        }
        while steps.len() < self.horizon {
            let remaining = self.value_after_end(steps.len());
            steps.push(match self.after_end {
                Some(outcome) => Step { outcome, q: remaining, v: remaining, ..step },
                None => {
                    Step { log_weight: f64::NEG_INFINITY, log_observed_weight: f64::NEG_INFINITY, ..Step::default() }
                }
            });
        }
        steps
    }

    /// The discounted outcomes from this step to the horizon, for a history that has ended.
    pub fn value_after_end(&self, step: usize) -> f64 {
        let (left, discount) = ((self.horizon - step) as f64, self.discount);
        self.after_end.unwrap_or(0.0)
            * if discount == 1.0 { left } else { (1.0 - discount.powf(left)) / (1.0 - discount) }
    }
}

fn probability_of(probabilities: &[(usize, f64)], treatment: usize) -> f64 {
    probabilities.iter().find(|chance| chance.0 == treatment).map_or(0.0, |chance| chance.1)
}

impl Target {
    pub fn model(model: &Model, protocol: Protocol, recorded: &Schema) -> Result<Self> {
        let policy = Policy::of_model(model, protocol, "dataset", recorded)?;
        Ok(Self { policy, is_slow: model.description.training.abilities().plans })
    }

    pub fn fixed(policy: &FixedPolicy, recorded: &Schema) -> Result<Self> {
        Ok(Self { policy: Policy::of_baseline(policy.in_terms_of(recorded)?.into(), recorded), is_slow: false })
    }

    /// In the cohort's treatments. One that the cohort lacks is left out, and shows as missing weight.
    fn probabilities(&self, cohort: &Cohort, visits: Range<usize>) -> Result<Vec<Vec<(usize, f64)>>> {
        let (mut belief, mut all, mut parted) = (self.policy.predictor.new_belief(), Vec::new(), false);
        for visit in visits.map(|visit| cohort.visit(visit)) {
            if parted && self.is_slow {
                // These have no weight, and only help to fit the values.
                all.push(Vec::from_iter(visit.treatment.map(|given| (given, 1.0))));
                continue;
            }
            let probabilities = self.policy.decide(&*belief, visit.context, visit.day)?.probabilities;
            let in_cohort = (0..cohort.schema.treatments.len())
                .filter_map(|treatment| Some((treatment, probabilities[self.policy.treatment(treatment)?])));
            all.push(in_cohort.filter(|entry| entry.1 > 0.0).collect());
            parted |= visit.treatment.is_none_or(|given| probability_of(&all[all.len() - 1], given) == 0.0);
            self.policy.observe(&mut *belief, visit)?;
        }
        Ok(all)
    }
}
