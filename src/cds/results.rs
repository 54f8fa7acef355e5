//! Features and outcomes from a record. What cannot be trusted is left out, with a note.

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp, Unit};
use serde_json::Value;

use super::fhir::{Resource, moment};
use super::mapping::{Measure, OutcomeSource, Source};
use super::prefetch::HealthRecord;
use crate::domain::{Feature, Outcome};
use crate::error::{listed, quoted};

const FINAL: [&str; 3] = ["final", "amended", "corrected"];
const DAY: SignedDuration = SignedDuration::from_hours(24);
/// A card says so when it uses a result that is older.
const OLD_DAYS: i32 = 365;

/// A value, or the end of a sentence on why there is none.
type Read = Result<Value, String>;

impl Measure {
    /// `None` where the Observation is of something else.
    fn read(&self, observation: &Resource) -> Option<Read> {
        // A panel's value is in one of its components.
        let mut parts = observation.component.iter().chain(observation.component.is_empty().then_some(observation));
        let part = parts.find(|part| part.code.is_among(&self.codes) && part.modifier_extension.is_empty());
        let has_value = observation.value_quantity.is_some() || observation.value_codeable_concept.is_some();
        let part = part.or((has_value && observation.code.is_among(&self.codes)).then_some(observation))?;
        let unreadable = || "has no value that the mapping can read".to_owned();
        Some(match (&part.value_quantity, &part.value_codeable_concept, part.value_integer) {
            (Some(quantity), ..) if quantity.comparator.is_some() && !self.bounds => Err("is only a bound".to_owned()),
            (Some(quantity), ..) => {
                quantity.value.ok_or_else(unreadable).and_then(|number| self.in_model_units(number, quantity.unit()))
            }
            (_, Some(answer), _) => self
                .values
                .iter()
                .find(|(code, _)| answer.is(code))
                .map(|(_, value)| value.as_str().into())
                .ok_or_else(unreadable),
            (.., Some(count)) => self.in_model_units(count as f64, "1"),
            _ => part.value_boolean.map(Value::from).ok_or_else(unreadable),
        })
    }

    fn in_model_units(&self, number: f64, unit: &str) -> Read {
        let factor = self
            .units
            .get(unit)
            .ok_or_else(|| format!("is in {}, and not in {}", quoted(unit), listed(self.units.keys())))?;
        let number = if self.log10 { (number * factor).log10() } else { number * factor };
        if number.is_finite() { Ok(number.into()) } else { Err("is out of range".to_owned()) }
    }
}

impl HealthRecord<'_> {
    /// A measure's results, oldest first. Of those that tie, the one that was listed first comes last.
    fn results(&self, measure: &Measure, statuses: &[&str]) -> Vec<(Option<Timestamp>, Read)> {
        let own =
            self.observations.iter().rev().filter(|result| result.has_status(statuses) && result.focus.is_empty());
        let mut results: Vec<_> =
            own.filter_map(|result| Some((result.observed_at(), measure.read(result)?))).collect();
        results.sort_by_key(|&(at, _)| at);
        results
    }

    /// A feature's value, and when it was measured. An older result never stands in for an unusable latest one.
    pub fn value(
        &self,
        feature: &Feature,
        source: &Source,
        now: Timestamp,
        notes: &mut Vec<String>,
    ) -> Option<(Option<Timestamp>, Value)> {
        let (at, read) = match source {
            Source::Age {} => {
                let [born, today] = [moment(self.patient?.birth_date.as_ref()?)?, now]
                    .map(|moment| Offset::UTC.to_datetime(moment).date());
                (None, Ok(born.until((Unit::Year, today)).ok().filter(|age| !age.is_negative())?.get_years().into()))
            }
            Source::Gender { values } => (None, Ok(values.get(self.patient?.gender.as_ref()?)?.as_str().into())),
            Source::Observation(measure) => {
                let oldest = measure.max_age_days.map(|days| now - DAY * i32::from(days));
                // A date without a time may be the clinic's today and still our tomorrow.
                self.results(measure, &FINAL).into_iter().rfind(|(at, _)| (oldest..=Some(now + DAY)).contains(at))?
            }
        };
        let far = |_| "is far outside what the model saw in training, or of the wrong type".to_owned();
        let checked = read.and_then(|value| feature.check(&value, &[]).map(|()| value).map_err(far));
        let remark = match &checked {
            Err(why) => Some(format!("{why}, so it was not used")),
            Ok(_) => at.filter(|&at| at < now - DAY * OLD_DAYS).map(|at| format!("is from {}", at.strftime("%F"))),
        };
        notes.extend(remark.map(|remark| format!("The latest result for {} {remark}.", quoted(&feature.name))));
        Some((at, checked.ok()?))
    }

    /// The first result that came long enough after `since`, and its time, if it is usable.
    pub fn outcome(
        &self,
        source: &OutcomeSource,
        outcome: &Outcome,
        since: Timestamp,
        now: Timestamp,
    ) -> Option<(Timestamp, Value)> {
        let earliest = since.checked_add(DAY.mul_f64(source.after_days)).ok()?;
        let (at, read) = self
            .results(&source.measure, &FINAL)
            .into_iter()
            .find(|&(at, _)| Some(earliest) < at && at <= Some(now))?;
        at.zip(read.ok().filter(|value| outcome.read("", value, &[]).is_ok()))
    }

    /// Whether the record holds this outcome only as a result that was entered in error.
    pub fn has_withdrawn(&self, source: &OutcomeSource, outcome: &Outcome, recorded: f64) -> bool {
        let holds_it = |statuses| {
            let mut values = self.results(&source.measure, statuses).into_iter().filter_map(|(_, read)| read.ok());
            values.any(|value| outcome.read("", &value, &[]).is_ok_and(|value| value == recorded))
        };
        holds_it(&["entered-in-error"]) && !holds_it(&FINAL)
    }
}
