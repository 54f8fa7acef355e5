//! An invented depression, in which the drug that helps a patient most may be the one that they tolerate least.
//!
//! The drugs are real and the numbers are ours. The kind of illness decides who responds, the speed of metabolism decides
//! who has side effects, and each patient departs from both.

use super::disease::{Course, Disease, Marker};
use super::linear::mostly;
use crate::domain::{Feature, Goal, Outcome, Schema};
use crate::numerics::{Random, normal};

const TREATMENTS: [&str; 5] = ["sertraline", "escitalopram", "venlafaxine", "mirtazapine", "bupropion"];
const FEATURES: [&str; 6] = ["anxiety", "sleep_hours", "latest_symptoms", "age", "bmi", "latest_side_effects"];

const ANXIETY: usize = 0;
const SLEEP: usize = 1;
const SYMPTOMS: usize = 2;
const AGE: usize = 3;
const BMI: usize = 4;
const SIDE_EFFECTS: usize = 5;

/// Points of symptoms taken off, where the illness is anxious, sleepless, or slowed.
const BENEFITS: [[f64; 5]; 3] = [[5.0, 6.0, 7.0, 4.0, 1.0], [3.0, 3.0, 5.0, 8.0, 2.0], [3.0, 2.0, 6.0, 2.0, 7.0]];
/// Points of side effects added, in normal and in slow metabolisers.
const HARMS: [[f64; 5]; 2] = [[1.5, 1.5, 4.0, 3.5, 2.0], [3.0, 5.0, 8.0, 4.0, 2.5]];

fn schema(outcome: &str) -> Schema {
    let outcome = Outcome::number(outcome, Goal::Minimize);
    Schema::new(TREATMENTS.map(String::from).into(), outcome, FEATURES.map(Feature::number).into())
}

#[derive(Clone)]
pub struct Symptoms;

impl Disease for Symptoms {
    const COURSE: Course =
        Course { persistence: 0.6, drift_sd: 1.5, noise_sd: 2.0, latest_feature: SYMPTOMS, outcome_range: [0.0, 60.0] };

    fn schema(&self) -> Schema {
        schema("symptoms")
    }

    fn shares(&self) -> &[f64] {
        &[0.4, 0.3, 0.3]
    }

    fn markers(&self, subtype: usize) -> impl Iterator<Item = Marker> {
        let markers = [(ANXIETY, [13.0, 10.0, 9.0][subtype], 3.0, 0.7), (SLEEP, [6.5, 5.5, 7.5][subtype], 1.2, 0.6)];
        markers.into_iter().map(|(feature, mean, sd, lag)| Marker { feature, mean, sd, lag })
    }

    fn admit(&self, context: &mut [f64], random: &mut Random) {
        context[SYMPTOMS] = self.push(context) / (1.0 - Self::COURSE.persistence) + 4.0 * normal(random);
    }

    fn push(&self, context: &[f64]) -> f64 {
        11.0 + 0.15 * (context[ANXIETY] - 11.0)
    }

    fn effect(&self, subtype: usize, treatment: usize, _: &[f64]) -> f64 {
        -BENEFITS[subtype][treatment]
    }

    fn own_sd(&self, _: usize) -> f64 {
        1.2
    }

    fn usual_care(&self, context: &[f64]) -> Vec<f64> {
        let usual: &[usize] = match context[SYMPTOMS] {
            ..22.0 => &[0, 1, 4],
            _ if context[SLEEP] < 6.0 => &[0, 2, 3],
            _ => &[1, 2, 4],
        };
        mostly(usual, TREATMENTS.len())
    }
}

#[derive(Clone)]
pub struct SideEffects;

impl Disease for SideEffects {
    const COURSE: Course = Course {
        persistence: 0.4,
        drift_sd: 0.8,
        noise_sd: 1.5,
        latest_feature: SIDE_EFFECTS,
        outcome_range: [0.0, 30.0],
    };

    fn schema(&self) -> Schema {
        schema("side_effects")
    }

    fn shares(&self) -> &[f64] {
        &[0.75, 0.25]
    }

    fn markers(&self, _: usize) -> impl Iterator<Item = Marker> {
        std::iter::once(Marker { feature: BMI, mean: 27.0, sd: 4.0, lag: 0.98 })
    }

    fn admit(&self, context: &mut [f64], random: &mut Random) {
        context[AGE] = 48.0 + 10.0 * normal(random);
        context[SIDE_EFFECTS] = self.push(context) / (1.0 - Self::COURSE.persistence) + normal(random);
    }

    fn push(&self, context: &[f64]) -> f64 {
        4.0 + 0.02 * (context[AGE] - 48.0)
    }

    fn effect(&self, subtype: usize, treatment: usize, context: &[f64]) -> f64 {
        HARMS[subtype][treatment]
            + match TREATMENTS[treatment] {
                "venlafaxine" => 0.05 * (context[AGE] - 48.0),
                "mirtazapine" => 0.25 * (context[BMI] - 27.0),
                _ => 0.0,
            }
    }

    fn own_sd(&self, _: usize) -> f64 {
        1.0
    }

    fn usual_care(&self, context: &[f64]) -> Vec<f64> {
        Symptoms.usual_care(context)
    }
}
