//! Checkpoints.

use super::database::Session;
use super::record::record;
use super::statement::sql;
use super::{AuditEntry, Page, Store, audit};
use crate::error::Result;
use crate::ids::now;

pub struct NewModel {
    pub id: String,
    /// JSON.
    pub description: String,
    pub checkpoint: Vec<u8>,
}

#[derive(Debug)]
pub struct ModelRow {
    pub id: String,
    pub created_at: String,
    pub description: String,
}
record!(ModelRow { id, created_at, description });

/// The id comes from the bytes, so a model that is stored already stays as it is.
pub(super) async fn insert(session: &mut Session, model: NewModel) -> Result<bool> {
    let insert = sql("INSERT INTO models VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING");
    Ok(insert
        .bind(model.id)
        .bind(now().to_string())
        .bind(model.description)
        .bind(model.checkpoint)
        .run(session)
        .await?
        == 1)
}

impl Store {
    pub async fn add_model(&self, model: NewModel, entry: &AuditEntry) -> Result<()> {
        let mut session = self.database.write().await?.patient();
        if insert(&mut session, model).await? {
            audit::insert(&mut session, entry).await?;
        }
        session.commit().await
    }

    pub async fn model(&self, id: &str) -> Result<Option<ModelRow>> {
        let select = sql("SELECT id, created_at, description FROM models WHERE id = $1");
        select.bind(id).optional(&mut self.database.read().await?).await
    }

    pub async fn models(&self, page: &Page) -> Result<Vec<ModelRow>> {
        let select = sql("SELECT id, created_at, description FROM models WHERE id > $1 ORDER BY id LIMIT $2");
        select
            .bind(page.after.as_deref().unwrap_or_default())
            .bind(page.limit)
            .all(&mut self.database.read().await?)
            .await
    }

    pub async fn checkpoint(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let select = sql("SELECT checkpoint FROM models WHERE id = $1").bind(id);
        select.optional(&mut self.database.read().await?.patient()).await
    }
}
