//! What a database's failures mean. Its own message may quote a row, so only the code is kept.

use sqlx::migrate::MigrateError;
use sqlx::sqlite::SqliteError;

use crate::error::{Error, Kind};

const SQLITE_CONSTRAINT_COMMITHOOK: i32 = 531;
/// Busy, locked, out of memory, read-only, I/O, full, cannot open.
const PASSING_IN_SQLITE: [i32; 7] = [5, 6, 7, 8, 10, 13, 14];
/// Connection, transaction state, authorisation, rollback, resources, object state, shutdown, system.
const PASSING_IN_POSTGRES: [&str; 8] = ["08", "25", "28", "40", "53", "55", "57", "58"];

pub fn unavailable(cause: &str) -> Error {
    Error::new(
        Kind::Unavailable,
        "database_unavailable",
        format!("the database is unavailable ({cause}); it is safe to retry"),
    )
}

pub fn timed_out() -> Error {
    unavailable("it did not answer in time")
}

pub fn files_gone() -> Error {
    unavailable("its files were deleted or replaced, and the server must be restarted")
}

/// No row has been touched yet, so the cause is given whole.
pub fn cannot_open(cause: impl std::fmt::Display) -> Error {
    Error::new(Kind::Unavailable, "database_unavailable", format!("cannot open the database: {cause}"))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::Database(error) => {
                let code = error.code().unwrap_or_default();
                let may_pass = match error.try_downcast_ref::<SqliteError>().and(code.parse::<i32>().ok()) {
                    Some(SQLITE_CONSTRAINT_COMMITHOOK) => return files_gone(),
                    Some(extended) => PASSING_IN_SQLITE.contains(&(extended & 0xff)),
                    None => PASSING_IN_POSTGRES.iter().any(|class| code.starts_with(class)),
                };
                match may_pass {
                    true => unavailable(&format!("code {code}")),
                    false => Self::internal(format!("database error {code}")),
                }
            }
            sqlx::Error::Io(error) => unavailable(&error.kind().to_string()),
            sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed | sqlx::Error::Tls(_) => unavailable("no connection"),
            sqlx::Error::ColumnDecode { index, .. } => Self::internal(format!("column {index} cannot be read")),
            error => Self::internal(error),
        }
    }
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(version) => Self::invalid(
                "newer_database",
                format!("the database has migration {version}, so a newer release wrote it"),
            ),
            error => cannot_open(error),
        }
    }
}
