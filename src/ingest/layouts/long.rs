//! From named columns to a cohort: each patient's rows, in order.

use rayon::prelude::*;

use super::values::Reader;
use crate::domain::{Cohort, Feature, Schema, Visit, Warning, check_name, fold, position};
use crate::error::{Error, Result, listed, quoted, require};
use crate::ingest::formats::with_text;
use crate::ingest::mapping::split_list;
use crate::ingest::room::Room;
use crate::ingest::table::cells::read_cells;
use crate::ingest::table::column::Column;
use crate::ingest::table::header::Header;
use crate::ingest::table::labels::Labels;
use crate::ingest::{ColumnMapping, Format, OutcomeAt};
use crate::limits;

#[derive(Debug)]
pub struct Reading {
    pub cohort: Cohort,
    pub warnings: Vec<Warning>,
}

/// The table's columns by role.
struct Roles {
    patient: Vec<Column>,
    time: Vec<Column>,
    treatment: Vec<Column>,
    propensity: Option<Column>,
    outcome: Column,
    features: Vec<Column>,
}

pub fn read(bytes: impl AsRef<[u8]>, mapping: &ColumnMapping, format: &Format, room: Room) -> Result<Reading> {
    let (roles, reader) = Roles::read(bytes, mapping, format, room)?;
    let read_treatments = || roles.treatment.iter().map(Labels::read).reduce(Labels::joined).expect("one is required");
    let ((order, treatments, of_cells), values) = rayon::join(
        || (Order::of(&roles, &reader), read_treatments(), bounds(&roles)),
        || -> Result<_> {
            let features: Vec<_> =
                roles.features.par_iter().with_max_len(1).map(|column| reader.feature(column)).collect();
            Ok((reader.outcome(&roles.outcome)?, features.into_iter().collect::<Result<Vec<_>>>()?))
        },
    );
    let (order, ((outcome, outcomes), features)) = (order?, values?);
    let (mut features, mut contexts): (Vec<Feature>, Vec<Vec<f64>>) = features.into_iter().unzip();
    let is_name: Vec<bool> = treatments.values.iter().map(|name| check_name("", name).is_ok()).collect();
    let propensities = roles.propensity.as_ref().map(|column| reader.propensities(column)).transpose()?;

    if let Some(row) = treatments.rows.iter().position(|given| given.is_some_and(|given| !is_name[given as usize])) {
        let complaint = format!("is longer than {} characters, or holds a control character", limits::NAME_CHARS);
        return Err(roles.treatment[0].fault("invalid_name", &reader.lines, row, &complaint));
    }
    let column = quoted(&roles.treatment[0].name);
    require!(!treatments.values.is_empty(), "too_few_treatments", "column {column} names no treatment");
    drop(roles);
    let measured_before = mapping.outcome_at == Some(OutcomeAt::NextVisit);
    if measured_before {
        features.push(outcome.as_feature());
        contexts.push(outcomes.clone());
    }
    let reference = mapping.reference.as_deref().map(|name| named_treatment(&treatments.values, name)).transpose()?;
    let schema = Schema { treatments: treatments.values, outcome, features, log_gap: None, reference };
    schema.check()?;

    let (mut cohort, mut context) = (Cohort::new(schema, false), Vec::new());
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
            let visit = Visit {
                context: &context,
                day: order.days.as_ref().map(|days| days[row]),
                treatment: treatments.rows[row].map(|treatment| treatment as usize),
                outcome: outcome_row.map(|&row| outcomes[row]).filter(|outcome| !outcome.is_nan()),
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
    let warnings = [gaps(&cohort), of_cells].concat();
    Ok(Reading { cohort, warnings })
}

fn named_treatment(treatments: &[String], name: &str) -> Result<String> {
    let detail = || format!("`reference` is {}, and the treatments are {}", quoted(name), listed(treatments));
    let found = position(treatments.iter(), name).ok_or_else(|| Error::invalid("invalid_parameter", detail()))?;
    Ok(treatments[found].clone())
}

impl Roles {
    fn read<'a>(
        bytes: impl AsRef<[u8]>,
        mapping: &'a ColumnMapping,
        format: &'a Format,
        room: Room,
    ) -> Result<(Self, Reader<'a>)> {
        let (treatment, (outcome, _)) = (mapping.treatment_names()?, mapping.outcome_and_goal()?);
        let mut features = mapping.feature_names()?;
        if mapping.outcome_at == Some(OutcomeAt::NextVisit) {
            // It joins the context in any case.
            features.retain(|name| fold(name) != fold(outcome));
        }
        let most = limits::FEATURES;
        require!(
            features.len() <= most,
            "too_many_features",
            "there are {} features; the limit is {most}",
            features.len()
        );
        require!(
            treatment.iter().all(|name| fold(name) != fold(outcome)),
            "invalid_parameter",
            "`treatment` and `outcome` name the same column"
        );
        for name in &features {
            let after_choosing =
                treatment.iter().map(String::as_str).chain([outcome]).any(|role| fold(role) == fold(name));
            require!(
                !after_choosing,
                "leaking_feature",
                "{} is the treatment or outcome, so it cannot be a feature",
                quoted(name)
            );
        }
        let keys = mapping.patient.iter().chain(&mapping.time).chain(treatment).chain(&mapping.propensity);
        let names: Vec<&str> = keys.map(String::as_str).chain([outcome]).chain(features.iter().copied()).collect();
        let cells = with_text(bytes.as_ref(), format, room, |text| {
            let header = Header::naming(&names, text)?;
            let places: Vec<_> = names.iter().map(|&name| Ok((name, header.place(name)?))).collect::<Result<_>>()?;
            read_cells(text, &header, &places, room)
        })?;
        // Each form of a large table is let go once the next is made.
        drop(bytes);
        let reader = Reader::new(mapping, format, &cells);
        let mut columns = cells.columns.into_iter();
        let mut roles = Self {
            patient: columns.by_ref().take(mapping.patient.len()).collect(),
            time: columns.by_ref().take(mapping.time.len()).collect(),
            treatment: columns.by_ref().take(treatment.len()).collect(),
            propensity: mapping.propensity.as_ref().and_then(|_| columns.next()),
            outcome: columns.next().expect("the outcome was asked for"),
            features: columns.collect(),
        };
        roles.apply(mapping)?;
        Ok((roles, reader))
    }

    /// Hands out the codes for missing values, and checks that `categorical` names features.
    fn apply(&mut self, mapping: &ColumnMapping) -> Result<()> {
        let unknown = |parameter: &str, name: &str| {
            Error::invalid("unknown_column", format!("`{parameter}` names {}, which is not a feature", quoted(name)))
        };
        let is_feature = |name: &str| self.features.iter().any(|column| column.is_named(name));
        let lists = mapping.categorical.iter().filter(|list| !is_feature(list));
        if let Some(name) = lists.flat_map(|list| split_list(list)).find(|name| !is_feature(name)) {
            return Err(unknown("categorical", name));
        }
        for entry in mapping.missing.iter().flat_map(|list| split_list(list)) {
            let mut columns = self.features.iter_mut().chain([&mut self.outcome]);
            match entry.rsplit_once(':') {
                Some((name, code)) => {
                    let column = columns.find(|column| column.is_named(name));
                    column.ok_or_else(|| unknown("missing", name))?.count_as_missing(code.trim());
                }
                None => columns.for_each(|column| column.count_as_missing(entry)),
            }
        }
        Ok(())
    }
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
    of_visits.into_iter().flatten().chain(of_features).collect()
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
    roles.features.iter().chain([&roles.outcome]).filter(may_hold_one).filter_map(of_column).collect()
}
