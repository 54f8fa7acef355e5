//! Patients with a `Disease`.

use rand::RngExt;

use super::disease::Disease;
use super::perfect::PerfectModel;
use super::{Patient, Simulator};
use crate::domain::Schema;
use crate::models::AnyPredictor;
use crate::numerics::{Random, normal, pick};

pub fn simulator<D: Disease>(disease: D) -> Box<dyn Simulator> {
    Box::new(Linear { schema: disease.schema(), disease })
}

struct Linear<D> {
    disease: D,
    schema: Schema,
}

impl<D: Disease> Simulator for Linear<D> {
    fn schema(&self) -> Schema {
        self.schema.clone()
    }

    fn patient(&self, mut random: Random) -> Box<dyn Patient + '_> {
        let (disease, treatments) = (&self.disease, self.schema.treatments.len());
        let subtype = pick(disease.shares(), random.random());
        let own = (0..treatments).map(|treatment| disease.own_sd(treatment) * normal(&mut random)).collect();
        let mut context = vec![0.0; self.schema.features.len()];
        for marker in disease.markers(subtype) {
            context[marker.feature] = marker.mean + marker.sd * normal(&mut random);
        }
        disease.admit(&mut context, &mut random);
        let course = context[D::COURSE.latest_feature];
        let mut patient =
            LinearPatient { disease, subtype, own, context, course, expected: vec![0.0; treatments], random };
        patient.open_visit();
        Box::new(patient)
    }

    fn perfect_model(&self, extra_noise: f64) -> Option<Box<dyn AnyPredictor>> {
        Some(Box::new(PerfectModel::new(self.disease.clone(), extra_noise)))
    }

    fn outcome_range(&self) -> [f64; 2] {
        D::COURSE.outcome_range
    }
}

struct LinearPatient<'a, D> {
    disease: &'a D,
    subtype: usize,
    own: Vec<f64>,
    context: Vec<f64>,
    /// During a visit, without that visit's drift.
    course: f64,
    expected: Vec<f64>,
    random: Random,
}

impl<D: Disease> LinearPatient<'_, D> {
    fn open_visit(&mut self) {
        self.disease.examine(&mut self.context, &mut self.random);
        self.course = D::COURSE.persistence * self.course + self.disease.push(&self.context);
        for (treatment, (expected, own)) in self.expected.iter_mut().zip(&self.own).enumerate() {
            *expected = self.course + self.disease.effect(self.subtype, treatment, &self.context) + own;
        }
    }
}

impl<D: Disease> Patient for LinearPatient<'_, D> {
    fn context(&self) -> &[f64] {
        &self.context
    }

    fn usual_care(&self) -> Vec<f64> {
        self.disease.usual_care(&self.context)
    }

    fn expected_outcomes(&self) -> Option<&[f64]> {
        Some(&self.expected)
    }

    fn subtype(&self) -> Option<usize> {
        Some(self.subtype)
    }

    fn treat(&mut self, treatment: usize) -> f64 {
        let drift = D::COURSE.drift_sd * normal(&mut self.random);
        self.course += drift;
        self.expected[treatment] + drift + D::COURSE.noise_sd * normal(&mut self.random)
    }

    fn advance(&mut self, recorded: Option<f64>) {
        for marker in self.disease.markers(self.subtype) {
            let (mean, sd) = marker.next(Some(&self.context));
            self.context[marker.feature] = mean + sd * normal(&mut self.random);
        }
        if let Some(outcome) = recorded {
            self.context[D::COURSE.latest_feature] = outcome;
        }
        self.open_visit();
    }
}

/// One time in ten any treatment; otherwise one of the usual ones.
pub fn mostly(usual: &[usize], treatments: usize) -> Vec<f64> {
    let mut chances = vec![0.1 / treatments as f64; treatments];
    usual.iter().for_each(|&treatment| chances[treatment] += 0.9 / usual.len() as f64);
    chances
}
