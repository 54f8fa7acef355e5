//! Reading a time with its event column, and noticing one that is about to be read as a plain number.

use super::outcomes::{Read, yeses};
use super::values::Reader;
use crate::domain::survival::{FollowUp, STEPS, kaplan_meier};
use crate::domain::{Cohort, OutcomeKind, TimeToEvent, Warning, fold, yes_or_no};
use crate::error::{Result, listed, quoted, require};
use crate::ingest::outcomes::Declaration;
use crate::ingest::table::column::Column;
use crate::ingest::table::labels::Labels;
use crate::numerics::{Moments, quantile};

/// By the default horizon, at least this share of patients would still be followed had they had no event.
const FOLLOWED: f64 = 0.2;

/// A title's letters, without its unit.
fn letters(title: &str) -> String {
    fold(title).chars().take_while(|letter| !"([".contains(*letter)).filter(|letter| letter.is_alphabetic()).collect()
}

pub fn sounds_like_a_time(title: &str) -> bool {
    let title = letters(title);
    ["time", "day", "week", "month", "year", "surv", "follow", "duration"].iter().any(|part| title.contains(part))
        || ["t", "td", "tte", "fu", "os", "pfs", "dfs", "rfs", "aval", "stop"].contains(&title.as_str())
}

pub fn sounds_like_an_event(title: &str) -> bool {
    let title = letters(title);
    // Smoking and marriage have a status too.
    let of_what = title.strip_suffix("status").or(title.strip_suffix("stat"));
    ["event", "death", "dead", "died", "cens", "cnsr", "recur", "relaps", "progress"]
        .iter()
        .any(|it| title.contains(it))
        || of_what
            .is_some_and(|it| ["", "f", "fu", "vital", "surv", "survival", "os", "pfs", "dfs", "rfs"].contains(&it))
        || ["delta", "alive", "fail", "failure"].contains(&title.as_str())
}

/// Refuses an undeclared outcome that may be a time of follow-up. `suspects` are the columns that sound like an event.
pub fn check_not_a_time(declared: &Declaration, outcomes: &[f64], suspects: &[Column]) -> Result<()> {
    let may_be_times = outcomes.iter().all(|&it| it >= 0.0 || it.is_nan()) && outcomes.iter().any(|&it| it > 1.0);
    if declared.kind.is_some() || !sounds_like_a_time(declared.name) || !may_be_times {
        return Ok(());
    }
    let events = suspects.iter().filter(|column| (1..=6).contains(&Labels::read(column).values.len()));
    let (events, prefix) = (Vec::from_iter(events.map(|column| &column.name)), &declared.prefix);
    require!(
        events.is_empty(),
        "ambiguous_outcome",
        "{} looks like a time of follow-up, and {} like the event that ends it; if so, set `event` to {prefix}that \
         column, so that censored times are not taken for events; if not, set `outcome_type` to {prefix}number",
        quoted(declared.name),
        listed(events)
    );
    Ok(())
}

/// Where several values count as censoring, one of them may have been meant as the event.
pub fn several_censorings(declared: &Declaration, event: &Column) -> Option<Warning> {
    let labels = Labels::read(event);
    let censored = labels.values.iter().zip(yeses(&labels, event, declared).ok()?).filter(|it| !it.1).map(|it| it.0);
    let censored = Vec::from_iter(censored);
    let detail = || format!("in {}, all of {} count as censored", quoted(&event.name), listed(&censored));
    (censored.len() > 1).then(|| Warning::new("censored_values", detail()))
}

/// Refuses a table that copies each patient's one time to all their visits, which would count it many times.
pub fn check_not_repeated(cohort: &Cohort) -> Result<()> {
    for (index, outcome) in cohort.schema.outcomes().enumerate().filter(|it| it.1.time().is_some()) {
        let pairs = cohort.steps().filter_map(|(a, b)| a.outcome_at(index).zip(b.outcome_at(index)));
        let repeated: Moments = pairs.map(|(a, b)| f64::from(a.abs() == b.abs())).collect();
        require!(
            repeated.mean < 0.9 || repeated.count < 10.0,
            "repeated_time",
            "{} is the same at each of a patient's visits, so one event would count many times; keep it at the first",
            quoted(&outcome.name)
        );
    }
    Ok(())
}

