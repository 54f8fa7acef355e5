//! What happens to every request: an id, the access check, load shedding, one log line and metrics.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::Instrument;

use super::app::App;
use crate::auth::{Grant, bearer};
use crate::error::{Error, Kind, Result};
use crate::ids::new_id;
use crate::store::Actor;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub async fn around_every_request(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let (started, id) = (Instant::now(), request_id(request.headers()));
    // The path holds a patient's id, so only the route's pattern is ever logged or counted.
    let (route, method) = (request.extensions().get::<MatchedPath>().cloned(), method_name(request.method()));
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    request.extensions_mut().insert(RequestId(id.clone()));
    let span = tracing::info_span!("request", request = &*id);
    let mut response =
        admit(&app, route, request, next).instrument(span).await.unwrap_or_else(IntoResponse::into_response);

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

#[derive(Clone)]
struct RequestId(Arc<str>);

async fn admit(app: &App, route: &str, request: Request, next: Next) -> Result<Response> {
    app.access.check_reachable(request.headers())?;
    let is_watching = matches!(route, "/healthz" | "/readyz" | "/metrics");
    // One with a body takes its place once that has arrived, so that stalled ones crowd out nobody.
    let has_body = [Method::POST, Method::PUT, Method::PATCH].contains(request.method());
    let _place = (!is_watching && !has_body).then(|| app.admit()).transpose()?;
    Ok(next.run(request).await)
}

/// Lets a request through to routes that need this grant.
pub async fn require(State((app, grant)): State<(App, Grant)>, mut request: Request, next: Next) -> Result<Response> {
    let health_record = match bearer(request.headers()).filter(|_| grant == Grant::Hooks) {
        Some(jwt) => app.cds.sign_in(jwt, request.uri().path()).await?,
        None => None,
    };
    let principal = health_record.map_or_else(|| app.access.principal(request.headers()), Ok)?;
    principal.require(grant)?;
    let id = request.extensions_mut().remove().map(|RequestId(id)| id);
    request.extensions_mut().insert(Actor { name: principal.name, request: id });
    Ok(next.run(request).await)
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
