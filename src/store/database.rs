//! Connections to either database, and what their failures mean.

use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use sqlx::migrate::MigrateError;
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection as _, PgPool, Postgres, Sqlite, SqlitePool};

use super::statement::{Record, Statement, in_order, sql};
use crate::error::{Error, Kind, Result};
use crate::limits;

/// A batch of each size is a statement of its own.
const CACHED_STATEMENTS: usize = 400;

/// Every query here is a lookup by key. Left alone, Postgres plans them as scans while the tables are young and
/// keeps those plans as the tables grow. The timeout frees the locks of a replica that froze inside a transaction.
const POSTGRES_SESSION: &str = "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET jit = off; SET plan_cache_mode = force_generic_plan; SET idle_in_transaction_session_timeout = '10s';
    SET client_min_messages = warning";

#[derive(Clone)]
pub enum Location {
    Sqlite(Box<SqliteConnectOptions>),
    Postgres(Box<PgConnectOptions>),
}

impl Location {
    pub fn parse(url: &str, password: Option<&str>) -> Result<Self> {
        // The URL may hold a password, so the message never repeats it.
        let invalid =
            || Error::invalid("invalid_setting", "DATABASE_URL must be sqlite://FILE or postgres://USER@HOST/DATABASE");
        if url.starts_with("postgres://") || url.starts_with("postgresql://") {
            let options = PgConnectOptions::from_str(url).map_err(|_| invalid())?;
            return Ok(Self::Postgres(Box::new(password.into_iter().fold(options, PgConnectOptions::password))));
        }
        if !url.starts_with("sqlite:") || url.contains(":memory:") || url.contains("mode=memory") {
            return Err(invalid());
        }
        SqliteConnectOptions::from_str(url).map(|options| Self::Sqlite(options.into())).map_err(|_| invalid())
    }

    pub async fn holds_a_database(&self) -> Result<bool> {
        const PROBE: &str = "SELECT value FROM settings WHERE name = 'draw_secret'";
        let cannot_connect =
            |error| Error::new(Kind::Unavailable, "database_unavailable", format!("cannot open the database: {error}"));
        Ok(match self {
            Self::Sqlite(options) if !options.get_filename().exists() => false,
            Self::Sqlite(options) => {
                sqlx::query(PROBE).fetch_one(&mut options.connect().await.map_err(cannot_connect)?).await.is_ok()
            }
            Self::Postgres(options) => {
                sqlx::query(PROBE).fetch_one(&mut options.connect().await.map_err(cannot_connect)?).await.is_ok()
            }
        })
    }

    pub fn file(path: &std::path::Path) -> Self {
        Self::Sqlite(SqliteConnectOptions::new().filename(path).into())
    }
}

#[derive(Clone)]
enum Pools {
    /// SQLite has one writer at a time, and waiting in the pool is quicker than its own polling.
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
    },
    Postgres(PgPool),
}

#[derive(Clone)]
pub struct Database {
    pools: Pools,
    write_failed: Arc<AtomicBool>,
}

impl Database {
    pub async fn open(location: &Location) -> Result<Self> {
        let pools = match location {
            Location::Sqlite(options) => open_sqlite(options).await,
            Location::Postgres(options) => open_postgres(options).await,
        };
        let pools = pools.map_err(|error| match error {
            MigrateError::VersionMissing(version) => Error::invalid(
                "newer_database",
                format!("the database has migration {version}, so a newer release wrote it"),
            ),
            error => {
                Error::new(Kind::Unavailable, "database_unavailable", format!("cannot open the database: {error}"))
            }
        })?;
        Ok(Self { pools, write_failed: Arc::default() })
    }

    /// How many batches are worth running at once.
    pub fn lanes(&self) -> usize {
        if self.is_sqlite() { 1 } else { 3 }
    }

    pub fn is_sqlite(&self) -> bool {
        matches!(self.pools, Pools::Sqlite { .. })
    }

    pub fn last_write_failed(&self) -> bool {
        self.write_failed.load(Relaxed)
    }

    pub fn forget_failed_write(&self) {
        self.write_failed.store(false, Relaxed);
    }

