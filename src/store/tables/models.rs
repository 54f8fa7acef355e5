//! Checkpoints.

use serde::{Deserialize, Serialize};
use sqlx::FromRow;

use super::rows::AuditEntry;
use super::{audit, marks};
use crate::error::Result;
use crate::ids::now;
use crate::store::driver::{Paged, Session, sql};
use crate::store::{Page, Store};

#[derive(Serialize, Deserialize)]
pub struct NewModel {
    pub id: String,
    /// JSON.
    pub description: String,
    pub checkpoint: Vec<u8>,
}

#[derive(Debug, FromRow)]
pub struct ModelRow {
    pub id: String,
    pub created_at: String,
    pub description: String,
}

/// The id comes from the bytes, so a model that is stored already stays as it is.
pub(super) async fn insert(session: &mut Session, model: NewModel) -> Result<bool> {
    let insert = sql(
        "INSERT INTO models (id, created_at, description, checkpoint) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
    );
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
        let mut session = self.database.write().await?.with_bulk_timeout();
        if insert(&mut session, model).await? {
            audit::insert(&mut session, entry).await?;
        }
        session.commit().await
    }

    pub async fn model(&self, id: &str) -> Result<Option<ModelRow>> {
        let select = sql("SELECT id, created_at, description FROM models WHERE id = $1");
        select.bind(id).optional(&mut self.database.read().await?).await
    }

    pub async fn models(&self, page: &Page) -> Result<Paged<ModelRow>> {
        let select = sql("SELECT id, created_at, description FROM models WHERE id > $1 ORDER BY id LIMIT $2");
        let select = select.bind(page.start()).bind(page.limit);
        select.page(&mut self.database.read().await?, page.limit, |model: &ModelRow| model.description.len()).await
    }

    pub async fn checkpoint(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let select = sql("SELECT checkpoint FROM models WHERE id = $1").bind(id);
        select.value(&mut self.database.read().await?.with_bulk_timeout()).await
    }

    /// Deletes a model unless programs serve it, and returns those. `None` where there is no such model.
    pub async fn delete_model(&self, id: &str, entry: &AuditEntry) -> Result<Option<Vec<String>>> {
        let mut session = self.database.write().await?.with_bulk_timeout();
        let served_by = sql("SELECT name FROM programs WHERE model = $1 ORDER BY name").bind(id);
        let programs: Vec<String> = served_by.values(&mut session).await?;
        let deleted =
            programs.is_empty() && sql("DELETE FROM models WHERE id = $1").bind(id).run(&mut session).await? == 1;
        if deleted {
            marks::set(&mut session, marks::OF_A_MODEL).await?;
            audit::insert(&mut session, entry).await?;
        }
        session.commit().await.map(|()| (deleted || !programs.is_empty()).then_some(programs))
    }
}
