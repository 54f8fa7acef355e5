//! The routes, each behind the grant that it declares, and the layers around them all.

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderName, HeaderValue, Method, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::any;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::CorsLayer;

use super::app::{App, Shared};
use super::extract::IDEMPOTENCY_KEY;
use super::middleware::{REQUEST_ID, around_every_request, require};
use super::{console, openapi, problem, routes};
use crate::auth::Grant;
use crate::error::Error;

pub fn router(shared: Shared) -> Router {
    let app = Arc::new(shared);
    let needing = |grant| from_fn_with_state((app.clone(), grant), require);
    let behind_grant = |(grant, routes): (Option<Grant>, Router<App>)| match grant {
        Some(grant) => routes.route_layer(needing(grant)),
        None => routes,
    };
    // The console's files are its sign-in page. All that it shows comes through the API.
    let open = openapi::docs().merge(console::routes());
    let groups = routes::table().into_iter().map(|(grant, routes)| behind_grant((grant, routes.into())));
    let router = groups
        .fold(open, Router::merge)
        .fallback(any(problem::no_such_route).layer(needing(Grant::Care)))
        .method_not_allowed_fallback(problem::no_such_method)
        .layer(CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response()))
        .layer(from_fn_with_state(app.clone(), around_every_request));
    let cors = (!app.access.origins.is_empty()).then(|| cors(app.access.origins.clone()));
    cors.into_iter().fold(router.with_state(app), Router::layer)
}

fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    let sent: [HeaderName; 5] =
        [header::AUTHORIZATION, header::CONTENT_TYPE, header::IF_MATCH, IDEMPOTENCY_KEY, REQUEST_ID];
    CorsLayer::new()
        .allow_origin(origins)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers(sent)
        .expose_headers([header::ETAG, header::LOCATION, header::RETRY_AFTER, REQUEST_ID])
        .max_age(std::time::Duration::from_secs(600))
}
