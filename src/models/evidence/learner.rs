//! Cross-fitting: a regression with splines, and trees on what it leaves. Each is kept only if held-out rows gain.
//!
//! So a small trial gets the usual regression, and a large table whatever shape it has.

use rayon::prelude::*;

use super::basis::Basis;
use super::boosting::{Booster, MOST_CUTS, Tree};
use super::folds::Folds;
use super::records::Records;
use super::regression::{Example, Loss, Regression, Task};
use crate::error::Result;
use crate::models::bins::Binned;
use crate::numerics::Moments;
use crate::progress::Progress;

/// A fold learns from this many rows, or from a share of a very large table.
const LEARNED_ROWS: usize = 10_000;
const JUDGED_ROWS: usize = 5_000;
const MOST_ROUNDS: usize = 250;
/// Boosting stops after this many rounds without a new best.
const PATIENCE: usize = 8;

pub struct Learner<'a> {
    records: &'a Records<'a>,
    binned: Binned,
    basis: Basis,
    progress: &'a Progress,
}

/// From fits that did not see the row's patient.
pub struct CrossFit {
    /// For every row of the records, its fold and its score without offset or intercept.
    scores: Vec<(usize, f64)>,
    /// (folds, levels)
    levels: Vec<Vec<f64>>,
    /// The gain on the intercepts alone, in standard errors.
    pub clarity: f64,
}

impl CrossFit {
    pub fn score(&self, row: usize, level: usize) -> f64 {
        let (fold, score) = self.scores[row];
        score + self.levels[fold][level]
    }
}

struct Fold {
    learned: Vec<Example>,
    judged: Vec<Example>,
}

impl<'a> Learner<'a> {
    pub fn new(records: &'a Records<'a>, progress: &'a Progress) -> Self {
        let binned = Binned::new(&records.covariates, records.names.len(), MOST_CUTS);
        Self { records, basis: Basis::of(records, &binned), binned, progress }
    }

    /// `None` where the covariates tell nothing.
    pub fn cross_fit(&self, task: &Task, split: &Folds) -> Result<Option<CrossFit>> {
        let (Self { records, basis, binned, .. }, &Task { levels, loss, .. }) = (self, task);
        let folds: Vec<Fold> = (0..split.count).map(|fold| self.fold(task, split, fold)).collect();
        let regress = |basis: &Basis| -> Vec<Regression> {
            folds.par_iter().map(|fold| Regression::fit(records, basis, &fold.learned, task)).collect()
        };
        let scored = |examples: &[Example], fit: &Regression| -> Vec<Example> {
            let score = |it: &Example| fit.levels[it.level] + fit.score(basis, records.covariates_of(it.row));
            examples.iter().map(|it| Example { offset: it.offset + score(it), ..*it }).collect()
        };
        let judged = |fits: &[Regression]| Vec::from_iter(folds.iter().zip(fits).map(|it| scored(&it.0.judged, it.1)));
        let (plain, full) = (regress(&Basis::default()), regress(basis));
        let of_plain = losses(&judged(&plain), loss);
        let is_regressed = clarity(&of_plain, &losses(&judged(&full), loss)) > task.doubt;
        let fits = if is_regressed { full } else { plain };

        let booster =
            |(index, (fold, fit)): (usize, (&Fold, _))| Booster::new(binned, scored(&fold.learned, fit), index);
        let (trees, at_last) =
            self.boost(folds.iter().zip(&fits).enumerate().map(booster).collect(), judged(&fits), task)?;
        if !is_regressed && trees[0].is_empty() {
            return Ok(None);
        }
        let score = |row: usize| {
            let fold = split.of_row[row];
            let of_trees: f64 = trees[fold].iter().map(|tree| tree.score(binned, row)).sum();
            (fold, fits[fold].score(basis, records.covariates_of(row)) + of_trees)
        };
        let of_fold = |(fit, trees): (&Regression, &Vec<Tree>)| {
            (0..levels).map(|level| fit.levels[level] + trees.iter().map(|it| it.levels[level]).sum::<f64>()).collect()
        };
        Ok(Some(CrossFit {
            scores: (0..records.rows.len()).into_par_iter().map(score).collect(),
            levels: fits.iter().zip(&trees).map(of_fold).collect(),
            clarity: clarity(&of_plain, &at_last),
        }))
    }

    fn fold(&self, task: &Task, split: &Folds, fold: usize) -> Fold {
        let Records { rows, treatments, .. } = self.records;
        let side =
            |is_held: bool| task.examples.iter().copied().filter(move |it| (split.of_row[it.row] == fold) == is_held);
        let most = LEARNED_ROWS.max(rows.len() / (4 * treatments.len()));
        Fold { learned: side(false).take(most).collect(), judged: side(true).take(JUDGED_ROWS).collect() }
    }

    /// Each fold's trees up to the best round, or none unless they clearly gain, and the held-out losses then.
    fn boost(
        &self,
        mut boosters: Vec<Booster>,
        mut judged: Vec<Vec<Example>>,
        &Task { levels, loss, .. }: &Task,
    ) -> Result<(Vec<Vec<Tree>>, Vec<f64>)> {
        let mut trees: Vec<Vec<Tree>> = boosters.iter().map(|_| Vec::new()).collect();
        let at_first = losses(&judged, loss);
        let (mut best, mut best_round) = (at_first.clone(), 0);
        for round in 1..=MOST_ROUNDS {
            self.progress.check()?;
            (&mut boosters, &mut judged, &mut trees).into_par_iter().for_each(|(booster, judged, trees)| {
                let tree = booster.round(levels, loss);
                judged.iter_mut().for_each(|it| it.offset += tree.score(&self.binned, it.row) + tree.levels[it.level]);
                trees.push(tree);
            });
            let now = losses(&judged, loss);
            if now.iter().sum::<f64>() < best.iter().sum() {
                (best, best_round) = (now, round);
            } else if round >= best_round + PATIENCE {
                break;
            }
        }
        let (kept, losses) = if clarity(&at_first, &best) > 1.5 { (best_round, best) } else { (0, at_first) };
        trees.iter_mut().for_each(|trees| trees.truncate(kept));
        Ok((trees, losses))
    }
}

/// Of examples whose offsets hold their whole score.
fn losses(folds: &[Vec<Example>], loss: Loss) -> Vec<f64> {
    folds.iter().flatten().map(|example| loss.of(example.target, example.offset)).collect()
}

/// The mean fall in loss, in standard errors.
fn clarity(before: &[f64], after: &[f64]) -> f64 {
    let gains: Moments = before.iter().zip(after).map(|(before, after)| before - after).collect();
    gains.mean / (gains.standard_error() + 1e-12)
}
