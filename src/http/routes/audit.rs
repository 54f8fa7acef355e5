use axum::Json;
use axum::extract::State;

use crate::error::Result;
use crate::http::app::App;
use crate::http::extract::{Query, names_of};
use crate::http::paging::{Listing, Paging, listing};
use crate::services::AuditEvent;
use crate::store::{Actor, AuditQuery};

/// Read the audit trail, newest first
#[utoipa::path(get, path = "/admin/audit", tag = "admin", params(AuditQuery, Paging), responses((status = OK, body = Listing<AuditEvent>)))]
pub async fn list_audit(State(app): State<App>, actor: Actor, query: Query) -> Result<Json<Listing<AuditEvent>>> {
    let query = query.allowing(&[names_of::<AuditQuery>(), names_of::<Paging>()])?;
    let page = query.parse::<Paging>()?.page()?;
    Ok(listing(app.services.audit.list(&actor, query.parse()?, &page).await?, |event| event.id.to_string()))
}
