//! The visits as the estimator reads them, which depends on how treatments were given out.

use std::ops::Range;

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::dropout::Correction;
use crate::domain::{Cohort, Schema, Visit, is_control};
use crate::models::covariates::{Covariates, Moment, Past, Recall};
use crate::models::inputs::Inputs;
use crate::numerics::{Moments, permutation, quantile, random};

/// The commonest are compared.
pub const MOST_TREATMENTS: usize = 32;
pub const LEAST_PATIENTS: usize = 5;
pub const ORDER: &str = "the order of visits";
/// Each of the first visits has a column to itself.
const NUMBERED_VISITS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Patients keep one treatment. Each visit counts once, adjusted for what was known at the first.
    Course,
    /// Patients switch, and the contrast is for one visit.
    Visit,
}

#[derive(Clone, Copy)]
pub struct Row {
    /// The cohort's visit whose context is known before this row's treatment was settled.
    pub visit: usize,
    /// An index into [`Records::treatments`].
    pub arm: usize,
    /// For a course, a mean that counts as `weight` visits.
    pub outcome: f64,
    pub weight: f64,
}

pub struct Records<'a> {
    pub cohort: &'a Cohort,
    pub scope: Scope,
    /// The schema's index of the reference.
    pub reference: usize,
    /// The schema's index of each arm, the reference first. Empty if it has too few patients.
    pub treatments: Vec<usize>,
    /// For each of the schema's treatments, the patients who have an outcome on it.
    pub patient_counts: Vec<usize>,
    pub rows: Vec<Row>,
    /// Each patient's rows. Patients are in no order, so the first ones are a sample.
    pub patients: Vec<Range<usize>>,
    pub dropout: Option<Correction>,
    /// As [`Cohort::bounds`].
    pub bounds: [Option<f64>; 2],
    pub names: Vec<String>,
    /// (rows, names)
    pub covariates: Vec<f64>,
}

/// Past it, a sample of the patients stands for all.
pub fn most_rows(width: usize, arms: usize) -> usize {
    (32_000_000 / width).min(8_000_000 / arms.max(1))
}

impl<'a> Records<'a> {
    pub fn of(cohort: &'a Cohort, is_observational: bool) -> Self {
        let scope = if cohort.has_switches() { Scope::Visit } else { Scope::Course };
        let given: Vec<_> = (0..cohort.patient_count()).map(|patient| given(cohort, patient, scope)).collect();
        let mut patient_counts = vec![0; cohort.schema.treatments.len()];
        given.iter().flatten().for_each(|&(treatment, _)| patient_counts[treatment] += 1);
        let reference = reference(&cohort.schema, &patient_counts);
        let mut treatments =
            Vec::from_iter((0..patient_counts.len()).filter(|&it| patient_counts[it] >= LEAST_PATIENTS));
        treatments.sort_by_key(|&it| (it != reference, std::cmp::Reverse(patient_counts[it])));
        treatments.truncate(if treatments.contains(&reference) { MOST_TREATMENTS } else { 0 });

        // A crossover's schedule is set beforehand. Adjusting for the past would leave only its first period to compare.
        let is_planned = scope == Scope::Course || !is_observational && is_crossover(cohort, &given);
        let covariates = Covariates::of(cohort, if is_planned { Recall::Nothing } else { Recall::AllVisits });
        let inputs = Inputs::new(&cohort.schema).unclipped();
        let mut names = covariates.names(&inputs);
        names.extend(vec![ORDER.to_owned(); if scope == Scope::Visit { 1 + NUMBERED_VISITS } else { 0 }]);
        names.extend((!is_planned).then(|| "earlier outcomes".to_owned()));

        // A crossover compares patients with themselves.
        let least_given = if is_planned && scope == Scope::Visit { 2 } else { 1 };
        let mut order = Vec::from_iter((0..given.len()).filter(|&patient| given[patient].len() >= least_given));
        order.shuffle(&mut random(0, 2));
        let size = if scope == Scope::Course { order.len() } else { cohort.visit_count() };
        order.truncate((order.len() * most_rows(names.len(), treatments.len())).div_ceil(size.max(1)));
        let (rows, patients) = (Vec::new(), Vec::new());
        let dropout = (scope == Scope::Course).then(|| Correction::if_needed(cohort, &treatments)).flatten();
        let mut records = Self {
            cohort,
            scope,
            reference,
            treatments,
            patient_counts,
            rows,
            patients,
            dropout,
            bounds: cohort.bounds(),
            names,
            covariates: Vec::new(),
        };
        order.into_iter().for_each(|patient| records.add(patient, &covariates, &inputs));
        records
    }

    /// Every visit with a treatment and an outcome, with what was known at it. The rarest treatments share an arm.
    pub fn of_each_visit(cohort: &'a Cohort) -> Self {
        let (covariates, support) = (Covariates::of(cohort, Recall::Nothing), cohort.support());
        let mut treatments = Vec::from_iter(0..support.len());
        treatments.sort_by_key(|&it| std::cmp::Reverse(support[it]));
        treatments.truncate(MOST_TREATMENTS);
        let table = covariates.table(cohort, &permutation(cohort.patient_count(), &mut random(0, 2)));
        let row = |row: usize| {
            let arm = treatments.iter().position(|&it| it == table.treatments[row]).unwrap_or(MOST_TREATMENTS - 1);
            Row { visit: table.visits[row], arm, outcome: table.outcomes[row], weight: 1.0 }
        };
        let range = |start: &mut usize, own: &[usize]| Some(std::mem::replace(start, *start + own.len())..*start);
        Self {
            cohort,
            scope: Scope::Visit,
            reference: treatments[0],
            rows: (0..table.visits.len()).map(row).collect(),
            treatments,
            patient_counts: Vec::new(),
            patients: table.patients.chunk_by(|a, b| a == b).scan(0, range).collect(),
            dropout: None,
            bounds: [None; 2],
            names: covariates.names(&Inputs::new(&cohort.schema)),
            covariates: table.values,
        }
    }

