//! What every model does: start, observe a visit, and predict the next. `decision` makes the choice.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::prediction::{Prediction, Situation};
use crate::domain::{Schema, Visit};
use crate::error::Result;

/// One way that a plan may go, with an entry for each of its steps.
#[derive(Debug, Clone, Default)]
pub struct Future {
    pub outcomes: Vec<f64>,
    /// The context at the visit after each step. Empty where a predictor does not predict features.
    pub contexts: Vec<Vec<f64>>,
}

/// All of it is pure: the same visits and situation give the same prediction.
pub trait Predictor: Send + Sync {
    /// All that the predictor keeps of one patient's history.
    type State: Clone + Send + Serialize + DeserializeOwned;

    fn start(&self) -> Self::State;

    fn observe(&self, state: &mut Self::State, visit: Visit) -> Result<()>;

    fn predict<'a>(&'a self, state: &'a Self::State, situation: &Situation) -> Result<Prediction<'a>>;

    /// Whether a training patient got this treatment after the one that this patient had last.
    fn has_precedent(&self, _state: &Self::State, _treatment: usize) -> bool {
        true
    }

    /// What each treatment is worth at a visit, in the outcome's units and turned so that more is better. It is
    /// quicker than `predict`, and serves to tell what an outcome taught.
    fn worths(&self, _state: &Self::State, _context: &[f64]) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }

    /// Whether outcomes before the latest still count.
    fn remembers_outcomes(&self) -> bool {
        true
    }

    /// Equally likely futures under a plan of one or more treatments. The default is the one future in which every
    /// outcome is the expected one, and none for a predictor that expects nothing.
    fn forecast(&self, state: &Self::State, context: &[f64], day: Option<f64>, plan: &Plan) -> Result<Vec<Future>> {
        let allowed = &vec![true; plan.schema.treatments.len()];
        let future = plan.follow(self, state, context, day, |step, state, context, day| {
            let expected = self.predict(state, &Situation { context, day, allowed })?.expected()?;
            Ok(expected.map(|expected| expected[plan.treatments[step]]))
        });
        future.map(Vec::from_iter)
    }
}

/// The treatments of the coming visits.
pub struct Plan<'a> {
    pub treatments: &'a [usize],
    pub schema: &'a Schema,
}

impl Plan<'_> {
    /// The future in which each step has the outcome that `outcome_at` gives it. Other features stay as they are,
    /// and later visits come after the usual gap.
    pub fn follow<P: Predictor + ?Sized>(
        &self,
        predictor: &P,
        state: &P::State,
        context: &[f64],
        mut day: Option<f64>,
        outcome_at: impl Fn(usize, &P::State, &[f64], Option<f64>) -> Result<Option<f64>>,
    ) -> Result<Option<Future>> {
        let (mut state, mut context, mut future) = (state.clone(), context.to_vec(), Future::default());
        for (step, &treatment) in self.treatments.iter().enumerate() {
            let Some(outcome) = outcome_at(step, &state, &context, day)? else { return Ok(None) };
            let visit = Visit {
                context: &context,
                day: day.take(),
                treatment: Some(treatment),
                outcome: Some(outcome),
                secondary: &[],
            };
            predictor.observe(&mut state, visit)?;
            self.schema.repeat_outcome(&mut context, outcome);
            future.outcomes.push(outcome);
        }
        Ok(Some(future))
    }
}

/// A [`Predictor`] whose type is chosen at run time.
pub trait AnyPredictor: Send + Sync {
    fn remembers(&self) -> bool;
    fn new_belief(&self) -> Box<dyn Belief + '_>;

    /// `None` where the bytes are not from [`Belief::save`] under this predictor.
    fn saved_belief(&self, bytes: &[u8]) -> Option<Box<dyn Belief + '_>>;
}

/// One patient's state, together with the predictor that reads it.
pub trait Belief: Send {
    fn observe(&mut self, visit: Visit) -> Result<()>;
    /// Observes a visit, and returns how far each of its outcomes, by index, moved each treatment's worth.
    fn learn(&mut self, visit: Visit) -> Result<Vec<(usize, Vec<f64>)>>;
    fn predict(&self, situation: &Situation) -> Result<Prediction<'_>>;
    fn has_precedent(&self, treatment: usize) -> bool;
    fn forecast(&self, context: &[f64], day: Option<f64>, plan: &Plan) -> Result<Vec<Future>>;
    fn save(&self) -> Vec<u8>;

    /// Where there are several outcomes, the belief about each with the schema that it reads; the main one first.
    fn each_outcome(&self) -> Vec<(&Schema, &dyn Belief)> {
        Vec::new()
    }

    /// Whether it predicts a weighted sum of the outcomes, whose weights are fixed.
    fn is_of_a_sum(&self) -> bool {
        false
    }
}

impl<P: Predictor> AnyPredictor for P {
    fn remembers(&self) -> bool {
        self.remembers_outcomes()
    }

    fn new_belief(&self) -> Box<dyn Belief + '_> {
        Box::new((self, self.start()))
    }

    fn saved_belief(&self, bytes: &[u8]) -> Option<Box<dyn Belief + '_>> {
        Some(Box::new((self, postcard::from_bytes::<P::State>(bytes).ok()?)))
    }
}

impl<P: Predictor> Belief for (&P, P::State) {
    fn observe(&mut self, visit: Visit) -> Result<()> {
        self.0.observe(&mut self.1, visit)
    }

    fn learn(&mut self, visit: Visit) -> Result<Vec<(usize, Vec<f64>)>> {
        if visit.outcome.is_none() {
            return self.observe(visit).map(|()| Vec::new());
        }
        let (predictor, mut unaware) = (self.0, self.1.clone());
        self.observe(visit)?;
        predictor.observe(&mut unaware, Visit { outcome: None, ..visit })?;
        let both = predictor.worths(&self.1, visit.context)?.zip(predictor.worths(&unaware, visit.context)?);
        let shifts =
            both.map(|(with, without)| with.iter().zip(without).map(|(with, without)| with - without).collect());
        Ok(Vec::from_iter(shifts.map(|shifts| (0, shifts))))
    }

    fn predict(&self, situation: &Situation) -> Result<Prediction<'_>> {
        self.0.predict(&self.1, situation)
    }

    fn has_precedent(&self, treatment: usize) -> bool {
        self.0.has_precedent(&self.1, treatment)
    }

    fn forecast(&self, context: &[f64], day: Option<f64>, plan: &Plan) -> Result<Vec<Future>> {
        self.0.forecast(&self.1, context, day, plan)
    }

    fn save(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.1).expect("a state is plain data")
    }
}
