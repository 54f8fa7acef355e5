//! The hot path: reading a patient's latest visits, and writing a change by compare-and-swap, both in batches.

use std::collections::HashSet;

use futures_util::future::{BoxFuture, FutureExt};
use sqlx::FromRow;
use unicode_normalization::UnicodeNormalization;

use super::database::{Database, Session};
use super::statement::{Statement, row, with_rows};
use super::{AuditEntry, ProgramRow, Store, audit};
use crate::error::{Result, require};
use crate::records::check_name;

/// Keeps a statement's parameters well under either database's limit.
const VISITS_A_STATEMENT: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PatientKey {
    pub program: String,
    pub name: String,
}

impl PatientKey {
    pub fn new(program: &str, name: &str) -> Result<Self> {
        check_name("patient", name)?;
        // "p1 " would be a second chart for p1, without that patient's allergies.
        require!(name.trim() == name, "invalid_name", "patient begins or ends with a space");
        // An accented letter has two spellings in Unicode.
        Ok(Self { program: program.to_owned(), name: name.nfc().collect() })
    }
}

#[derive(Debug, Clone, Default, FromRow)]
pub struct PatientRow {
    pub pseudonym: String,
    /// 0 for a patient who is not stored yet.
    pub version: i64,
    pub exclusions: String,
    /// The highest number ever given to a visit.
    pub last_visit: i64,
    pub belief_model: Option<String>,
    pub belief_through: i64,
    pub belief: Option<Vec<u8>>,
}

#[derive(Debug, Clone, Default, FromRow)]
pub struct VisitRow {
    pub visit: i64,
    #[sqlx(rename = "written_in")]
    pub version: i64,
    #[sqlx(skip)]
    pub voided: bool,
    pub at: String,
    pub context: String,
    pub treatment: Option<String>,
    pub outcome: Option<f64>,
    pub asked_in: Option<i64>,
    pub question: Option<String>,
    pub answer: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Chart {
    pub program: ProgramRow,
    pub patient: PatientRow,
    /// The visits that the stored belief does not cover, in order.
    pub recent: Vec<VisitRow>,
}

pub struct ChartChange {
    pub key: PatientKey,
    /// A first write counts only while this is the program's model, which activation may be changing freely.
    pub model: String,
    /// With the version after the one that was read.
    pub patient: PatientRow,
    pub visits: Vec<VisitRow>,
}

pub struct Write {
    change: Option<ChartChange>,
    entry: AuditEntry,
}

impl Store {
    /// `None` where there is no such program.
    pub async fn chart(&self, key: &PatientKey) -> Result<Option<Chart>> {
        self.reads.submit(key.clone()).await
    }

    /// Returns false, and changes nothing, if another write to this patient came first.
    pub async fn change_chart(&self, change: ChartChange, entry: AuditEntry) -> Result<bool> {
        self.writes.submit(Write { change: Some(change), entry }).await
    }

