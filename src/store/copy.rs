//! Copying one database into another, of either kind: backup, restore, and the way from SQLite to Postgres.

use std::io::{Seek, Write};
use std::path::Path;

use futures_util::TryStreamExt;

use super::driver::{Cells, Database, Location, Scratch, Session, joined, sql, with_rows};
use super::{Actor, Store};
use crate::error::{Error, Result};

const ROWS_A_STATEMENT: usize = 200;
const BYTES_A_STATEMENT: usize = 4 << 20;

fn nothing_to_copy() -> Error {
    Error::not_found("unknown_database", "there is no regimen database there to copy")
}

/// Writes the database, as it stands at one moment and at its own version, as an SQLite file. Returns the number of
/// rows. The copy is made in `folder` first.
pub async fn back_up(source: &Store, folder: &Path, file: &mut impl Write) -> Result<u64> {
    let version = source.database.version().await?.ok_or_else(nothing_to_copy)?;
    let (scratch, mut bytes, rows) = scratch_copy(&source.database, version, folder).await?;
    scratch.close().await;
    bytes.rewind().and_then(|()| std::io::copy(&mut bytes, file)).map_err(Error::internal)?;
    Ok(rows)
}

/// Copies an SQLite file of this or an earlier release, which stays as it is. Returns the number of rows.
///
/// The target gets all of it or nothing. It must hold no more than a server puts there by starting.
pub async fn restore(file: &Path, target: &Location) -> Result<u64> {
    if !file.exists() {
        return Err(nothing_to_copy());
    }
    let mut source = Database::read_only(file).await?;
    let version = source.version().await.or_else(|error| match error.code {
        "newer_database" => Err(error),
        _ => Ok(None),
    });
    let (version, latest) = (version?.ok_or_else(nothing_to_copy)?, Database::latest_version());
    // Closing this handle would drop SQLite's locks on the file.
    let _scratch;
    if version < latest {
        (source, _scratch, _) = scratch_copy(&source, version, &std::env::temp_dir()).await?;
        source.migrate_to(latest).await?;
    }
    let target = Store::open(target).await?;
    let rows = copy(&source, &target.database, latest).await?;
    target.note(Actor::command_line().did("restore")).await?;
    tokio::join!(source.close(), target.close());
    Ok(rows)
}

async fn scratch_copy(source: &Database, version: i64, folder: &Path) -> Result<(Database, Scratch, u64)> {
    let (scratch, file) = Database::scratch(folder).await?;
    scratch.migrate_to(version).await?;
    let rows = copy(source, &scratch, version).await?;
    Ok((scratch, file, rows))
}

/// Each table's name and list of columns, as the migrations make them. A table comes after those that it refers to.
async fn tables_at(version: i64) -> Result<Vec<(String, String)>> {
    let empty = Database::in_memory().await?;
    empty.migrate_to(version).await?;
    let select = sql("
        SELECT t.name, (SELECT group_concat(c.name, ', ') FROM pragma_table_info(t.name) c) FROM sqlite_schema t
        WHERE t.type = 'table' AND t.name <> '_sqlx_migrations' ORDER BY t.rowid");
    select.all(&mut empty.read().await?).await
}

async fn copy(source: &Database, target: &Database, version: i64) -> Result<u64> {
    let tables = tables_at(version).await?;
    let mut from = source.snapshot().await?;
    let mut to = target.write().await?.with_bulk_timeout();
    let used = sql("SELECT id FROM audit WHERE actor <> $1 AND action NOT LIKE 'list%' LIMIT 1").bind(Actor::STARTUP);
    if used.value::<i64>(&mut to).await?.is_some() {
        return Err(Error::conflict("database_in_use", "the target database already holds records; use an empty one"));
    }
    for (table, _) in tables.iter().rev() {
        joined(&["DELETE FROM", table]).run(&mut to).await?;
    }
    let mut copied = 0;
    for (table, columns) in &tables {
        copied += copy_table(&mut from, &mut to, table, columns).await?;
    }
    if !to.is_sqlite() {
        sql("SELECT setval(pg_get_serial_sequence('audit', 'id'), max(id)) FROM audit").run(&mut to).await?;
    }
    from.commit().await?;
    to.commit().await.map(|()| copied)
}

async fn copy_table(from: &mut Session, to: &mut Session, table: &str, columns: &str) -> Result<u64> {
    let insert = format!("INSERT INTO {table} ({columns})");
    let (connection, timeout) = from.start();
    let mut rows = joined(&["SELECT", columns, "FROM", table]).stream::<Cells>(connection);
    let (mut copied, mut is_done) = (0, false);
    while !is_done {
        let (mut some, mut bytes) = (Vec::new(), 0);
        while !is_done && some.len() < ROWS_A_STATEMENT && bytes < BYTES_A_STATEMENT {
            let row = timeout.over(rows.try_next()).await?;
            is_done = row.is_none();
            bytes += row.as_ref().map_or(0, Cells::bytes);
            some.extend(row.map(|cells| cells.0));
        }
        if !some.is_empty() {
            copied += with_rows(to, &insert, some, "").run(to).await?;
        }
    }
    drop(rows);
    from.finish(Ok(copied))
}