    async fn session(&self, writes: bool) -> Result<Session> {
        let connection = match &self.pools {
            Pools::Sqlite { writer, .. } if writes => Connection::Sqlite(writer.acquire().await?),
            Pools::Sqlite { readers, .. } => Connection::Sqlite(readers.acquire().await?),
            Pools::Postgres(pool) => Connection::Postgres(pool.acquire().await?),
        };
        let write_failed = writes.then(|| self.write_failed.clone());
        Ok(Session {
            connection: Some(connection),
            patience: limits::DATABASE_TIME,
            busy: false,
            in_transaction: false,
            write_failed,
        })
    }

    /// A connection for single reads.
    pub async fn read(&self) -> Result<Session> {
        self.session(false).await
    }

    /// The connection that may write, outside any transaction.
    pub async fn writer(&self) -> Result<Session> {
        self.session(true).await
    }

    /// A transaction, which is rolled back unless it is committed.
    pub async fn write(&self) -> Result<Session> {
        let mut session = self.writer().await?;
        session.begin_with::<(i64,)>(Vec::new()).await.map(|_| session)
    }

    /// A view of one moment, for as long as it is held.
    pub async fn snapshot(&self) -> Result<Session> {
        let mut session = self.session(false).await?;
        let begin: &[_] = match self.is_sqlite() {
            true => &["BEGIN"],
            false => &[
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
                "SET LOCAL idle_in_transaction_session_timeout = 0",
            ],
        };
        session.in_transaction = true;
        in_order::<(i64,)>(begin.iter().copied().map(sql).collect(), &mut session).await?;
        Ok(session.patient())
    }

    pub async fn close(&self) {
        match &self.pools {
            Pools::Sqlite { readers, writer } => {
                readers.close().await;
                // The last connection to close folds the log into the file.
                writer.close().await;
            }
            Pools::Postgres(pool) => pool.close().await,
        }
    }
}

async fn open_sqlite(options: &SqliteConnectOptions) -> Result<Pools, MigrateError> {
    // SQLite gives its log files the permissions of the database.
    crate::files::create_private_if_absent(options.get_filename()).map_err(sqlx::Error::Io)?;
    let options = options
        .clone()
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(limits::DATABASE_TIME)
        .pragma("secure_delete", "on")
        // A statement that returns rows keeps a journal of its own, which would otherwise go to a file.
        .pragma("temp_store", "memory")
        .pragma("journal_size_limit", "67108864")
        .statement_cache_capacity(CACHED_STATEMENTS)
        .disable_statement_logging();
    let pool = |size| {
        SqlitePoolOptions::new()
            .max_connections(size)
            .test_before_acquire(false)
            .acquire_timeout(limits::BULK_DATABASE_TIME)
    };
    // A longer log between checkpoints writes a busy page to the file less often.
    let writer = pool(1)
        .connect_with(options.clone().pragma("cache_size", "-32000").pragma("wal_autocheckpoint", "4000"))
        .await?;
    sqlx::migrate!("migrations/sqlite").run(&writer).await?;
    Ok(Pools::Sqlite { readers: pool(6).connect_lazy_with(options.pragma("query_only", "on")), writer })
}

async fn open_postgres(options: &PgConnectOptions) -> Result<Pools, MigrateError> {
    let options = options
        .clone()
        .application_name("regimen")
        .statement_cache_capacity(CACHED_STATEMENTS)
        .disable_statement_logging();
    // On its own connection, so that a wrong address or password is reported as such and not as the pool's timeout.
    // sqlx holds an advisory lock meanwhile, so replicas that start together migrate once.
    let mut connection = options.connect().await?;
    sqlx::migrate!("migrations/postgres").run(&mut connection).await?;
    connection.close().await?;
    let pool = PgPoolOptions::new()
        .max_connections(12)
        .acquire_timeout(Duration::from_secs(2))
        .test_before_acquire(false)
        .before_acquire(|connection, state| {
            Box::pin(async move {
                if state.idle_for > Duration::from_millis(200) {
                    connection.ping().await.map(|()| true)
                } else {
                    Ok(true)
                }
            })
        })
        .after_connect(|connection, _| {
            Box::pin(async move { sqlx::raw_sql(POSTGRES_SESSION).execute(connection).await.map(drop) })
        });
    Ok(Pools::Postgres(pool.connect_lazy_with(options)))
}

