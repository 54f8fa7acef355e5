//! Charts on Postgres: a batch is one statement, with an array for each column.

use std::collections::HashSet;
use std::sync::LazyLock;

use sqlx::PgConnection;

use super::batch::{Batch, ChartRow, SELECT, Write};
use crate::error::Result;
use crate::store::tables::rows::PatientKey;

static READ: LazyLock<String> = LazyLock::new(|| {
    format!(
        "WITH asked AS (
            SELECT place - 1 AS position, program, name, folded
            FROM unnest($1, $2, $3) WITH ORDINALITY AS keys (program, name, folded, place)
        ) {}",
        *SELECT
    )
});

/// Returns the pseudonyms of the patients whose version, and whose program's revision, were still as they had been read.
const WRITE: &str = "
    WITH new AS NOT MATERIALIZED (
        SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) AS new (
            pseudonym, program, name, folded, unconfirmed, version, exclusions, exclude, exclude_through, last_visit,
            belief_model, belief_through, belief, weights, revision
        ) WHERE revision = (SELECT g.revision FROM programs g WHERE g.name = new.program)
    ), added AS (
        INSERT INTO patients (
            pseudonym, program, name, folded, unconfirmed, version, exclusions, exclude, exclude_through, last_visit,
            belief_model, belief_through, belief, weights
        ) SELECT pseudonym, program, name, folded, unconfirmed, version, exclusions, exclude, exclude_through, last_visit,
            belief_model, belief_through, belief, weights
        FROM new WHERE version = 1 ON CONFLICT DO NOTHING RETURNING pseudonym
    ), swapped AS (
        UPDATE patients SET version = new.version, exclusions = new.exclusions, exclude = new.exclude,
            exclude_through = new.exclude_through, last_visit = new.last_visit,
            belief_model = new.belief_model, belief_through = new.belief_through, belief = new.belief, weights = new.weights
        FROM new WHERE new.version > 1 AND patients.pseudonym = new.pseudonym AND patients.version = new.version - 1
        RETURNING patients.pseudonym
    ), won AS (
        SELECT pseudonym FROM added UNION ALL SELECT pseudonym FROM swapped
    ), added_visits AS (
        INSERT INTO visits (
            patient, visit, version, voided, at, undated, context, treatment, outcome, event, outcomes, asked_in, question, answer
        )
        SELECT * FROM unnest($16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29) AS visits (patient)
        WHERE patient = ANY (ARRAY (SELECT pseudonym FROM won))
    ), added_entries AS (
        INSERT INTO audit (at, actor, request, action, program, patient, visit, detail)
        SELECT $30, actor, request, action, program, patient, visit, detail
        FROM unnest($31, $32, $33, $34, $35, $36, $37, $38)
            AS entries (actor, request, action, program, patient, visit, detail, changed)
        WHERE changed IS NULL OR changed = ANY (ARRAY (SELECT pseudonym FROM won))
    )
    SELECT pseudonym FROM won";

fn column<'a, Row, T>(rows: &'a [Row], cell: impl Fn(&'a Row) -> T) -> Vec<T> {
    rows.iter().map(cell).collect()
}

pub async fn read(connection: &mut PgConnection, keys: &[PatientKey]) -> Result<Vec<ChartRow>> {
    let select = sqlx::query_as(READ.as_str())
        .bind(column(keys, |key| &key.program))
        .bind(column(keys, |key| &key.name))
        .bind(column(keys, |key| &key.folded));
    Ok(select.fetch_all(connection).await?)
}

/// Returns the pseudonyms of the changes that won.
pub async fn write(connection: &mut PgConnection, batch: &Batch<'_>) -> Result<HashSet<String>> {
    let (changes, writes): (_, &[&Write]) = (&batch.changes, &batch.candidates);
    let visits: Vec<_> =
        changes.iter().flat_map(|change| change.visits.iter().map(|visit| (&change.patient, visit))).collect();
    let statement = sqlx::query_scalar(WRITE)
        .bind(column(changes, |change| &change.patient.pseudonym))
        .bind(column(changes, |change| &change.key.program))
        .bind(column(changes, |change| &change.key.name))
        .bind(column(changes, |change| &change.key.folded))
        .bind(column(changes, |change| change.unconfirmed()))
        .bind(column(changes, |change| change.patient.version))
        .bind(column(changes, |change| &change.patient.exclusions))
        .bind(column(changes, |change| &change.patient.exclude))
        .bind(column(changes, |change| change.patient.exclude_through))
        .bind(column(changes, |change| change.patient.last_visit))
        .bind(column(changes, |change| change.patient.belief_model.as_deref()))
        .bind(column(changes, |change| change.patient.belief_through))
        .bind(column(changes, |change| change.patient.belief.as_deref()))
        .bind(column(changes, |change| change.patient.weights.as_deref()))
        .bind(column(changes, |change| change.revision))
        .bind(column(&visits, |(patient, _)| &patient.pseudonym))
        .bind(column(&visits, |(_, row)| row.visit))
        .bind(column(&visits, |(patient, _)| patient.version))
        .bind(column(&visits, |(_, row)| i64::from(row.voided)))
        .bind(column(&visits, |(_, row)| &row.at))
        .bind(column(&visits, |(_, row)| i64::from(row.undated)))
        .bind(column(&visits, |(_, row)| &row.context))
        .bind(column(&visits, |(_, row)| row.treatment.as_deref()))
        .bind(column(&visits, |(_, row)| row.outcome))
        .bind(column(&visits, |(_, row)| row.event.map(i64::from)))
        .bind(column(&visits, |(_, row)| row.outcomes.as_deref()))
        .bind(column(&visits, |(_, row)| row.asked_in))
        .bind(column(&visits, |(_, row)| row.question.as_deref()))
        .bind(column(&visits, |(_, row)| row.answer.as_deref()))
        .bind(crate::ids::now().to_string())
        .bind(column(writes, |write| &*write.entry.actor.name))
        .bind(column(writes, |write| write.entry.actor.request.as_deref()))
        .bind(column(writes, |write| write.entry.action))
        .bind(column(writes, |write| write.entry.program.as_deref()))
        .bind(column(writes, |write| write.entry.patient.as_deref()))
        .bind(column(writes, |write| write.entry.visit))
        .bind(column(writes, |write| write.entry.detail.as_deref()))
        .bind(column(writes, |write| write.change.as_ref().map(|change| &*change.patient.pseudonym)));
    let won: Vec<String> = statement.fetch_all(connection).await?;
    Ok(won.into_iter().collect())
}
