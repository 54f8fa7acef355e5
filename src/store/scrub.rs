//! Removing from SQLite's files what is no longer in its tables.
//!
//! `secure_delete` is not enough. When SQLite moves a row to another page it may leave a copy in the old page's
//! free space, and only rewriting the file removes that.

use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::Store;
use super::database::Session;
use super::statement::sql;
use crate::error::{Error, Result};
use crate::ids::new_id;

const WAIT: Duration = Duration::from_secs(5);
/// Writes wait while the file is rewritten, which up to this size takes about a second.
const SMALL_FILE_BYTES: i64 = 128 << 20;
/// A larger file waits until nobody has been served for this long, or for `LONGEST_DELAY`.
const QUIET: Duration = Duration::from_secs(120);
const LONGEST_DELAY: Duration = Duration::from_secs(24 * 3_600);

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
    /// Empties the log, and rewrites the file if that is due: a small one now, and a large one at a quiet time.
    pub async fn scrub(&self) {
        if !self.database.is_sqlite() {
            return;
        }
        let (store, (emptied, empty)) = (self.clone(), oneshot::channel());
        tokio::spawn(async move {
            let is_still_due = store.keep_trying_to_scrub(SMALL_FILE_BYTES).await;
            let _ = emptied.send(());
            if is_still_due {
                store.wait_for_quiet().await;
                store.keep_trying_to_scrub(i64::MAX).await;
            }
        });
        // A long read such as a backup holds the log.
        if timeout(WAIT, empty).await.is_err() {
            tracing::warn!("erased data is still being scrubbed from SQLite's files");
        }
    }

    /// Returns whether the file was too large for a rewrite that is due.
    async fn keep_trying_to_scrub(&self, most_bytes: i64) -> bool {
        loop {
            let attempt = async { Ok::<_, Error>((self.rewrite(most_bytes).await?, self.empty_the_log().await?)) };
            match attempt.await {
                Ok((is_done, true)) => return !is_done,
                Ok((_, false)) => sleep(Duration::from_millis(200)).await,
                Err(_) => sleep(10 * WAIT).await,
            }
        }
    }

    /// Whatever is done for a patient adds to the audit trail.
    async fn wait_for_quiet(&self) {
        let latest_entry = async || {
            let mut session = self.database.read().await.ok()?;
            sql("SELECT max(id) FROM audit").one::<i64>(&mut session).await.ok()
        };
        let started = Instant::now();
        while started.elapsed() < LONGEST_DELAY {
            let before = latest_entry().await;
            sleep(QUIET).await;
            if latest_entry().await == before {
                break;
            }
        }
    }

    /// Returns whether no rewrite is due any more.
    async fn rewrite(&self, most_bytes: i64) -> Result<bool> {
        let mut session = self.database.writer().await?.patient();
        let due = sql("
            SELECT value, page_count * page_size FROM settings, pragma_page_count, pragma_page_size
            WHERE name = 'scrub_due'");
        let Some((mark, bytes)): Option<(String, i64)> = due.optional(&mut session).await? else { return Ok(true) };
        if bytes <= most_bytes {
            // Its working copy is as large as the database, so it must not be held in memory.
            sql("PRAGMA temp_store = file").run(&mut session).await?;
            sql("VACUUM").run(&mut session).await?;
            sql("PRAGMA temp_store = memory").run(&mut session).await?;
            sql("DELETE FROM settings WHERE name = 'scrub_due' AND value = $1").bind(mark).run(&mut session).await?;
        }
        Ok(bytes <= most_bytes)
    }

    /// Returns whether it is now empty. Writes wait meanwhile, so it waits for readers only briefly.
    async fn empty_the_log(&self) -> Result<bool> {
        let mut session = self.database.writer().await?.patient();
        // The next write sets this anew.
        sql("PRAGMA busy_timeout = 20").all::<i64>(&mut session).await?;
        let busy: i64 = sql("PRAGMA wal_checkpoint(TRUNCATE)").one(&mut session).await?;
        // The cache may hold erased rows too, and after a first start it is full of checkpoints.
        sql("PRAGMA shrink_memory").run(&mut session).await?;
        Ok(busy == 0)
    }
}
