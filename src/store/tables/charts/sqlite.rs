//! Charts on SQLite: a batch is a few statements, with a row of values for each item.

use std::collections::HashSet;

use super::batch::{Batch, ChartChange, ChartRow, SELECT};
use crate::error::Result;
use crate::store::driver::{Session, Statement, row, with_rows};
use crate::store::tables::audit;
use crate::store::tables::rows::{PatientKey, PatientRow, VisitRow};

/// Within SQLite's limit of 32,766 parameters.
const VISITS_A_STATEMENT: usize = 250;

const NEW: &str = "WITH new (
    pseudonym, program, name, folded, unconfirmed, version, exclusions, exclude, exclude_through, last_visit,
    belief_model, belief_through, belief, weights, revision) AS (";
/// This and `SWAP` return the pseudonyms of the patients whose version, and whose program's revision, were still as
/// they had been read.
const ADD: &str = ") INSERT INTO patients (
        pseudonym, program, name, folded, unconfirmed, version, exclusions, exclude, exclude_through, last_visit,
        belief_model, belief_through, belief, weights
    ) SELECT pseudonym, program, name, folded, unconfirmed, version, exclusions, exclude, exclude_through, last_visit,
        belief_model, belief_through, belief, weights
    FROM new WHERE revision = (SELECT g.revision FROM programs g WHERE g.name = new.program)
    ON CONFLICT DO NOTHING RETURNING pseudonym";
const SWAP: &str = ") UPDATE patients SET version = new.version, exclusions = new.exclusions, exclude = new.exclude,
        exclude_through = new.exclude_through, last_visit = new.last_visit,
        belief_model = new.belief_model, belief_through = new.belief_through, belief = new.belief, weights = new.weights
    FROM new WHERE patients.pseudonym = new.pseudonym AND patients.version = new.version - 1
        AND new.revision = (SELECT g.revision FROM programs g WHERE g.name = new.program)
    RETURNING patients.pseudonym";
const ADD_VISITS: &str = "INSERT INTO visits
    (patient, visit, version, voided, at, undated, context, treatment, outcome, event, outcomes, asked_in, question, answer)";

pub async fn read(session: &mut Session, keys: &[PatientKey]) -> Result<Vec<ChartRow>> {
    let asked: Vec<_> =
        (0_i64..).zip(keys).map(|(position, key)| row![position, &key.program, &key.name, &key.folded]).collect();
    let select =
        with_rows(session, "WITH asked (position, program, name, folded) AS (", asked, &format!(") {}", *SELECT));
    select.all(session).await
}

/// Returns the pseudonyms of the changes that won.
pub async fn write(mut session: Session, batch: &Batch<'_>) -> Result<HashSet<String>> {
    let swaps = swaps(&session, &batch.changes);
    let swapped: HashSet<String> = session.begin_with(swaps).await?.into_iter().map(|(pseudonym,)| pseudonym).collect();
    let winners: Vec<_> = batch.outcomes(&swapped).filter(|(_, won)| *won).map(|(write, _)| write).collect();
    let mut insertions = visit_insertions(&session, winners.iter().flat_map(|write| &write.change));
    let entries: Vec<_> = winners.iter().map(|write| &write.entry).collect();
    insertions.extend((!entries.is_empty()).then(|| audit::insertion(&session, &entries)));
    session.commit_after(insertions).await.map(|()| swapped)
}

fn swaps(session: &Session, changes: &[&ChartChange]) -> Vec<Statement> {
    let values = |change: &ChartChange| {
        let PatientKey { program, name, folded } = &change.key;
        let PatientRow {
            pseudonym,
            version,
            exclusions,
            exclude,
            exclude_through,
            last_visit,
            belief_model,
            belief_through,
            belief,
            weights,
        } = change.patient.clone();
        row![
            pseudonym,
            program,
            name,
            folded,
            change.unconfirmed(),
            version,
            exclusions,
            exclude,
            exclude_through,
            last_visit,
            belief_model,
            belief_through,
            belief,
            weights,
            change.revision
        ]
    };
    let (new, known): (Vec<_>, Vec<_>) = changes.iter().copied().partition(|change| change.patient.version == 1);
    let groups = [(new, ADD), (known, SWAP)].into_iter().filter(|(changes, _)| !changes.is_empty());
    groups.map(|(changes, statement)| with_rows(session, NEW, changes.into_iter().map(values), statement)).collect()
}

fn visit_insertions<'a>(session: &Session, changes: impl Iterator<Item = &'a ChartChange>) -> Vec<Statement> {
    let values = |&(patient, visit): &(&PatientRow, &VisitRow)| {
        let VisitRow {
            visit,
            voided,
            at,
            undated,
            context,
            treatment,
            outcome,
            event,
            outcomes,
            asked_in,
            question,
            answer,
            ..
        } = visit.clone();
        let PatientRow { pseudonym, version, .. } = patient;
        row![
            pseudonym, visit, *version, voided, at, undated, context, treatment, outcome, event, outcomes, asked_in,
            question, answer
        ]
    };
    let visits: Vec<_> =
        changes.flat_map(|change| change.visits.iter().map(|visit| (&change.patient, visit))).collect();
    visits.chunks(VISITS_A_STATEMENT).map(|some| with_rows(session, ADD_VISITS, some.iter().map(values), "")).collect()
}
