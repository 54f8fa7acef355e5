//! Removing from SQLite's files what is no longer in its tables.
//!
//! `secure_delete` is not enough. When SQLite moves a row to another page it may leave a copy in the old page's
//! free space, and only rewriting the file removes that.

use std::time::Duration;

use super::Store;
use super::database::Session;
use super::statement::{pragma, sql};
use crate::error::Result;
use crate::ids::new_id;

const WAIT: Duration = Duration::from_secs(5);

/// Commits with the deletion, so that a scrub which a crash cuts short is done at the next start.
pub(super) async fn mark_as_due(session: &mut Session) -> Result<()> {
    if session.is_sqlite() {
        let upsert = sql(
            "INSERT INTO settings VALUES ('scrub_due', $1) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        );
        upsert.bind(new_id()).run(session).await?;
    }
    Ok(())
}

impl Store {
    /// A large file takes a while, and a long read such as a backup holds the log. It then goes on in the background.
    pub async fn scrub(&self) {
        if !self.database.is_sqlite() {
            return;
        }
        let store = self.clone();
        let scrubbing = tokio::spawn(async move {
            loop {
                match store.try_to_scrub().await {
                    Ok(true) => return,
                    Ok(false) => tokio::time::sleep(Duration::from_millis(200)).await,
                    Err(_) => tokio::time::sleep(10 * WAIT).await,
                }
            }
        });
        if tokio::time::timeout(WAIT, scrubbing).await.is_err() {
            tracing::warn!("erased data is still being scrubbed from SQLite's files");
        }
    }

    /// Returns whether the log is now empty. Writes wait meanwhile, so it waits for readers only briefly.
    async fn try_to_scrub(&self) -> Result<bool> {
        let mut session = self.database.writer().await?.patient();
        if let Some((mark,)) =
            sql("SELECT value FROM settings WHERE name = 'scrub_due'").optional::<(String,)>(&mut session).await?
        {
            // Its working copy is as large as the database, so it must not be held in memory.
            sql("PRAGMA temp_store = file").run(&mut session).await?;
            sql("VACUUM").run(&mut session).await?;
            sql("PRAGMA temp_store = memory").run(&mut session).await?;
            sql("DELETE FROM settings WHERE name = 'scrub_due' AND value = $1").bind(mark).run(&mut session).await?;
        }
        let (usual,): (i64,) = sql("PRAGMA busy_timeout").one(&mut session).await?;
        pragma("busy_timeout", 20).run(&mut session).await?;
        let (busy, _, _): (i64, i64, i64) = sql("PRAGMA wal_checkpoint(TRUNCATE)").one(&mut session).await?;
        pragma("busy_timeout", usual).run(&mut session).await?;
        Ok(busy == 0)
    }
}
