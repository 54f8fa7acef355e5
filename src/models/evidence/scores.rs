//! Each row's expected outcome and propensity under every treatment, and the doubly robust means that follow.

use rayon::prelude::*;

use super::balance;
use super::folds::Folds;
use super::influence::Influence;
use super::learner::Learner;
use super::records::{Records, Row};
use super::regression::{Example, Loss, Task};
use crate::error::Result;
use crate::numerics::{Moments, add_scaled, logistic, logit};
use crate::progress::Progress;

/// A row counts fully where a treatment's propensity is over the second share of its overall rate, and not at all
/// under the first. Below that a mean would rest on a few huge weights, or on the regression alone (Crump et al., 2009).
const TRIMMED: [f64; 2] = [0.025, 0.1];
/// Held-out propensities that beat chance by this many standard errors are no accident.
const CLEARLY_FORETOLD: f64 = 3.0;
/// P-values of the arms' imbalance: for a suspicion, and for a claim.
const IMBALANCED: [f64; 2] = [0.1, 0.001];

pub struct Scores<'a> {
    pub records: &'a Records<'a>,
    /// (arms, rows), as is `propensities`.
    expected: Vec<Vec<f64>>,
    pub propensities: Vec<Vec<f64>>,
    shares: Vec<f64>,
    /// The squared size of a rare outcome, such as an arm might lack by chance.
    surprise: f64,
    /// Whether the covariates clearly go with some treatment.
    pub is_foretold: bool,
}

impl<'a> Scores<'a> {
    pub fn fit(records: &'a Records<'a>, progress: &'a Progress) -> Result<Self> {
        let (learner, rows) = (&Learner::new(records, progress), &records.rows);
        let share = |arm: usize| (rows.iter().filter(|row| row.arm == arm).count() as f64).max(0.5) / rows.len() as f64;
        let shares: Vec<f64> = (0..records.treatments.len()).map(share).collect();
        let imbalance = balance::p_value(records);
        let fit = |folds: &Folds| {
            let expected = || expected(records, learner, folds, imbalance < IMBALANCED[0]);
            let (expected, propensities) = rayon::join(expected, || propensities(records, learner, folds, &shares));
            Ok((expected?, propensities?))
        };
        let fits: Vec<_> = Folds::repeated(records).par_iter().map(fit).collect::<Result<_>>()?;
        let (expected, (propensities, clarities)): (Vec<_>, (Vec<_>, Vec<_>)) = fits.into_iter().unzip();
        let is_foretold = Moments::from_iter(clarities).mean > CLEARLY_FORETOLD || imbalance < IMBALANCED[1];
        let (expected, propensities) = (averaged(expected), averaged(propensities));
        let scores = Self { records, expected, propensities, shares, surprise: 1.0, is_foretold };
        if records.is_yes_no() {
            return Ok(scores);
        }
        // E r⁴ / E r² − 3 E r² is 0 for normal residuals, and for a rare event about its size squared.
        let [second, fourth] =
            [2, 4].map(|power| (0..rows.len()).map(|row| scores.residual(row).powi(power)).collect::<Moments>().mean);
        Ok(Self { surprise: (fourth / second - 3.0 * second).max(0.0), ..scores })
    }

    /// From 0 to 1: how far patients like this row's were given all of these arms.
    pub fn overlap(&self, row: usize, arms: [usize; 2]) -> f64 {
        let [a, b] = arms.map(|arm| self.propensities[arm][row] / self.shares[arm]);
        ((a.min(b) - TRIMMED[0]) / (TRIMMED[1] - TRIMMED[0])).clamp(0.0, 1.0)
    }

    /// The inverse of the propensity for a row in this arm, and 0 for another.
    pub fn weight(&self, row: usize, arm: usize) -> f64 {
        if self.records.rows[row].arm == arm { self.propensities[arm][row].recip() } else { 0.0 }
    }

    fn residual(&self, row: usize) -> f64 {
        let Row { arm, outcome, .. } = self.records.rows[row];
        outcome - self.expected[arm][row]
    }

    /// On average, the outcome that this row would have had in this arm.
    pub fn score(&self, row: usize, arm: usize) -> f64 {
        self.expected[arm][row] + self.weight(row, arm) * self.residual(row)
    }

    /// What one arm gains on another at this row, where more is better. Nothing where they cannot be compared.
    pub fn gain(&self, row: usize, [arm, other]: [usize; 2]) -> f64 {
        let sign = self.records.cohort.schema.outcome.goal.sign();
        sign * self.overlap(row, [arm, other]) * (self.score(row, arm) - self.score(row, other))
    }

    /// The mean outcome had every row been in this arm, where each counts by `share`.
    pub fn mean(&self, arm: usize, share: impl Fn(usize) -> f64) -> Influence {
        let weight = |row: usize| self.records.rows[row].weight * share(row);
        let regressed = Influence::mean(self.records, |row| (weight(row), self.expected[arm][row]));
        let mut missed = Influence::mean(self.records, |row| (weight(row) * self.weight(row, arm), self.residual(row)));
        // One event more or fewer, so that an arm without any has an interval too (Agresti and Caffo, 2000).
        missed.unseen = self.surprise * (missed.effective_patients() + 2.0).powi(-2);
        regressed.minor().plus(1.0, &missed)
    }
}

