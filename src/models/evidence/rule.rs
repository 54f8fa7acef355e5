//! A rule of at most three questions: a policy tree of depth two on the doubly robust scores (Athey and Wager, 2021).

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::benefit::of_learned_policy;
use super::contrasts::Comparisons;
use super::folds::Folds;
use super::grouping::{Grouping, Question};
use super::influence::Influence;
use crate::models::Estimate;
use crate::numerics::{add_scaled, argmax, dot};

const GROUPS: usize = 24;
const LEAST_ROWS: f64 = 20.0;
/// A question must gain this many standard errors of the fewer rows that it sets apart.
const PENALTY: f64 = 2.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rule {
    /// Each patient meets the conditions of exactly one.
    pub branches: Vec<Branch>,
    /// As in `benefit`. Each patient is judged by the rule that other patients gave.
    pub over_best_single: Estimate,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Branch {
    pub conditions: Vec<String>,
    pub treatment: String,
    /// Of the patients, or of the visits where they switch.
    pub share: f64,
}

/// A grouping's index, and a question about it.
type Split = (usize, Question);

enum Node {
    /// An index into the arms.
    Give(usize),
    /// Yes, and then no.
    Ask(Split, Box<[Node; 2]>),
}

struct Search {
    groupings: Vec<Grouping>,
    arms: usize,
    /// (rows, arms): the gain on the best single treatment.
    gains: Vec<f64>,
    sd: f64,
}

impl Rule {
    /// `None` unless it clearly beats the best single treatment.
    pub fn of(comparisons: &Comparisons) -> Option<Self> {
        let (scores, arms, best) = (comparisons.scores, comparisons.arms(), comparisons.best_arm());
        let (records, rows) = (scores.records, &scores.records.rows);
        let of_row = |row: usize| arms.iter().map(move |&arm| rows[row].weight * scores.gain(row, [arm, best]));
        let gains: Vec<f64> = (0..rows.len()).flat_map(of_row).collect();
        let sd = (dot(&gains, &gains) / (gains.len() - rows.len()) as f64).sqrt();
        let search = Search { groupings: Grouping::all(records, GROUPS), arms: arms.len(), gains, sd };
        let folds = Folds::new(records, 0);
        // The last holds nobody out.
        let without =
            |fold: usize| search.grow(&Vec::from_iter((0..rows.len()).filter(|&it| folds.of_row[it] != fold)), 2).0;
        let trees: Vec<Node> = (0..=folds.count).into_par_iter().map(without).collect();
        let gain = |row: usize| scores.gain(row, [arms[search.follow(&trees[folds.of_row[row]], row)], best]);
        let over_best_single =
            of_learned_policy(comparisons, Influence::mean(records, |row| (rows[row].weight, gain(row))));

        let (mut branches, mut open) = (Vec::new(), vec![(&trees[folds.count], Vec::from_iter(0..rows.len()), vec![])]);
        while let Some((node, within, conditions)) = open.pop() {
            match *node {
                Node::Give(arm) => {
                    let (treatment, share) = (records.name_of(arms[arm]), within.len() as f64 / rows.len() as f64);
                    branches.push(Branch { conditions, treatment, share });
                }
                Node::Ask(split, ref sides) => {
                    for ((side, within), answer) in
                        sides.iter().zip(search.part(&within, split)).zip([true, false]).rev()
                    {
                        let condition = search.groupings[split.0].condition(split.1, answer);
                        open.push((side, within, [&conditions[..], &[condition]].concat()));
                    }
                }
            }
        }
        (branches.len() > 1 && over_best_single.low > 0.0).then_some(Self { branches, over_best_single })
    }
}

impl Search {
    /// The best tree that is found, and its gain less the penalties.
    fn grow(&self, rows: &[usize], depth: usize) -> (Node, f64) {
        let mut totals = vec![0.0; self.arms];
        rows.iter().for_each(|&row| add_scaled(&mut totals, 1.0, self.gains_of(row)));
        let arm = argmax(totals.iter().copied());
        let mut best = (Node::Give(arm), totals[arm]);
        if depth == 0 {
            return best;
        }
        // A first question may gain nothing until a second follows, so the one that parts the gains most is tried too.
        for split in self.candidates(rows, &totals).into_iter().take(depth).flatten() {
            let sides = self.part(rows, split);
            let penalty = self.penalty(sides[0].len().min(sides[1].len()) as f64);
            let [(yes, of_yes), (no, of_no)] = sides.map(|rows| self.grow(&rows, depth - 1));
            if of_yes + of_no - penalty > best.1 {
                best = (Node::Ask(split, Box::new([yes, no])), of_yes + of_no - penalty);
            }
        }
        best
    }

    /// The split that gains most at once, and the one whose sides differ most.
    fn candidates(&self, rows: &[usize], totals: &[f64]) -> [Option<Split>; 2] {
        let (mut best, all) = ([(f64::MIN, None); 2], rows.len() as f64);
        for (index, grouping) in self.groupings.iter().enumerate() {
            let mut groups = vec![(0.0, vec![0.0; self.arms]); grouping.count()];
            for (row, group) in rows.iter().filter_map(|&row| Some((row, usize::from(grouping.of_row[row]?)))) {
                groups[group].0 += 1.0;
                add_scaled(&mut groups[group].1, 1.0, self.gains_of(row));
            }
            for question in grouping.questions() {
                let (mut count, mut yes) = (0.0, vec![0.0; self.arms]);
                for (_, (rows, sums)) in groups.iter().enumerate().filter(|&(group, _)| question.holds(group)) {
                    count += rows;
                    add_scaled(&mut yes, 1.0, sums);
                }
                let fewer = f64::min(count, all - count);
                let no: Vec<f64> = totals.iter().zip(&yes).map(|(total, yes)| total - yes).collect();
                let gain = [&yes, &no].map(|sums| sums[argmax(sums.iter().copied())]).iter().sum::<f64>();
                let apart = dot(&yes, &yes) / count + dot(&no, &no) / (all - count);
                for (best, merit) in best.iter_mut().zip([gain - self.penalty(fewer), apart]) {
                    if fewer >= LEAST_ROWS && merit > best.0 {
                        *best = (merit, Some((index, question)));
                    }
                }
            }
        }
        best.map(|(_, split)| split)
    }

    fn gains_of(&self, row: usize) -> &[f64] {
        &self.gains[row * self.arms..][..self.arms]
    }

    fn penalty(&self, rows: f64) -> f64 {
        PENALTY * self.sd * rows.sqrt()
    }

    fn part(&self, rows: &[usize], (grouping, question): Split) -> [Vec<usize>; 2] {
        rows.iter().partition::<Vec<usize>, _>(|&&row| self.groupings[grouping].answers(question, row)).into()
    }

    fn follow(&self, node: &Node, row: usize) -> usize {
        match *node {
            Node::Give(arm) => arm,
            Node::Ask((grouping, question), ref sides) => {
                self.follow(&sides[usize::from(!self.groupings[grouping].answers(question, row))], row)
            }
        }
    }
}
