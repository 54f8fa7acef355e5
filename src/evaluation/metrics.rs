//! Keeping score during a simulation.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::decision::Decision;
use crate::models::Estimate;
use crate::numerics::{Moments, argmax};
use crate::simulators::Patient;

/// Beliefs are compared with the truth at these rounds, and at the last.
const EXAMINED_ROUNDS: [usize; 3] = [1, 6, 100];
/// A patient has settled once they get their best treatment this many times in a row.
const SETTLED_RUN: usize = 5;
/// Latents kept at each examined round, for drawing.
const KEPT_LATENTS_A_LANE: usize = 50;

/// Lists have one entry a round. Regret is in the outcome's units, or the weighted sum's, against the patient's own best treatment.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PolicyResult {
    pub name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regret: Vec<Estimate>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cumulative_regret: Vec<Estimate>,
    /// The share of patients given their best treatment.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub best_share: Vec<Estimate>,
    /// The sum of the true outcomes so far.
    pub cumulative_return: Vec<Estimate>,
    /// The share of patients who came to get their best treatment five times in a row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled_share: Option<f64>,
    /// The round at which that run began for the median patient; absent unless half of them settled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds_to_settle: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checkups: Vec<Checkup>,
}

impl PolicyResult {
    pub fn total_return(&self) -> Estimate {
        self.cumulative_return.last().copied().unwrap_or_default()
    }
}

/// How the policy's beliefs compared with the truth at one round.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Checkup {
    pub round: usize,
    /// How often the 90% intervals held the true expected outcome, over all treatments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval_coverage: Option<f64>,
    /// The mean `probability_best` of the first option.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_probability_best: Option<f64>,
    /// How often the first option was the best.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_was_best: Option<f64>,
    /// The adjusted Rand index of the likeliest subtype against the true one: 1 is a match, 0 is chance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subtype_match: Option<f64>,
    /// Some patients' posteriors, each with the true subtype.
    #[serde(skip)]
    pub latents: Vec<(usize, Vec<f64>)>,
}

#[derive(Clone, Default)]
struct Round {
    regret: Moments,
    cumulative_regret: Moments,
    best: Moments,
    cumulative_return: Moments,
    /// Patients whose settled run began here.
    settled: usize,
    covered: Moments,
    first_probability: Moments,
    first_was_best: Moments,
    /// Patients by true and likeliest subtype.
    subtypes: BTreeMap<(usize, usize), f64>,
    latents: Vec<(usize, Vec<f64>)>,
}

#[derive(Default)]
struct Running {
    regret: f64,
    outcomes: f64,
    best_in_a_row: usize,
    settled: bool,
}

pub struct Metrics {
    sign: f64,
    rounds: Vec<Round>,
    patient: Running,
}

impl Metrics {
    pub fn new(rounds: usize, sign: f64) -> Self {
        Self { sign, rounds: vec![Round::default(); rounds], patient: Running::default() }
    }

    pub fn admit(&mut self) {
        self.patient = Running::default();
    }

    pub fn examines(&self, round: usize) -> bool {
        EXAMINED_ROUNDS.contains(&(round + 1)) || round + 1 == self.rounds.len()
    }

    /// `to_policy` maps the simulator's treatments to the decision's.
    pub fn examine(
        &mut self,
        round: usize,
        decision: &Decision,
        patient: &dyn Patient,
        to_policy: &dyn Fn(usize) -> Option<usize>,
    ) {
        let metrics = &mut self.rounds[round];
        if let Some(truth) = patient.subtype() {
            if let Some(probabilities) = &decision.subtypes {
                *metrics.subtypes.entry((truth, argmax(probabilities.iter().copied()))).or_default() += 1.0;
            }
            let latent = decision.latent.as_ref().or(decision.subtypes.as_ref());
            metrics.latents.extend(
                latent.filter(|_| metrics.latents.len() < KEPT_LATENTS_A_LANE).map(|latent| (truth, latent.clone())),
            );
        }
        let Some(truths) = patient.expected_sums() else { return };
        if let Some(intervals) = &decision.intervals {
            let of_main = patient.expected_outcomes().filter(|_| decision.utilities.is_some());
            let with_truth = of_main
                .unwrap_or(truths)
                .iter()
                .enumerate()
                .filter_map(|(treatment, truth)| Some((intervals[to_policy(treatment)?], truth)));
            with_truth.for_each(|([low, high], truth)| metrics.covered.add(f64::from((low..=high).contains(truth))));
        }
        if let Some(probabilities) = &decision.probability_best {
            let (first, best) =
                (argmax(decision.merits.iter().copied()), argmax(truths.iter().map(|truth| self.sign * truth)));
            metrics.first_probability.add(probabilities[first]);
            metrics.first_was_best.add(f64::from(to_policy(best) == Some(first)));
        }
    }

