//! The HTTP interface: routes, access and problem documents. No SQL, no maths.

mod access;
mod console;
mod extract;
mod metrics;
mod middleware;
mod openapi;
mod paging;
mod plain_schemas;
mod problem;
mod routes;
mod server;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderName, HeaderValue, Method, header};
use tokio::sync::Semaphore;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::CorsLayer;

pub use access::{Access, Role};
pub use openapi::openapi_yaml;
pub use server::serve;

use crate::care::Care;
use crate::cds::Cds;
use crate::error::Error;
use crate::jobs::Jobs;
use crate::limits;

/// What every handler can reach.
pub struct Service {
    care: Care,
    cds: Cds,
    jobs: Jobs,
    access: Access,
    metrics: metrics::Metrics,
    requests: Semaphore,
    body_room: Arc<Semaphore>,
}

type App = Arc<Service>;

pub fn router(care: Care, jobs: Jobs, access: Access) -> Router {
    let cors = (!access.origins.is_empty()).then(|| cors(access.origins.clone()));
    let (requests, body_room) =
        (Semaphore::new(limits::REQUESTS_IN_FLIGHT), Semaphore::new(limits::BODY_BYTES_IN_FLIGHT).into());
    let app = Arc::new(Service {
        cds: Cds::new(care.clone()),
        care,
        jobs,
        access,
        metrics: metrics::Metrics::start(),
        requests,
        body_room,
    });
    let router = Router::from(routes::table())
        .merge(openapi::docs())
        .merge(console::routes())
        .fallback(problem::no_such_route)
        .method_not_allowed_fallback(problem::no_such_method)
        .layer(CatchPanicLayer::custom(|_| {
            axum::response::IntoResponse::into_response(Error::internal("a handler panicked"))
        }))
        .layer(axum::middleware::from_fn_with_state(app.clone(), middleware::around_every_request))
        .with_state(app);
    cors.into_iter().fold(router, Router::layer)
}

fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    const REQUEST_ID: HeaderName = middleware::REQUEST_ID;
    CorsLayer::new()
        .allow_origin(origins)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE, header::IF_MATCH, REQUEST_ID])
        .expose_headers([header::ETAG, header::LOCATION, header::RETRY_AFTER, REQUEST_ID])
        .max_age(std::time::Duration::from_secs(600))
}
