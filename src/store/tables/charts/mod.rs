//! The hot path: reading a patient's latest visits, and writing a change by compare-and-swap.
//!
//! A batch takes Postgres one statement, and SQLite two trips to its thread.

mod batch;
mod postgres;
mod sqlite;

use futures_util::future::{BoxFuture, FutureExt};

use self::batch::Batch;
pub use self::batch::{ChartChange, Write};
use super::rows::{AuditEntry, Chart, PatientKey};
use crate::error::Result;
use crate::store::Store;
use crate::store::driver::{Connection, Database};

impl Store {
    /// `None` where there is no such program.
    pub async fn chart(&self, key: &PatientKey) -> Result<Option<Chart>> {
        self.reads.submit(key.clone()).await
    }

    /// Returns false, and changes nothing, if another write to this patient or their program came first.
    pub async fn change_chart(&self, change: ChartChange, entry: AuditEntry) -> Result<bool> {
        self.writes.submit(Write { change: Some(change), entry }).await
    }

    /// Records something that changes no data, such as a read.
    pub async fn note(&self, entry: AuditEntry) -> Result<()> {
        self.writes.submit(Write { change: None, entry }).await.map(drop)
    }
}

pub fn read<'a>(database: &'a Database, keys: &'a [PatientKey]) -> BoxFuture<'a, Result<Vec<Option<Chart>>>> {
    async move {
        let mut session = database.read().await?;
        let rows = match session.start().0 {
            Connection::Postgres(connection) => postgres::read(connection, keys).await,
            Connection::Sqlite(_) => sqlite::read(&mut session, keys).await,
        };
        session.finish(rows).map(|rows| batch::charts(keys.len(), rows))
    }
    .boxed()
}

/// Commits them together, and says of each whether it won. One that lost leaves nothing behind.
pub fn write<'a>(database: &'a Database, writes: &'a [Write]) -> BoxFuture<'a, Result<Vec<bool>>> {
    async move {
        let batch = Batch::new(writes);
        let mut session = database.writer().await?;
        let swapped = match session.start().0 {
            Connection::Postgres(connection) => {
                let swapped = postgres::write(connection, &batch).await;
                session.finish(swapped)?
            }
            Connection::Sqlite(_) => sqlite::write(session, &batch).await?,
        };
        Ok(batch.outcomes(&swapped).map(|(_, won)| won).collect())
    }
    .boxed()
}
