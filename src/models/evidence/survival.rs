//! For a time to an event: each treatment's curve, and the differences in risk by the horizon.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::contrasts::{self, Comparisons, Contrast};
use super::records::Records;
use super::scores::Scores;
use crate::domain::survival::{Curve, FollowUp, kaplan_meier};
use crate::domain::{Cohort, TimeToEvent};
use crate::error::Result;
use crate::models::Estimate;
use crate::numerics::significant;
use crate::progress::Progress;

const MOST_TREATMENTS: usize = 8;
/// Fewer would say little, and too much about each patient.
const LEAST_PATIENTS: usize = 20;
/// With this many patients, a treatment's own curve counts for half.
const SHRINKAGE: f64 = 100.0;

/// Kaplan and Meier's estimate, with patients weighted to resemble all those who could have had the treatment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SurvivalCurve {
    pub treatment: String,
    pub patients: usize,
    /// The share free of the event, at equal steps from 0 to the horizon.
    pub survival: Vec<Estimate>,
}

impl SurvivalCurve {
    /// Its shape is noisy with few patients, so that of all patients makes up the rest.
    pub fn shrunk_towards(&self, all: &TimeToEvent) -> Curve {
        let weight = self.patients as f64 / (self.patients as f64 + SHRINKAGE);
        let own = |step: usize| self.survival.get(step).map(|it| it.value.clamp(0.0, 1.0));
        Curve::new((0..).zip(&all.survival).map(|(step, &all)| all + weight * (own(step).unwrap_or(all) - all)))
    }
}

/// `risks` holds each visit's pseudo-outcome for the event.
pub fn risks_and_curves(
    recorded: &Cohort,
    risks: &[f64],
    is_observational: bool,
    progress: &Progress,
) -> Result<(Vec<Contrast>, Vec<SurvivalCurve>)> {
    let of_risks = &recorded.of_numbers("risk", risks.to_vec());
    let records = &Records { bounds: [Some(0.0), Some(1.0)], ..Records::of(of_risks, is_observational) };
    let Some(time) = recorded.schema.outcome.time().filter(|_| records.can_be_compared()) else {
        return Ok((contrasts::all_withheld(records), Vec::new()));
    };
    let scores = &Scores::fit(records, progress)?;
    let curve = |arm: usize| {
        let patients = records.patients_in(arm, |_| true);
        let weighted = |row: usize| {
            let visit = recorded.visit(records.rows[row].visit);
            let weight = scores.overlap(row, [arm; 2]) * scores.weight(row, arm);
            let counts = weight > 0.0 && visit.treatment == Some(records.treatments[arm]);
            Some((FollowUp::of(visit.outcome.filter(|_| counts)?), weight))
        };
        let points = kaplan_meier((0..records.rows.len()).filter_map(weighted).collect(), time.event_horizon);
        let estimate =
            |[share, error]: [f64; 2]| Estimate::new(share, error).map(|it| significant(it.clamp(0.0, 1.0), 3));
        let survival = points.into_iter().map(estimate).collect();
        (patients >= LEAST_PATIENTS).then(|| SurvivalCurve { treatment: records.name_of(arm), patients, survival })
    };
    let curves = (0..records.treatments.len().min(MOST_TREATMENTS)).filter_map(curve).collect();
    // An E-value is on the main contrast.
    Ok((Comparisons::of(scores).contrasts(false), curves))
}
