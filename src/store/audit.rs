//! The audit trail. An entry commits together with what it describes.

use std::sync::Arc;

use super::Store;
use super::database::Session;
use super::record::record;
use super::statement::{joined, row, with_rows};
use crate::error::Result;
use crate::ids::now;

pub(super) const INSERT: &str = "INSERT INTO audit (at, actor, request, action, program, patient, visit, detail)";

/// All other actions have an index, which a query must repeat the condition of.
const COMMON_ACTIONS: [&str; 3] = ["recommend", "record", "read"];
const OF_A_RARE_ACTION: &str = "a.action = $5 AND a.action NOT IN ('recommend', 'record', 'read') AND";

/// Who is acting: the name of a token, and the request.
#[derive(Debug, Clone)]
pub struct Actor {
    pub name: Arc<str>,
    pub request: Option<Arc<str>>,
}

impl Actor {
    /// No token can have this name, since names end at a colon.
    pub const STARTUP: &str = "regimen:startup";

    pub fn startup() -> Self {
        Self { name: Self::STARTUP.into(), request: None }
    }

    pub fn command_line() -> Self {
        Self { name: "regimen:command-line".into(), request: None }
    }

    pub fn did(&self, action: &'static str) -> AuditEntry {
        AuditEntry { actor: self.clone(), action, program: None, patient: None, visit: None, detail: None }
    }
}

#[derive(Debug, Clone)]
pub struct AuditEntry {
    pub actor: Actor,
    pub action: &'static str,
    pub program: Option<String>,
    /// The pseudonym.
    pub patient: Option<String>,
    pub visit: Option<i64>,
    /// JSON. Where there is a patient, erasure clears it.
    pub detail: Option<String>,
}

impl AuditEntry {
    pub fn in_program(self, program: &str) -> Self {
        Self { program: Some(program.to_owned()), ..self }
    }

    pub fn with(self, detail: serde_json::Value) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }
}

#[derive(Debug)]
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
record!(AuditRow { id, at, actor, request, action, program, pseudonym, patient, visit, detail });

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

pub(super) async fn insert(session: &mut Session, entry: &AuditEntry) -> Result<()> {
    let AuditEntry { actor, action, program, patient, visit, detail } = entry.clone();
    let row = row![now().to_string(), &*actor.name, actor.request.as_deref(), action, program, patient, visit, detail];
    with_rows(session, &[INSERT], [row], "").run(session).await.map(drop)
}

impl Store {
    /// The newest entries first, from the one before `before`.
    pub async fn audit(&self, filter: AuditQuery, before: i64, limit: i64) -> Result<Vec<AuditRow>> {
        // A patient's own entries are fewer still.
        let is_rare = filter.action.as_deref().is_some_and(|action| !COMMON_ACTIONS.contains(&action))
            && filter.patient.is_none()
            && filter.pseudonym.is_none();
        let by_name = "a.patient IN (SELECT q.pseudonym FROM programs g CROSS JOIN patients q WHERE q.program = g.name AND q.name = $6)";
        let select = joined(&[
            "SELECT a.id, a.at, a.actor, a.request, a.action, a.program, a.patient AS pseudonym, p.name AS patient, a.visit, a.detail
            FROM audit a LEFT JOIN patients p ON p.pseudonym = a.patient
            WHERE a.id < $1 AND ($3 IS NULL OR a.program = $3) AND ($4 IS NULL OR a.actor = $4) AND",
            // Without the OR, these can use an index.
            if is_rare { OF_A_RARE_ACTION } else { "($5 IS NULL OR a.action = $5) AND" },
            if filter.patient.is_some() { by_name } else { "$6 IS NULL" },
            if filter.pseudonym.is_some() { "AND a.patient = $7" } else { "AND $7 IS NULL" },
            "ORDER BY a.id DESC LIMIT $2",
        ]);
        let select = select.bind(before).bind(limit).bind(filter.program).bind(filter.actor).bind(filter.action);
        select.bind(filter.patient).bind(filter.pseudonym).all(&mut self.database.read().await?.patient()).await
    }
}
