//! What the response surface reads at a visit: the unclipped inputs, the date, and the last treatment and outcome.

use serde::{Deserialize, Serialize};

use crate::domain::{Cohort, Visit};
use crate::models::inputs::{Inputs, Memory};
use crate::models::surface::Observations;
use crate::numerics::quantile;

/// With more treatments than this, the last one is not an input.
const MOST_LAST_TREATMENTS: usize = 32;
/// The ends of the calendar are rounded to this many days, so that neither is a patient's own date.
const CALENDAR_STEP: f64 = 10.0;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Covariates {
    /// Whether training patients came back.
    pub reads_history: bool,
    /// The first and last day, where patients started at different times. Any later visit counts as on the last.
    calendar: Option<[f64; 2]>,
}

/// What the covariates need from earlier visits, beside the inputs' own memory.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Past {
    outcome: Option<f64>,
    treatment: Option<usize>,
}

impl Past {
    pub fn remember(&mut self, visit: Visit) {
        *self = Self { outcome: visit.outcome.or(self.outcome), treatment: visit.treatment };
    }
}

/// The visits that have an outcome and a known treatment. Each list has one entry a row.
#[derive(Default)]
pub struct Table {
    /// (rows, width)
    pub values: Vec<f64>,
    pub width: usize,
    pub visits: Vec<usize>,
    pub treatments: Vec<usize>,
    patients: Vec<usize>,
    outcomes: Vec<f64>,
    pub last_outcomes: Vec<f64>,
}

impl Table {
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }

    pub fn observations(&self, inputs: &Inputs) -> Observations<'_> {
        Observations {
            inputs: &self.values,
            width: self.width,
            treatment_count: inputs.treatments(),
            treatments: &self.treatments,
            patients: &self.patients,
            outcomes: &self.outcomes,
            last_outcomes: &self.last_outcomes,
            is_yes_no: !inputs.likelihood().is_additive(),
        }
    }
}

impl Covariates {
    pub fn of(cohort: &Cohort, reads_history: bool) -> Self {
        let first_day = |patient| cohort.history(patient).next()?.day;
        let mut starts: Vec<f64> = (0..cohort.patient_count()).filter_map(first_day).collect();
        let is_staggered = !starts.is_empty() && quantile(&mut starts, 0.25) < quantile(&mut starts, 0.75);
        let calendar = is_staggered.then(|| {
            let mut days: Vec<f64> = cohort.visits().filter_map(|visit| visit.day).collect();
            let [first, last] = [0.01, 0.99].map(|share| quantile(&mut days, share) / CALENDAR_STEP);
            [first.floor(), last.floor() + 1.0].map(|steps| steps * CALENDAR_STEP)
        });
        Self { reads_history, calendar }
    }

    pub fn is_sound(&self) -> bool {
        self.calendar.is_none_or(|[first, last]| first < last && (last - first).is_finite())
    }

    /// The row, whose first entries stand where the inputs' do, and the last outcome or NaN.
    pub fn row(
        &self,
        inputs: &Inputs,
        memory: &Memory,
        past: &Past,
        context: &[f64],
        day: Option<f64>,
    ) -> (Vec<f64>, f64) {
        let mut row = inputs.row(memory, context, day);
        let mut last_outcome = None;
        if self.reads_history {
            let mut features = inputs.schema().features.iter().zip(context);
            let repeated = features.find(|(feature, value)| feature.is_last_outcome && !value.is_nan());
            last_outcome = repeated.map(|(_, &value)| value).or(past.outcome);
            row.extend([f64::from(past.outcome.is_none()), last_outcome.map_or(0.0, |outcome| inputs.reward(outcome))]);
            if inputs.treatments() <= MOST_LAST_TREATMENTS {
                row.extend((0..inputs.treatments()).map(|treatment| f64::from(past.treatment == Some(treatment))));
            }
        } else if !inputs.likelihood().is_additive() {
            // The last yes or no, of which training saw none.
            row[inputs.width - 1] = 0.0;
        }
        // Scaled to about unit variance.
        row.extend(
            self.calendar
                .map(|[first, last]| 3.5 * ((day.unwrap_or(last).clamp(first, last) - first) / (last - first) - 0.5)),
        );
        (row, last_outcome.unwrap_or(f64::NAN))
    }

    pub fn width(&self, inputs: &Inputs) -> usize {
        self.row(inputs, &inputs.start(), &Past::default(), &inputs.schema().typical_context(), None).0.len()
    }

    pub fn table(&self, cohort: &Cohort, patients: &[usize]) -> Table {
        let inputs = &Inputs::new(&cohort.schema).unclipped();
        let mut table = Table { width: self.width(inputs), ..Table::default() };
        for &patient in patients {
            let (mut memory, mut past) = (inputs.start(), Past::default());
            for (index, visit) in cohort.rows(patient).zip(cohort.history(patient)) {
                if let Some((treatment, outcome)) = visit.treatment.zip(visit.outcome) {
                    let (row, last_outcome) = self.row(inputs, &memory, &past, visit.context, visit.day);
                    table.values.extend(row);
                    table.visits.push(index);
                    table.treatments.push(treatment);
                    table.patients.push(patient);
                    table.outcomes.push(outcome);
                    table.last_outcomes.push(last_outcome);
                }
                inputs.remember(&mut memory, visit);
                past.remember(visit);
            }
        }
        table
    }
}
