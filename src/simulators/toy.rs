//! The KDS paper's toy problem: the right second treatment depends on the type of a patient's variant.
//!
//! With a share q of variants that no past patient had, the best return is 10 − 5q.

use rand::RngExt;

use super::{Patient, Simulator, Size};
use crate::domain::{Feature, Goal, Outcome, Schema};
use crate::numerics::Random;

/// Half are of each type.
const KNOWN_VARIANTS: usize = 10;
/// By state and action. S1 leads to S2 for type A and to S3 for type B, and those to S4.
const REWARDS: [[f64; 3]; 4] = [[-10.0, 5.0, 5.0], [0.0, 5.0, -10.0], [0.0, -10.0, 5.0], [0.0; 3]];

pub struct Toy {
    pub new_variants: f64,
}

struct ToyPatient {
    is_type_b: bool,
    state: usize,
    /// The variant, which a model's schema cannot name if it is new.
    context: [f64; 1],
}

impl Simulator for Toy {
    fn schema(&self) -> Schema {
        let features = vec![Feature::category("variant", (0..KNOWN_VARIANTS).map(|variant| format!("v{variant}")))];
        Schema {
            treatments: ["a0", "a1", "a2"].map(String::from).into(),
            outcome: Outcome::number("reward", Goal::Maximize),
            features,
            secondary: Vec::new(),
            log_gap: None,
            reference: None,
        }
    }

    fn patient(&self, mut random: Random) -> Box<dyn Patient + '_> {
        let variant = random.random_range(0..KNOWN_VARIANTS);
        let shown = if random.random_bool(self.new_variants) { f64::NAN } else { variant as f64 };
        Box::new(ToyPatient { is_type_b: variant % 2 == 1, state: 0, context: [shown] })
    }

    fn outcome_range(&self) -> [f64; 2] {
        [-10.0, 5.0]
    }

    fn usual_size(&self) -> Size {
        Size { logged_patients: 4_000, visits: 4, patients: 2_000, rounds: 4 }
    }
}

impl Patient for ToyPatient {
    fn context(&self) -> &[f64] {
        &self.context
    }

    fn usual_care(&self) -> Vec<f64> {
        vec![1.0 / 3.0; 3]
    }

    fn treat(&mut self, treatment: usize) -> f64 {
        REWARDS[self.state][treatment]
    }

    fn advance(&mut self, _: Option<f64>) {
        self.state = if self.state == 0 { 1 + usize::from(self.is_type_b) } else { 3 };
    }
}
