//! Either database: where it is, its migrations, and sessions on it.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

use super::postgres::Postgres;
use super::session::{Connection, Session};
use super::sqlite::{self, Scratch, Sqlite};
use super::statement::sql;
use crate::error::{Error, Result};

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
        let options = SqliteConnectOptions::from_str(url).map_err(|_| invalid())?;
        Ok(Self::Sqlite(options.get_filename().to_owned()))
    }
}

#[derive(Clone)]
enum Pools {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

#[derive(Clone)]
pub struct Database {
    pools: Pools,
    write_failed: Arc<AtomicBool>,
}

impl Database {
    fn new(pools: Pools) -> Self {
        Self { pools, write_failed: Arc::default() }
    }

    /// Connects, and leaves the tables as they are.
    pub async fn connect(location: &Location) -> Result<Self> {
        Ok(Self::new(match location {
            Location::Sqlite(file) => Pools::Sqlite(Sqlite::connect(file).await?),
            Location::Postgres(options) => Pools::Postgres(Postgres::connect(options).await?),
        }))
    }

    /// An SQLite file that is left byte for byte as it is.
    pub async fn read_only(file: &Path) -> Result<Self> {
        Ok(Self::new(Pools::Sqlite(Sqlite::read_only(file).await?)))
    }

    /// An empty SQLite database in a file without a name, so that nothing is left of it however the process ends.
    pub async fn scratch(folder: &Path) -> Result<(Self, Scratch)> {
        let (sqlite, file) = Sqlite::scratch(folder).await?;
        Ok((Self::new(Pools::Sqlite(sqlite)), file))
    }

    pub async fn in_memory() -> Result<Self> {
        Ok(Self::new(Pools::Sqlite(Sqlite::in_memory().await?)))
    }

    /// The version that this release's migrations lead to.
    pub fn latest_version() -> i64 {
        sqlite::MIGRATIONS.iter().map(|migration| migration.version).max().expect("there are migrations")
    }

    pub async fn migrate_to(&self, version: i64) -> Result<()> {
        match &self.pools {
            Pools::Sqlite(sqlite) => sqlite.migrate_to(version).await,
            Pools::Postgres(postgres) => postgres.migrate_to(version).await,
        }
    }

    /// Its last migration, or `None` where it has had none.
    pub async fn version(&self) -> Result<Option<i64>> {
        let table = match self.is_sqlite() {
            true => sql("SELECT count(*) FROM sqlite_schema WHERE name = '_sqlx_migrations'"),
            false => sql("SELECT count(to_regclass('_sqlx_migrations'))"),
        };
        let mut session = self.read().await?;
        if table.one_value::<i64>(&mut session).await? == 0 {
            return Ok(None);
        }
        match sql("SELECT max(version) FROM _sqlx_migrations").one_value(&mut session).await? {
            Some(newer) if newer > Self::latest_version() => {
                Err(sqlx::migrate::MigrateError::VersionMissing(newer).into())
            }
            version => Ok(version),
        }
    }

    /// How many batches are worth running at once.
    pub fn lanes(&self) -> usize {
        if self.is_sqlite() { 1 } else { 2 }
    }

    pub fn is_sqlite(&self) -> bool {
        matches!(self.pools, Pools::Sqlite(_))
    }

    /// The file, where the database is one.
    pub fn file(&self) -> Option<&Path> {
        if let Pools::Sqlite(sqlite) = &self.pools { sqlite.file() } else { None }
    }

    /// After a text column, lets `->` and `->>` read it.
    pub fn as_json(&self) -> &'static str {
        if self.is_sqlite() { "" } else { "::json" }
    }

    /// Fails if SQLite's files have been deleted or replaced.
    pub async fn check_files(&self) -> Result<()> {
        if let Pools::Sqlite(sqlite) = &self.pools { sqlite.check_files().await } else { Ok(()) }
    }

    pub fn last_write_failed(&self) -> bool {
        self.write_failed.load(Relaxed)
    }

    pub fn forget_failed_write(&self) {
        self.write_failed.store(false, Relaxed);
    }

    /// A connection for single reads.
    pub async fn read(&self) -> Result<Session> {
        Ok(match &self.pools {
            Pools::Sqlite(sqlite) => Session::new(Connection::Sqlite(sqlite.reader().await?), None),
            Pools::Postgres(postgres) => {
                Session::new(Connection::Postgres(postgres.connection().await?), Some(postgres.heartbeat()))
            }
        })
    }

    /// The connection that may write, outside any transaction.
    pub async fn writer(&self) -> Result<Session> {
        let session = match &self.pools {
            Pools::Sqlite(sqlite) => Session::new(Connection::Sqlite(sqlite.writer().await?), None),
            Pools::Postgres(_) => self.read().await?,
        };
        Ok(session.reporting_failure_to(self.write_failed.clone()))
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
        self.read().await?.begin(begin).await.map(Session::with_bulk_timeout)
    }

    pub async fn close(&self) {
        match &self.pools {
            Pools::Sqlite(sqlite) => sqlite.close().await,
            Pools::Postgres(postgres) => postgres.close().await,
        }
    }
}
