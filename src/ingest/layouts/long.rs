//! From named columns to a cohort: each patient's rows, in order.

use rayon::prelude::*;

use super::roles::{OutcomeColumns, Roles};
use super::times_to_event::{check_not_a_time, check_not_repeated, several_censorings};
use super::values::{Reader, holds_bands};
use crate::domain::{Cohort, Feature, Outcome, Schema, Visit, Warning, check_name, position};
use crate::error::{Error, Result, listed, quoted, require};
use crate::ingest::outcomes::Declaration;
use crate::ingest::room::Room;
use crate::ingest::table::column::Column;
use crate::ingest::table::labels::Labels;
use crate::ingest::{ColumnMapping, Format, OutcomeAt};
use crate::limits;

#[derive(Debug)]
pub struct Reading {
    pub cohort: Cohort,
    pub warnings: Vec<Warning>,
}

pub fn read(bytes: impl AsRef<[u8]>, mapping: &ColumnMapping, format: &Format, room: Room) -> Result<Reading> {
    mapping.treatment_names()?;
    let declared = mapping.declarations()?;
    let (roles, reader) = Roles::read(bytes, mapping, &declared, format, room)?;
    let read_outcome = |(declared, columns): (&Declaration, &OutcomeColumns)| {
        let (outcome, values) = reader.outcome(declared, &columns.values, columns.event.as_ref())?;
        check_not_a_time(declared, &values, &roles.suspects).map(|()| (outcome, values))
    };
    let read_treatments = || roles.treatment.iter().map(Labels::read).reduce(Labels::joined).expect("one is required");
    let ((order, treatments, of_cells), values) = rayon::join(
        || (Order::of(&roles, &reader), read_treatments(), bounds(&roles)),
        || -> Result<_> {
            let features: Vec<_> =
                roles.features.par_iter().with_max_len(1).map(|column| reader.feature(column)).collect();
            let outcomes: Vec<_> = declared.iter().zip(&roles.outcomes).map(read_outcome).collect::<Result<_>>()?;
            Ok((outcomes, features.into_iter().collect::<Result<Vec<_>>>()?))
        },
    );
    let (order, (outcomes, features)) = (order?, values?);
    let (mut secondary, outcomes): (Vec<Outcome>, Vec<Vec<f64>>) = outcomes.into_iter().unzip();
    let (mut features, mut contexts): (Vec<Feature>, Vec<Vec<f64>>) = features.into_iter().unzip();
    let is_name: Vec<bool> = treatments.values.iter().map(|name| check_name("", name).is_ok()).collect();
    let propensities = roles.propensity.as_ref().map(|column| reader.propensities(column)).transpose()?;

    if let Some(row) = treatments.rows.iter().position(|given| given.is_some_and(|given| !is_name[given as usize])) {
        let complaint = format!("is longer than {} characters, or holds a control character", limits::NAME_CHARS);
        return Err(roles.treatment[0].fault("invalid_name", &reader.lines, row, &complaint));
    }
    let column = quoted(&roles.treatment[0].name);
    require!(!treatments.values.is_empty(), "too_few_treatments", "column {column} names no treatment");
    let censorings = declared
        .iter()
        .zip(&roles.outcomes)
        .filter_map(|(it, columns)| several_censorings(it, columns.event.as_ref()?));
    let of_cells = Vec::from_iter(of_cells.into_iter().chain(censorings));
    drop(roles);
    let measured_before = mapping.outcome_at == Some(OutcomeAt::NextVisit);
    if measured_before {
        features.extend(secondary.iter().map(Outcome::as_feature));
        contexts.extend(outcomes.iter().cloned());
    }
    let reference = mapping.reference.as_deref().map(|name| named_treatment(&treatments.values, name)).transpose()?;
    let outcome = secondary.remove(0);
    let schema = Schema { secondary, reference, ..Schema::new(treatments.values, outcome, features) };
    schema.check()?;

    let (mut cohort, mut context, mut seen) = (Cohort::new(schema, false), Vec::new(), Vec::new());
    cohort.reserve(order.rows.len());
    for history in order.rows.chunk_by(|&a, &b| order.patients[a] == order.patients[b]) {
        let (visits, line, most) = (history.len(), reader.lines[history[0]], limits::HISTORY_VISITS);
        require!(
            visits <= most,
            "history_too_long",
            "the patient of row {line} has {visits} visits; the limit is {most}"
        );
        for (index, &row) in history.iter().enumerate() {
            context.clear();
            context.extend(contexts.iter().map(|column| column[row]));
            let outcome_row = if measured_before { history.get(index + 1) } else { Some(&row) };
            seen.clear();
            seen.extend(outcomes.iter().map(|column| outcome_row.map_or(f64::NAN, |&row| column[row])));
            let visit = Visit {
                context: &context,
                day: order.days.as_ref().map(|days| days[row]),
                treatment: treatments.rows[row].map(|treatment| treatment as usize),
                outcome: Some(seen[0]).filter(|outcome| !outcome.is_nan()),
                secondary: &seen[1..],
            };
            cohort.push(visit, propensities.as_ref().map(|propensities| propensities[row]));
        }
        cohort.end_patient();
    }
    drop(contexts);
    let cohort = cohort.summarised();
    require!(
        cohort.support().iter().any(|&visits| visits > 0),
        "no_outcomes",
        "no visit has both a treatment and an outcome"
    );
    check_not_repeated(&cohort)?;
    let warnings = [gaps(&cohort), of_cells].concat();
    Ok(Reading { cohort, warnings })
}

