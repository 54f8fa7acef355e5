//! Removing from a database's files what is no longer in its tables.
//!
//! A deletion commits with a mark, which stays until the files are clean. So a scrub that is put off, or that a crash
//! cuts short, is done later.

mod delay;
mod postgres;
mod sqlite;

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use self::delay::{Delay, Extent};
use super::Store;
use super::driver::sql;
use super::tables::marks;
use crate::error::Result;

/// How long an answer waits for its scrub, and how much of that for a reader to finish.
const WAIT: Duration = Duration::from_secs(8);
const WAIT_FOR_READERS: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_secs(2);
const REST_AFTER_FAILURE: Duration = Duration::from_secs(60);
/// A large file waits until nobody has been served for this long, or for `LONGEST_DELAY`.
const QUIET: Duration = Duration::from_secs(120);
const LONGEST_DELAY: Duration = Duration::from_secs(24 * 3_600);

impl Store {
    /// Scrubs what is quickly scrubbed. Returns why the rest is unfinished, if there is any.
    pub async fn scrub(&self) -> Option<&'static str> {
        let (store, started) = (self.clone(), Instant::now());
        // A task of its own, which a caller who goes away does not stop.
        let attempts = tokio::spawn(async move {
            loop {
                match store.try_to_scrub(Extent::Small).await {
                    Ok(Some(Delay::Reader)) if started.elapsed() < WAIT_FOR_READERS => {
                        sleep(Duration::from_millis(20)).await
                    }
                    delay => return delay.unwrap_or(Some(Delay::Failure)),
                }
            }
        });
        timeout(WAIT, attempts).await.ok().and_then(Result::ok).unwrap_or(Some(Delay::UnderWay)).map(Delay::reason)
    }

    /// Scrubs everything, however long others must wait. Returns why it could not.
    pub async fn scrub_wholly(&self) -> Result<Option<&'static str>> {
        Ok(self.try_to_scrub(Extent::Any).await?.map(Delay::reason))
    }

    pub async fn is_scrub_due(&self) -> Result<bool> {
        Ok(!marks::all(&mut self.database.read().await?).await?.is_empty())
    }

    /// Finishes scrubs as soon as it can, for as long as it runs.
    pub async fn keep_scrubbing(self) {
        let mut told = None;
        // Since when a large file has waited, and since when the audit trail has ended with this entry.
        let (mut waiting_since, mut quiet_since, mut last_entry) = (Instant::now(), Instant::now(), None);
        loop {
            let is_time = quiet_since.elapsed() > QUIET || waiting_since.elapsed() > LONGEST_DELAY;
            // Postgres would hold up reads too, on a disk whose room cannot be seen from here.
            let extent = if is_time && self.database.is_sqlite() { Extent::Any } else { Extent::Small };
            let delay = self.try_to_scrub(extent).await.unwrap_or(Some(Delay::Failure));
            if let Some(delay) = delay.filter(|_| delay != told) {
                tracing::warn!(reason = delay.reason(), "erased data may still be in the database's files");
            }
            told = delay;
            let entry = if delay.is_some() { self.last_entry().await.ok() } else { None };
            if entry.is_none() {
                waiting_since = Instant::now();
            }
            if entry.is_none() || entry != last_entry {
                (quiet_since, last_entry) = (Instant::now(), entry);
            }
            sleep(if is_time && delay == Some(Delay::Failure) { REST_AFTER_FAILURE } else { LOOK_EVERY }).await;
        }
    }

    /// Whatever is done for a patient adds to the audit trail.
    async fn last_entry(&self) -> Result<Option<i64>> {
        sql("SELECT max(id) FROM audit").one_value(&mut self.database.read().await?).await
    }

    async fn try_to_scrub(&self, extent: Extent) -> Result<Option<Delay>> {
        let _alone = self.scrubbing.lock().await;
        self.discard_datasets().await?;
        self.discard_visits().await?;
        let due = marks::all(&mut self.database.read().await?).await?;
        match self.database.file() {
            _ if due.is_empty() => Ok(None),
            Some(file) => sqlite::scrub(&self.database, file, &due, extent).await,
            None => postgres::scrub(&self.database, &due, extent).await,
        }
    }
}
