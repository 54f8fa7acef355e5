//! Copying one database into another, of either kind: backup, restore, and the way from SQLite to Postgres.

use super::statement::{Value, joined, sql, with_rows};
use super::{Actor, Store};
use crate::error::{Error, Result};

const I: Value = Value::Integer(None);
const R: Value = Value::Real(None);
const T: Value = Value::Text(None);
const B: Value = Value::Bytes(None);

/// Every table with the types of its columns, each after the tables that it refers to.
const TABLES: [(&str, &[Value]); 14] = [
    ("settings", &[T, T]),
    ("models", &[T, T, T, B]),
    ("programs", &[T, T, T]),
    ("patients", &[T, T, T, I, T, I, T, I, B]),
    ("visits", &[T, I, I, I, T, T, T, R, I, T, T]),
    ("audit", &[I, T, T, T, T, T, T, I, T]),
    ("datasets", &[T, T, T]),
    ("dataset_parts", &[T, I, B]),
    ("jobs", &[T, T, T, T, R, I, I, I, T, T]),
    ("job_files", &[T, T, T]),
    ("documents", &[T, T, T]),
    ("spent_tokens", &[T, I]),
    ("cards", &[T, T, I]),
    ("feedback", &[T, T, T]),
];

impl Store {
    /// Copies this database as it stands at one moment, while it stays in use. Returns the number of rows.
    ///
    /// The target gets all of it or nothing. It must hold no more than a server puts there by starting.
    pub async fn copy_to(&self, target: &Self) -> Result<u64> {
        let (mut from, mut to) = (self.database.snapshot().await?, target.database.write().await?.patient());
        let used =
            sql("SELECT id FROM audit WHERE actor <> $1 AND action NOT LIKE 'list%' LIMIT 1").bind(Actor::STARTUP);
        if used.optional::<i64>(&mut to).await?.is_some() {
            return Err(Error::conflict(
                "database_in_use",
                "the target database already holds records; use an empty one",
            ));
        }
        for (table, _) in TABLES.iter().rev() {
            joined(&["DELETE FROM", table]).run(&mut to).await?;
        }
        let mut copied = 0;
        for (table, columns) in TABLES {
            let rows_a_statement = if matches!(table, "models" | "dataset_parts" | "job_files") { 1 } else { 200 };
            let mut rows = Vec::new();
            let mut insert = async |rows: &mut Vec<_>| {
                if !rows.is_empty() {
                    copied += with_rows(&to, &["INSERT INTO", table], rows.drain(..), "").run(&mut to).await?;
                }
                Ok(())
            };
            let gather = async |row| {
                rows.push(row);
                if rows.len() == rows_a_statement { insert(&mut rows).await } else { Ok(()) }
            };
            joined(&["SELECT * FROM", table]).each(&mut from, columns, gather).await?;
            insert(&mut rows).await?;
        }
        if !to.is_sqlite() {
            sql("SELECT setval(pg_get_serial_sequence('audit', 'id'), max(id)) FROM audit").run(&mut to).await?;
        }
        from.commit().await?;
        to.commit().await.map(|()| copied)
    }
}
