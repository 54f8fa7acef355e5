use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;

use crate::auth::Caller;
use crate::http::app::App;

/// Say whose token this is
///
/// It needs none, so that a frontend can tell whether to ask for one.
#[utoipa::path(get, path = "/caller", tag = "operations", responses((status = OK, body = Caller)))]
pub async fn get_caller(State(app): State<App>, headers: HeaderMap) -> Json<Caller> {
    Json(app.access.caller(&headers))
}
