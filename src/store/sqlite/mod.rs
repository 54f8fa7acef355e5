//! Connections to SQLite.
//!
//! sqlx only migrates the file. It gives each connection a thread, and the trip there and back takes longer than a
//! statement does, so statements go through rusqlite on the thread that wants them.

mod log;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, QueueMode, RecycleResult, Timeouts};
use rusqlite::OpenFlags;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection as _};

use self::log::Log;
use super::failure::{cannot_open, in_time, unavailable};
use crate::error::{Error, Result};
use crate::limits;

/// SQLite gives a statement that may fail halfway a journal of its own, which would otherwise go to a file.
const WRITER: &str = "PRAGMA journal_mode = wal; PRAGMA synchronous = full; PRAGMA secure_delete = on;
    PRAGMA foreign_keys = on; PRAGMA temp_store = memory; PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -32000";
const READER: &str = "PRAGMA query_only = on; PRAGMA synchronous = full; PRAGMA temp_store = memory";
const READERS: usize = 6;
/// What is left for another process's lock, however long the wait for the writer was.
const LEAST_PATIENCE: Duration = Duration::from_millis(500);

pub type Connection = Object<Connector>;

pub struct Connector {
    file: PathBuf,
    pragmas: &'static str,
    log: Arc<Log>,
}

impl Connector {
    fn connect(&self) -> rusqlite::Result<rusqlite::Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = rusqlite::Connection::open_with_flags(&self.file, flags)?;
        connection.busy_timeout(limits::DATABASE_TIME)?;
        connection.set_prepared_statement_cache_capacity(100);
        self.log.watch(&mut connection)?;
        connection.execute_batch(self.pragmas).map(|()| connection)
    }
}

impl Manager for Connector {
    type Type = rusqlite::Connection;
    type Error = rusqlite::Error;

    async fn create(&self) -> rusqlite::Result<Self::Type> {
        tokio::task::block_in_place(|| self.connect())
    }

    async fn recycle(&self, _: &mut Self::Type, _: &Metrics) -> RecycleResult<Self::Error> {
        Ok(())
    }
}

impl From<PoolError<rusqlite::Error>> for Error {
    fn from(error: PoolError<rusqlite::Error>) -> Self {
        if let PoolError::Backend(error) = error { error.into() } else { unavailable("no connection") }
    }
}

#[derive(Clone)]
pub struct Sqlite {
    readers: Pool<Connector>,
    /// SQLite has one writer at a time, and waiting in a pool of one is quicker than its own polling.
    writer: Pool<Connector>,
    log: Arc<Log>,
}

impl Sqlite {
    pub async fn open(file: &Path) -> Result<Self> {
        // SQLite gives its log files the permissions of the database.
        crate::files::create_private_if_absent(file).map_err(cannot_open)?;
        let log = Arc::new(Log::new(file));
        let pool = |pragmas, size| {
            let builder = Pool::builder(Connector { file: file.to_owned(), pragmas, log: log.clone() });
            builder.max_size(size).queue_mode(QueueMode::Lifo).build().expect("it sets no timeout")
        };
        let sqlite = Self { readers: pool(READER, READERS), writer: pool(WRITER, 1), log };
        drop(sqlite.writer.get().await.map_err(cannot_open)?);
        let options =
            SqliteConnectOptions::new().filename(file).pragma("secure_delete", "on").disable_statement_logging();
        let mut migrating = options.connect().await.map_err(cannot_open)?;
        sqlx::migrate!("migrations/sqlite").run(&mut migrating).await?;
        migrating.close().await.map_err(cannot_open)?;
        tokio::spawn(log::keep_short(sqlite.clone()));
        keep_the_runtime_listening();
        Ok(sqlite)
    }

    /// The writer if it is free. Each commit empties a reader's cache, and leaves the writer's as it is.
    pub async fn quickest_reader(&self) -> Result<Connection> {
        match self.writer.timeout_get(&Timeouts { wait: Some(Duration::ZERO), ..Timeouts::new() }).await {
            Ok(writer) => Ok(writer),
            Err(_) => self.reader().await,
        }
    }

    pub async fn reader(&self) -> Result<Connection> {
        in_time(limits::BULK_DATABASE_TIME, self.readers.get()).await
    }

    pub async fn writer(&self) -> Result<Connection> {
        let (started, writer) = (Instant::now(), in_time(limits::BULK_DATABASE_TIME, self.writer.get()).await?);
        writer.busy_timeout(limits::DATABASE_TIME.saturating_sub(started.elapsed()).max(LEAST_PATIENCE))?;
        Ok(writer)
    }

    /// The last connection to close folds the log into the file.
    pub async fn close(&self) {
        let (_no_checkpoint, writer) = (self.log.pause().await, self.writer.get().await);
        self.readers.close();
        self.writer.close();
        tokio::task::block_in_place(|| drop(writer));
    }
}

/// A lone change is committed on the runtime's own thread. If that thread was the one listening to the sockets, no
/// other takes over until it is woken, so a stalled disk or another process's lock would silence the whole server.
fn keep_the_runtime_listening() {
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(Duration::from_millis(100));
            runtime.spawn(async {});
        }
    });
}
