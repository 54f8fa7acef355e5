//! Programs, and the switch of their models.

use super::audit;
use super::documents::Document;
use super::rows::{AuditEntry, ProgramRow};
use crate::error::Result;
use crate::store::driver::{Session, joined, sql};
use crate::store::{Page, Store};

const SELECT: &str = "SELECT name, model, serving, dropped, revision FROM programs";

/// What a program's patients need of it.
#[derive(Default)]
pub struct Census {
    pub has_patients: bool,
    /// Each pair of standing exclusions and latest `exclude` that someone has, as JSON.
    pub exclusions: Vec<(String, String)>,
}

pub struct ProgramChange<'a> {
    pub name: &'a str,
    /// The revision that was read, if there was such a program.
    pub replaces: Option<i64>,
    /// Whether patients could stand in its way. Their writes wait while they are counted.
    pub needs_census: bool,
    /// Stored with it, under its name.
    pub document: Option<(Document, &'a str)>,
    pub entry: AuditEntry,
}

/// Whether the program has patients. From here to the commit, no chart changes.
async fn hold_patients(session: &mut Session, program: &str) -> Result<bool> {
    if !session.is_sqlite() {
        // Waits for charts that are being written, and holds back others until they can see the new revision.
        sql("LOCK TABLE patients IN SHARE MODE").run(session).await?;
    }
    let any = sql("SELECT version FROM patients WHERE program = $1 LIMIT 1").bind(program);
    Ok(any.value::<i64>(session).await?.is_some())
}

impl Store {
    pub async fn program(&self, name: &str) -> Result<Option<ProgramRow>> {
        joined(&[SELECT, "WHERE name = $1"]).bind(name).optional(&mut self.database.read().await?).await
    }

    pub async fn programs(&self, page: &Page) -> Result<Vec<ProgramRow>> {
        let select = joined(&[SELECT, "WHERE name > $1 ORDER BY name LIMIT $2"]);
        select.bind(page.start()).bind(page.limit).all(&mut self.database.read().await?).await
    }

    /// Stores the row that `decide` makes, unless another change came first.
    pub async fn change_program(
        &self,
        change: ProgramChange<'_>,
        decide: impl FnOnce(Census) -> Result<ProgramRow>,
    ) -> Result<Option<ProgramRow>> {
        const EXCLUSIONS: &str = "
            SELECT DISTINCT exclusions, CASE WHEN exclude_through >= last_visit THEN exclude ELSE '[]' END
            FROM patients WHERE program = $1 AND (exclusions <> '[]' OR exclude <> '[]')";
        let mut session = self.database.write().await?;
        let mut census = Census::default();
        if change.needs_census {
            census.has_patients = hold_patients(&mut session, change.name).await?;
            census.exclusions = sql(EXCLUSIONS).bind(change.name).all(&mut session).await?;
        }
        let row = match decide(census) {
            Ok(row) => ProgramRow { revision: rand::random(), ..row },
            Err(refusal) => return session.commit().await.and(Err(refusal)),
        };
        let with_row =
            |text| sql(text).bind(&row.name).bind(&row.model).bind(&row.serving).bind(&row.dropped).bind(row.revision);
        let statement = match change.replaces {
            Some(revision) => with_row(
                "UPDATE programs SET model = $2, serving = $3, dropped = $4, revision = $5 WHERE name = $1 AND revision = $6",
            )
            .bind(revision),
            None => with_row(
                "INSERT INTO programs (name, model, serving, dropped, revision) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
            ),
        };
        let swapped = statement.run(&mut session).await? == 1;
        if swapped {
            if let Some((document, content)) = change.document {
                document.set(&mut session, change.name, Some(content)).await?;
            }
            audit::insert(&mut session, &change.entry).await?;
        }
        session.commit().await.map(|()| swapped.then_some(row))
    }

    /// Deletes a program unless it has patients, and returns whether it is gone.
    pub async fn delete_program(&self, name: &str, entry: &AuditEntry) -> Result<bool> {
        let mut session = self.database.write().await?;
        let is_empty = !hold_patients(&mut session, name).await?;
        if is_empty && sql("DELETE FROM programs WHERE name = $1").bind(name).run(&mut session).await? == 1 {
            Document::Mapping.set(&mut session, name, None).await?;
            Document::StartupModel.set(&mut session, name, None).await?;
            audit::insert(&mut session, entry).await?;
        }
        session.commit().await.map(|()| is_empty)
    }
}
