//! What flexible learners read at a visit: the unclipped inputs, the date, and a summary of earlier visits.

use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, Memory};
use crate::domain::{Cohort, FeatureKind, Visit};
use crate::numerics::{Moments, quantile};

/// With more treatments than this, earlier ones are not inputs.
const MOST_TREATMENTS: usize = 32;
const MOST_AVERAGED: usize = 32;
/// The ends of the calendar are rounded to this many days, so that neither is a patient's own date.
const CALENDAR_STEP: f64 = 10.0;
/// 1980, in days since 1970.
const EARLIEST_DATE: f64 = 3_652.0;

pub const DATE: &str = "the date";
pub const LAST_TREATMENT: &str = "the last treatment";

/// How much of a patient's past is read. Each holds the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recall {
    Nothing,
    LastOutcome,
    LastVisit,
    /// Which treatments were tried, and the mean so far of each feature that changes.
    AllVisits,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Covariates {
    pub recall: Recall,
    /// Not where patients keep one treatment: an earlier one would then take a share of the present one's effect.
    reads_treatments: bool,
    /// The features whose mean so far is read.
    averaged: Vec<usize>,
    /// The first and last day, where patients started at different times. Any later visit counts as on the last.
    calendar: Option<[f64; 2]>,
}

/// What the covariates need from earlier visits, beside the inputs' own memory.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Past {
    outcome: Option<f64>,
    treatment: Option<usize>,
    /// One bit a treatment.
    tried: u32,
    /// The sum and count of each averaged feature's values.
    sums: Vec<[f64; 2]>,
}

/// A visit, with all that is known before its treatment is chosen.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub memory: &'a Memory,
    pub past: &'a Past,
    pub context: &'a [f64],
    pub day: Option<f64>,
}

/// The visits that have an outcome and a known treatment. Each list has one entry a row.
#[derive(Default)]
pub struct Table {
    /// (rows, width)
    pub values: Vec<f64>,
    pub width: usize,
    pub visits: Vec<usize>,
    pub treatments: Vec<usize>,
    pub patients: Vec<usize>,
    pub outcomes: Vec<f64>,
    pub last_outcomes: Vec<f64>,
}

impl Table {
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }
}

impl Covariates {
    pub fn of(cohort: &Cohort, recall: Recall) -> Self {
        let first_day = |patient| cohort.history(patient).next()?.day;
        let mut starts: Vec<f64> = (0..cohort.patient_count()).filter_map(first_day).collect();
        let calendar = is_staggered(&mut starts).then(|| {
            let mut days: Vec<f64> = cohort.visits().filter_map(|visit| visit.day).collect();
            let [first, last] = [0.01, 0.99].map(|share| quantile(&mut days, share) / CALENDAR_STEP);
            [first.floor(), last.floor() + 1.0].map(|steps| steps * CALENDAR_STEP)
        });
        let changes = |&feature: &usize| {
            let gaps = cohort.steps().take(10_000).map(|(a, b)| b.context[feature] - a.context[feature]);
            let changed: Moments = gaps.filter(|gap| !gap.is_nan()).map(|gap| f64::from(gap != 0.0)).collect();
            matches!(cohort.schema.features[feature].kind, FeatureKind::Number(_)) && changed.mean > 0.1
        };
        let features = 0..if recall == Recall::AllVisits { cohort.schema.features.len() } else { 0 };
        let reads_treatments =
            recall >= Recall::LastVisit && cohort.schema.treatments.len() <= MOST_TREATMENTS && cohort.has_switches();
        Self { recall, reads_treatments, averaged: features.filter(changes).take(MOST_AVERAGED).collect(), calendar }
    }

    pub fn suit(&self, inputs: &Inputs) -> bool {
        self.calendar.is_none_or(|[first, last]| first < last && (last - first).is_finite())
            && self.averaged.len() <= MOST_AVERAGED
            && self.averaged.iter().all(|&feature| feature < inputs.schema().features.len())
            && (!self.reads_treatments || inputs.treatments() <= MOST_TREATMENTS)
    }

    pub fn remember(&self, past: &mut Past, visit: Visit) {
        (past.outcome, past.treatment) = (visit.outcome.or(past.outcome), visit.treatment);
        past.tried |= visit.treatment.filter(|_| self.reads_treatments).map_or(0, |treatment| 1 << treatment);
        past.sums.resize(self.averaged.len(), [0.0; 2]);
        for (sums, &feature) in past.sums.iter_mut().zip(&self.averaged) {
            *sums = with_value(*sums, visit.context[feature]);
        }
    }

