//! Either database, and transactions on it.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use sqlx::pool::PoolConnection;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, PgPool, Postgres};

use super::failure::cannot_open;
use super::sqlite::Sqlite;
use super::statement::sql;
use super::{postgres, sqlite};
use crate::error::{Error, Result};
use crate::limits;

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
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
        // Creating the file is all that a parameter may ask for.
        if !url.starts_with("sqlite:") || url.contains(":memory:") || url.trim_end_matches("?mode=rwc").contains('?') {
            return Err(invalid());
        }
        SqliteConnectOptions::from_str(url).map(|options| Self::file(options.get_filename())).map_err(|_| invalid())
    }

    pub async fn holds_a_database(&self) -> Result<bool> {
        const PROBE: &str = "SELECT value FROM settings WHERE name = 'draw_secret'";
        Ok(match self {
            Self::Sqlite(file) if !file.exists() => false,
            Self::Sqlite(file) => {
                rusqlite::Connection::open(file).map_err(cannot_open)?.query_row(PROBE, [], |_| Ok(())).is_ok()
            }
            Self::Postgres(options) => {
                sqlx::query(PROBE).fetch_one(&mut options.connect().await.map_err(cannot_open)?).await.is_ok()
            }
        })
    }

    pub fn file(path: &Path) -> Self {
        Self::Sqlite(path.to_owned())
    }
}

#[derive(Clone)]
enum Pools {
    Sqlite(Sqlite),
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
            Location::Sqlite(file) => Pools::Sqlite(Sqlite::open(file).await?),
            Location::Postgres(options) => Pools::Postgres(postgres::open(options).await?),
        };
        Ok(Self { pools, write_failed: Arc::default() })
    }

    /// How many batches are worth running at once.
    pub fn lanes(&self) -> usize {
        if self.is_sqlite() { 1 } else { 2 }
    }

    pub fn is_sqlite(&self) -> bool {
        matches!(self.pools, Pools::Sqlite(_))
    }

    pub fn last_write_failed(&self) -> bool {
        self.write_failed.load(Relaxed)
    }

    pub fn forget_failed_write(&self) {
        self.write_failed.store(false, Relaxed);
    }

    /// A connection for single reads.
    pub async fn read(&self) -> Result<Session> {
        Ok(Session::new(match &self.pools {
            Pools::Sqlite(sqlite) => Connection::Sqlite(sqlite.reader().await?),
            Pools::Postgres(pool) => Connection::Postgres(pool.acquire().await?),
        }))
    }

    /// A connection for a read so short that a write may wait for it.
    pub async fn glance(&self) -> Result<Session> {
        let Pools::Sqlite(sqlite) = &self.pools else { return self.read().await };
        Ok(Session::new(Connection::Sqlite(sqlite.quickest_reader().await?)))
    }

    /// The connection that may write, outside any transaction.
    pub async fn writer(&self) -> Result<Session> {
        let mut session = match &self.pools {
            Pools::Sqlite(sqlite) => Session::new(Connection::Sqlite(sqlite.writer().await?)),
            Pools::Postgres(_) => self.read().await?,
        };
        session.write_failed = Some(self.write_failed.clone());
        Ok(session)
    }

    /// A transaction, which is rolled back unless it is committed.
    pub async fn write(&self) -> Result<Session> {
        self.writer().await?.begin(&[if self.is_sqlite() { "BEGIN IMMEDIATE" } else { "BEGIN" }]).await
    }

    /// A view of one moment, for as long as it is held.
    pub async fn snapshot(&self) -> Result<Session> {
        let begin: &[_] = match self.is_sqlite() {
            true => &["BEGIN"],
            false => &[
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
                "SET LOCAL idle_in_transaction_session_timeout = 0",
            ],
        };
        self.read().await?.begin(begin).await.map(Session::patient)
    }

    pub async fn close(&self) {
        match &self.pools {
            Pools::Sqlite(sqlite) => sqlite.close().await,
            Pools::Postgres(pool) => pool.close().await,
        }
    }
}

pub enum Connection {
    Sqlite(sqlite::Connection),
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
    fn new(connection: Connection) -> Self {
        let (connection, patience) = (Some(connection), limits::DATABASE_TIME);
        Self { connection, patience, busy: false, in_transaction: false, write_failed: None }
    }

    /// Allows each statement the time that bulky data needs.
    pub fn patient(mut self) -> Self {
        self.patience = limits::BULK_DATABASE_TIME;
        self
    }

    pub fn is_sqlite(&self) -> bool {
        matches!(self.connection, Some(Connection::Sqlite(_)))
    }

    /// Marks a statement as under way, and gives its connection and how long Postgres may take over it.
    pub fn start(&mut self) -> (&mut Connection, Duration) {
        self.busy = true;
        (self.connection.as_mut().expect("the connection is held until the session is dropped"), self.patience)
    }

    pub fn finish<T>(&mut self, result: Result<T>) -> Result<T> {
        self.busy = result.is_err();
        result
    }

    async fn begin(mut self, statements: &[&'static str]) -> Result<Self> {
        self.in_transaction = true;
        for statement in statements {
            sql(statement).run(&mut self).await?;
        }
        Ok(self)
    }

    pub async fn commit(mut self) -> Result<()> {
        sql("COMMIT").run(&mut self).await?;
        self.in_transaction = false;
        Ok(())
    }
}

impl Drop for Session {
    /// A connection in an unknown state is closed, which rolls it back. The pool would wait on it without end.
    fn drop(&mut self) {
        if let Some(write_failed) = self.write_failed.as_ref().filter(|_| self.busy) {
            write_failed.store(true, Relaxed);
        }
        match self.connection.take().filter(|_| self.busy || self.in_transaction) {
            Some(Connection::Sqlite(connection)) => drop(sqlite::Connection::take(connection)),
            Some(Connection::Postgres(connection)) => drop(connection.detach()),
            None => {}
        }
    }
}
