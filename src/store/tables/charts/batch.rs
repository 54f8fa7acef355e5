//! What both databases read and write for a batch of charts.

use std::collections::HashSet;
use std::sync::LazyLock;

use sqlx::FromRow;

use crate::store::tables::rows::{AuditEntry, Chart, IS_CURRENT, PatientKey, PatientRow, ProgramRow, VisitRow};

/// For each row of `asked`, one [`ChartRow`] for each recent visit, or one with visit 0.
pub static SELECT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT asked.position, g.name, g.model, g.serving, g.dropped, g.revision,
            coalesce(p.pseudonym, '') AS pseudonym, coalesce(p.version, 0) AS version,
            coalesce(p.exclusions, '[]') AS exclusions, coalesce(p.exclude, '[]') AS exclude,
            coalesce(p.exclude_through, 0) AS exclude_through, p.weights, coalesce(p.last_visit, 0) AS last_visit,
            p.belief_model, coalesce(p.belief_through, 0) AS belief_through, p.belief,
            coalesce(v.visit, 0) AS visit, coalesce(v.version, 0) AS written_in, coalesce(v.at, '') AS at,
            coalesce(v.undated, 0) = 1 AS undated, coalesce(v.context, '') AS context,
            v.treatment, v.outcome, v.event = 1 AS event, v.outcomes, v.asked_in, v.question, v.answer,
            CASE WHEN p.pseudonym IS NULL THEN
                (SELECT t.name FROM patients t WHERE t.program = asked.program AND t.folded = asked.folded LIMIT 1)
            END AS twin
        FROM asked CROSS JOIN programs g
        LEFT JOIN patients p ON p.program = asked.program AND p.name = asked.name
        LEFT JOIN visits v ON v.patient = p.pseudonym AND v.visit > p.belief_through AND {IS_CURRENT}
        WHERE g.name = asked.program"
    )
});

#[derive(FromRow)]
pub struct ChartRow {
    position: i64,
    #[sqlx(flatten)]
    program: ProgramRow,
    #[sqlx(flatten)]
    patient: PatientRow,
    #[sqlx(flatten)]
    visit: VisitRow,
    twin: Option<String>,
}

/// The chart at each position, or `None` where there is no such program.
pub fn charts(count: usize, rows: Vec<ChartRow>) -> Vec<Option<Chart>> {
    let mut charts = vec![None; count];
    for ChartRow { position, program, patient, visit, twin } in rows {
        let chart = charts[position as usize].get_or_insert(Chart { program, patient, recent: Vec::new(), twin });
        chart.recent.extend((visit.visit > 0).then_some(visit));
    }
    charts.iter_mut().flatten().for_each(|chart| chart.recent.sort_by_key(|visit| visit.visit));
    charts
}

pub struct ChartChange {
    pub key: PatientKey,
    /// The program's, as it was read. A switch checks patients and their exclusions, and no change may slip past that.
    pub revision: i64,
    /// Whether a new patient is known to have a near twin.
    pub has_twin: bool,
    /// With the version after the one that was read.
    pub patient: PatientRow,
    pub visits: Vec<VisitRow>,
}

impl ChartChange {
    /// Part of a unique key, in which nulls never clash: of two twins that arrive together, one loses.
    pub(super) fn unconfirmed(&self) -> Option<i64> {
        (!self.has_twin).then_some(1)
    }
}

pub struct Write {
    pub(super) change: Option<ChartChange>,
    pub(super) entry: AuditEntry,
}

pub struct Batch<'a> {
    writes: &'a [Write],
    /// For each write. Of two changes to one patient, the second has lost already.
    contends: Vec<bool>,
    pub candidates: Vec<&'a Write>,
    /// Those of the contenders, in an order that keeps replicas from deadlocking.
    pub changes: Vec<&'a ChartChange>,
}

impl<'a> Batch<'a> {
    pub fn new(writes: &'a [Write]) -> Self {
        let mut seen = HashSet::new();
        let contends: Vec<bool> =
            writes.iter().map(|write| write.change.as_ref().is_none_or(|change| seen.insert(&change.key))).collect();
        let candidates: Vec<&Write> = writes.iter().zip(&contends).filter(|pair| *pair.1).map(|pair| pair.0).collect();
        let mut changes: Vec<_> = candidates.iter().flat_map(|write| &write.change).collect();
        changes.sort_by_key(|change| (&change.key.program, &change.key.folded, &change.key.name));
        Self { writes, contends, candidates, changes }
    }

    /// Each write, and whether it won, given the pseudonyms whose swap succeeded.
    pub fn outcomes(&self, swapped: &HashSet<String>) -> impl Iterator<Item = (&'a Write, bool)> {
        self.writes.iter().zip(&self.contends).map(|(write, &contends)| {
            (write, contends && write.change.as_ref().is_none_or(|change| swapped.contains(&change.patient.pseudonym)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Actor;

    fn write(name: Option<&str>) -> Write {
        let change = name.map(|name| ChartChange {
            key: PatientKey::new("program", name).unwrap(),
            revision: 0,
            has_twin: false,
            patient: PatientRow { pseudonym: name.to_owned(), ..PatientRow::default() },
            visits: Vec::new(),
        });
        Write { change, entry: Actor::startup().did("read") }
    }

    #[test]
    fn a_note_always_wins_and_a_second_change_to_a_patient_never_does() {
        let writes = [Some("b"), None, Some("a"), Some("b")].map(write);
        let batch = Batch::new(&writes);
        assert_eq!(batch.changes.iter().map(|change| &change.key.name).collect::<Vec<_>>(), ["a", "b"]);
        let won: Vec<bool> = batch.outcomes(&HashSet::from(["b".to_owned()])).map(|(_, won)| won).collect();
        assert_eq!(won, [true, true, false, false]);
    }
}
