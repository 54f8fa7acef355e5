//! Several outcomes at once. Each has a predictor of its own, so the weights can change without training.

use std::sync::Arc;

use super::{AnyPredictor, Belief, Future, Plan, Prediction, Situation};
use crate::domain::{Schema, Visit};
use crate::error::Result;

/// What a predictor of one outcome takes for it.
pub enum Source {
    /// By its index.
    Outcome(usize),
    /// With the factors of [`Visit::weighted_sum`].
    Sum(Vec<f64>),
}

pub struct Head {
    pub source: Source,
    /// With that as its only outcome.
    pub schema: Schema,
    pub predictor: Arc<dyn AnyPredictor>,
}

impl Head {
    fn view<'a>(&self, visit: Visit<'a>) -> Visit<'a> {
        let outcome = match &self.source {
            Source::Outcome(index) => visit.outcome_at(*index),
            Source::Sum(factors) => visit.weighted_sum(factors),
        };
        Visit { outcome, secondary: &[], ..visit }
    }
}

/// The head for a sum if there is one, and then those for outcomes in their order. The first speaks for the whole.
pub struct Joint(pub Vec<Head>);

struct Beliefs<'a>(Vec<(&'a Head, Box<dyn Belief + 'a>)>);

impl AnyPredictor for Joint {
    fn remembers(&self) -> bool {
        self.0[0].predictor.remembers()
    }

    fn new_belief(&self) -> Box<dyn Belief + '_> {
        Box::new(Beliefs(self.0.iter().map(|head| (head, head.predictor.new_belief())).collect()))
    }

    fn saved_belief(&self, bytes: &[u8]) -> Option<Box<dyn Belief + '_>> {
        let saved = postcard::from_bytes::<Vec<&[u8]>>(bytes).ok().filter(|saved| saved.len() == self.0.len())?;
        let beliefs = self.0.iter().zip(saved).map(|(head, bytes)| Some((head, head.predictor.saved_belief(bytes)?)));
        Some(Box::new(Beliefs(beliefs.collect::<Option<_>>()?)))
    }
}

impl Belief for Beliefs<'_> {
    fn observe(&mut self, visit: Visit) -> Result<()> {
        self.0.iter_mut().try_for_each(|(head, belief)| belief.observe(head.view(visit)))
    }

    fn learn(&mut self, visit: Visit) -> Result<Vec<(usize, Vec<f64>)>> {
        // No one outcome can claim what a sum taught.
        if self.is_of_a_sum() {
            return self.observe(visit).map(|()| Vec::new());
        }
        let mut lessons = Vec::new();
        for (index, (head, belief)) in self.0.iter_mut().enumerate() {
            lessons.extend(belief.learn(head.view(visit))?.into_iter().map(|(_, shifts)| (index, shifts)));
        }
        Ok(lessons)
    }

    fn predict(&self, situation: &Situation) -> Result<Prediction<'_>> {
        self.0[0].1.predict(situation)
    }

    fn has_precedent(&self, treatment: usize) -> bool {
        self.0[0].1.has_precedent(treatment)
    }

    fn forecast(&self, context: &[f64], day: Option<f64>, plan: &Plan) -> Result<Vec<Future>> {
        let (head, belief) = &self.0[0];
        belief.forecast(context, day, &Plan { schema: &head.schema, ..*plan })
    }

    fn save(&self) -> Vec<u8> {
        postcard::to_stdvec(&Vec::from_iter(self.0.iter().map(|(_, belief)| belief.save())))
            .expect("bytes are plain data")
    }

    fn each_outcome(&self) -> Vec<(&Schema, &dyn Belief)> {
        let heads = &self.0[usize::from(self.is_of_a_sum())..];
        heads.iter().map(|(head, belief)| (&head.schema, &**belief as &dyn Belief)).collect()
    }

    fn is_of_a_sum(&self) -> bool {
        matches!(self.0[0].0.source, Source::Sum(_))
    }
}
