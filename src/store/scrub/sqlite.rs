//! Scrubbing SQLite.
//!
//! `secure_delete` overwrites a row, but its old pages stay in the WAL. And when SQLite moves a row to another page it
//! may leave a copy in the old page's free space, which only rewriting the file removes.

use std::path::Path;

use super::delay::{Delay, Extent, SMALL_BYTES};
use crate::error::{Error, Result};
use crate::limits;
use crate::store::driver::{Database, Session, joined, sql};
use crate::store::tables::marks::{self, Mark};

/// Left free for the writes that follow.
const SPARE_BYTES: i64 = 1 << 20;

pub async fn scrub(database: &Database, file: &Path, due: &[Mark], extent: Extent) -> Result<Option<Delay>> {
    let mut session = database.writer().await?.without_timeout();
    // First, since it needs no room and gives some back.
    if !empty_the_wal(&mut session).await? {
        return Ok(Some(Delay::Reader));
    }
    let in_use = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let bytes: i64 = sql(in_use).one_value(&mut session).await?;
    if !extent.allows(bytes) {
        return Ok(Some(Delay::LargeFile));
    }
    // The new pages pass through the WAL. A large file's working copy is in the temporary folder, perhaps on this disk.
    let (working_copy, copies) = if bytes <= SMALL_BYTES { ("memory", 1) } else { ("file", 2) };
    let file = file.to_owned();
    let room = tokio::task::spawn_blocking(move || crate::files::free_bytes(&file)).await.map_err(Error::internal)?;
    if room.is_some_and(|room| (room as i64) < copies * (bytes + bytes / 20) + SPARE_BYTES) {
        return Ok(Some(Delay::Disk));
    }
    let rewrite = joined(&["PRAGMA temp_store =", working_copy, "; VACUUM; PRAGMA temp_store = memory"]);
    if let Err(error) = rewrite.run(&mut session).await {
        // What it had written must not keep the disk full.
        drop(session);
        empty_the_wal(&mut database.writer().await?.without_timeout()).await?;
        return Err(error);
    }
    if !empty_the_wal(&mut session).await? {
        return Ok(Some(Delay::Reader));
    }
    for mark in due {
        marks::clear(&mut session, mark).await?;
    }
    empty_the_wal(&mut session).await.map(|_| None)
}

/// Returns whether it is now empty. Writes wait meanwhile, so it waits for readers only briefly.
async fn empty_the_wal(session: &mut Session) -> Result<bool> {
    sql("PRAGMA busy_timeout = 20").run(session).await?;
    let busy: i64 = sql("PRAGMA wal_checkpoint(TRUNCATE)").one_value(session).await?;
    // The cache may hold erased rows too.
    let usual = limits::DATABASE_TIME.as_millis().to_string();
    joined(&["PRAGMA shrink_memory; PRAGMA busy_timeout =", &usual]).run(session).await?;
    Ok(busy == 0)
}
