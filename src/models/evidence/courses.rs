//! Outcomes and dropout by treatment, as they were observed.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::Cohort;
use crate::models::Estimate;
use crate::numerics::{Moments, quantile};

const MOST_TREATMENTS: usize = 8;
const MOST_VISITS: usize = 24;
/// Fewer would say little, and too much about each patient.
const LEAST_PATIENTS: f64 = 10.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Course {
    pub treatment: String,
    /// The patients who started on it.
    pub patients: usize,
    /// The share of them with fewer outcomes than the upper quartile of all patients have.
    pub dropout: f64,
    /// Not adjusted for anything.
    pub outcomes: Vec<VisitMean>,
}

/// The mean outcome of those who had the treatment at a visit, counted from 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct VisitMean {
    pub visit: usize,
    #[serde(flatten)]
    pub estimate: Estimate,
}

pub fn of(cohort: &Cohort) -> Vec<Course> {
    let (schema, support) = (&cohort.schema, cohort.support());
    let count = |patient: usize| cohort.history(patient).filter(|visit| visit.outcome.is_some()).count() as f64;
    let usual = quantile(&mut Vec::from_iter((0..cohort.patient_count()).map(count)), 0.75).max(1.0);
    let mut dropouts = vec![Moments::default(); support.len()];
    let mut outcomes = vec![[Moments::default(); MOST_VISITS]; support.len()];
    for patient in 0..cohort.patient_count() {
        if let Some(first) = cohort.history(patient).find_map(|visit| visit.treatment) {
            dropouts[first].add(f64::from(count(patient) < usual));
        }
        for (number, visit) in cohort.history(patient).take(MOST_VISITS).enumerate() {
            visit.treatment.zip(visit.outcome).inspect(|&(given, outcome)| outcomes[given][number].add(outcome));
        }
    }
    let mut commonest = Vec::from_iter((0..support.len()).filter(|&treatment| support[treatment] > 0));
    commonest.sort_by_key(|&treatment| std::cmp::Reverse(support[treatment]));
    commonest.truncate(MOST_TREATMENTS);
    commonest.sort_unstable();
    let mean = |(visit, moments): (usize, &Moments)| VisitMean {
        visit,
        estimate: if schema.outcome.likelihood().is_additive() { moments.into() } else { wilson(moments) },
    };
    let course = |treatment: usize| Course {
        treatment: schema.treatments[treatment].clone(),
        patients: dropouts[treatment].count as usize,
        dropout: dropouts[treatment].mean,
        outcomes: (1..).zip(&outcomes[treatment]).filter(|(_, it)| it.count >= LEAST_PATIENTS).map(mean).collect(),
    };
    commonest.into_iter().map(course).collect()
}

/// Wilson's interval for a share, which has a width even without events.
fn wilson(&Moments { count, mean, .. }: &Moments) -> Estimate {
    let added = 1.96_f64.powi(2);
    let centre = (count * mean + added / 2.0) / (count + added);
    let standard_error = (count * mean * (1.0 - mean) + added / 4.0).sqrt() / (count + added);
    Estimate { value: mean, ..Estimate::new(centre, standard_error).map(|end| end.clamp(0.0, 1.0)) }
}
