//! The HIV model of Adams et al. (2004), as Ernst et al. (2006) posed it: two drugs, each on or off for five days.

use super::{Patient, Simulator, Size};
use crate::domain::{Feature, Goal, Outcome, Schema};
use crate::numerics::Random;

/// The efficacy of the reverse transcriptase inhibitor and of the protease inhibitor.
const TREATMENTS: [(&str, f64, f64); 4] =
    [("none", 0.0, 0.0), ("rti", 0.7, 0.0), ("pi", 0.0, 0.3), ("rti+pi", 0.7, 0.3)];
const START: State = [163_573.0, 5.0, 11_945.0, 46.0, 63_919.0, 24.0];
/// Days. At 0.25 the integration diverges.
const STEP: f64 = 0.04;
const STEPS: usize = 125;

/// Healthy and infected cells of two kinds, free virus, and immune effectors.
type State = [f64; 6];

pub struct Adams;

struct AdamsPatient {
    state: State,
    context: State,
    last_treatment: usize,
    earned: f64,
}

fn slopes([t1, t2, i1, i2, v, e]: State, e1: f64, e2: f64) -> State {
    let (n1, n2, i) = ((1.0 - e1) * 8e-7 * v * t1, (1.0 - 0.34 * e1) * 1e-4 * v * t2, i1 + i2);
    [
        10_000.0 - 0.01 * t1 - n1,
        31.98 - 0.01 * t2 - n2,
        n1 - 0.7 * i1 - 1e-5 * e * i1,
        n2 - 0.7 * i2 - 1e-5 * e * i2,
        70.0 * (1.0 - e2) * i - 13.0 * v - n1 - n2,
        1.0 + 0.3 * e * i / (i + 100.0) - 0.25 * e * i / (i + 500.0) - 0.1 * e,
    ]
}

/// One step of the classical Runge-Kutta method.
fn stepped(state: State, days: f64, e1: f64, e2: f64) -> State {
    let ahead = |slope: State, share: f64| slopes(std::array::from_fn(|i| state[i] + share * days * slope[i]), e1, e2);
    let first = slopes(state, e1, e2);
    let second = ahead(first, 0.5);
    let third = ahead(second, 0.5);
    let fourth = ahead(third, 1.0);
    std::array::from_fn(|i| state[i] + days / 6.0 * (first[i] + 2.0 * second[i] + 2.0 * third[i] + fourth[i]))
}

impl Simulator for Adams {
    fn schema(&self) -> Schema {
        let features =
            ["log_t1", "log_t2", "log_i1", "log_i2", "log_virus", "log_effectors"].map(Feature::number).into();
        Schema {
            treatments: TREATMENTS.map(|treatment| treatment.0.to_owned()).into(),
            outcome: Outcome::number("reward", Goal::Maximize),
            features,
            secondary: Vec::new(),
            log_gap: None,
            reference: None,
        }
    }

    fn patient(&self, _: Random) -> Box<dyn Patient + '_> {
        Box::new(AdamsPatient { state: START, context: START.map(f64::log10), last_treatment: 0, earned: 0.0 })
    }

    fn outcome_range(&self) -> [f64; 2] {
        [-1e5, 1e6]
    }

    fn usual_size(&self) -> Size {
        Size { logged_patients: 1_000, visits: 200, patients: 2, rounds: 200 }
    }
}

impl Patient for AdamsPatient {
    fn context(&self) -> &[f64] {
        &self.context
    }

    /// Any treatment, and half the time the last one again.
    fn usual_care(&self) -> Vec<f64> {
        (0..TREATMENTS.len()).map(|treatment| 0.125 + 0.5 * f64::from(treatment == self.last_treatment)).collect()
    }

    /// The record shows the reward on the state after the step, which is what the treatment did.
    fn treat(&mut self, treatment: usize) -> f64 {
        let (_, e1, e2) = TREATMENTS[treatment];
        let reward = |[.., virus, effectors]: State| 1_000.0 * effectors - 0.1 * virus - 20_000.0 * (e1 * e1 + e2 * e2);
        (self.earned, self.last_treatment) = (reward(self.state), treatment);
        for _ in 0..STEPS {
            // A rebound of the virus infects the second kind of cell too fast for a whole step.
            let parts = (1e-4 * self.state[4] * STEP).ceil().max(1.0);
            self.state = (0..parts as usize).fold(self.state, |state, _| stepped(state, STEP / parts, e1, e2));
        }
        reward(self.state)
    }

    /// The published returns count the state before the step.
    fn earned(&self, _: f64) -> f64 {
        self.earned
    }

    fn advance(&mut self, _: Option<f64>) {
        self.context = self.state.map(|amount| amount.max(1e-12).log10());
    }
}
