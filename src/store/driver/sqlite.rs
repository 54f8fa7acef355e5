//! Connections to SQLite. sqlx gives each a thread, so no statement blocks the runtime.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use sqlx::migrate::Migrator;
use sqlx::pool::PoolConnection;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};
use sqlx::{ConnectOptions, Connection, SqliteConnection, SqlitePool};
use tokio::sync::Mutex;

use super::failure::{cannot_open, files_gone};
use crate::error::{Error, Result};
use crate::limits;

pub static MIGRATIONS: Migrator = sqlx::migrate!("migrations/sqlite");

const READERS: u32 = 6;
/// A batch has a statement for each of its sizes.
const CACHED_STATEMENTS: usize = 300;
/// The pragmas of the connection that writes. A longer WAL writes a busy page to the file less often.
const WRITER: [(&str, &str); 4] = [
    ("secure_delete", "on"),
    ("wal_autocheckpoint", "8000"),
    ("journal_size_limit", "67108864"),
    ("cache_size", "-32000"),
];

/// The bytes of a database that has no name.
pub type Scratch = File;

#[derive(Clone)]
pub struct Sqlite {
    readers: SqlitePool,
    /// SQLite has one writer at a time, and waiting in a pool of one is quicker than its own polling.
    writer: SqlitePool,
    files: Option<Arc<Files>>,
}

fn options(file: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new()
        .filename(file)
        .busy_timeout(limits::DATABASE_TIME)
        .statement_cache_capacity(CACHED_STATEMENTS)
        .pragma("synchronous", "full")
        // A statement that may fail halfway gets a journal of its own, which would otherwise go to a file.
        .pragma("temp_store", "memory")
        .disable_statement_logging()
}

fn pool(size: u32) -> SqlitePoolOptions {
    SqlitePoolOptions::new()
        .max_connections(size)
        .acquire_timeout(limits::BULK_DATABASE_TIME)
        .test_before_acquire(false)
        .idle_timeout(None)
        .max_lifetime(None)
}

fn wal_of(file: &Path) -> PathBuf {
    let mut wal = file.as_os_str().to_owned();
    wal.push("-wal");
    wal.into()
}

impl Sqlite {
    pub async fn connect(file: &Path) -> Result<Self> {
        // SQLite gives its WAL the permissions of the database.
        crate::files::create_private_if_absent(file).map_err(cannot_open)?;
        // The WAL lies beside the file that a link points to.
        let file = file.canonicalize().map_err(cannot_open)?;
        let mut keeper = options(&file).journal_mode(SqliteJournalMode::Wal).connect().await.map_err(cannot_open)?;
        sqlx::query("SELECT count(*) FROM sqlite_schema").execute(&mut keeper).await.map_err(cannot_open)?;
        let files = Arc::new(Files {
            identities: identities(&file).map_err(cannot_open)?,
            path: file.clone(),
            are_gone: AtomicBool::new(false),
            keeper: Mutex::new(Some(keeper)),
        });
        let watched = files.clone();
        let writer = pool(1).after_connect(move |connection, _| {
            let files = watched.clone();
            Box::pin(async move {
                connection.lock_handle().await?.set_commit_hook(move || files.are_in_place());
                Ok(())
            })
        });
        let to_write = WRITER.into_iter().fold(options(&file), |options, (name, value)| options.pragma(name, value));
        Ok(Self {
            readers: pool(READERS).connect_lazy_with(options(&file).pragma("query_only", "on")),
            writer: writer.connect_lazy_with(to_write),
            files: Some(files),
        })
    }

    async fn with_one_connection(options: SqliteConnectOptions) -> Result<Self> {
        let pool = pool(1).connect_with(options).await.map_err(cannot_open)?;
        Ok(Self { readers: pool.clone(), writer: pool, files: None })
    }

    pub async fn read_only(file: &Path) -> Result<Self> {
        let file = file.canonicalize().map_err(cannot_open)?;
        // Without a WAL nobody has the file open, and SQLite need not make one beside it.
        Self::with_one_connection(options(&file).read_only(true).immutable(!wal_of(&file).exists())).await
    }

    pub async fn scratch(folder: &Path) -> Result<(Self, Scratch)> {
        // The name goes when this returns. SQLite goes on writing, as long as it needs no journal beside the file.
        let (file, name) = tempfile::NamedTempFile::new_in(folder).map_err(cannot_open)?.into_parts();
        let options = options(&name).journal_mode(SqliteJournalMode::Off).pragma("secure_delete", "on");
        Ok((Self::with_one_connection(options).await?, file))
    }

    pub async fn in_memory() -> Result<Self> {
        Self::with_one_connection(options(Path::new(":memory:"))).await
    }

    pub async fn migrate_to(&self, version: i64) -> Result<()> {
        Ok(MIGRATIONS.run_to(version, &self.writer).await?)
    }

    pub fn file(&self) -> Option<&Path> {
        self.files.as_ref().map(|files| &*files.path)
    }

    pub async fn check_files(&self) -> Result<()> {
        let Some(files) = self.files.clone() else { return Ok(()) };
        let in_place = tokio::task::spawn_blocking(move || files.are_in_place()).await.map_err(Error::internal)?;
        if in_place { Ok(()) } else { Err(files_gone()) }
    }

    pub async fn reader(&self) -> Result<PoolConnection<sqlx::Sqlite>> {
        self.acquire(&self.readers).await
    }

    pub async fn writer(&self) -> Result<PoolConnection<sqlx::Sqlite>> {
        self.acquire(&self.writer).await
    }

    /// A new connection would open whatever now has the files' names.
    async fn acquire(&self, pool: &SqlitePool) -> Result<PoolConnection<sqlx::Sqlite>> {
        if self.files.as_ref().is_some_and(|files| files.are_gone.load(Relaxed)) {
            return Err(files_gone());
        }
        Ok(pool.acquire().await?)
    }

    /// The last connection to close folds the WAL into the file.
    pub async fn close(&self) {
        tokio::join!(self.readers.close(), self.writer.close());
        let Some(files) = &self.files else { return };
        if let Some(keeper) = files.keeper.lock().await.take() {
            // The WAL stays where this fails, and the next start reads it.
            let _ = keeper.close().await;
        }
    }
}

/// SQLite goes on committing to files that have been deleted, and those commits are lost when it stops.
struct Files {
    path: PathBuf,
    identities: [FileId; 2],
    are_gone: AtomicBool,
    /// SQLite itself deletes the WAL when its last connection closes, so one stays open.
    keeper: Mutex<Option<SqliteConnection>>,
}

impl Files {
    fn are_in_place(&self) -> bool {
        let in_place = identities(&self.path).is_ok_and(|now| now == self.identities);
        !self.are_gone.fetch_or(!in_place, Relaxed) && in_place
    }
}

/// The device and the inode.
type FileId = (u64, u64);

/// Of the database and its WAL.
fn identities(file: &Path) -> std::io::Result<[FileId; 2]> {
    #[cfg(unix)]
    let id = |path: &Path| {
        use std::os::unix::fs::MetadataExt;
        path.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
    };
    // Elsewhere a file that is open cannot be deleted.
    #[cfg(not(unix))]
    let id = |path: &Path| path.metadata().map(|_| (0, 0));
    Ok([id(file)?, id(&wal_of(file))?])
}