fn named_treatment(treatments: &[String], name: &str) -> Result<String> {
    let detail = || format!("`reference` is {}, and the treatments are {}", quoted(name), listed(treatments));
    let found = position(treatments.iter(), name).ok_or_else(|| Error::invalid("invalid_parameter", detail()))?;
    Ok(treatments[found].clone())
}

/// The rows sorted by patient and time.
struct Order {
    rows: Vec<usize>,
    patients: Vec<u32>,
    days: Option<Vec<f64>>,
}

impl Order {
    fn of(roles: &Roles, reader: &Reader) -> Result<Self> {
        let lines = &reader.lines;
        for column in roles.patient.iter().chain(&roles.time) {
            if let Some(row) = column.cells().position(|cell| cell.is_none()) {
                return Err(column.fault(
                    "missing_key",
                    lines,
                    row,
                    "is empty, and every row needs its patient and time",
                ));
            }
        }
        let patients: Vec<u32> = match roles.patient.iter().map(Labels::read).reduce(Labels::joined) {
            Some(labels) => labels.rows.into_iter().flatten().collect(),
            None => (0..lines.len() as u32).collect(),
        };
        let times = roles.time.iter().map(|column| reader.time(column)).collect::<Result<Vec<_>>>()?;
        let compare = |&a: &usize, &b: &usize| {
            let by_patient = patients[a].cmp(&patients[b]);
            times.iter().fold(by_patient, |order, time| order.then_with(|| time.values[a].total_cmp(&time.values[b])))
        };
        let mut rows: Vec<usize> = (0..lines.len()).collect();
        rows.par_sort_by(compare);
        if let Some(pair) = rows.windows(2).find(|pair| !times.is_empty() && compare(&pair[0], &pair[1]).is_eq()) {
            let (first, second) = (lines[pair[0]], lines[pair[1]]);
            let detail =
                format!("rows {first} and {second} have the same patient and time; remove one, or repeat `time`");
            return Err(Error::invalid("duplicate_visit", detail));
        }
        let days = times.first().and_then(|time| Some((time.days_a_unit?, &time.values)));
        let days = days.map(|(unit, values)| values.iter().map(|value| value * unit).collect());
        Ok(Self { rows, patients, days })
    }
}

fn counted(code: &str, count: usize, what: &str) -> Option<Warning> {
    (count > 0).then(|| Warning::new(code, format!("{count} {what}")))
}

fn gaps(cohort: &Cohort) -> Vec<Warning> {
    let visits_with = |gap: fn(&Visit) -> bool| cohort.visits().filter(gap).count();
    let of_visits = [
        counted("missing_outcomes", visits_with(|visit| visit.outcome.is_none()), "visits have no outcome"),
        counted(
            "missing_treatments",
            visits_with(|visit| visit.treatment.is_none()),
            "visits name no treatment, and count as `other`",
        ),
    ];
    let empty = cohort.schema.features.iter().filter(|feature| feature.missing == 1.0);
    let of_features =
        empty.map(|feature| Warning::new("empty_feature", format!("{} has no values", quoted(&feature.name))));
    let of_secondary = (1..).zip(&cohort.schema.secondary).filter_map(|(index, outcome)| {
        let missing = cohort.visits().filter(|visit| visit.outcome_at(index).is_none()).count();
        counted("missing_outcomes", missing, &format!("visits have no {}", quoted(&outcome.name)))
    });
    of_visits.into_iter().flatten().chain(of_secondary).chain(of_features).collect()
}

fn bounds(roles: &Roles) -> Vec<Warning> {
    let of_column = |column: &Column| {
        let bounds = column.cells().flatten().filter(|cell| cell.starts_with(['<', '>', '≤', '≥'])).count();
        counted(
            "bounded_values",
            bounds,
            &format!("cells of {} give a bound; numbers are read as that bound", quoted(&column.name)),
        )
    };
    // In UTF-8 both ≤ and ≥ begin with E2 89.
    let may_hold_one = |column: &&Column| column.holds_either(*b"<>") || column.holds_either([0xE2, 0x89]);
    roles
        .features
        .iter()
        .chain(roles.outcomes.iter().map(|it| &it.values))
        .filter(may_hold_one)
        .filter(|column| !holds_bands(column))
        .filter_map(of_column)
        .collect()
}
