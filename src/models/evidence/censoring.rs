//! Pseudo-outcomes for censored times, whose mean for any kind of patient is what it would be without censoring.
//!
//! ```text
//! pseudo-outcome = m₀ + Σₖ (mₖ₊₁ − mₖ) / Gₖ      over the intervals k that the patient was followed through
//! ```
//!
//! mₖ is the outcome expected of a patient who enters interval k, or the outcome itself once it is known. Gₖ is their
//! chance of being followed that far. It is right if either model is (Rubin and van der Laan, 2007), and where nobody
//! is censored the sum is the outcome itself.

use std::borrow::Cow;

use rayon::prelude::*;

use super::folds::Folds;
use super::hazards::{Exposure, Hazards};
use super::learner::Learner;
use super::records::Records;
use crate::domain::Cohort;
use crate::domain::survival::FollowUp;
use crate::error::Result;
use crate::numerics::Moments;
use crate::progress::Progress;

const INTERVALS: usize = 64;
/// Where patients are less likely than this to be followed, the model of events makes up the rest.
const LEAST_FOLLOWED: f64 = 0.1;

pub struct Completion<'a> {
    /// Each time to an event has become a pseudo-outcome for the time free of it, up to its horizon.
    pub cohort: Cow<'a, Cohort>,
    /// Where the main outcome is such a time, each visit's pseudo-outcome for the event by the horizon.
    pub risks: Option<Vec<f64>>,
}

impl<'a> Completion<'a> {
    pub fn of(recorded: &'a Cohort, progress: &Progress) -> Result<Self> {
        let mut completion = Self { cohort: Cow::Borrowed(recorded), risks: None };
        for (index, outcome) in recorded.schema.outcomes().enumerate() {
            let Some(time) = outcome.time() else { continue };
            let (times, risks) = pseudo_outcomes(&recorded.of_outcome(index), time.event_horizon, progress)?;
            completion.cohort.to_mut().set_outcomes(index, times);
            completion.risks = completion.risks.or((index == 0).then_some(risks));
        }
        Ok(completion)
    }
}

/// The ends of intervals that hold equally many records' ends. The last is the horizon.
fn interval_ends(follow_ups: &[FollowUp], horizon: f64) -> Vec<f64> {
    let mut times = Vec::from_iter(follow_ups.iter().map(|it| it.time).filter(|&time| time < horizon));
    times.sort_unstable_by(f64::total_cmp);
    let mut ends =
        Vec::from_iter(times.chunks(times.len().div_ceil(INTERVALS).max(1)).map(|some| some[some.len() - 1]));
    ends.dedup();
    ends.push(horizon);
    ends
}

/// To the event, in each interval, and to censoring, which comes just before one.
fn exposures(FollowUp { time, event }: FollowUp, ends: &[f64]) -> [Exposure; 2] {
    let passed = match event {
        true => ends.partition_point(|&end| end < time),
        // A censored time is moved to the nearer end of its interval.
        false => {
            let whole = ends.partition_point(|&end| end <= time);
            let start = whole.checked_sub(1).map_or(0.0, |before| ends[before]);
            whole + usize::from(ends.get(whole).is_some_and(|&end| time > f64::midpoint(start, end)))
        }
    };
    let ends_early = passed < ends.len();
    [
        Exposure { steps: passed + usize::from(event && ends_early), fails: event && ends_early },
        Exposure { steps: passed + usize::from(ends_early), fails: !event && ends_early },
    ]
}

/// For each visit, those for the time and for the risk.
fn pseudo_outcomes(cohort: &Cohort, horizon: f64, progress: &Progress) -> Result<(Vec<f64>, Vec<f64>)> {
    // A visit of no known treatment teaches nothing about treatments, so a rough value serves.
    let mut times = Vec::from_iter(cohort.outcomes(0).into_iter().map(|it| cohort.schema.outcome.completed(it, None)));
    let mut risks = vec![f64::NAN; times.len()];
    let records = &Records::of_each_visit(cohort);
    if records.rows.is_empty() {
        return Ok((times, risks));
    }
    let follow_ups = Vec::from_iter(records.rows.iter().map(|row| FollowUp::of(row.outcome)));
    let ends = &interval_ends(&follow_ups, horizon);
    let (to_event, to_censoring): (Vec<_>, Vec<_>) = follow_ups.iter().map(|&it| exposures(it, ends).into()).unzip();
    let mut event_times = vec![Moments::default(); ends.len()];
    for (follow_up, exposure) in follow_ups.iter().zip(&to_event).filter(|it| it.1.fails) {
        event_times[exposure.steps - 1].add(follow_up.time);
    }

    let (learner, folds) = (&Learner::new(records, progress), &Folds::new(records, 0));
    let learner = to_censoring.iter().any(|it: &Exposure| it.fails).then_some(learner);
    let fit = |exposures| Hazards::fit(records, exposures, ends.len(), learner, folds);
    let (events, censoring) = rayon::join(|| fit(&to_event), || fit(&to_censoring));
    let (events, censoring) = (events?, censoring?);

    let of_row = |row: usize| {
        // The time and the risk that are expected on entering each interval.
        let mut expected = vec![[horizon, 0.0]; ends.len() + 1];
        for step in (0..ends.len()).rev() {
            let (passing, failed) = (events.passing(row, step), [event_times[step].mean, 1.0]);
            expected[step] = [0, 1].map(|it| passing * expected[step + 1][it] + (1.0 - passing) * failed[it]);
        }
        let (Exposure { steps, fails }, mut sums, mut followed) = (to_event[row], expected[0], 1.0_f64);
        if fails {
            expected[steps] = [follow_ups[row].time, 1.0];
        }
        for step in 0..steps {
            followed = (followed * censoring.passing(row, step)).max(LEAST_FOLLOWED);
            sums = [0, 1].map(|it| sums[it] + (expected[step + 1][it] - expected[step][it]) / followed);
        }
        sums
    };
    let by_row: Vec<[f64; 2]> = (0..records.rows.len()).into_par_iter().map(of_row).collect();
    records.rows.iter().zip(by_row).for_each(|(row, own)| [times[row.visit], risks[row.visit]] = own);
    Ok((times, risks))
}
