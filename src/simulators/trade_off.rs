//! A benefit and a harm: two `Disease`s in one patient, who share the treatments and fill in different features.

use rand::RngExt;

use super::disease::Disease;
use super::{Patient, Simulator, Size, linear};
use crate::domain::{OutcomeWeights, Schema};
use crate::models::AnyPredictor;
use crate::models::joint::{Head, Joint, Source};
use crate::numerics::{Random, add_scaled, random};

/// The harm's weight is 1 until it is set.
pub fn simulator(benefit: impl Disease, harm: impl Disease) -> Box<dyn Simulator> {
    let schema = Schema { secondary: vec![harm.schema().outcome], ..benefit.schema() };
    let weights = OutcomeWeights([(harm.schema().outcome.name, 1.0)].into());
    Box::new(TradeOff { sides: [linear::simulator(benefit), linear::simulator(harm)], schema, weights })
}

struct TradeOff {
    sides: [Box<dyn Simulator>; 2],
    schema: Schema,
    weights: OutcomeWeights,
}

impl Simulator for TradeOff {
    fn schema(&self) -> Schema {
        self.schema.clone()
    }

    fn patient(&self, mut own: Random) -> Box<dyn Patient + '_> {
        let harm = self.sides[1].patient(random(own.random(), 0));
        let (benefit, factor) = (self.sides[0].patient(own), self.weights.factors(&self.schema)[0]);
        let mut patient = Both { benefit, harm, factor, harmed: [0.0], context: Vec::new(), sums: Vec::new() };
        patient.open_visit();
        Box::new(patient)
    }

    fn perfect_model(&self, extra_noise: f64) -> Option<Box<dyn AnyPredictor>> {
        let head = |(index, noise): (usize, f64)| {
            let predictor = self.sides[index].perfect_model(noise)?.into();
            Some(Head { source: Source::Outcome(index), schema: self.sides[index].schema(), predictor })
        };
        Some(Box::new(Joint([(0, extra_noise), (1, 0.0)].into_iter().map(head).collect::<Option<_>>()?)))
    }

    fn weights(&self) -> OutcomeWeights {
        self.weights.clone()
    }

    fn set_weights(&mut self, weights: OutcomeWeights) {
        self.weights = weights;
    }

    fn outcome_range(&self) -> [f64; 2] {
        self.sides[0].outcome_range()
    }

    fn usual_size(&self) -> Size {
        Size { rounds: 20, ..self.sides[0].usual_size() }
    }
}

struct Both<'a> {
    benefit: Box<dyn Patient + 'a>,
    harm: Box<dyn Patient + 'a>,
    factor: f64,
    harmed: [f64; 1],
    context: Vec<f64>,
    sums: Vec<f64>,
}

impl Both<'_> {
    fn open_visit(&mut self) {
        // Each leaves the other's features at zero.
        self.benefit.context().clone_into(&mut self.context);
        add_scaled(&mut self.context, 1.0, self.harm.context());
        self.benefit.expected_outcomes().unwrap_or_default().clone_into(&mut self.sums);
        add_scaled(&mut self.sums, self.factor, self.harm.expected_outcomes().unwrap_or_default());
    }
}

impl Patient for Both<'_> {
    fn context(&self) -> &[f64] {
        &self.context
    }

    fn usual_care(&self) -> Vec<f64> {
        self.benefit.usual_care()
    }

    fn expected_outcomes(&self) -> Option<&[f64]> {
        self.benefit.expected_outcomes()
    }

    fn expected_sums(&self) -> Option<&[f64]> {
        Some(&self.sums)
    }

    fn subtype(&self) -> Option<usize> {
        self.benefit.subtype()
    }

    fn treat(&mut self, treatment: usize) -> f64 {
        self.harmed = [self.harm.treat(treatment)];
        self.benefit.treat(treatment)
    }

    fn secondary(&self) -> &[f64] {
        &self.harmed
    }

    fn earned(&self, outcome: f64) -> f64 {
        outcome + self.factor * self.harmed[0]
    }

    fn advance(&mut self, recorded: Option<f64>) {
        self.benefit.advance(recorded);
        self.harm.advance(recorded.map(|_| self.harmed[0]));
        self.open_visit();
    }
}
