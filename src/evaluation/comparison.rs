//! Two models on the same histories: how often they would choose alike, and which predicts the outcomes better.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::decision::Protocol;
use crate::domain::{Cohort, Visit};
use crate::error::{Result, require};
use crate::models::evidence::Completion;
use crate::models::{Estimate, Model, Situation};
use crate::numerics::Moments;
use crate::progress::Progress;

const LISTED_CHANGES: usize = 20;
/// With fewer patients an interval from their spread means little.
const LEAST_PATIENTS: f64 = 10.0;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub patients: usize,
    pub visits: usize,
    /// The outcomes that both models predicted.
    pub outcomes: usize,
    /// The share of visits at which both have the same first option. Exclusions are not applied.
    pub agreement: f64,
    pub active: Showing,
    pub candidate: Showing,
    /// The active model's squared error less the candidate's, as a mean over patients. Positive favours the candidate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub squared_error_gain: Option<Estimate>,
    /// The commonest changes of first option.
    pub changes: Vec<Change>,
    pub verdict: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Showing {
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// The mean of observed less predicted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bias: Option<f64>,
    /// The share of visits at which its first option was given.
    pub matches_care: f64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub from: String,
    pub to: String,
    pub visits: usize,
}

/// A model, with the histories in its own terms.
pub struct Side<'a> {
    pub model: &'a Model,
    pub cohort: &'a Cohort,
    pub protocol: &'a Protocol,
}

/// What a model made of one visit, from all before it.
struct Opinion<'a> {
    first: &'a str,
    was_given: bool,
    error: Option<f64>,
}

impl<'a> Side<'a> {
    /// `completed` holds the same visits, without censoring.
    fn opinions(&self, patient: usize, completed: &Cohort) -> Result<Vec<Opinion<'a>>> {
        let (mut belief, allowed, mut opinions) =
            (self.model.predictor.new_belief(), self.model.supported(self.protocol.min_support), Vec::new());
        for (visit, Visit { outcome, .. }) in self.cohort.history(patient).zip(completed.history(patient)) {
            let situation = Situation { context: visit.context, day: visit.day, allowed: &allowed };
            let (first, expected) = self.protocol.first_option(&*belief, &situation)?;
            let predicted = expected.zip(visit.treatment).map(|(expected, given)| expected[given]);
            opinions.push(Opinion {
                first: &self.model.schema().treatments[first],
                was_given: visit.treatment == Some(first),
                error: outcome.zip(predicted).map(|(outcome, predicted)| outcome - predicted),
            });
            belief.observe(visit)?;
        }
        Ok(opinions)
    }
}

/// `sides` holds the active model and then the candidate.
pub fn compare(sides: [Side; 2], progress: &Progress) -> Result<Comparison> {
    let (patients, visits) = (sides[0].cohort.patient_count(), sides[0].cohort.visit_count());
    require!(visits > 0, "no_visits", "the program has no recorded visits to compare on");
    let completed = &Completion::of(sides[0].cohort, progress)?.cohort;
    let of_patient = |patient: usize| {
        progress.check()?;
        let both = sides[0].opinions(patient, completed)?.into_iter().zip(sides[1].opinions(patient, completed)?);
        Ok(both.map(<[Opinion; 2]>::from).collect::<Vec<_>>())
    };
    let mut histories = Vec::new();
    for start in (0..patients).step_by(64) {
        progress.reach(start as f64 / patients as f64)?;
        histories
            .extend((start..patients.min(start + 64)).into_par_iter().map(of_patient).collect::<Result<Vec<_>>>()?);
    }
    let errors_in =
        |history: &[[Opinion; 2]]| history.iter().filter_map(|[a, b]| Some([a.error?, b.error?])).collect::<Vec<_>>();
    let errors: Vec<Vec<[f64; 2]>> =
        histories.iter().map(|history| errors_in(history)).filter(|errors| !errors.is_empty()).collect();
    let gains: Moments =
        errors.iter().map(|errors| errors.iter().map(|[a, b]| a * a - b * b).collect::<Moments>().mean).collect();
    let gain = (gains.count >= LEAST_PATIENTS).then(|| Estimate::from(&gains));
    let errors = errors.concat();
    let [active, candidate] = [0, 1].map(|side| {
        let mean = |power| {
            (!errors.is_empty()).then(|| errors.iter().map(|pair| pair[side].powi(power)).collect::<Moments>().mean)
        };
        let given = histories.iter().flatten().filter(|pair| pair[side].was_given).count();
        Showing {
            model: sides[side].model.id.clone(),
            rmse: mean(2).map(f64::sqrt),
            bias: mean(1),
            matches_care: given as f64 / visits as f64,
        }
    });
    let mut changes = changes(histories.iter().flatten());
    let agreement = 1.0 - changes.iter().map(|change| change.visits).sum::<usize>() as f64 / visits as f64;
    changes.truncate(LISTED_CHANGES);
    let verdict = verdict(gain, &sides);
    Ok(Comparison {
        patients,
        visits,
        outcomes: errors.len(),
        agreement,
        active,
        candidate,
        squared_error_gain: gain,
        changes,
        verdict,
    })
}

fn changes<'a>(opinions: impl Iterator<Item = &'a [Opinion<'a>; 2]>) -> Vec<Change> {
    let mut counts = BTreeMap::new();
    opinions.filter(|[a, b]| a.first != b.first).for_each(|[a, b]| *counts.entry((a.first, b.first)).or_default() += 1);
    let change =
        |((from, to), visits): ((&str, &str), usize)| Change { from: from.to_owned(), to: to.to_owned(), visits };
    let mut changes: Vec<Change> = counts.into_iter().map(change).collect();
    changes.sort_by_key(|change| std::cmp::Reverse(change.visits));
    changes
}

fn verdict(gain: Option<Estimate>, sides: &[Side; 2]) -> String {
    let finding = match gain {
        None => "Too few patients have outcomes that both models predict to tell them apart.",
        Some(gain) if gain.low > 0.0 => "The candidate predicts these outcomes clearly better.",
        Some(gain) if gain.high < 0.0 => "The active model predicts these outcomes clearly better.",
        Some(_) => "Neither model predicts these outcomes clearly better.",
    };
    let has_seen_them = sides
        .iter()
        .any(|side| side.model.description.program == side.cohort.program || side.model.was_trained_on(side.cohort));
    let caveat =
        if has_seen_them { " A model that was trained on these patients looks better here than it is." } else { "" };
    format!("{finding}{caveat}")
}
