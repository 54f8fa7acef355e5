//! What a cohort's visits tell its schema.

use rayon::prelude::*;

use super::{Cohort, known};
use crate::domain::{FeatureKind, Summary};
use crate::numerics::{Moments, normalise};

/// An end of a range stands as it is where this many patients share it.
const CROWD: usize = 5;

impl Cohort {
    /// The least and the most that an outcome can be: an end at which outcomes pile up, or zero where none is negative.
    pub fn bounds(&self) -> [Option<f64>; 2] {
        if let Some(time) = self.schema.outcome.time() {
            return [Some(0.0), Some(time.event_horizon)];
        }
        let outcomes = || self.visits().filter_map(|visit| visit.outcome);
        let crowd = (outcomes().count() / 100).max(CROWD);
        let is_crowded = |&end: &f64| {
            let patients =
                (0..self.patient_count()).filter(|&p| self.history(p).any(|visit| visit.outcome == Some(end)));
            patients.count() >= CROWD && outcomes().filter(|&outcome| outcome == end).count() >= crowd
        };
        let [least, most] = [f64::min, f64::max].map(|end| outcomes().reduce(end));
        [least.filter(is_crowded).or(least.filter(|&least| least >= 0.0).map(|_| 0.0)), most.filter(is_crowded)]
    }

    /// Fills in the schema's ranges and shares from the visits as they were recorded.
    pub fn summarised(mut self) -> Self {
        let summary_of = self.summariser();
        let gaps: Vec<f64> = self.steps().filter_map(|(a, b)| Some((b.day? - a.day?).max(0.0).ln_1p())).collect();
        self.schema.log_gap = Some(summary_of(&gaps)).filter(|gaps| gaps.max - gaps.min > 0.2);
        self.mark_last_outcomes();
        let (columns, width) = (&self.columns, self.schema.features.len());
        self.schema.features.par_iter_mut().enumerate().for_each(|(index, feature)| {
            let values: Vec<f64> =
                columns.contexts.chunks_exact(width).filter_map(|context| known(context[index])).collect();
            let missing = columns.outcomes.len() - values.len();
            feature.missing = missing as f64 / columns.outcomes.len().max(1) as f64;
            match &mut feature.kind {
                FeatureKind::Number(summary) => *summary = summary_of(&values),
                FeatureKind::Category { shares, .. } if missing < columns.outcomes.len() => {
                    shares.fill(0.0);
                    values.iter().for_each(|&value| shares[value as usize] += 1.0);
                    normalise(shares);
                }
                FeatureKind::Category { .. } => {}
            }
        });
        self.schema.outcome.summarise(&columns.outcomes, &summary_of);
        for place in 0..self.schema.secondary.len() {
            let outcomes = self.outcomes(1 + place);
            self.schema.secondary[place].summarise(&outcomes, &summary_of);
        }
        self
    }

    pub(super) fn summariser(&self) -> impl Fn(&[f64]) -> Summary + Sync + use<> {
        let longest = (0..self.patient_count()).map(|patient| self.rows(patient).len()).max().unwrap_or(0);
        let is_made_up = self.synthetic && self.program.is_none();
        move |values: &[f64]| {
            let summary = Summary::of(values.iter().copied());
            if is_made_up { summary } else { summary.hiding_rare_ends(values, (CROWD - 1) * longest + 1) }
        }
    }

    /// Finds the features that repeat the previous visit's main outcome.
    pub(super) fn mark_last_outcomes(&mut self) {
        for feature in 0..self.schema.features.len() {
            let steps = self.steps().take(10_000);
            let pairs = steps.filter_map(|(before, after)| before.outcome.zip(known(after.context[feature])));
            let equal: Moments = pairs.map(|(outcome, value)| f64::from(outcome == value)).collect();
            let feature = &mut self.schema.features[feature];
            feature.is_last_outcome =
                matches!(feature.kind, FeatureKind::Number(_)) && equal.count >= 20.0 && equal.mean > 0.99;
        }
    }
}
