//! Charts on Postgres: a batch is one statement, with an array for each column.

use std::collections::HashSet;
use std::sync::LazyLock;

use sqlx::PgConnection;

use super::{Chart, PatientKey, SELECT, Write, add_row};
use crate::error::Result;
use crate::store::record::Cells;

static READ: LazyLock<String> = LazyLock::new(|| {
    format!(
        "WITH asked AS (
            SELECT place - 1 AS position, program, name FROM unnest($1, $2) WITH ORDINALITY AS keys (program, name, place)
        ) {SELECT}"
    )
});

/// Returns the pseudonyms of the patients whose version was still the one that had been read.
const WRITE: &str = "
    WITH new AS NOT MATERIALIZED (
        SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
            AS new (pseudonym, program, name, version, exclusions, last_visit, belief_model, belief_through, belief, model)
    ), added AS (
        INSERT INTO patients
        SELECT pseudonym, program, name, version, exclusions, last_visit, belief_model, belief_through, belief
        FROM new WHERE version = 1 AND model = (SELECT g.model FROM programs g WHERE g.name = new.program)
        ON CONFLICT DO NOTHING RETURNING pseudonym
    ), swapped AS (
        UPDATE patients SET version = new.version, exclusions = new.exclusions, last_visit = new.last_visit,
            belief_model = new.belief_model, belief_through = new.belief_through, belief = new.belief
        FROM new WHERE new.version > 1 AND patients.pseudonym = new.pseudonym AND patients.version = new.version - 1
        RETURNING patients.pseudonym
    ), won AS (
        SELECT pseudonym FROM added UNION ALL SELECT pseudonym FROM swapped
    ), added_visits AS (
        INSERT INTO visits SELECT * FROM unnest($11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21) AS visits (patient)
        WHERE patient = ANY (ARRAY (SELECT pseudonym FROM won))
    ), added_entries AS (
        INSERT INTO audit (at, actor, request, action, program, patient, visit, detail)
        SELECT $22, actor, request, action, program, patient, visit, detail
        FROM unnest($23, $24, $25, $26, $27, $28, $29, $30)
            AS entries (actor, request, action, program, patient, visit, detail, changed)
        WHERE changed IS NULL OR changed = ANY (ARRAY (SELECT pseudonym FROM won))
    )
    SELECT pseudonym FROM won";

fn column<'a, Row, T>(rows: &'a [Row], cell: impl Fn(&'a Row) -> T) -> Vec<T> {
    rows.iter().map(cell).collect()
}

pub async fn read(connection: &mut PgConnection, keys: &[PatientKey], charts: &mut [Option<Chart>]) -> Result<()> {
    let select = sqlx::query(READ.as_str()).bind(column(keys, |key| &key.program)).bind(column(keys, |key| &key.name));
    select.fetch_all(connection).await?.iter().try_for_each(|row| add_row(charts, Cells::Postgres(row, 0)))
}

pub async fn write(connection: &mut PgConnection, writes: &[Write], at: &str) -> Result<Vec<bool>> {
    // Of two changes to one patient, the second has lost already. The order keeps replicas from deadlocking.
    let mut seen = HashSet::new();
    let is_first: Vec<bool> =
        writes.iter().map(|write| write.change.as_ref().is_none_or(|change| seen.insert(&change.key))).collect();
    let firsts: Vec<&Write> =
        writes.iter().zip(&is_first).filter(|(_, first)| **first).map(|(write, _)| write).collect();
    let mut changes: Vec<_> = firsts.iter().flat_map(|write| &write.change).collect();
    changes.sort_by_key(|change| (&change.key.program, &change.key.name));
    let visits: Vec<_> =
        changes.iter().flat_map(|change| change.visits.iter().map(|visit| (&change.patient, visit))).collect();

    let statement = sqlx::query_scalar(WRITE)
        .bind(column(&changes, |change| &change.patient.pseudonym))
        .bind(column(&changes, |change| &change.key.program))
        .bind(column(&changes, |change| &change.key.name))
        .bind(column(&changes, |change| change.patient.version))
        .bind(column(&changes, |change| &change.patient.exclusions))
        .bind(column(&changes, |change| change.patient.last_visit))
        .bind(column(&changes, |change| change.patient.belief_model.as_deref()))
        .bind(column(&changes, |change| change.patient.belief_through))
        .bind(column(&changes, |change| change.patient.belief.as_deref()))
        .bind(column(&changes, |change| &change.model))
        .bind(column(&visits, |(patient, _)| &patient.pseudonym))
        .bind(column(&visits, |(_, row)| row.visit))
        .bind(column(&visits, |(patient, _)| patient.version))
        .bind(column(&visits, |(_, row)| i64::from(row.voided)))
        .bind(column(&visits, |(_, row)| &row.at))
        .bind(column(&visits, |(_, row)| &row.context))
        .bind(column(&visits, |(_, row)| row.treatment.as_deref()))
        .bind(column(&visits, |(_, row)| row.outcome))
        .bind(column(&visits, |(_, row)| row.asked_in))
        .bind(column(&visits, |(_, row)| row.question.as_deref()))
        .bind(column(&visits, |(_, row)| row.answer.as_deref()))
        .bind(at)
        .bind(column(&firsts, |write| &*write.entry.actor.name))
        .bind(column(&firsts, |write| write.entry.actor.request.as_deref()))
        .bind(column(&firsts, |write| write.entry.action))
        .bind(column(&firsts, |write| write.entry.program.as_deref()))
        .bind(column(&firsts, |write| write.entry.patient.as_deref()))
        .bind(column(&firsts, |write| write.entry.visit))
        .bind(column(&firsts, |write| write.entry.detail.as_deref()))
        .bind(column(&firsts, |write| write.change.as_ref().map(|change| &*change.patient.pseudonym)));
    let won: Vec<String> = statement.fetch_all(connection).await?;
    let has_won = |write: &Write| write.change.as_ref().is_none_or(|change| won.contains(&change.patient.pseudonym));
    Ok(writes.iter().zip(is_first).map(|(write, is_first)| is_first && has_won(write)).collect())
}
