//! What happens to every request: an id, the access check, load shedding, one log line and metrics.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::App;
use super::access::{bearer, is_under};
use crate::error::{Error, Kind, Result};
use crate::ids::new_id;
use crate::limits;
use crate::store::Actor;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub async fn around_every_request(State(app): State<App>, request: Request, next: Next) -> Response {
    let (started, id) = (Instant::now(), request_id(request.headers()));
    // The path holds a patient's id, so only the route's pattern is ever logged or counted.
    let (route, method) = (request.extensions().get::<MatchedPath>().cloned(), method_name(request.method()));
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    let mut response = admit(&app, request, next, &id).await.unwrap_or_else(IntoResponse::into_response);

    let (status, elapsed, error) =
        (response.status().as_u16(), started.elapsed(), response.extensions_mut().remove::<Error>());
    app.metrics.count(method, route, status, elapsed);
    let (code, ms) = (error.as_ref().map(|error| error.code), elapsed.as_micros() as f64 / 1e3);
    match error.filter(|error| matches!(error.kind, Kind::Internal | Kind::Unavailable)) {
        Some(error) => tracing::error!(request = &*id, method, route, status, ms, code, cause = error.detail),
        None if matches!(route, "/healthz" | "/readyz") => {}
        None => tracing::info!(request = &*id, method, route, status, ms, code),
    }
    let headers = response.headers_mut();
    headers.insert(REQUEST_ID, HeaderValue::from_str(&id).expect("an id is plain ASCII"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

async fn admit(app: &App, mut request: Request, next: Next, id: &Arc<str>) -> Result<Response> {
    let full = |_| {
        Error::new(
            Kind::Busy,
            "overloaded",
            format!("{} requests are under way, the limit", limits::REQUESTS_IN_FLIGHT),
        )
    };
    let is_watching = matches!(request.uri().path(), "/healthz" | "/metrics");
    let _place = if is_watching { None } else { Some(app.requests.try_acquire().map_err(full)?) };
    let name = caller(app, request.uri().path(), request.headers()).await?;
    request.extensions_mut().insert(Actor { name, request: Some(id.clone()) });
    Ok(next.run(request).await)
}

/// On the CDS Hooks routes a JWT stands in for a token. It never opens a server without tokens to other machines.
async fn caller(app: &App, path: &str, headers: &HeaderMap) -> Result<Arc<str>> {
    let admitted = app.access.admit(path, headers);
    let may_sign_in = is_under("/cds-services", path) && (app.access.has_tokens() || admitted.is_ok());
    match bearer(headers).filter(|_| may_sign_in) {
        Some(token) => app.cds.sign_in(token, path).await?.map_or(admitted, Ok),
        None => admitted,
    }
}

/// The caller's own id, if it looks like one.
fn request_id(headers: &HeaderMap) -> Arc<str> {
    let is_plain = |id: &&str| {
        (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    headers.get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain).map_or_else(|| new_id().into(), Arc::from)
}

/// A caller can make up methods without end, and each would be a new series of metrics.
fn method_name(method: &Method) -> &'static str {
    ["GET", "POST", "PATCH", "PUT", "DELETE", "HEAD", "OPTIONS"]
        .into_iter()
        .find(|known| method == known)
        .unwrap_or("OTHER")
}