    pub fn add_choice(&mut self, round: usize, treatment: usize, patient: &dyn Patient) {
        let Some(truths) = patient.expected_sums() else { return };
        let regret = truths.iter().map(|truth| self.sign * (truth - truths[treatment])).fold(0.0, f64::max);
        let (running, metrics) = (&mut self.patient, &mut self.rounds[round]);
        running.regret += regret;
        running.best_in_a_row = if regret == 0.0 { running.best_in_a_row + 1 } else { 0 };
        metrics.regret.add(regret);
        metrics.cumulative_regret.add(running.regret);
        metrics.best.add(f64::from(regret == 0.0));
        if !running.settled && running.best_in_a_row == SETTLED_RUN.min(self.rounds.len()) {
            running.settled = true;
            self.rounds[round + 1 - running.best_in_a_row].settled += 1;
        }
    }

    pub fn add_outcome(&mut self, round: usize, outcome: f64) {
        self.patient.outcomes += outcome;
        self.rounds[round].cumulative_return.add(self.patient.outcomes);
    }

    pub fn merged(mut self, other: Self) -> Self {
        for (mine, theirs) in self.rounds.iter_mut().zip(other.rounds) {
            mine.regret.merge(theirs.regret);
            mine.cumulative_regret.merge(theirs.cumulative_regret);
            mine.best.merge(theirs.best);
            mine.cumulative_return.merge(theirs.cumulative_return);
            mine.settled += theirs.settled;
            mine.covered.merge(theirs.covered);
            mine.first_probability.merge(theirs.first_probability);
            mine.first_was_best.merge(theirs.first_was_best);
            theirs.subtypes.into_iter().for_each(|(pair, count)| *mine.subtypes.entry(pair).or_default() += count);
            mine.latents.extend(theirs.latents);
        }
        self
    }

    pub fn into_result(self, name: &str) -> PolicyResult {
        let by_round = |of: fn(&Round) -> &Moments, least: f64, most: f64| {
            let possible = |Estimate { value, low, high }| {
                let [value, low, high] = [value, low, high].map(|number| number.clamp(least, most));
                Estimate { value, low, high }
            };
            self.rounds.iter().map(of).filter(|moments| moments.count > 0.0).map(Estimate::from).map(possible).collect()
        };
        let mean = |moments: Moments| (moments.count > 0.0).then_some(moments.mean);
        let patients = self.rounds[0].regret.count;
        let settled_by = self.rounds.iter().scan(0.0, |share, round| {
            *share += round.settled as f64 / patients;
            Some(*share)
        });
        let checkup = |(index, round): (usize, &Round)| Checkup {
            round: index + 1,
            interval_coverage: mean(round.covered),
            first_probability_best: mean(round.first_probability),
            first_was_best: mean(round.first_was_best),
            subtype_match: adjusted_rand_index(&round.subtypes),
            latents: round.latents.clone(),
        };
        PolicyResult {
            name: name.to_owned(),
            regret: by_round(|round| &round.regret, 0.0, f64::MAX),
            cumulative_regret: by_round(|round| &round.cumulative_regret, 0.0, f64::MAX),
            best_share: by_round(|round| &round.best, 0.0, 1.0),
            cumulative_return: by_round(|round| &round.cumulative_return, f64::MIN, f64::MAX),
            settled_share: settled_by.clone().last().filter(|_| patients > 0.0),
            rounds_to_settle: settled_by.clone().position(|share| share >= 0.5).map(|index| index + 1),
            checkups: self
                .rounds
                .iter()
                .enumerate()
                .filter(|(_, round)| round.first_was_best.count > 0.0)
                .map(checkup)
                .collect(),
        }
    }
}

/// Hubert and Arabie (1985): agreement on which pairs belong together, less what chance would give.
fn adjusted_rand_index(counts: &BTreeMap<(usize, usize), f64>) -> Option<f64> {
    let pairs_within = |group: fn((usize, usize)) -> (usize, usize)| {
        let mut sizes = BTreeMap::<_, f64>::new();
        counts.iter().for_each(|(&cell, count)| *sizes.entry(group(cell)).or_default() += count);
        sizes.values().map(|size| size * (size - 1.0) / 2.0).sum::<f64>()
    };
    let (rows, columns) = (pairs_within(|cell| (cell.0, 0)), pairs_within(|cell| (0, cell.1)));
    let by_chance = rows * columns / pairs_within(|_| (0, 0));
    Some((pairs_within(|cell| cell) - by_chance) / ((rows + columns) / 2.0 - by_chance))
        .filter(|index| index.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_holds_only_possible_values() {
        let mut metrics = Metrics::new(1, 1.0);
        metrics.rounds[0].regret = [0.0, 0.0, 0.0, 2.0].into_iter().collect();
        metrics.rounds[0].best = [1.0, 1.0, 1.0, 0.0].into_iter().collect();
        let result = metrics.into_result("");
        assert_eq!(result.regret, [Estimate { value: 0.5, low: 0.0, high: 1.48 }]);
        assert_eq!(result.best_share, [Estimate { value: 0.75, low: 0.26, high: 1.0 }]);
    }

    #[test]
    fn the_rand_index_matches_a_worked_example() {
        // Labels 0 0 1 2 against 0 0 1 1: one pair agrees, where chance gives a third and the most is one and a half.
        let counts = BTreeMap::from([((0, 0), 2.0), ((1, 1), 1.0), ((2, 1), 1.0)]);
        assert!((adjusted_rand_index(&counts).unwrap() - 4.0 / 7.0).abs() < 1e-12);
        assert_eq!(adjusted_rand_index(&BTreeMap::new()), None);
    }
}