pub enum Connection {
    Sqlite(PoolConnection<Sqlite>),
    Postgres(PoolConnection<Postgres>),
}

pub struct Session {
    connection: Option<Connection>,
    patience: Duration,
    busy: bool,
    in_transaction: bool,
    write_failed: Option<Arc<AtomicBool>>,
}

impl Session {
    /// Allows each statement the time that bulky data needs.
    pub fn patient(mut self) -> Self {
        self.patience = limits::BULK_DATABASE_TIME;
        self
    }

    pub fn is_sqlite(&self) -> bool {
        matches!(self.connection, Some(Connection::Sqlite(_)))
    }

    pub fn connection(&mut self) -> &mut Connection {
        self.connection.as_mut().expect("the connection is held until the session is dropped")
    }

    /// Marks a statement as under way, and gives its connection and how long it may take.
    pub fn start(&mut self) -> (&mut Connection, Duration) {
        self.busy = true;
        let patience = self.patience;
        (self.connection(), patience)
    }

    pub fn finish<T>(&mut self, result: Result<T>) -> Result<T> {
        self.busy = result.is_err();
        if let Some(write_failed) = self.write_failed.as_ref().filter(|_| self.busy) {
            write_failed.store(true, Relaxed);
        }
        result
    }

    /// Begins a transaction with these statements, and returns their rows.
    pub async fn begin_with<T: Record>(&mut self, mut statements: Vec<Statement>) -> Result<Vec<T>> {
        self.in_transaction = true;
        statements.insert(0, sql(if self.is_sqlite() { "BEGIN IMMEDIATE" } else { "BEGIN" }));
        in_order(statements, self).await
    }

    pub async fn commit(self) -> Result<()> {
        self.commit_after(Vec::new()).await
    }

    pub async fn commit_after(mut self, mut statements: Vec<Statement>) -> Result<()> {
        statements.push(sql("COMMIT"));
        in_order::<(i64,)>(statements, &mut self).await?;
        self.in_transaction = false;
        Ok(())
    }
}

impl Drop for Session {
    /// A connection in an unknown state is closed, which rolls it back. The pool would wait on it without end.
    fn drop(&mut self) {
        match self.connection.take().filter(|_| self.busy || self.in_transaction) {
            Some(Connection::Sqlite(connection)) => drop(connection.detach()),
            Some(Connection::Postgres(connection)) => drop(connection.detach()),
            None => {}
        }
    }
}

pub fn unavailable(cause: &str) -> Error {
    Error::new(
        Kind::Unavailable,
        "database_unavailable",
        format!("the database is unavailable ({cause}); it is safe to retry"),
    )
}

impl From<sqlx::Error> for Error {
    /// A database's own message may quote a row, so only its code is kept.
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::Database(error) => {
                let code = error.code().unwrap_or_default();
                let passing = match error.try_downcast_ref::<sqlx::sqlite::SqliteError>() {
                    // Busy, locked, out of memory, read-only, I/O, full, cannot open.
                    Some(_) => matches!(code.parse::<u32>().map(|code| code & 0xff), Ok(5..=8 | 10 | 13 | 14)),
                    // Connection, transaction state, authorisation, rollback, resources, shutdown, system.
                    None => {
                        ["08", "25", "28", "40", "53", "55", "57", "58"].iter().any(|class| code.starts_with(class))
                    }
                };
                if passing {
                    unavailable(&format!("code {code}"))
                } else {
                    Self::internal(format!("database error {code}"))
                }
            }
            sqlx::Error::Io(error) => unavailable(&error.kind().to_string()),
            sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed | sqlx::Error::Tls(_) | sqlx::Error::WorkerCrashed => {
                unavailable("no connection")
            }
            sqlx::Error::ColumnDecode { index, .. } => Self::internal(format!("column {index} cannot be read")),
            error => Self::internal(error),
        }
    }
}
