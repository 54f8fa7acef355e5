//! JSON documents that an admin sets, by kind and name.

use super::audit;
use super::rows::AuditEntry;
use crate::error::Result;
use crate::store::Store;
use crate::store::driver::{Session, sql};

#[derive(Debug, Clone, Copy)]
pub enum Document {
    /// Named by its program.
    Mapping,
    Client,
    /// The id of the model that `--model` last gave a program.
    StartupModel,
}

impl Document {
    fn kind(self) -> &'static str {
        match self {
            Self::Mapping => "mapping",
            Self::Client => "client",
            Self::StartupModel => "startup_model",
        }
    }

    /// Stores one or, with no content, removes it. Returns whether anything was stored or removed.
    pub(super) async fn set(self, session: &mut Session, name: &str, content: Option<&str>) -> Result<bool> {
        const UPSERT: &str = "
            INSERT INTO documents (kind, name, content) VALUES ($1, $2, $3)
            ON CONFLICT (kind, name) DO UPDATE SET content = $3";
        let statement = match content {
            Some(content) => sql(UPSERT).bind(self.kind()).bind(name).bind(content),
            None => sql("DELETE FROM documents WHERE kind = $1 AND name = $2").bind(self.kind()).bind(name),
        };
        Ok(statement.run(session).await? == 1)
    }
}

impl Store {
    /// (name, content), in the order of the names.
    pub async fn documents(&self, document: Document) -> Result<Vec<(String, String)>> {
        let select = sql("SELECT name, content FROM documents WHERE kind = $1 ORDER BY name").bind(document.kind());
        select.all(&mut self.database.read().await?).await
    }

    pub async fn document(&self, document: Document, name: &str) -> Result<Option<String>> {
        let select =
            sql("SELECT content FROM documents WHERE kind = $1 AND name = $2").bind(document.kind()).bind(name);
        select.value(&mut self.database.read().await?).await
    }

    /// Stores a document or, with no content, removes it. Returns whether anything was stored or removed.
    pub async fn set_document(
        &self,
        document: Document,
        name: &str,
        content: Option<String>,
        entry: &AuditEntry,
    ) -> Result<bool> {
        let mut session = self.database.write().await?;
        let changed = document.set(&mut session, name, content.as_deref()).await?;
        if changed {
            audit::insert(&mut session, entry).await?;
        }
        session.commit().await.map(|()| changed)
    }
}
