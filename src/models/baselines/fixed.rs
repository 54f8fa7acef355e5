//! Policies that never learn.

use crate::domain::Visit;
use crate::error::Result;
use crate::models::{Prediction, Predictor, Situation};
use crate::numerics::{normalise, one_hot};

/// Every allowed treatment is as likely as any other.
pub struct Uniform;

/// One treatment, or the first allowed one where it is excluded.
pub struct Always(pub usize);

impl Predictor for Uniform {
    type State = ();

    fn start(&self) {}

    fn observe(&self, (): &mut (), _: Visit) -> Result<()> {
        Ok(())
    }

    fn predict(&self, (): &(), situation: &Situation) -> Result<Prediction<'_>> {
        let mut probabilities: Vec<f64> = situation.allowed.iter().map(|&allowed| f64::from(allowed)).collect();
        normalise(&mut probabilities);
        Ok(Prediction::Propensities(probabilities))
    }
}

impl Predictor for Always {
    type State = ();

    fn start(&self) {}

    fn observe(&self, (): &mut (), _: Visit) -> Result<()> {
        Ok(())
    }

    fn predict(&self, (): &(), situation: &Situation) -> Result<Prediction<'_>> {
        let count = situation.allowed.len();
        Ok(Prediction::Propensities(one_hot(situation.best(one_hot(self.0, count)), count)))
    }
}
