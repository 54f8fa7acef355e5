//! Uploaded tables, kept as cohorts: without identifiers, and without the columns that were not named.
//!
//! A dataset is written and removed a few parts at a time, so that care's writes get their turn. Meanwhile it has a
//! `discard_after`, which hides it.

use futures_util::TryStreamExt;

use super::rows::AuditEntry;
use super::{audit, marks};
use crate::error::{Error, Result};
use crate::ids::now;
use crate::store::driver::{Paged, row, sql, with_rows};
use crate::store::{Page, Store};

const PARTS_A_COMMIT: usize = 16;
/// An upload that is unfinished after this long has lost its server.
const UPLOAD_SECONDS: i64 = 3_600;

#[derive(Debug)]
pub struct DatasetRow {
    pub id: String,
    /// JSON.
    pub summary: String,
    /// JSON.
    pub schema: String,
    pub format: i64,
    pub parts: Vec<Vec<u8>>,
}

impl Store {
    pub async fn add_dataset(&self, dataset: DatasetRow, entry: &AuditEntry) -> Result<()> {
        let id = dataset.id.clone();
        let stored = self.write_dataset(dataset, entry).await;
        if stored.is_err() {
            // If this fails too, the hour runs out.
            let give_up = sql("UPDATE datasets SET discard_after = 0 WHERE id = $1 AND discard_after IS NOT NULL");
            let _ = give_up.bind(id).run(&mut self.database.writer().await?).await;
        }
        stored
    }

    async fn write_dataset(
        &self,
        DatasetRow { id, summary, schema, format, parts }: DatasetRow,
        entry: &AuditEntry,
    ) -> Result<()> {
        let insert =
            sql("INSERT INTO datasets (id, summary, schema, format, discard_after) VALUES ($1, $2, $3, $4, $5)");
        let insert = insert.bind(&id).bind(summary).bind(schema).bind(format).bind(now().as_second() + UPLOAD_SECONDS);
        insert.run(&mut self.database.writer().await?).await?;
        let mut parts = (0_i64..).zip(parts).peekable();
        while parts.peek().is_some() {
            let rows: Vec<_> =
                parts.by_ref().take(PARTS_A_COMMIT).map(|(part, bytes)| row![&id, part, bytes]).collect();
            let mut session = self.database.writer().await?.with_bulk_timeout();
            with_rows(&session, "INSERT INTO dataset_parts (dataset, part, visits)", rows, "")
                .run(&mut session)
                .await?;
        }
        let mut session = self.database.write().await?;
        let show = sql("UPDATE datasets SET discard_after = NULL WHERE id = $1 AND discard_after > $2");
        if show.bind(&id).bind(now().as_second()).run(&mut session).await? == 0 {
            return Err(Error::internal("storing the dataset took too long"));
        }
        audit::insert(&mut session, entry).await?;
        session.commit().await
    }

    /// (schema, format, visits)
    pub async fn dataset(&self, id: &str) -> Result<Option<(String, i64, Vec<u8>)>> {
        let mut session = self.database.snapshot().await?;
        let schema = sql("SELECT schema, format FROM datasets WHERE id = $1 AND discard_after IS NULL").bind(id);
        let schema = schema.optional(&mut session).await?;
        let size = sql("SELECT coalesce(sum(length(visits)), 0) FROM dataset_parts WHERE dataset = $1").bind(id);
        let mut visits = Vec::with_capacity(size.one_value::<i64>(&mut session).await? as usize);
        let (connection, timeout) = session.start();
        let parts =
            sql("SELECT visits FROM dataset_parts WHERE dataset = $1 ORDER BY part").bind(id).stream(connection);
        let append = |(part,): (Vec<u8>,)| {
            visits.extend(part);
            std::future::ready(Ok(()))
        };
        let read = timeout.over(parts.try_for_each(append)).await;
        session.finish(read)?;
        session.commit().await.map(|()| schema.map(|(schema, format)| (schema, format, visits)))
    }

    /// (summary, schema)
    pub async fn dataset_summary(&self, id: &str) -> Result<Option<(String, String)>> {
        let select = sql("SELECT summary, schema FROM datasets WHERE id = $1 AND discard_after IS NULL").bind(id);
        select.optional(&mut self.database.read().await?).await
    }

    pub async fn dataset_summaries(&self, page: &Page) -> Result<Paged<(String,)>> {
        let select = sql("SELECT summary FROM datasets WHERE id > $1 AND discard_after IS NULL ORDER BY id LIMIT $2");
        let select = select.bind(page.start()).bind(page.limit);
        select.page(&mut self.database.read().await?, page.limit, |(summary,): &(String,)| summary.len()).await
    }

    /// Hides it, for the next scrub to remove. Returns whether there was such a dataset.
    pub async fn delete_dataset(&self, id: &str, entry: &AuditEntry) -> Result<bool> {
        let mut session = self.database.write().await?;
        let hide = sql("UPDATE datasets SET discard_after = 0 WHERE id = $1 AND discard_after IS NULL");
        let deleted = hide.bind(id).run(&mut session).await? == 1;
        if deleted {
            audit::insert(&mut session, entry).await?;
        }
        session.commit().await.map(|()| deleted)
    }

    /// Removes those that were deleted, or never finished.
    pub(in crate::store) async fn discard_datasets(&self) -> Result<()> {
        const SOME_PARTS: &str = "
            DELETE FROM dataset_parts WHERE dataset = $1
                AND part IN (SELECT part FROM dataset_parts WHERE dataset = $1 ORDER BY part LIMIT $2)";
        let due = sql("SELECT id FROM datasets WHERE discard_after <= $1").bind(now().as_second());
        let ids: Vec<String> = due.values(&mut self.database.read().await?).await?;
        for id in &ids {
            let some_parts = || sql(SOME_PARTS).bind(id).bind(PARTS_A_COMMIT as i64);
            while some_parts().run(&mut self.database.writer().await?.with_bulk_timeout()).await? > 0 {}
            let mut session = self.database.write().await?;
            sql("DELETE FROM datasets WHERE id = $1").bind(id).run(&mut session).await?;
            marks::set(&mut session, marks::OF_A_DATASET).await?;
            session.commit().await?;
        }
        Ok(())
    }
}
