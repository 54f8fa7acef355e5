//! All SQL, for SQLite and Postgres alike.

mod audit;
mod batches;
mod cards;
mod charts;
mod copy;
mod database;
mod datasets;
mod documents;
mod failure;
mod jobs;
mod models;
mod patients;
mod postgres;
mod programs;
mod record;
mod scrub;
mod sqlite;
mod statement;
mod tokens;

use std::sync::Arc;

pub use audit::{Actor, AuditEntry, AuditQuery, AuditRow};
pub use charts::{Chart, ChartChange, PatientKey, PatientRow, VisitRow};
pub use database::Location;
pub use datasets::DatasetRow;
pub use documents::Document;
pub use jobs::{JobOutput, JobRow, JobStatus, Lease};
pub use models::{ModelRow, NewModel};
pub use patients::OwnedVisit;
pub use programs::ProgramRow;

use crate::error::Result;
use batches::Batches;
use database::Database;
use statement::sql;

#[derive(Clone)]
pub struct Store {
    database: Database,
    reads: Arc<Batches<PatientKey, Option<Chart>>>,
    writes: Arc<Batches<charts::Write, bool>>,
    /// Keys every draw among treatments.
    pub secret: Arc<str>,
}

/// One page of a list: the items whose key comes after `after`.
#[derive(Debug, Clone)]
pub struct Page {
    pub after: Option<String>,
    pub limit: i64,
}

impl Store {
    /// Connects, and brings the tables up to date.
    pub async fn open(location: &Location) -> Result<Self> {
        let database = Database::open(location).await?;
        let mut session = database.write().await?;
        let insert = sql("INSERT INTO settings VALUES ('draw_secret', $1) ON CONFLICT DO NOTHING");
        insert.bind(crate::ids::new_secret()).run(&mut session).await?;
        let secret: String = sql("SELECT value FROM settings WHERE name = 'draw_secret'").one(&mut session).await?;
        session.commit().await?;
        Ok(Self {
            reads: Batches::start(&database, charts::read).into(),
            writes: Batches::start(&database, charts::write).into(),
            database,
            secret: secret.into(),
        })
    }

    /// A database that reads may still be unable to write, so after a failed write this tries a large one.
    pub async fn check_writable(&self) -> Result<()> {
        if !self.database.last_write_failed() {
            return Ok(());
        }
        let mut session = self.database.write().await?;
        let upsert =
            sql("INSERT INTO settings VALUES ('probe', $1) ON CONFLICT (name) DO UPDATE SET value = excluded.value");
        upsert.bind(crate::ids::new_secret().repeat(10_000)).run(&mut session).await?;
        session.commit().await.map(|()| self.database.forget_failed_write())
    }

    pub async fn close(&self) {
        self.database.close().await;
    }
}
