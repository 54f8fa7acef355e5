//! Opening and closing the store.

use std::sync::Arc;

use super::Store;
use super::driver::{Batches, Database, Location, sql};
use super::tables::{charts, settings, twins};
use crate::error::Result;
use crate::ids::new_secret;

impl Store {
    /// Connects, and brings the tables up to date.
    pub async fn open(location: &Location) -> Result<Self> {
        let database = Database::connect(location).await?;
        database.migrate_to(Database::latest_version()).await?;
        twins::fold_older_names(&database).await?;
        let insert = sql("INSERT INTO settings (name, value) VALUES ('draw_secret', $1) ON CONFLICT DO NOTHING");
        insert.bind(new_secret()).run(&mut database.writer().await?).await?;
        Self::on(database).await
    }

    /// Connects to a database of this or an earlier release, and changes nothing. `None` where there is none.
    pub async fn open_as_it_is(location: &Location) -> Result<Option<Self>> {
        if matches!(location, Location::Sqlite(file) if !file.exists()) {
            return Ok(None);
        }
        let database = Database::connect(location).await?;
        match database.version().await? {
            Some(_) => Self::on(database).await.map(Some),
            None => Ok(None),
        }
    }

    async fn on(database: Database) -> Result<Self> {
        let secret = settings::get(&mut database.read().await?, "draw_secret").await?;
        Ok(Self {
            reads: Batches::start(&database, charts::read).into(),
            writes: Batches::start(&database, charts::write).into(),
            scrubbing: Arc::default(),
            secret: secret.unwrap_or_default().into(),
            database,
        })
    }

    /// A database that reads may still be unable to write, so after a failed write this tries a large one.
    pub async fn check_writable(&self) -> Result<()> {
        self.database.check_files().await?;
        if self.database.last_write_failed() {
            settings::set(&mut self.database.writer().await?, "probe", &new_secret().repeat(10_000)).await?;
            self.database.forget_failed_write();
        }
        Ok(())
    }

    pub async fn close(&self) {
        self.database.close().await;
    }
}
