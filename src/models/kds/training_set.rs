//! A cohort as KDS's parts read it in training.

use rayon::prelude::*;

use super::history::Summariser;
use super::kernel::Case;
use super::symbols::{Alphabet, Factor};
use crate::domain::Cohort;
use crate::error::{Result, quoted, require};
use crate::limits;
use crate::models::DEFAULT_MIN_SUPPORT;
use crate::models::inputs::Inputs;

pub struct TrainingSet<'a> {
    pub cohort: &'a Cohort,
    pub summariser: Summariser,
    pub alphabet: Alphabet,
    pub rewards: Vec<Option<f64>>,
    /// The treatments that a learned value may count on.
    pub supported: Vec<bool>,
    /// For each visit.
    patients: Vec<usize>,
    /// (visits, features): the latest known values.
    known: Vec<f64>,
    /// (visits, width)
    summaries: Vec<f32>,
    symbols: Vec<Vec<u16>>,
}

impl<'a> TrainingSet<'a> {
    pub fn new(cohort: &'a Cohort, hidden: &[String]) -> Result<Self> {
        let (schema, summariser, inputs) =
            (&cohort.schema, Summariser::new(&cohort.schema), Inputs::new(&cohort.schema));
        let (cells, most) = (cohort.visit_count() * summariser.width, 2 * limits::TABLE_CELLS);
        require!(
            cells <= most,
            "too_many_rows",
            "the visits times the model's inputs come to {cells}; the limit is {most}"
        );
        let rewards: Vec<_> =
            cohort.visits().map(|visit| visit.outcome.map(|outcome| inputs.reward(outcome))).collect();
        let (mut patients, mut known, mut summaries) = (Vec::new(), Vec::new(), Vec::with_capacity(cells));
        for patient in 0..cohort.patient_count() {
            let mut history = summariser.start();
            for (visit, &reward) in cohort.history(patient).zip(&rewards[cohort.rows(patient)]) {
                summariser.see(&mut history, visit.context);
                summariser.push(&mut summaries, &history);
                known.extend(&history.known);
                patients.push(patient);
                summariser.treat(&mut history, visit.treatment, reward);
            }
        }
        let (features, support) = (schema.features.len(), cohort.support());
        let factor = |feature: usize| {
            let value = |visit: usize| {
                if feature < features { known[visit * features + feature] } else { rewards[visit].unwrap_or(f64::NAN) }
            };
            let steps = (1..patients.len())
                .filter(|&visit| patients[visit - 1] == patients[visit])
                .map(|visit| (value(visit - 1), value(visit)));
            let steps: Vec<_> = steps.filter(|(before, after)| !(before + after).is_nan()).collect();
            let values = (0..patients.len()).map(value).filter(|value| !value.is_nan()).collect();
            Factor::fit(values, &steps, feature < features && summariser.is_category(feature))
        };
        let mut factors: Vec<Factor> = (0..=features).into_par_iter().map(factor).collect();
        for name in hidden {
            let feature = schema.feature_names().position(|known| known == name);
            require!(feature.is_some(), "unknown_feature", "`hidden_from_pomdp`: there is no feature {}", quoted(name));
            feature.into_iter().for_each(|feature| factors[feature].hidden = true);
        }
        let (alphabet, least) =
            (Alphabet::new(factors), support.iter().copied().max().unwrap_or(0).min(DEFAULT_MIN_SUPPORT));
        let symbols = |visit: usize| {
            let reward = (visit > cohort.rows(patients[visit]).start).then(|| rewards[visit - 1]).flatten();
            alphabet.symbols(&known[visit * features..][..features], reward).map(|symbol| symbol as u16).collect()
        };
        let (symbols, supported) = (
            (0..patients.len()).into_par_iter().map(symbols).collect(),
            support.iter().map(|&visits| visits >= least).collect(),
        );
        Ok(Self { cohort, summariser, alphabet, rewards, supported, patients, known, summaries, symbols })
    }

    pub fn symbols(&self, visit: usize) -> impl Iterator<Item = usize> {
        self.symbols[visit].iter().map(|&symbol| symbol.into())
    }

    pub fn summaries(&self, visits: impl Iterator<Item = usize>) -> Vec<f32> {
        let width = self.summariser.width;
        visits.map(|visit| &self.summaries[visit * width..][..width]).collect::<Vec<_>>().concat()
    }

    pub fn next(&self, visit: usize) -> Option<usize> {
        (self.patients.get(visit + 1) == Some(&self.patients[visit])).then_some(visit + 1)
    }

    fn known(&self, visit: usize) -> &[f64] {
        let features = self.summariser.columns.len();
        &self.known[visit * features..][..features]
    }

    /// These patients' visits that have a treatment and a reward.
    pub fn complete(&self, patients: &[usize]) -> Vec<usize> {
        let visits = patients.iter().flat_map(|&patient| self.cohort.rows(patient));
        visits.filter(|&visit| self.rewards[visit].and(self.cohort.visit(visit).treatment).is_some()).collect()
    }

    pub fn case(&self, visit: usize, depth: usize, discount: f64) -> Case {
        let later = std::iter::successors(Some(visit), |&visit| self.next(visit)).take(depth);
        let weighted = later.zip(0..).filter_map(|(visit, step)| Some((discount.powi(step), self.rewards[visit]?)));
        let (weight, sum) =
            weighted.fold((0.0, 0.0), |(weights, sum), (weight, reward)| (weights + weight, sum + weight * reward));
        let pairs = (0..).zip(self.known(visit).iter().zip(self.known(self.next(visit).unwrap_or(visit))));
        let changed = pairs.filter(|(_, (before, after))| before != after && !after.is_nan());
        Case {
            treatment: self.cohort.visit(visit).treatment.unwrap_or_default(),
            reward: self.rewards[visit].unwrap_or_default(),
            // A mean, so that a history shorter than the depth counts as much as a long one.
            long_term: sum / weight,
            changes: changed
                .map(|(feature, (&before, &after))| {
                    [feature as f32, if before.is_nan() { after } else { before } as f32, after as f32]
                })
                .collect(),
            patient: Some(self.patients[visit]),
        }
    }
}
