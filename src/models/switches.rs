//! The switches of treatment that training patients made.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Future, Plan, Prediction, Predictor, Situation};
use crate::domain::{Cohort, Visit};
use crate::error::Result;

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

/// A predictor that can tell which switches have a precedent.
pub struct WithSwitches<P> {
    pub predictor: P,
    pub switches: Switches,
}

impl<P: Predictor> Predictor for WithSwitches<P> {
    /// With the previous treatment.
    type State = (P::State, Option<usize>);

    fn start(&self) -> Self::State {
        (self.predictor.start(), None)
    }

    fn observe(&self, (state, previous): &mut Self::State, visit: Visit) -> Result<()> {
        *previous = visit.treatment;
        self.predictor.observe(state, visit)
    }

    fn predict<'a>(&'a self, (state, _): &'a Self::State, situation: &Situation) -> Result<Prediction<'a>> {
        self.predictor.predict(state, situation)
    }

    fn has_precedent(&self, (_, previous): &Self::State, treatment: usize) -> bool {
        self.switches.allow(*previous, treatment)
    }

    fn worths(&self, (state, _): &Self::State, context: &[f64]) -> Result<Option<Vec<f64>>> {
        self.predictor.worths(state, context)
    }

    fn forecast(
        &self,
        (state, _): &Self::State,
        context: &[f64],
        day: Option<f64>,
        plan: &Plan,
    ) -> Result<Vec<Future>> {
        self.predictor.forecast(state, context, day, plan)
    }
}
