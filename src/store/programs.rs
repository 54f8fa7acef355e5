//! Programs, and the switch of their models.

use super::record::record;
use super::statement::sql;
use super::{AuditEntry, Page, Store, audit};
use crate::error::Result;

#[derive(Debug, Clone, PartialEq)]
pub struct ProgramRow {
    pub name: String,
    pub model: String,
    /// JSON: how the model is served.
    pub serving: String,
}
record!(ProgramRow { name, model, serving });

impl Store {
    pub async fn program(&self, name: &str) -> Result<Option<ProgramRow>> {
        sql("SELECT * FROM programs WHERE name = $1").bind(name).optional(&mut self.database.read().await?).await
    }

    pub async fn programs(&self, page: &Page) -> Result<Vec<ProgramRow>> {
        let select = sql("SELECT * FROM programs WHERE name > $1 ORDER BY name LIMIT $2");
        select
            .bind(page.after.as_deref().unwrap_or_default())
            .bind(page.limit)
            .all(&mut self.database.read().await?)
            .await
    }

    /// Replaces the program if its model is still `replaces`, and returns whether it was.
    /// `unless_empty` is the answer to a program that has patients.
    pub async fn activate(
        &self,
        program: &ProgramRow,
        replaces: Option<&str>,
        unless_empty: Result<()>,
        entry: &AuditEntry,
    ) -> Result<bool> {
        let mut session = self.database.write().await?;
        if unless_empty.is_err() && !session.is_sqlite() {
            // Waits for first visits that are being written, and holds back new ones until they can see this model.
            sql("LOCK TABLE patients IN SHARE MODE").run(&mut session).await?;
        }
        let any_patient = sql("SELECT version FROM patients WHERE program = $1 LIMIT 1").bind(&program.name);
        if unless_empty.is_err() && any_patient.optional::<i64>(&mut session).await?.is_some() {
            return session.commit().await.and(unless_empty).map(|()| false);
        }
        let upsert = sql("
            INSERT INTO programs VALUES ($1, $2, $3)
            ON CONFLICT (name) DO UPDATE SET model = excluded.model, serving = excluded.serving WHERE programs.model = $4");
        let swapped = upsert
            .bind(&program.name)
            .bind(&program.model)
            .bind(&program.serving)
            .bind(replaces)
            .run(&mut session)
            .await?
            == 1;
        if swapped {
            audit::insert(&mut session, entry).await?;
        }
        session.commit().await.map(|()| swapped)
    }
}
