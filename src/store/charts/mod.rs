//! The hot path: reading a patient's latest visits, and writing a change by compare-and-swap.
//!
//! A statement costs SQLite a function call and Postgres a round trip, so one takes a batch row by row and the other
//! takes it whole.

mod postgres;
mod sqlite;

use futures_util::future::{BoxFuture, FutureExt};
use tokio::task::block_in_place;
use unicode_normalization::UnicodeNormalization;

use super::database::{Connection, Database};
use super::failure::in_time;
use super::record::{Cells, Record, record};
use super::{AuditEntry, ProgramRow, Store};
use crate::error::{Result, require};
use crate::limits;
use crate::records::check_name;

/// For each row of `asked`, one row for each recent visit, or one with visit 0.
const SELECT: &str = "
    SELECT asked.position, coalesce(v.visit, 0), coalesce(v.version, 0), coalesce(v.at, ''), coalesce(v.context, ''),
        v.treatment, v.outcome, v.asked_in, v.question, v.answer, g.name, g.model, g.serving,
        coalesce(p.pseudonym, ''), coalesce(p.version, 0), coalesce(p.exclusions, '[]'), coalesce(p.last_visit, 0),
        p.belief_model, coalesce(p.belief_through, 0), p.belief
    FROM asked JOIN programs g ON g.name = asked.program
    LEFT JOIN patients p ON p.program = asked.program AND p.name = asked.name
    LEFT JOIN visits v ON v.patient = p.pseudonym AND v.visit > p.belief_through AND v.voided = 0
        AND v.version = (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit)";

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

#[derive(Debug, Clone, Default)]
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
record!(PatientRow { pseudonym, version, exclusions, last_visit, belief_model, belief_through, belief });

#[derive(Debug, Clone, Default)]
pub struct VisitRow {
    pub visit: i64,
    pub version: i64,
    pub voided: bool,
    pub at: String,
    pub context: String,
    pub treatment: Option<String>,
    pub outcome: Option<f64>,
    pub asked_in: Option<i64>,
    pub question: Option<String>,
    pub answer: Option<String>,
}
record!(VisitRow { visit, version, at, context, treatment, outcome, asked_in, question, answer, ..Self::default() });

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
        // A batch saves Postgres round trips, and would save SQLite nothing.
        match self.database.is_sqlite() {
            true => in_time(limits::DATABASE_TIME, read(&self.database, std::slice::from_ref(key)))
                .await
                .map(|mut charts| charts.remove(0)),
            false => self.reads.submit(key.clone()).await,
        }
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

/// Adds a row of [`SELECT`] to the chart at its position.
fn add_row(charts: &mut [Option<Chart>], mut cells: Cells) -> Result<()> {
    let (position, visit) = <(i64, VisitRow)>::read(&mut cells)?;
    let recent = match &mut charts[position as usize] {
        Some(chart) => &mut chart.recent,
        none => {
            let (program, patient) = Record::read(&mut cells)?;
            &mut none.insert(Chart { program, patient, recent: Vec::new() }).recent
        }
    };
    if visit.visit > 0 {
        recent.insert(recent.partition_point(|earlier| earlier.visit < visit.visit), visit);
    }
    Ok(())
}

pub fn read<'a>(database: &'a Database, keys: &'a [PatientKey]) -> BoxFuture<'a, Result<Vec<Option<Chart>>>> {
    async move {
        let (mut session, mut charts) = (database.glance().await?, vec![None; keys.len()]);
        let result = match session.start() {
            // A few lookups that wait for no lock are quicker than handing this thread's other work away.
            (Connection::Sqlite(connection), _) => sqlite::read(connection, keys, &mut charts),
            (Connection::Postgres(connection), patience) => {
                in_time(patience, postgres::read(connection, keys, &mut charts)).await
            }
        };
        session.finish(result).map(|()| charts)
    }
    .boxed()
}

/// Commits them together, and says of each whether it won. One that lost leaves nothing behind.
pub fn write<'a>(database: &'a Database, writes: &'a [Write]) -> BoxFuture<'a, Result<Vec<bool>>> {
    async move {
        let (mut session, at) = (database.writer().await?, crate::ids::now().to_string());
        // A small commit is over sooner than this thread's other work could be handed away.
        let is_small = matches!(writes, [only] if only.change.as_ref().is_none_or(|change| change.visits.len() <= 1));
        let result = match session.start() {
            (Connection::Sqlite(connection), _) if is_small => sqlite::write(connection, writes, &at),
            (Connection::Sqlite(connection), _) => block_in_place(|| sqlite::write(connection, writes, &at)),
            (Connection::Postgres(connection), patience) => {
                in_time(patience, postgres::write(connection, writes, &at)).await
            }
        };
        session.finish(result)
    }
    .boxed()
}
