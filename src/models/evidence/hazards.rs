//! Proportional hazards in discrete time, with each row's hazard ratio from the cross-fitted learner.

use super::folds::Folds;
use super::learner::Learner;
use super::records::Records;
use super::regression::{Example, Loss, Task};
use crate::error::Result;

/// The ratios and the baseline are fitted in turn, this many times.
const ROUNDS: usize = 3;

/// A row is at risk at the first `steps` steps, and may fail at the last of them.
#[derive(Clone, Copy)]
pub struct Exposure {
    pub steps: usize,
    pub fails: bool,
}

pub struct Hazards {
    /// For each step.
    baseline: Vec<f64>,
    /// For each row.
    ratios: Vec<f64>,
}

impl Hazards {
    /// Without a learner, all rows are alike.
    pub fn fit(
        records: &Records,
        exposures: &[Exposure],
        steps: usize,
        learner: Option<&Learner>,
        folds: &Folds,
    ) -> Result<Self> {
        let mut hazards = Self::given(vec![1.0; exposures.len()], exposures, steps);
        let Some(learner) = learner else { return Ok(hazards) };
        for _ in 0..ROUNDS {
            // Given the baseline, the likelihood is Poisson's with the logarithm of its sum as an offset.
            let example = |(row, &Exposure { steps, fails }): (usize, &Exposure)| {
                let met = &hazards.baseline[..steps];
                let sum = met.iter().sum::<f64>() - 0.5 * f64::from(fails) * met.last()?;
                (sum > 0.0).then(|| Example {
                    row,
                    target: fails.into(),
                    offset: sum.ln(),
                    level: records.rows[row].arm,
                })
            };
            let examples = &Vec::from_iter(exposures.iter().enumerate().filter_map(example));
            let levels = records.treatments.len();
            let task = Task { examples, levels, loss: Loss::Poisson, shrinks_slopes: true, doubt: 0.0 };
            let fit = learner.cross_fit(&task, folds)?;
            let of_arms = ratios_of_arms(examples, levels);
            let ratio = |row: usize| {
                let arm = records.rows[row].arm;
                fit.as_ref().map_or(of_arms[arm], |fit| fit.score(row, arm).clamp(-8.0, 8.0).exp())
            };
            hazards = Self::given((0..exposures.len()).map(ratio).collect(), exposures, steps);
        }
        Ok(hazards)
    }

    /// Breslow's baseline, in the form that gives Kaplan and Meier's curve where all ratios are equal.
    fn given(ratios: Vec<f64>, exposures: &[Exposure], steps: usize) -> Self {
        // By last step: the rows, their ratios and their failures.
        let mut leaving = vec![[0.0; 3]; steps + 1];
        for (&Exposure { steps, fails }, ratio) in exposures.iter().zip(&ratios) {
            let [rows, sum, failures] = leaving[steps];
            leaving[steps] = [rows + 1.0, sum + ratio, failures + f64::from(fails)];
        }
        let (mut baseline, mut at_risk, mut risk) = (vec![0.0; steps], 0.0, 0.0);
        for (hazard, [rows, sum, failures]) in baseline.iter_mut().zip(&leaving[1..]).rev() {
            (at_risk, risk) = (at_risk + rows, risk + sum);
            if *failures > 0.0 {
                *hazard = -(1.0 - failures / at_risk).max(0.01).ln() * at_risk / risk;
            }
        }
        Self { baseline, ratios }
    }

    /// The chance of not failing at a step.
    pub fn passing(&self, row: usize, step: usize) -> f64 {
        (-self.baseline[step] * self.ratios[row]).exp()
    }
}

/// Each arm's failures over those expected, with one more of each.
fn ratios_of_arms(examples: &[Example], arms: usize) -> Vec<f64> {
    let mut sums = vec![[1.0; 2]; arms];
    examples
        .iter()
        .for_each(|it| sums[it.level] = [sums[it.level][0] + it.target, sums[it.level][1] + it.offset.exp()]);
    sums.into_iter().map(|[observed, expected]| observed / expected).collect()
}