/// The time by which nine in ten records have ended, or sooner if few would still be followed; two digits, rounded down.
fn default_horizon(follow_ups: &[FollowUp]) -> f64 {
    let mut times = Vec::from_iter(follow_ups.iter().map(|it| it.time).filter(|&time| time > 0.0));
    let latest = if times.is_empty() { 1.0 } else { quantile(&mut times, 0.9).max(1e-9) };
    let reversed = follow_ups.iter().map(|&it| (FollowUp { event: !it.event, ..it }, 1.0));
    // At the last step, a study that ends on one day has censored everyone.
    let followed = &kaplan_meier(reversed.collect(), latest)[1..STEPS];
    let steps = followed.iter().position(|[share, _]| *share < FOLLOWED).map_or(STEPS, |steps| steps.max(1));
    let horizon = latest * steps as f64 / STEPS as f64;
    let digits = 1 - horizon.log10().floor() as i32;
    let power = 10_f64.powi(digits.abs());
    if digits >= 0 { (horizon * power + 1e-9).floor() / power } else { (horizon / power + 1e-9).floor() * power }
}

impl Reader<'_> {
    pub(super) fn time_to_event(&self, declared: &Declaration, column: &Column, event: &Column) -> Result<Read> {
        let (times, labels, name) = (self.measurements(column)?, Labels::read(event), quoted(&event.name));
        let has_only_noes = labels.values.iter().all(|it| yes_or_no(it) == Some(false)) && declared.positive.is_empty();
        require!(!has_only_noes, "invalid_outcome", "column {name} has no event");
        // Some tables mark an event with 1 under such a name, and others a censored time.
        let is_two_faced = ["cens", "cnsr", "alive", "survive", "lost", "ltfu", "free"]
            .iter()
            .any(|part| letters(&event.name).contains(part));
        require!(
            !declared.positive.is_empty() || !is_two_faced && labels.values.iter().all(|it| yes_or_no(it).is_some()),
            "invalid_outcome",
            "set `positive` to {}the values of {name} that mean the event; it holds {}",
            declared.prefix,
            listed(&labels.values)
        );
        let yeses = yeses(&labels, event, declared)?;
        let mut outcomes = labels.mapped(|label| f64::from(yeses[label]));
        for (row, (outcome, &time)) in outcomes.iter_mut().zip(&times).enumerate() {
            if time < 0.0 {
                return Err(column.fault("invalid_outcome", &self.lines, row, "is a negative time"));
            }
            if time.is_nan() && *outcome == 1.0 {
                return Err(event.fault("missing_time", &self.lines, row, "is an event without a time"));
            }
            if outcome.is_nan() && !time.is_nan() && !yeses.contains(&false) {
                let complaint = "is empty, and no row says that a time was censored; fill in those that were";
                return Err(event.fault("invalid_outcome", &self.lines, row, complaint));
            }
            let is_known = !(time + *outcome).is_nan();
            *outcome = if is_known { FollowUp { time, event: *outcome == 1.0 }.outcome() } else { f64::NAN };
        }
        let follow_ups = Vec::from_iter(outcomes.iter().filter(|it| !it.is_nan()).map(|&it| FollowUp::of(it)));
        let horizon = declared.horizon.unwrap_or_else(|| default_horizon(&follow_ups));
        let ends = || follow_ups.iter().map(|it| it.time);
        let is_open = |it: &FollowUp| !it.event && it.time < horizon;
        require!(
            ends().any(|end| end >= horizon) || !follow_ups.iter().any(is_open),
            "invalid_parameter",
            "`event_horizon` is {horizon}, and nobody in {} was followed for so long",
            quoted(&column.name)
        );
        let has_events = follow_ups.iter().any(|it| it.event && it.time <= horizon);
        require!(has_events, "invalid_outcome", "{name} has no event by {horizon}; set a later `event_horizon`");
        Ok((OutcomeKind::TimeToEvent(TimeToEvent::new(&event.name, horizon)), outcomes))
    }
}
