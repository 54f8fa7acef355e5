//! Charts on SQLite, a row at a time.

use std::sync::LazyLock;

use rusqlite::Connection;

use super::{Chart, ChartChange, PatientKey, PatientRow, SELECT, VisitRow, Write, add_row};
use crate::error::Result;
use crate::store::record::Cells;
use crate::store::{AuditEntry, audit};

static READ: LazyLock<String> =
    LazyLock::new(|| format!("WITH asked (position, program, name) AS (VALUES (?, ?, ?)) {SELECT}"));
const ADD_PATIENT: &str = "INSERT INTO patients VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
const SERVES: &str = "SELECT 1 FROM programs WHERE name = ? AND model = ?";
const SWAP_PATIENT: &str = "
    UPDATE patients SET version = ?, exclusions = ?, last_visit = ?, belief_model = ?, belief_through = ?, belief = ?
    WHERE pseudonym = ? AND version = ?";
const ADD_VISIT: &str = "INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
static ADD_ENTRY: LazyLock<String> = LazyLock::new(|| format!("{} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", audit::INSERT));

pub fn read(connection: &Connection, keys: &[PatientKey], charts: &mut [Option<Chart>]) -> Result<()> {
    let mut select = connection.prepare_cached(&READ)?;
    (0_i64..).zip(keys).try_for_each(|(position, key)| {
        let rows = select.query((position, &key.program, &key.name))?;
        rows.and_then(|row| add_row(charts, Cells::Sqlite(row, 0))).collect()
    })
}

pub fn write(connection: &Connection, writes: &[Write], at: &str) -> Result<Vec<bool>> {
    connection.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
    let mut add_entry = connection.prepare_cached(&ADD_ENTRY)?;
    let mut won = Vec::with_capacity(writes.len());
    for Write { change, entry: AuditEntry { actor, action, program, patient, visit, detail } } in writes {
        let has_won = change.as_ref().map_or(Ok(true), |change| swap_in(connection, change))?;
        won.push(has_won);
        if has_won {
            add_entry.execute((at, &actor.name, &actor.request, action, program, patient, visit, detail))?;
        }
    }
    connection.prepare_cached("COMMIT")?.execute([])?;
    Ok(won)
}

fn swap_in(connection: &Connection, ChartChange { key, model, patient, visits }: &ChartChange) -> Result<bool> {
    let PatientRow { pseudonym, version, exclusions, last_visit, belief_model, belief_through, belief } = patient;
    let has_won = if *version == 1 {
        let row =
            (pseudonym, &key.program, &key.name, version, exclusions, last_visit, belief_model, belief_through, belief);
        connection.prepare_cached(SERVES)?.exists((&key.program, model))?
            && connection.prepare_cached(ADD_PATIENT)?.execute(row)? == 1
    } else {
        let values = (version, exclusions, last_visit, belief_model, belief_through, belief, pseudonym, version - 1);
        connection.prepare_cached(SWAP_PATIENT)?.execute(values)? == 1
    };
    if has_won {
        let mut add = connection.prepare_cached(ADD_VISIT)?;
        for VisitRow { visit, voided, at, context, treatment, outcome, asked_in, question, answer, .. } in visits {
            add.execute((
                pseudonym, visit, version, voided, at, context, treatment, outcome, asked_in, question, answer,
            ))?;
        }
    }
    Ok(has_won)
}