    /// The row, whose first entries stand where the inputs' do, and the last outcome or NaN. `inputs` are unclipped.
    pub fn row(&self, inputs: &Inputs, Moment { memory, past, context, day }: Moment) -> (Vec<f64>, f64) {
        let (mut row, features) = (inputs.row(memory, context, day), &inputs.schema().features);
        let mut last_outcome = None;
        if self.recall >= Recall::LastOutcome {
            let repeated = features.iter().zip(context).find(|(feature, now)| feature.is_last_outcome && !now.is_nan());
            last_outcome = repeated.map(|(_, &value)| value).or(past.outcome);
            row.extend([
                f64::from(past.outcome.is_none()),
                last_outcome.map_or(0.0, |outcome| inputs.of_outcome(outcome)),
            ]);
        } else if !inputs.likelihood().is_additive() {
            // The last yes or no, of which training saw none.
            row[inputs.width - 1] = 0.0;
        }
        let [last, tried] = self.treatment_columns(inputs);
        row.extend((0..last).map(|treatment| f64::from(past.treatment == Some(treatment))));
        row.extend((0..tried).map(|treatment| f64::from(past.tried >> treatment & 1)));
        for (index, &feature) in self.averaged.iter().enumerate() {
            let [sum, count] = with_value(past.sums.get(index).copied().unwrap_or_default(), context[feature]);
            row.push(match &features[feature].kind {
                FeatureKind::Number(summary) if count > 0.0 => inputs.standardise(summary, sum / count),
                _ => 0.0,
            });
        }
        // Scaled to about unit variance.
        row.extend(
            self.calendar
                .map(|[first, last]| 3.5 * ((day.unwrap_or(last).clamp(first, last) - first) / (last - first) - 0.5)),
        );
        (row, last_outcome.unwrap_or(f64::NAN))
    }

    /// How many columns tell the last treatment, and how many those tried.
    fn treatment_columns(&self, inputs: &Inputs) -> [usize; 2] {
        let count = if self.reads_treatments { inputs.treatments() } else { 0 };
        [count, if self.recall == Recall::AllVisits { count } else { 0 }]
    }

    /// What each entry of a row stands for.
    pub fn names(&self, inputs: &Inputs) -> Vec<String> {
        let ([last, tried], features) = (self.treatment_columns(inputs), &inputs.schema().features);
        let mut names = Vec::new();
        if self.recall >= Recall::LastOutcome {
            names.extend(["the first visit", "the last outcome"].map(String::from));
        }
        names.extend(vec![LAST_TREATMENT.to_owned(); last]);
        names.extend(vec!["earlier treatments".to_owned(); tried]);
        names.extend(self.averaged.iter().map(|&feature| format!("the mean of {}", features[feature].name)));
        names.extend(self.calendar.map(|_| DATE.to_owned()));
        [inputs.names(), names].concat()
    }

    pub fn table(&self, cohort: &Cohort, patients: &[usize]) -> Table {
        let inputs = &Inputs::new(&cohort.schema).unclipped();
        let mut table = Table { width: self.names(inputs).len(), ..Table::default() };
        for &patient in patients {
            let (mut memory, mut past) = (inputs.start(), Past::default());
            for (index, visit) in cohort.rows(patient).zip(cohort.history(patient)) {
                if let Some((treatment, outcome)) = visit.treatment.zip(visit.outcome) {
                    let moment = Moment { memory: &memory, past: &past, context: visit.context, day: visit.day };
                    let (row, last_outcome) = self.row(inputs, moment);
                    table.values.extend(row);
                    table.visits.push(index);
                    table.treatments.push(treatment);
                    table.patients.push(patient);
                    table.outcomes.push(outcome);
                    table.last_outcomes.push(last_outcome);
                }
                inputs.remember(&mut memory, visit);
                self.remember(&mut past, visit);
            }
        }
        table
    }
}

/// Whether patients started at different times. Where days count from each one's own start, some only missed a visit.
fn is_staggered(starts: &mut [f64]) -> bool {
    if starts.is_empty() {
        return false;
    }
    let [low, median, high] = [0.25, 0.5, 0.75].map(|share| quantile(starts, share));
    low < high || median > EARLIEST_DATE && starts.iter().filter(|&&start| start != median).count() >= 5
}

fn with_value([sum, count]: [f64; 2], value: f64) -> [f64; 2] {
    if value.is_nan() { [sum, count] } else { [sum + value, count + 1.0] }
}
