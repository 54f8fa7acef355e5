//! Reading the audit trail.

use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::json;
use crate::store::{Actor, AuditQuery, AuditRow, Page, Paged, Store};

#[derive(Debug, Serialize, ToSchema)]
pub struct AuditEvent {
    pub id: i64,
    #[schema(format = DateTime)]
    pub at: String,
    /// The name of the token, or `local` on a server without tokens.
    pub actor: String,
    /// The `X-Request-Id`.
    pub request: Option<String>,
    pub action: String,
    pub program: Option<String>,
    /// Null once the patient is erased.
    pub patient: Option<String>,
    pub pseudonym: Option<String>,
    pub visit: Option<i64>,
    /// What changed, with the old values. Null once the patient is erased.
    #[schema(value_type = Option<Object>)]
    pub detail: Option<Box<RawValue>>,
}

#[derive(Clone)]
pub struct AuditTrail {
    store: Store,
}

impl AuditTrail {
    pub(super) fn new(store: &Store) -> Self {
        Self { store: store.clone() }
    }

    pub async fn list(&self, reader: &Actor, query: AuditQuery, page: &Page) -> Result<Paged<AuditEvent>> {
        let before = page.after.as_deref().map_or(Ok(i64::MAX), str::parse);
        let before =
            before.map_err(|_| Error::invalid("invalid_parameter", "`after` must be the `next` of an earlier page"))?;
        let rows = self.store.audit(query, before, page.limit).await?;
        // The trail holds patients' values, so reading it is part of it.
        self.store.note(reader.did("list_audit")).await?;
        let event = |AuditRow { id, at, actor, request, action, program, pseudonym, patient, visit, detail }| {
            let detail = detail.as_deref().map(json::read).transpose()?;
            Ok(AuditEvent { id, at, actor, request, action, program, patient, pseudonym, visit, detail })
        };
        rows.try_map(event)
    }
}
