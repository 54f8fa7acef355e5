//! The audit trail. An entry commits together with what it describes.

use sqlx::FromRow;

use super::rows::AuditEntry;
use crate::error::Result;
use crate::ids::now;
use crate::store::Store;
use crate::store::driver::{Paged, Session, Statement, joined, row, with_rows};

/// All other actions have an index, which a query must repeat the condition of.
const COMMON_ACTIONS: [&str; 3] = ["recommend", "record", "read"];
pub(super) const IS_RARE: &str = "a.action NOT IN ('recommend', 'record', 'read')";

#[derive(Debug, FromRow)]
pub struct AuditRow {
    pub id: i64,
    pub at: String,
    pub actor: String,
    pub request: Option<String>,
    pub action: String,
    pub program: Option<String>,
    pub pseudonym: Option<String>,
    /// The name, until the patient is erased.
    pub patient: Option<String>,
    pub visit: Option<i64>,
    pub detail: Option<String>,
}

/// Narrows the trail to entries with these values.
#[derive(Debug, serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    pub program: Option<String>,
    pub patient: Option<String>,
    pub pseudonym: Option<String>,
    pub actor: Option<String>,
    pub action: Option<String>,
}

pub(super) fn insertion(session: &Session, entries: &[&AuditEntry]) -> Statement {
    let at = now().to_string();
    let rows = entries.iter().map(|&entry| {
        let AuditEntry { actor, action, program, patient, visit, detail } = entry.clone();
        row![&at, &*actor.name, actor.request.as_deref(), action, program, patient, visit, detail]
    });
    with_rows(session, "INSERT INTO audit (at, actor, request, action, program, patient, visit, detail)", rows, "")
}

pub(super) async fn insert(session: &mut Session, entry: &AuditEntry) -> Result<()> {
    insertion(session, &[entry]).run(session).await.map(drop)
}

impl Store {
    /// Adds an entry in a way that the tables of every release take.
    pub async fn note_alone(&self, entry: &AuditEntry) -> Result<()> {
        insert(&mut self.database.writer().await?, entry).await
    }

    /// The newest entries first, from the one before `before`.
    pub async fn audit(&self, filter: AuditQuery, before: i64, limit: i64) -> Result<Paged<AuditRow>> {
        // A patient's own entries are fewer still.
        let is_rare = filter.action.as_deref().is_some_and(|action| !COMMON_ACTIONS.contains(&action))
            && filter.patient.is_none()
            && filter.pseudonym.is_none();
        let by_action = if is_rare { &format!("a.action = $5 AND {IS_RARE}") } else { "($5 IS NULL OR a.action = $5)" };
        let by_name = "a.patient IN (SELECT q.pseudonym FROM programs g CROSS JOIN patients q WHERE q.program = g.name AND q.name = $6)";
        let select = joined(&[
            "SELECT a.id, a.at, a.actor, a.request, a.action, a.program, a.patient AS pseudonym, p.name AS patient, a.visit, a.detail
            FROM audit a LEFT JOIN patients p ON p.pseudonym = a.patient
            WHERE a.id < $1 AND ($3 IS NULL OR a.program = $3) AND ($4 IS NULL OR a.actor = $4) AND",
            // Without the OR, these can use an index.
            by_action,
            "AND",
            if filter.patient.is_some() { by_name } else { "$6 IS NULL" },
            if filter.pseudonym.is_some() { "AND a.patient = $7" } else { "AND $7 IS NULL" },
            "ORDER BY a.id DESC LIMIT $2",
        ]);
        let select = select.bind(before).bind(limit).bind(filter.program).bind(filter.actor).bind(filter.action);
        let select = select.bind(filter.patient).bind(filter.pseudonym);
        let mut session = self.database.read().await?.with_bulk_timeout();
        select.page(&mut session, limit, |row: &AuditRow| row.detail.as_ref().map_or(0, String::len)).await
    }

    pub async fn has_deleted_a_program(&self) -> Result<bool> {
        let select = joined(&["SELECT id FROM audit a WHERE action = 'delete_program' AND", IS_RARE, "LIMIT 1"]);
        Ok(select.value::<i64>(&mut self.database.read().await?).await?.is_some())
    }
}
