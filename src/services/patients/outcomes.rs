//! A visit's outcomes: from what callers send to what is stored, and on to a schema's numbers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::survival::FollowUp;
use crate::domain::{Outcome, Schema};
use crate::error::{Error, Result, quoted, require};
use crate::json;
use crate::store::VisitRow;

/// By name.
pub type SecondaryOutcomes = BTreeMap<String, Value>;

/// A secondary outcome that is a time to an event.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Timed {
    outcome: Value,
    event: bool,
}

fn read_secondary(outcome: &Outcome, value: &Value, confirmed: &[String]) -> Result<f64> {
    let field = &format!("outcomes.{}", outcome.name);
    if outcome.time().is_none() {
        return outcome.read(field, value, confirmed);
    }
    let shape = |_| Error::invalid("wrong_type", format!(r#"{field} must be like {{"outcome": 120, "event": false}}"#));
    let Timed { outcome: time, event } = Timed::deserialize(value).map_err(shape)?;
    Ok(FollowUp { time: outcome.read(field, &time, confirmed)?, event }.outcome())
}

fn show_secondary(outcome: &Outcome, number: f64) -> Value {
    match outcome.time() {
        Some(_) => serde_json::json!(Timed { outcome: outcome.show(number), event: FollowUp::of(number).event }),
        None => outcome.show(number),
    }
}

pub(super) fn stored_secondary(row: &VisitRow) -> Result<SecondaryOutcomes> {
    row.outcomes.as_deref().map_or(Ok(SecondaryOutcomes::new()), json::read)
}

/// A null clears an outcome, even one of an earlier model.
pub(super) fn merge_secondary(
    row: &mut VisitRow,
    sent: &SecondaryOutcomes,
    schema: &Schema,
    confirmed: &[String],
) -> Result<()> {
    let mut all = stored_secondary(row)?;
    for (name, value) in sent {
        if value.is_null() && all.remove(name).is_some() {
            continue;
        }
        let outcome = &schema.secondary[schema.secondary_outcome("outcomes", name)?];
        match value {
            Value::Null => all.remove(&outcome.name),
            _ => all.insert(outcome.name.clone(), show_secondary(outcome, read_secondary(outcome, value, confirmed)?)),
        };
    }
    row.outcomes = (!all.is_empty()).then(|| json::write(&all));
    Ok(())
}

/// For a visit that is entered whole. What it has already needs no check, and may be of an earlier model.
pub(super) fn enter_secondary(
    row: &mut VisitRow,
    sent: &SecondaryOutcomes,
    before: Option<&VisitRow>,
    schema: &Schema,
    confirmed: &[String],
) -> Result<()> {
    let (mut kept, mut new) = (before.map_or(Ok(SecondaryOutcomes::new()), stored_secondary)?, sent.clone());
    let is_same = |a: &Value, b: &Value| a == b || a.is_number() && a.as_f64() == b.as_f64();
    kept.retain(|name, value| sent.get(name).is_some_and(|sent| is_same(sent, value)));
    new.retain(|name, _| !kept.contains_key(name));
    row.outcomes = Some(json::write(&kept));
    merge_secondary(row, &new, schema, confirmed)
}

pub(super) fn check_together(row: &VisitRow, schema: &Schema) -> Result<()> {
    if row.event.is_some() {
        let name = quoted(&schema.outcome.name);
        require!(
            schema.outcome.time().is_some(),
            "invalid_field",
            "event is for a time to an event, and {name} is none"
        );
        require!(row.outcome.is_some(), "missing_time", "event needs the time in outcome");
    }
    let has_outcomes = row.outcome.is_some() || row.outcomes.is_some();
    require!(
        row.treatment.is_some() || !has_outcomes,
        "missing_treatment",
        "an outcome needs the treatment that was given"
    );
    Ok(())
}

/// As a `Visit` holds it. A time without `event` says only that none came sooner, as a censored one does.
pub(super) fn main_outcome(row: &VisitRow, schema: &Schema) -> Option<f64> {
    let timed = |time| FollowUp { time, event: row.event == Some(true) }.outcome();
    if schema.outcome.time().is_some() { row.outcome.map(timed) } else { row.outcome }
}

/// As a `Visit` holds them. A value that this schema cannot read is missing.
pub(super) fn secondary_outcomes(row: &VisitRow, schema: &Schema) -> Result<Vec<f64>> {
    let stored = stored_secondary(row)?;
    let read = |outcome: &Outcome| {
        read_secondary(outcome, stored.get(&outcome.name)?, std::slice::from_ref(&outcome.name)).ok()
    };
    Ok(schema.secondary.iter().map(|outcome| read(outcome).unwrap_or(f64::NAN)).collect())
}

/// One for each of the schema's outcomes.
pub fn recorded_outcomes(row: &VisitRow, schema: &Schema) -> Result<Vec<Option<f64>>> {
    let secondary = secondary_outcomes(row, schema)?.into_iter().map(|it| (!it.is_nan()).then_some(it));
    Ok([main_outcome(row, schema)].into_iter().chain(secondary).collect())
}
