//! Exploration never makes a switch of treatment that no training patient made.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Decision, Future, Plan, Policy, Question};
use crate::error::Result;
use crate::records::{Cohort, Visit};

/// For each treatment, those that a training patient was given next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Switches(Vec<BTreeSet<usize>>);

impl Switches {
    pub fn made_in(cohort: &Cohort) -> Self {
        let mut next = vec![BTreeSet::new(); cohort.schema.treatments.len()];
        for (from, to) in cohort.steps().filter_map(|(before, after)| before.treatment.zip(after.treatment)) {
            next[from].insert(to);
        }
        Self(next)
    }

    fn allow(&self, from: Option<usize>, to: usize) -> bool {
        from.is_none_or(|from| from == to || self.0.get(from).is_some_and(|next| next.contains(&to)))
    }
}

/// Gives the chance of each such switch to the first option, which is no exploration.
pub struct Guarded<P> {
    pub policy: P,
    pub switches: Switches,
}

impl<P: Policy> Policy for Guarded<P> {
    /// With the previous treatment.
    type State = (P::State, Option<usize>);

    fn start(&self) -> Self::State {
        (self.policy.start(), None)
    }

    fn observe(&self, (state, previous): &mut Self::State, visit: Visit) -> Result<()> {
        *previous = visit.treatment;
        self.policy.observe(state, visit)
    }

    fn decide(&self, (state, previous): &Self::State, question: &Question) -> Result<Decision> {
        let mut decision = self.policy.decide(state, question)?;
        let first = question.best(decision.merits.iter().copied());
        for unmade in (0..question.allowed.len()).filter(|&to| !self.switches.allow(*previous, to)) {
            let chance = std::mem::take(&mut decision.probabilities[unmade]);
            decision.probabilities[first] += chance;
        }
        Ok(decision)
    }

    fn worths(&self, (state, _): &Self::State, context: &[f64]) -> Result<Option<Vec<f64>>> {
        self.policy.worths(state, context)
    }

    fn forecast(
        &self,
        (state, _): &Self::State,
        context: &[f64],
        day: Option<f64>,
        plan: &Plan,
    ) -> Result<Vec<Future>> {
        self.policy.forecast(state, context, day, plan)
    }

    fn choose(&self, (state, previous): &Self::State, question: &Question, uniform: f64) -> Result<usize> {
        match self.policy.choose(state, question, uniform)? {
            choice if self.switches.allow(*previous, choice) => Ok(choice),
            _ => Ok(question.best(self.policy.decide(state, question)?.merits)),
        }
    }
}