    pub fn can_be_compared(&self) -> bool {
        self.treatments.len() > 1 && !self.rows.is_empty()
    }

    fn add(&mut self, patient: usize, covariates: &Covariates, inputs: &Inputs) {
        let (cohort, start, is_planned) = (self.cohort, self.rows.len(), covariates.recall == Recall::Nothing);
        let first = cohort.rows(patient).start;
        let (mut memory, mut past, mut earlier) = (inputs.start(), Past::default(), Moments::default());
        for (index, visit) in (first..).zip(cohort.history(patient)) {
            let (seen, weight) = match self.scope {
                Scope::Visit => (visit, 1.0),
                Scope::Course if index == first => whole_course(cohort, patient, self.dropout.as_ref()),
                Scope::Course => break,
            };
            let arm = self.treatments.iter().position(|&treatment| seen.treatment == Some(treatment));
            if let Some((arm, outcome)) = arm.zip(seen.outcome) {
                let known = if is_planned { first } else { index };
                let context = cohort.visit(known).context;
                self.covariates
                    .extend(covariates.row(inputs, Moment { memory: &memory, past: &past, context, day: visit.day }).0);
                if self.scope == Scope::Visit {
                    self.covariates.push(((index - first) as f64).ln_1p());
                    self.covariates.extend((0..NUMBERED_VISITS).map(|number| f64::from(index - first == number)));
                }
                self.covariates.extend((!is_planned).then_some(earlier.mean));
                self.rows.push(Row { visit: known, arm, outcome, weight });
            }
            if !is_planned {
                inputs.remember(&mut memory, visit);
                covariates.remember(&mut past, visit);
                visit.outcome.inspect(|&outcome| earlier.add(inputs.of_outcome(outcome)));
            }
        }
        self.patients.extend((self.rows.len() > start).then_some(start..self.rows.len()));
    }

    pub fn covariates_of(&self, row: usize) -> &[f64] {
        &self.covariates[row * self.names.len()..][..self.names.len()]
    }

    pub fn name_of(&self, arm: usize) -> String {
        self.cohort.schema.treatments[self.treatments[arm]].clone()
    }

    pub fn is_yes_no(&self) -> bool {
        !self.cohort.schema.outcome.likelihood().is_additive()
    }

    /// The patients who have a row in this arm that counts.
    pub fn patients_in(&self, arm: usize, counts: impl Fn(usize) -> bool) -> usize {
        self.patients.iter().filter(|&rows| rows.clone().any(|row| self.rows[row].arm == arm && counts(row))).count()
    }
}

/// The one named, or else one with enough patients that is named like a control, or else the commonest.
fn reference(Schema { treatments, reference, .. }: &Schema, patient_counts: &[usize]) -> usize {
    let rank = |&it: &usize| {
        let is_control = patient_counts[it] >= LEAST_PATIENTS && treatments[it].split('+').all(is_control);
        (reference.as_ref() == Some(&treatments[it]), is_control, patient_counts[it], std::cmp::Reverse(it))
    };
    (0..treatments.len()).max_by_key(rank).unwrap_or_default()
}

/// A patient's visits as one, with their first treatment and their mean outcome, and its weight.
fn whole_course<'a>(cohort: &'a Cohort, patient: usize, dropout: Option<&Correction>) -> (Visit<'a>, f64) {
    let (mean, weight) = dropout.unwrap_or(&Correction::default()).course(cohort, patient);
    let (treatment, outcome) =
        (cohort.history(patient).find_map(|visit| visit.treatment), (weight > 0.0).then_some(mean));
    (Visit { treatment, outcome, ..cohort.visit(cohort.rows(patient).start) }, weight)
}

/// The treatments on which a patient has outcomes, each with their number.
fn given(cohort: &Cohort, patient: usize, scope: Scope) -> Vec<(usize, f64)> {
    if scope == Scope::Course {
        let (course, outcomes) = whole_course(cohort, patient, None);
        return Vec::from_iter(course.outcome.and(course.treatment).map(|treatment| (treatment, outcomes)));
    }
    let mut all = Vec::from_iter(cohort.history(patient).filter_map(|visit| visit.outcome.and(visit.treatment)));
    all.sort_unstable();
    all.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f64)).collect()
}

/// Whether each patient's treatments are far more even than chance would make them, by Pearson's χ².
/// Those who left early did not finish their schedule, so the longest quarter of the records decide.
fn is_crossover(cohort: &Cohort, given: &[Vec<(usize, f64)>]) -> bool {
    let support = cohort.support();
    let (total, treatments) = (support.iter().sum::<usize>() as f64, support.iter().filter(|&&it| it > 0).count());
    let visits = |own: &Vec<(usize, f64)>| own.iter().map(|(_, count)| count).sum::<f64>();
    let chi_squared = |own: &Vec<(usize, f64)>| {
        own.iter().map(|&(it, count)| count * count * total / support[it] as f64).sum::<f64>() / visits(own)
            - visits(own)
    };
    let least = quantile(&mut Vec::from_iter(given.iter().map(visits)), 0.75).max(2.0);
    let squares: Moments = given.iter().filter(|own| visits(own) >= least).map(chi_squared).collect();
    squares.count > 0.0 && squares.mean < 0.5 * (treatments as f64 - 1.0)
}
