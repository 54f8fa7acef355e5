//! A stand-in for ADCB (Kinyanjui and Johansson, 2022), with its structure and published constants.
//!
//! ADCB itself is fitted to ADNI data. The split by subtype is that benchmark's invention, not a clinical finding.

use rand::RngExt;

use super::disease::{Course, Disease, Marker};
use super::linear::mostly;
use crate::domain::{Feature, Goal, Outcome, Schema};
use crate::numerics::{Random, normal};

const TREATMENTS: [&str; 8] = [
    "none",
    "donepezil_5mg",
    "donepezil_10mg",
    "galantamine_24mg",
    "galantamine_32mg",
    "rivastigmine_12mg",
    "memantine_20mg",
    "combination",
];

const AGE: usize = 0;
const SEX: usize = 1;
const FDG: usize = 4;
const SCORE: usize = 6;
const DIAGNOSIS: usize = 7;

/// Feature, mean in each amyloid group, standard deviation, lag: tau, ptau, fdg, av45.
const BIOMARKERS: [(usize, [f64; 2], f64, f64); 4] = [
    (2, [331.0, 222.0], 120.0, 0.74),
    (3, [33.4, 21.4], 13.0, 0.74),
    (FDG, [1.20, 1.30], 0.16, 0.57),
    (5, [1.34, 1.04], 0.23, 0.3),
];

#[derive(Clone)]
pub struct Alzheimer {
    shares: &'static [f64],
    /// Points taken off ADAS13, by subtype and treatment. The first half of the subtypes is amyloid group 0.
    benefits: &'static [[f64; 8]],
    own_sd: f64,
}

impl Alzheimer {
    pub const TWO_SUBTYPES: Self = Self {
        shares: &[0.572, 0.428],
        benefits: &[
            [0.0, 1.239, 1.576, 3.851, 4.067, 1.277, 1.640, 1.710],
            [0.0, 2.734, 3.477, 1.926, 2.034, 2.818, 0.820, 3.772],
        ],
        own_sd: 0.0,
    };

    pub const SIX_SUBTYPES: Self = Self {
        shares: &[0.1963, 0.2926, 0.0903, 0.3428, 0.0772, 0.0008],
        benefits: &[
            [0.0, 5.85, -2.48, -3.03, 9.6, 6.03, 1.29, 8.07],
            [0.0, 1.95, 7.44, 3.03, -3.2, -2.01, 3.87, 2.69],
            [0.0, -1.95, 2.48, 9.09, 3.2, -2.01, 1.29, 2.69],
            [0.0, -1.95, 7.44, 3.03, 3.2, -2.01, 3.87, 2.69],
            [0.0, 5.85, 2.48, 9.09, 9.6, 6.03, -1.29, -2.69],
            [0.0, 1.95, -2.48, -3.03, -3.2, 6.03, -1.29, 2.69],
        ],
        own_sd: 0.0,
    };

    pub const OWN_RESPONSES: Self = Self { own_sd: 2.0, ..Self::TWO_SUBTYPES };
}

impl Disease for Alzheimer {
    const COURSE: Course =
        Course { persistence: 0.77, drift_sd: 4.4, noise_sd: 0.0, latest_feature: SCORE, outcome_range: [0.0, 85.0] };

    fn schema(&self) -> Schema {
        let mut features = vec![Feature::number("age"), Feature::category("sex", ["female", "male"])];
        features.extend(["tau", "ptau", "fdg", "av45", "latest_adas13"].map(Feature::number));
        features.push(Feature::category("diagnosis", ["normal", "mci", "dementia"]));
        let outcome = Outcome::number("adas13", Goal::Minimize);
        Schema::new(TREATMENTS.map(String::from).into(), outcome, features)
    }

    fn shares(&self) -> &[f64] {
        self.shares
    }

    fn markers(&self, subtype: usize) -> impl Iterator<Item = Marker> {
        let group = 2 * subtype / self.shares.len();
        BIOMARKERS.into_iter().map(move |(feature, means, sd, lag)| Marker { feature, mean: means[group], sd, lag })
    }

    fn admit(&self, context: &mut [f64], random: &mut Random) {
        context[AGE] = 72.5 + 7.0 * normal(random);
        context[SEX] = f64::from(random.random::<bool>());
        context[SCORE] = 19.0 - 20.0 * (context[FDG] - 1.24) + 9.0 * normal(random);
    }

    fn examine(&self, context: &mut [f64], random: &mut Random) {
        let impression = context[SCORE] + 3.0 * normal(random);
        context[DIAGNOSIS] = f64::from(impression >= 13.0) + f64::from(impression >= 25.0);
    }

    fn push(&self, context: &[f64]) -> f64 {
        5.5 - 6.0 * (context[FDG] - 1.24)
    }

    fn effect(&self, subtype: usize, treatment: usize, _: &[f64]) -> f64 {
        -self.benefits[subtype][treatment]
    }

    fn own_sd(&self, treatment: usize) -> f64 {
        if treatment == 0 { 0.0 } else { self.own_sd }
    }

    /// Sicker patients get the drugs, so raw averages make them look harmful.
    fn usual_care(&self, context: &[f64]) -> Vec<f64> {
        const BY_DIAGNOSIS: [&[usize]; 3] = [&[0], &[1, 2, 5, 6], &[3, 4, 7]];
        mostly(BY_DIAGNOSIS[context[DIAGNOSIS] as usize], TREATMENTS.len())
    }
}