fn averaged(mut tables: Vec<Vec<Vec<f64>>>) -> Vec<Vec<f64>> {
    let (share, mut mean) = ((tables.len() as f64).recip(), tables.swap_remove(0));
    mean.iter_mut().flatten().for_each(|value| *value *= share);
    tables.iter().for_each(|table| mean.iter_mut().zip(table).for_each(|(mean, arm)| add_scaled(mean, share, arm)));
    mean
}

/// One function for all arms, with an intercept each, and then each arm's own departure from it.
fn expected(records: &Records, learner: &Learner, folds: &Folds, is_imbalanced: bool) -> Result<Vec<Vec<f64>>> {
    let (rows, arms) = (&records.rows, records.treatments.len());
    let outcomes: Moments = rows.iter().map(|row| row.outcome).collect();
    let (loss, centre, unit, offset) = match records.is_yes_no() {
        true => (Loss::Logistic, 0.0, 1.0, logit(outcomes.mean.clamp(1e-4, 1.0 - 1e-4))),
        false if records.cohort.schema.outcome.is_count() && outcomes.mean > 0.0 => {
            (Loss::Poisson, 0.0, outcomes.mean, 0.0)
        }
        false => (Loss::Squared, outcomes.mean, outcomes.sd().max(1e-100), 0.0),
    };
    let example =
        |(row, it): (usize, &Row)| Example { row, target: (it.outcome - centre) / unit, offset, level: it.arm };
    let examples = &Vec::from_iter(rows.iter().enumerate().map(example));
    // A shrunk slope leaves some of its confounding in. So where the arms differ, and there are enough outcomes or
    // events for each slope, the regression is the plain one, and stays unless it is clearly useless.
    let rarer_share = if records.is_yes_no() { 2.0 * outcomes.mean.min(1.0 - outcomes.mean) } else { 1.0 };
    let is_plain = is_imbalanced && rarer_share * rows.len() as f64 > 5.0 * records.names.len() as f64;
    let doubt = if is_plain { -2.5 } else { 0.0 };
    let shared = learner.cross_fit(&Task { examples, levels: arms, loss, shrinks_slopes: !is_plain, doubt }, folds)?;
    let of_arm = |arm: usize| {
        let mut scores: Vec<f64> =
            (0..rows.len()).map(|row| offset + shared.as_ref().map_or(0.0, |fit| fit.score(row, arm))).collect();
        let own = examples.iter().filter(|it| it.level == arm);
        let examples = &Vec::from_iter(own.map(|it| Example { offset: scores[it.row], level: 0, ..*it }));
        let departure =
            learner.cross_fit(&Task { examples, levels: 1, loss, shrinks_slopes: true, doubt: 1.0 }, folds)?;
        if let Some(fit) = &departure {
            (0..rows.len()).for_each(|row| scores[row] += fit.score(row, 0));
        } else if shared.is_none() {
            let mean = examples.iter().map(|it| it.target).collect::<Moments>().mean;
            return Ok(vec![centre + unit * mean; rows.len()]);
        }
        Ok(scores.into_iter().map(|score| centre + unit * loss.mean(score)).collect())
    };
    (0..arms).map(of_arm).collect()
}

/// Each arm against the rest, and how clearly the best foretold one is. In a randomised trial they are the shares.
fn propensities(records: &Records, learner: &Learner, folds: &Folds, shares: &[f64]) -> Result<(Vec<Vec<f64>>, f64)> {
    let (rows, mut all, mut clarity) = (&records.rows, Vec::<Vec<f64>>::new(), 0.0_f64);
    for (arm, &share) in shares.iter().enumerate() {
        if arm == 1 && shares.len() == 2 {
            all.push(all[0].iter().map(|other| 1.0 - other).collect());
            break;
        }
        let offset = logit(share.min(1.0 - 1e-9));
        let example = |(row, it): (usize, &Row)| Example { row, target: f64::from(it.arm == arm), offset, level: 0 };
        let examples = &Vec::from_iter(rows.iter().enumerate().map(example));
        let fit = learner
            .cross_fit(&Task { examples, levels: 1, loss: Loss::Logistic, shrinks_slopes: true, doubt: 1.0 }, folds)?;
        let shift = |row: usize| fit.as_ref().map_or(0.0, |fit| fit.score(row, 0));
        all.push((0..rows.len()).map(|row| logistic((offset + shift(row)).clamp(-20.0, 20.0))).collect());
        clarity = clarity.max(fit.map_or(0.0, |fit| fit.clarity));
    }
    for row in 0..rows.len() {
        let total: f64 = all.iter().map(|arm| arm[row]).sum();
        all.iter_mut().for_each(|arm| arm[row] /= total);
    }
    Ok((all, clarity))
}
