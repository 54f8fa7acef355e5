//! What every simulator offers.

use crate::domain::{OutcomeWeights, Schema};
use crate::models::AnyPredictor;
use crate::numerics::Random;

pub trait Simulator: Send + Sync {
    /// Names only: the ranges come from a simulated cohort.
    fn schema(&self) -> Schema;

    /// A patient draws the same random numbers whatever is given, so that policies meet the same noise.
    fn patient(&self, random: Random) -> Box<dyn Patient + '_>;

    /// Thompson sampling that knows the simulator, and of the patient only the record.
    /// Recorded outcomes carry `extra_noise` as a standard deviation.
    fn perfect_model(&self, _extra_noise: f64) -> Option<Box<dyn AnyPredictor>> {
        None
    }

    /// Those under which it tells what was earned and what is best, where it has secondary outcomes.
    fn weights(&self) -> OutcomeWeights {
        OutcomeWeights::default()
    }

    fn set_weights(&mut self, _: OutcomeWeights) {}

    /// The ends of the outcome's scale, between which a wrongly recorded value falls.
    fn outcome_range(&self) -> [f64; 2];

    fn usual_size(&self) -> Size {
        Size { logged_patients: 10_000, visits: 6, patients: 1_000, rounds: 100 }
    }
}

/// How many patients to train on and to treat, where a user does not say.
pub struct Size {
    pub logged_patients: usize,
    pub visits: usize,
    pub patients: usize,
    pub rounds: usize,
}

pub trait Patient {
    /// What is known before choosing.
    fn context(&self) -> &[f64];

    /// The chance that the logged clinicians give each treatment now.
    fn usual_care(&self) -> Vec<f64>;

    /// Each treatment's true expected outcome now, where the best of those is also best in the long run.
    fn expected_outcomes(&self) -> Option<&[f64]> {
        None
    }

    /// The same for the weighted sum of all outcomes, which has the main one's units and goal.
    fn expected_sums(&self) -> Option<&[f64]> {
        self.expected_outcomes()
    }

    fn subtype(&self) -> Option<usize> {
        None
    }

    /// The treatment of a planner that knows the simulator and this patient's hidden state.
    fn foresight(&self) -> Option<usize> {
        None
    }

    /// Gives a treatment, and returns the true outcome.
    fn treat(&mut self, treatment: usize) -> f64;

    /// The last treatment's secondary outcomes.
    fn secondary(&self) -> &[f64] {
        &[]
    }

    /// What the last treatment adds to the return, given its outcome.
    fn earned(&self, outcome: f64) -> f64 {
        outcome
    }

    /// Moves on to the next visit, whose context may hold the outcome as it was recorded.
    fn advance(&mut self, recorded: Option<f64>);
}
