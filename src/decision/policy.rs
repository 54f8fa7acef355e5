//! A predictor under a protocol, as it meets a simulator's or a dataset's patients.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Decision, Protocol};
use crate::domain::{OutcomeWeights, Schema, Translation, Visit};
use crate::error::Result;
use crate::models::{AnyPredictor, Belief, Model, Situation};

/// It reads visits in the terms of their source, and decides among its own treatments.
pub struct Policy {
    pub predictor: Arc<dyn AnyPredictor>,
    pub allowed: Vec<bool>,
    protocol: Protocol,
    /// Where the predictor's schema is not the source's.
    translation: Option<Translation>,
}

impl Policy {
    /// A model as it would be served. Messages call the source `what`.
    pub fn of_model(model: &Model, protocol: Protocol, what: &str, source: &Schema) -> Result<Self> {
        let translation = Some(Translation::between(what, source, model.schema())?);
        Ok(Self {
            predictor: model.predictor.clone(),
            allowed: model.supported(protocol.min_support),
            protocol,
            translation,
        })
    }

    pub fn of_baseline(predictor: Arc<dyn AnyPredictor>, weights: OutcomeWeights, source: &Schema) -> Self {
        Self {
            predictor,
            allowed: vec![true; source.treatments.len()],
            protocol: Protocol { weights, ..Protocol::default() },
            translation: None,
        }
    }

    /// Its own index for one of the source's treatments.
    pub fn treatment(&self, of_source: usize) -> Option<usize> {
        self.translation.as_ref().map_or(Some(of_source), |translation| translation.treatments[of_source])
    }

    fn context<'a>(&self, of_source: &'a [f64]) -> Cow<'a, [f64]> {
        let translation = self.translation.as_ref().filter(|translation| !translation.keeps_contexts);
        translation.map_or(of_source.into(), |translation| translation.context(of_source).into())
    }

    pub fn observe(&self, belief: &mut dyn Belief, visit: Visit) -> Result<()> {
        let treatment = visit.treatment.and_then(|given| self.treatment(given));
        let translated = self.translation.as_ref().map(|translation| translation.secondary(visit));
        let secondary = translated.as_deref().unwrap_or(visit.secondary);
        belief.observe(Visit { context: &self.context(visit.context), treatment, secondary, ..visit })
    }

    pub fn decide(&self, belief: &dyn Belief, context: &[f64], day: Option<f64>) -> Result<Decision> {
        self.protocol.decide(belief, &Situation { context: &self.context(context), day, allowed: &self.allowed })
    }

    pub fn choose(&self, belief: &dyn Belief, context: &[f64], uniform: f64) -> Result<usize> {
        let situation = Situation { context: &self.context(context), day: None, allowed: &self.allowed };
        self.protocol.choose(belief, &situation, uniform)
    }
}
