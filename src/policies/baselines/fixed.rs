//! Policies that never learn.

use crate::error::Result;
use crate::maths::normalise;
use crate::policies::{Decision, Policy, Question};
use crate::records::Visit;

/// Every allowed treatment is as likely as any other.
pub struct Uniform;

/// One treatment, or the first allowed one where it is excluded.
pub struct Always(pub usize);

impl Policy for Uniform {
    type State = ();

    fn start(&self) {}

    fn observe(&self, (): &mut (), _: Visit) -> Result<()> {
        Ok(())
    }

    fn decide(&self, (): &(), question: &Question) -> Result<Decision> {
        let mut chances: Vec<f64> = question.allowed.iter().map(|&allowed| f64::from(allowed)).collect();
        normalise(&mut chances);
        Ok(Decision::by_chance(chances))
    }
}

impl Policy for Always {
    type State = ();

    fn start(&self) {}

    fn observe(&self, (): &mut (), _: Visit) -> Result<()> {
        Ok(())
    }

    fn decide(&self, (): &(), question: &Question) -> Result<Decision> {
        Ok(Decision::by_chance(question.only(question.best(question.only(self.0)))))
    }
}
