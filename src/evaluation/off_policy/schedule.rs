//! Which visits count, which of them are meant to have an outcome, and what follows a history's end.

use std::ops::Range;

use super::settings::{AfterEnd, Settings};
use crate::domain::Cohort;
use crate::error::{Result, require};
use crate::limits;

/// A visit that this many patients came to, none with an outcome, was not meant to have one.
const BY_DESIGN: usize = 10;

/// When the records measure their outcome.
enum Timing {
    /// At the steps that are true here, and at any beyond.
    Steps(Vec<bool>),
    /// Once, at the end of a history of any length. For each patient, whether that outcome is known.
    AtEnd(Vec<bool>),
}

pub struct Schedule {
    /// Each patient's visits that count.
    pub counted: Vec<Range<usize>>,
    pub horizon: usize,
    pub discount: f64,
    /// The outcome of a visit that never came. `None` where histories that end early are censored.
    pub stand_in: Option<f64>,
    timing: Timing,
}

fn has_outcome(cohort: &Cohort, visit: usize) -> bool {
    cohort.visit(visit).outcome.is_some()
}

impl Timing {
    fn of(cohort: &Cohort) -> Self {
        let histories = || (0..cohort.patient_count()).map(|patient| cohort.rows(patient));
        let longest = histories().map(|visits| visits.len()).max().unwrap_or(0);
        let (mut present, mut outcomes) = (vec![0; longest], vec![0; longest]);
        for (step, visit) in histories().flat_map(Iterator::enumerate) {
            present[step] += 1;
            outcomes[step] += usize::from(has_outcome(cohort, visit));
        }
        let at_end: Vec<bool> = histories().map(|visits| has_outcome(cohort, visits.end - 1)).collect();
        let is_always_last = at_end.iter().filter(|&&known| known).count() == outcomes.iter().sum::<usize>();
        if is_always_last && outcomes.iter().filter(|&&count| count > 0).count() > 1 {
            return Self::AtEnd(at_end);
        }
        let last = outcomes.iter().rposition(|&count| count > 0).unwrap_or(0);
        let enough = BY_DESIGN.min(cohort.patient_count());
        Self::Steps((0..last).map(|step| outcomes[step] > 0 || present[step] < enough).collect())
    }

    fn is_measured(&self, step: usize) -> bool {
        match self {
            Self::Steps(measured) => measured.get(step).is_none_or(|&measured| measured),
            Self::AtEnd(_) => true,
        }
    }

    /// A patient's visits before the first one that lacks an outcome which it should have.
    fn up_to_a_gap(&self, cohort: &Cohort, patient: usize) -> Range<usize> {
        let rows = cohort.rows(patient);
        let is_due = |visit: usize| match self {
            Self::Steps(_) => self.is_measured(visit - rows.start),
            Self::AtEnd(_) => visit + 1 == rows.end,
        };
        rows.start..rows.clone().find(|&visit| is_due(visit) && !has_outcome(cohort, visit)).unwrap_or(rows.end)
    }
}

impl Schedule {
    /// Fails on settings that do not fit the cohort.
    pub fn new(cohort: &Cohort, settings: Settings) -> Result<Self> {
        let discount = settings.discount.unwrap_or(1.0);
        require!(discount > 0.0 && discount <= 1.0, "invalid_setting", "`discount` must be above 0 and at most 1");
        let stand_in = if let Some(AfterEnd::Outcome(outcome)) = settings.after_end { Some(outcome) } else { None };
        require!(
            stand_in.is_none_or(|outcome| outcome.abs() <= limits::MAGNITUDE),
            "invalid_setting",
            "`after_end` is out of range"
        );
        let patients = cohort.patient_count();
        require!(patients >= 2, "too_few_patients", "an evaluation needs two patients, and there are {patients}");

        let timing = Timing::of(cohort);
        let counted: Vec<_> = (0..patients).map(|patient| timing.up_to_a_gap(cohort, patient)).collect();
        let last_outcome = |visits: &Range<usize>| visits.clone().rposition(|visit| has_outcome(cohort, visit));
        let longest = counted.iter().filter_map(last_outcome).max().map_or(0, |step| step + 1);
        require!(longest > 0, "too_few_patients", "an evaluation needs patients with outcomes, and there are none");
        let horizon = settings.horizon.unwrap_or(longest);
        let mut schedule = Self { counted, horizon, discount, stand_in, timing };

        let least = schedule.least_horizon(longest);
        require!(
            horizon == 0 || horizon >= least,
            "invalid_setting",
            "`horizon` is {horizon}, and must reach visit {least}, where some histories have their first outcome"
        );
        let most =
            if stand_in.is_some() { limits::HISTORY_VISITS } else { longest }.min(limits::EVALUATED_VISITS / patients);
        require!(
            (least..=most).contains(&horizon),
            "invalid_setting",
            "`horizon` is {horizon}, and for this dataset must be from {least} to {most}"
        );
        for (patient, visits) in schedule.counted.iter_mut().enumerate() {
            // A final outcome that is unknown needs a step for its stand-in.
            let is_unknown = matches!(&schedule.timing, Timing::AtEnd(known) if !known[patient]);
            visits.end = visits.end.min(visits.start + horizon - usize::from(is_unknown));
        }
        schedule.check_endings(cohort, settings.after_end.is_some())?;
        Ok(schedule)
    }

