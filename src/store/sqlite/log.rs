//! Keeping SQLite's log short. Left alone, it is copied into the file by whichever commit finds it long.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{Mutex, MutexGuard, Notify};
use tokio::task::block_in_place;

use super::Sqlite;
use crate::error::{Error, Result};

/// A longer log writes a busy page to the file less often.
const LONG_LOG_PAGES: i32 = 8_000;
/// Writes wait meanwhile, so a checkpoint waits for readers only briefly.
const PATIENCE: Duration = Duration::from_millis(5);
const PAUSE: Duration = Duration::from_millis(50);

pub struct Log {
    path: PathBuf,
    /// Never closed, as closing any handle on a file drops all of a process's locks on it, and so SQLite's.
    file: OnceLock<&'static File>,
    is_long: Notify,
    checkpoint: Mutex<()>,
}

impl Log {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), file: OnceLock::new(), is_long: Notify::new(), checkpoint: Mutex::new(()) }
    }

    /// Takes the place of the connection's own checkpoints.
    pub fn watch(self: &Arc<Self>, connection: &mut rusqlite::Connection) -> rusqlite::Result<()> {
        let log = self.clone();
        connection.wal_hook(Some(move |_: &mut _, pages| {
            if pages >= LONG_LOG_PAGES {
                log.is_long.notify_waiters();
            }
            Ok(())
        }))
    }

    pub async fn pause(&self) -> MutexGuard<'_, ()> {
        self.checkpoint.lock().await
    }

    /// SQLite syncs the file only in a checkpoint that reaches the log's end, which is the one that writes wait for.
    fn sync_file(&self) -> std::io::Result<()> {
        if self.file.get().is_none() {
            let _ = self.file.set(Box::leak(File::options().write(true).open(&self.path)?.into()));
        }
        self.file.wait().sync_data()
    }
}

pub async fn keep_short(sqlite: Sqlite) {
    loop {
        sqlite.log.is_long.notified().await;
        if let Err(error) = checkpoint(&sqlite).await {
            tracing::warn!(cause = error.detail, "SQLite's log could not be copied into its file");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// Copies most of the log while writes go on, and holds them back for the rest, so that the log can start again.
async fn checkpoint(sqlite: &Sqlite) -> Result<()> {
    let (_only_one, reader) = (sqlite.log.pause().await, sqlite.reader().await?);
    block_in_place(move || {
        (0..2).try_for_each(|_| {
            reader.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
            sqlite.log.sync_file().map_err(Error::internal)
        })
    })?;
    let writer = sqlite.writer().await?;
    writer.busy_timeout(PATIENCE)?;
    Ok(block_in_place(|| writer.execute_batch("PRAGMA wal_checkpoint(RESTART)"))?)
}
