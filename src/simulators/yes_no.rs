//! A disease whose score is never recorded, only whether it reached a threshold.

use super::disease::Disease;
use super::{Patient, Simulator, linear};
use crate::domain::{Outcome, OutcomeKind, Schema};
use crate::numerics::{Random, normal_cdf};

pub fn simulator<D: Disease>(disease: D, outcome: &'static str, threshold: f64) -> Box<dyn Simulator> {
    let (hidden, sd) = (D::COURSE.latest_feature, D::COURSE.drift_sd.hypot(D::COURSE.noise_sd));
    Box::new(YesNo { scored: linear::simulator(disease), outcome, threshold, hidden, sd })
}

struct YesNo {
    scored: Box<dyn Simulator>,
    outcome: &'static str,
    threshold: f64,
    /// The feature that would give the last score away.
    hidden: usize,
    /// Of a score around its expected value.
    sd: f64,
}

impl Simulator for YesNo {
    fn schema(&self) -> Schema {
        let mut schema = self.scored.schema();
        schema.features.remove(self.hidden);
        let kind = OutcomeKind::YesNo { yes: "1".to_owned(), no: "0".to_owned() };
        Schema { outcome: Outcome { name: self.outcome.to_owned(), kind, ..schema.outcome }, ..schema }
    }

    fn patient(&self, random: Random) -> Box<dyn Patient + '_> {
        let scored = self.scored.patient(random);
        let mut patient = YesNoPatient { world: self, scored, score: 0.0, context: Vec::new(), chances: Vec::new() };
        patient.open_visit();
        Box::new(patient)
    }

    fn outcome_range(&self) -> [f64; 2] {
        [0.0, 1.0]
    }
}

struct YesNoPatient<'a> {
    world: &'a YesNo,
    scored: Box<dyn Patient + 'a>,
    score: f64,
    context: Vec<f64>,
    chances: Vec<f64>,
}

impl YesNoPatient<'_> {
    fn open_visit(&mut self) {
        let YesNo { threshold, hidden, sd, .. } = *self.world;
        self.scored.context().clone_into(&mut self.context);
        self.context.remove(hidden);
        let scores = self.scored.expected_outcomes().unwrap_or_default();
        self.chances = scores.iter().map(|score| normal_cdf((score - threshold) / sd)).collect();
    }
}

impl Patient for YesNoPatient<'_> {
    fn context(&self) -> &[f64] {
        &self.context
    }

    fn usual_care(&self) -> Vec<f64> {
        self.scored.usual_care()
    }

    fn expected_outcomes(&self) -> Option<&[f64]> {
        Some(&self.chances)
    }

    fn subtype(&self) -> Option<usize> {
        self.scored.subtype()
    }

    fn treat(&mut self, treatment: usize) -> f64 {
        self.score = self.scored.treat(treatment);
        f64::from(self.score >= self.world.threshold)
    }

    fn advance(&mut self, _: Option<f64>) {
        self.scored.advance(Some(self.score));
        self.open_visit();
    }
}