    /// Records something that changes no data, such as a read.
    pub async fn note(&self, entry: AuditEntry) -> Result<()> {
        self.writes.submit(Write { change: None, entry }).await.map(drop)
    }
}

#[derive(FromRow)]
struct Joined {
    position: i64,
    #[sqlx(flatten)]
    program: ProgramRow,
    #[sqlx(flatten)]
    patient: PatientRow,
    #[sqlx(flatten)]
    visit: VisitRow,
}

pub fn read<'a>(database: &'a Database, keys: &'a [PatientKey]) -> BoxFuture<'a, Result<Vec<Option<Chart>>>> {
    const SELECT: &str = ")
        SELECT asked.position, g.name, g.model, g.serving,
            coalesce(p.pseudonym, '') AS pseudonym, coalesce(p.version, 0) AS version,
            coalesce(p.exclusions, '[]') AS exclusions, coalesce(p.last_visit, 0) AS last_visit,
            p.belief_model, coalesce(p.belief_through, 0) AS belief_through, p.belief,
            coalesce(v.visit, 0) AS visit, coalesce(v.version, 0) AS written_in, coalesce(v.at, '') AS at,
            coalesce(v.context, '') AS context, v.treatment, v.outcome, v.asked_in, v.question, v.answer
        FROM asked JOIN programs g ON g.name = asked.program
        LEFT JOIN patients p ON p.program = asked.program AND p.name = asked.name
        LEFT JOIN visits v ON v.patient = p.pseudonym AND v.visit > p.belief_through AND v.voided = 0
            AND v.version = (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit)";
    async move {
        let mut session = database.read().await?;
        let asked: Vec<_> =
            (0_i64..).zip(keys).map(|(position, key)| row![position, &key.program, &key.name]).collect();
        let mut charts = vec![None; keys.len()];
        let statement = with_rows(&session, &["WITH asked (position, program, name) AS ("], asked, SELECT);
        for Joined { position, program, patient, visit } in statement.all(&mut session).await? {
            let chart = charts[position as usize].get_or_insert(Chart { program, patient, recent: Vec::new() });
            chart.recent.extend((visit.visit > 0).then_some(visit));
        }
        charts.iter_mut().flatten().for_each(|chart| chart.recent.sort_by_key(|visit| visit.visit));
        Ok(charts)
    }
    .boxed()
}

pub fn write<'a>(database: &'a Database, writes: &'a [Write]) -> BoxFuture<'a, Result<Vec<bool>>> {
    async move {
        // Of two changes to one patient, the second has lost already. The order keeps replicas from deadlocking.
        let (mut changes, mut seen) = (Vec::new(), HashSet::new());
        let mut firsts = Vec::new();
        for change in writes.iter().map(|write| write.change.as_ref()) {
            firsts.push(change.filter(|change| seen.insert(&change.key)));
            changes.extend(firsts[firsts.len() - 1]);
        }
        changes.sort_by_key(|change| (&change.key.program, &change.key.name));

        let mut session = database.writer().await?;
        let swapped: Vec<(String,)> = session.begin_with(swaps(&session, &changes)).await?;
        let swapped: HashSet<String> = swapped.into_iter().map(|(pseudonym,)| pseudonym).collect();
        let has_won = |change: &ChartChange| swapped.contains(&change.patient.pseudonym);
        changes.retain(|change| has_won(change));
        let mut insertions = visit_insertions(&session, &changes);
        let won: Vec<bool> = writes
            .iter()
            .zip(firsts)
            .map(|(write, first)| write.change.is_none() || first.is_some_and(has_won))
            .collect();
        let entries: Vec<_> = writes.iter().zip(&won).filter(|(_, won)| **won).map(|(write, _)| &write.entry).collect();
        insertions.extend((!entries.is_empty()).then(|| audit::insertion(&session, &entries)));
        session.commit_after(insertions).await?;
        Ok(won)
    }
    .boxed()
}

/// These return the pseudonyms of the patients whose version was still the one that had been read.
fn swaps(session: &Session, changes: &[&ChartChange]) -> Vec<Statement> {
    const WITH: &str = "WITH new (pseudonym, program, name, version, exclusions, last_visit,
        belief_model, belief_through, belief, model) AS (";
    const INSERT: &str = ") INSERT INTO patients
        SELECT pseudonym, program, new.name, version, exclusions, last_visit, belief_model, belief_through, belief
        FROM new JOIN programs g ON g.name = new.program WHERE g.model = new.model
        ON CONFLICT DO NOTHING RETURNING pseudonym";
    const UPDATE: &str = ") UPDATE patients SET version = new.version, exclusions = new.exclusions,
        last_visit = new.last_visit, belief_model = new.belief_model, belief_through = new.belief_through, belief = new.belief
        FROM new WHERE patients.pseudonym = new.pseudonym AND patients.version = new.version - 1
        RETURNING patients.pseudonym";
    let mut swaps = Vec::new();
    for (first_write, statement) in [(true, INSERT), (false, UPDATE)] {
        let mut rows = Vec::new();
        for ChartChange { key, model, patient, .. } in
            changes.iter().filter(|change| (change.patient.version == 1) == first_write)
        {
            let PatientRow { pseudonym, version, exclusions, last_visit, belief_model, belief_through, belief } =
                patient.clone();
            rows.push(row![
                pseudonym,
                &key.program,
                &key.name,
                version,
                exclusions,
                last_visit,
                belief_model,
                belief_through,
                belief,
                model
            ]);
        }
        swaps.extend((!rows.is_empty()).then(|| with_rows(session, &[WITH], rows, statement)));
    }
    swaps
}

fn visit_insertions(session: &Session, changes: &[&ChartChange]) -> Vec<Statement> {
    let mut rows = Vec::new();
    for ChartChange { patient, visits, .. } in changes {
        for VisitRow { visit, voided, at, context, treatment, outcome, asked_in, question, answer, .. } in
            visits.iter().cloned()
        {
            let (pseudonym, voided) = (&patient.pseudonym, i64::from(voided));
            rows.push(row![
                pseudonym,
                visit,
                patient.version,
                voided,
                at,
                context,
                treatment,
                outcome,
                asked_in,
                question,
                answer
            ]);
        }
    }
    let mut rows = rows.into_iter();
    let next = || {
        (rows.len() > 0)
            .then(|| with_rows(session, &["INSERT INTO visits"], rows.by_ref().take(VISITS_A_STATEMENT), ""))
    };
    std::iter::from_fn(next).collect()
}
