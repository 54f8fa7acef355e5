//! What a database's failures mean. Its own message may quote a row, so only the code is kept.

use crate::error::{Error, Kind};

pub fn unavailable(cause: &str) -> Error {
    Error::new(
        Kind::Unavailable,
        "database_unavailable",
        format!("the database is unavailable ({cause}); it is safe to retry"),
    )
}

/// No row has been touched yet, so the cause is given whole.
pub fn cannot_open(cause: impl std::fmt::Display) -> Error {
    Error::new(Kind::Unavailable, "database_unavailable", format!("cannot open the database: {cause}"))
}

pub async fn in_time<T>(
    patience: std::time::Duration,
    work: impl Future<Output = Result<T, impl Into<Error>>>,
) -> Result<T, Error> {
    tokio::time::timeout(patience, work)
        .await
        .map_err(|_| unavailable("it did not answer in time"))?
        .map_err(Into::into)
}

fn coded(code: impl std::fmt::Display, may_pass: bool) -> Error {
    if may_pass { unavailable(&format!("code {code}")) } else { Error::internal(format!("database error {code}")) }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_extended_error_code() {
            // Busy, locked, out of memory, read-only, I/O, full, cannot open.
            Some(code) => coded(code, matches!(code & 0xff, 5..=8 | 10 | 13 | 14)),
            None => Self::internal(error),
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        // Connection, transaction state, authorisation, rollback, resources, shutdown, system.
        const PASSING: [&str; 8] = ["08", "25", "28", "40", "53", "55", "57", "58"];
        match error {
            sqlx::Error::Database(error) => {
                let code = error.code().unwrap_or_default();
                coded(&code, PASSING.iter().any(|class| code.starts_with(class)))
            }
            sqlx::Error::Io(error) => unavailable(&error.kind().to_string()),
            sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed | sqlx::Error::Tls(_) => unavailable("no connection"),
            sqlx::Error::ColumnDecode { index, .. } => Self::internal(format!("column {index} cannot be read")),
            error => Self::internal(error),
        }
    }
}

impl From<sqlx::migrate::MigrateError> for Error {
    fn from(error: sqlx::migrate::MigrateError) -> Self {
        match error {
            sqlx::migrate::MigrateError::VersionMissing(version) => Self::invalid(
                "newer_database",
                format!("the database has migration {version}, so a newer release wrote it"),
            ),
            error => cannot_open(error),
        }
    }
}
