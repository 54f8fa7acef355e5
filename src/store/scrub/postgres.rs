//! Scrubbing Postgres. A plain vacuum frees a row's place and leaves its bytes, so the table is written anew.

use super::delay::{Delay, Extent};
use crate::error::Result;
use crate::store::driver::{Database, Session, joined, sql};
use crate::store::tables::marks::{self, Mark};

/// A rewrite keeps every row that a snapshot in this database, or on a standby, may still see.
const IS_SEEN: &str = "
    SELECT count(*) FROM settings s, pg_stat_activity a
    WHERE s.name = $1 AND (a.datname = current_database() OR a.datname IS NULL) AND age(a.backend_xmin) >= age(s.xmin)";

pub async fn scrub(database: &Database, due: &[Mark], extent: Extent) -> Result<Option<Delay>> {
    let mut session = database.read().await?.without_timeout();
    let mut first_delay = None;
    for mark in due {
        let delay = match mark.table() {
            Some(table) => rewrite(&mut session, mark, table, extent).await?,
            // From a backup of SQLite, whose files are not here.
            None => None,
        };
        if delay.is_none() {
            marks::clear(&mut session, mark).await?;
        }
        first_delay = first_delay.or(delay);
    }
    Ok(first_delay)
}

async fn rewrite(session: &mut Session, mark: &Mark, table: &'static str, extent: Extent) -> Result<Option<Delay>> {
    if !extent.allows(sql("SELECT pg_total_relation_size($1::regclass)").bind(table).one_value(session).await?) {
        return Ok(Some(Delay::LargeTable));
    }
    if sql(IS_SEEN).bind(&mark.name).one_value::<i64>(session).await? > 0 {
        return Ok(Some(Delay::Reader));
    }
    // Others queue behind a rewrite that waits for its lock, so it does not wait behind a reader such as a backup.
    let readers = sql("
        SELECT count(*) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
        WHERE l.relation = $1::regclass AND a.datname = current_database() AND pid <> pg_backend_pid()
            AND coalesce(a.xact_start, '-infinity') < now() - interval '200 ms' AND a.backend_xmin IS NOT NULL");
    if readers.bind(table).one_value::<i64>(session).await? > 0 {
        return Ok(Some(Delay::Reader));
    }
    let file = || sql("SELECT pg_relation_filenode($1::regclass)::bigint").bind(table);
    let before: i64 = file().one_value(session).await?;
    joined(&["VACUUM FULL", table]).run(session).await?;
    // Postgres skips, with no error, a table that this role may not rewrite.
    Ok((file().one_value::<i64>(session).await? == before).then_some(Delay::NotOwner))
}