    /// The shortest horizon at which every complete history has an outcome.
    pub fn least_horizon(&self, longest: usize) -> usize {
        match self.timing {
            Timing::Steps(_) => (0..longest).position(|step| self.is_measured(step)).map_or(longest, |step| step + 1),
            Timing::AtEnd(_) => longest,
        }
    }

    fn check_endings(&self, cohort: &Cohort, has_after_end: bool) -> Result<()> {
        let short = || (0..self.counted.len()).filter(|&patient| self.is_short(patient));
        let rest = |patient: usize| self.counted[patient].end..cohort.rows(patient).end;
        let resumed = short().filter(|&patient| rest(patient).any(|visit| has_outcome(cohort, visit))).count();
        if !has_after_end {
            let unmeasured = short().filter(|&patient| !rest(patient).is_empty()).count();
            let horizon = self.horizon;
            let causes = [
                (short().count() - unmeasured, format!("end before visit {horizon}")),
                (unmeasured, format!("lack an outcome by visit {horizon}")),
            ];
            let causes = causes.iter().filter(|cause| cause.0 > 0);
            let causes: Vec<_> = causes.map(|(count, cause)| format!("{count} histories {cause}")).collect();
            let stand_in = if resumed == 0 { "the outcome that each missing visit counts as, or to " } else { "" };
            require!(
                causes.is_empty(),
                "missing_parameter",
                "{}; set `after_end` to {stand_in}\"censored\"",
                causes.join(", and ")
            );
        }
        require!(
            self.stand_in.is_none() || resumed == 0,
            "missing_outcomes",
            "{resumed} histories go on after a visit without an outcome; set `after_end` to \"censored\""
        );
        Ok(())
    }

    /// Whether a visit at this step may have an outcome.
    pub fn is_measured(&self, step: usize) -> bool {
        self.timing.is_measured(step)
    }

    /// Whether some of a patient's outcomes up to the horizon are unknown.
    fn is_short(&self, patient: usize) -> bool {
        match &self.timing {
            Timing::Steps(_) => self.counted[patient].len() < self.horizon,
            Timing::AtEnd(known) => !known[patient],
        }
    }

    pub fn is_censored(&self, patient: usize) -> bool {
        self.stand_in.is_none() && self.is_short(patient)
    }

    /// What a step after a patient's counted visits adds, unless they are censored.
    pub fn outcome_after_end(&self, patient: usize, step: usize) -> f64 {
        let is_due = match &self.timing {
            Timing::Steps(_) => self.is_measured(step),
            Timing::AtEnd(known) => !known[patient] && step == self.counted[patient].len(),
        };
        self.stand_in.filter(|_| is_due).unwrap_or(0.0)
    }

    /// The discounted sum of those, from the history's end to the horizon.
    pub fn value_after_end(&self, patient: usize) -> f64 {
        let steps = self.counted[patient].len()..self.horizon;
        steps.rev().fold(0.0, |later, step| self.outcome_after_end(patient, step) + self.discount * later)
    }

    /// Each (patient, visit) that counts.
    pub fn visits(&self) -> impl Iterator<Item = (usize, usize)> {
        self.counted.iter().enumerate().flat_map(|(patient, visits)| visits.clone().map(move |visit| (patient, visit)))
    }
}
