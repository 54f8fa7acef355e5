//! Uploaded tables, kept as cohorts: without identifiers, and without the columns that were not named.

use super::statement::sql;
use super::{AuditEntry, Page, Store, audit, scrub};
use crate::error::Result;

#[derive(Debug)]
pub struct DatasetRow {
    pub id: String,
    /// JSON.
    pub summary: String,
    /// JSON.
    pub schema: String,
    pub parts: Vec<Vec<u8>>,
}

impl Store {
    pub async fn add_dataset(&self, dataset: DatasetRow, entry: &AuditEntry) -> Result<()> {
        let mut session = self.database.write().await?.patient();
        let insert = sql("INSERT INTO datasets VALUES ($1, $2, $3)");
        insert.bind(&dataset.id).bind(dataset.summary).bind(dataset.schema).run(&mut session).await?;
        for (part, visits) in (0_i64..).zip(dataset.parts) {
            let insert = sql("INSERT INTO dataset_parts VALUES ($1, $2, $3)");
            insert.bind(&dataset.id).bind(part).bind(visits).run(&mut session).await?;
        }
        audit::insert(&mut session, entry).await?;
        session.commit().await
    }

    /// (schema, visits)
    pub async fn dataset(&self, id: &str) -> Result<Option<(String, Vec<u8>)>> {
        let mut session = self.database.snapshot().await?;
        let schema = sql("SELECT schema FROM datasets WHERE id = $1").bind(id).optional(&mut session).await?;
        let parts = sql("SELECT visits FROM dataset_parts WHERE dataset = $1 ORDER BY part").bind(id);
        let parts: Vec<Vec<u8>> = parts.all(&mut session).await?;
        session.commit().await.map(|()| schema.map(|schema| (schema, parts.concat())))
    }

    pub async fn dataset_summary(&self, id: &str) -> Result<Option<String>> {
        let select = sql("SELECT summary FROM datasets WHERE id = $1").bind(id);
        select.optional(&mut self.database.read().await?).await
    }

    pub async fn dataset_summaries(&self, page: &Page) -> Result<Vec<String>> {
        let select = sql("SELECT summary FROM datasets WHERE id > $1 ORDER BY id LIMIT $2");
        select
            .bind(page.after.as_deref().unwrap_or_default())
            .bind(page.limit)
            .all(&mut self.database.read().await?)
            .await
    }

    /// Returns whether there was such a dataset.
    pub async fn delete_dataset(&self, id: &str, entry: &AuditEntry) -> Result<bool> {
        let mut session = self.database.write().await?.patient();
        let deleted = sql("DELETE FROM datasets WHERE id = $1").bind(id).run(&mut session).await? == 1;
        if deleted {
            scrub::mark_as_due(&mut session).await?;
            audit::insert(&mut session, entry).await?;
        }
        session.commit().await.map(|()| deleted)
    }
}
