//! A policy under test, and what it would have given at each recorded visit.

use std::ops::Range;

use rayon::prelude::*;

use super::FixedPolicy;
use crate::decision::{Policy, Protocol};
use crate::domain::{Cohort, OutcomeWeights, Schema};
use crate::error::Result;
use crate::models::Model;
use crate::progress::Progress;

/// The (treatment, chance) pairs of one visit. A treatment that the cohort lacks is left out.
pub type Choice = Vec<(usize, f64)>;

pub struct Target {
    pub name: String,
    policy: Policy,
    /// A slow policy is not asked about a patient once their recorded care has left its path for good.
    is_slow: bool,
    model: Option<Model>,
}

pub fn probability_of(choice: &Choice, treatment: usize) -> f64 {
    choice.iter().find(|chance| chance.0 == treatment).map_or(0.0, |chance| chance.1)
}

impl Target {
    pub fn model(model: &Model, protocol: Protocol, recorded: &Schema) -> Result<Self> {
        Ok(Self {
            name: format!("model {}", model.id),
            policy: Policy::of_model(model, protocol, "dataset", recorded)?,
            is_slow: model.description.training.abilities().plans,
            model: Some(model.clone()),
        })
    }

    /// Messages call it by the request's `field`.
    pub fn fixed(policy: &FixedPolicy, field: &'static str, recorded: &Schema) -> Result<Self> {
        let predictor = policy.in_terms_of(field, recorded)?;
        Ok(Self {
            name: policy.name(),
            policy: Policy::of_baseline(predictor.into(), OutcomeWeights::default(), recorded),
            is_slow: false,
            model: None,
        })
    }

    /// A model has learned its own patients' luck, so on them it would look better than it is.
    pub(super) fn reason_to_withhold(&self, cohort: &Cohort) -> Option<String> {
        self.model.as_ref().is_some_and(|model| model.was_trained_on(cohort)).then(|| {
            "the model was trained on these patients; evaluate it on others, or read the `benefit` on its card"
                .to_owned()
        })
    }

    /// For each patient's counted visits.
    pub(super) fn choices(
        &self,
        cohort: &Cohort,
        counted: &[Range<usize>],
        progress: &Progress,
    ) -> Result<Vec<Vec<Choice>>> {
        let mut choices = Vec::new();
        for patients in counted.chunks(256) {
            progress.reach(choices.len() as f64 / counted.len() as f64)?;
            let of_patients = patients.par_iter().map(|visits| self.follow(cohort, visits.clone()));
            choices.extend(of_patients.collect::<Result<Vec<_>>>()?);
        }
        Ok(choices)
    }

    fn follow(&self, cohort: &Cohort, visits: Range<usize>) -> Result<Vec<Choice>> {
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
