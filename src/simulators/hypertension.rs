//! An invented high blood pressure, in which the best drug changes with the context as well as the subtype.
//!
//! The drug classes are real and the numbers are ours. Thiazides fade as the kidneys fail, beta blockers need a fast
//! pulse, calcium blockers gain with age, and the course bends with weight, so a linear model cannot be right.

use rand::RngExt;

use super::disease::{Course, Disease, Marker};
use super::linear::mostly;
use crate::domain::{Feature, Goal, Outcome, Schema};
use crate::numerics::{Random, logistic, normal};

const TREATMENTS: [&str; 6] =
    ["lifestyle", "ace_inhibitor", "beta_blocker", "calcium_blocker", "thiazide", "spironolactone"];

const AGE: usize = 0;
const SMOKER: usize = 1;
const BMI: usize = 2;
const EGFR: usize = 3;
const PULSE: usize = 4;
const LOG_RENIN: usize = 5;
const POTASSIUM: usize = 6;
const SYSTOLIC: usize = 7;

/// mmHg taken off, where the pressure is driven by renin, by salt, or by aldosterone.
const BENEFITS: [[f64; 6]; 3] =
    [[2.0, 12.0, 7.0, 6.0, 4.0, 3.0], [4.0, 4.0, 3.0, 9.0, 13.0, 7.0], [1.0, 2.0, 3.0, 7.0, 6.0, 16.0]];

#[derive(Clone)]
pub struct Hypertension;

impl Disease for Hypertension {
    const COURSE: Course = Course {
        persistence: 0.6,
        drift_sd: 5.0,
        noise_sd: 4.0,
        latest_feature: SYSTOLIC,
        outcome_range: [80.0, 240.0],
    };

    fn schema(&self) -> Schema {
        let mut features = vec![Feature::number("age"), Feature::category("smoker", ["no", "yes"])];
        features.extend(["bmi", "egfr", "pulse", "log_renin", "potassium", "latest_systolic"].map(Feature::number));
        let outcome = Outcome::number("systolic", Goal::Minimize);
        Schema::new(TREATMENTS.map(String::from).into(), outcome, features)
    }

    fn shares(&self) -> &[f64] {
        &[0.45, 0.4, 0.15]
    }

    fn markers(&self, subtype: usize) -> impl Iterator<Item = Marker> {
        let markers = [
            (BMI, 29.0, 4.5, 0.98),
            (EGFR, 68.0, 20.0, 0.95),
            (PULSE, 76.0, 12.0, 0.6),
            (LOG_RENIN, [0.5, -0.2, -0.6][subtype], 0.9, 0.7),
            (POTASSIUM, [4.3, 4.2, 3.9][subtype], 0.4, 0.5),
        ];
        markers.into_iter().map(|(feature, mean, sd, lag)| Marker { feature, mean, sd, lag })
    }

    fn admit(&self, context: &mut [f64], random: &mut Random) {
        context[AGE] = 60.0 + 12.0 * normal(random);
        context[SMOKER] = f64::from(random.random_bool(0.2));
        context[SYSTOLIC] = self.push(context) / (1.0 - Self::COURSE.persistence) + 10.0 * normal(random);
    }

    fn push(&self, context: &[f64]) -> f64 {
        60.0 + 0.12 * (context[AGE] - 60.0) + 1.5 * context[SMOKER] + 0.7 * (context[BMI] - 30.0).max(0.0)
    }

    fn effect(&self, subtype: usize, treatment: usize, context: &[f64]) -> f64 {
        let benefit = BENEFITS[subtype][treatment];
        -match TREATMENTS[treatment] {
            "beta_blocker" => benefit + 0.45 * (context[PULSE] - 80.0).max(-8.0),
            "calcium_blocker" => benefit + 0.15 * (context[AGE] - 60.0),
            "thiazide" => benefit - 8.0 * logistic((45.0 - context[EGFR]) / 5.0),
            _ => benefit,
        }
    }

    fn own_sd(&self, _: usize) -> f64 {
        1.5
    }

    fn usual_care(&self, context: &[f64]) -> Vec<f64> {
        let usual: &[usize] = match context[SYSTOLIC] {
            ..138.0 => &[0, 1],
            138.0..158.0 if context[AGE] < 55.0 => &[1, 2],
            138.0..158.0 => &[3, 4],
            _ => &[2, 3, 4, 5],
        };
        mostly(usual, TREATMENTS.len())
    }
}
