use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Error, Kind, Result};
use crate::http::app::App;
use crate::limits;

#[derive(Serialize, ToSchema)]
pub struct Health {
    status: &'static str,
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operations", responses((status = OK, body = Health)))]
pub async fn check_health() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether the database and every active model are usable
#[utoipa::path(get, path = "/readyz", tag = "operations", responses((status = OK, body = Health)))]
pub async fn check_readiness(State(app): State<App>) -> Result<Json<Health>> {
    let checked = tokio::time::timeout(limits::DATABASE_TIME, app.services.programs.check_ready()).await;
    let cause = checked.map_or(Some("timeout"), |checked| checked.err().map(|error| error.code));
    let not_ready = |cause| Err(Error::new(Kind::Unavailable, "not_ready", format!("not ready: {cause}")));
    cause.map_or(Ok(Json(Health { status: "ready" })), not_ready)
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "operations", responses((status = OK, body = String, content_type = "text/plain")))]
pub async fn get_metrics(State(app): State<App>) -> String {
    app.metrics
        .set("regimen_http_requests_in_flight", (limits::REQUESTS_IN_FLIGHT - app.requests.available_permits()) as f64);
    // The rest still matters while the database is away.
    let read = async { tokio::try_join!(app.jobs.unfinished(), app.services.eraser.is_unfinished()) };
    let read = tokio::time::timeout(std::time::Duration::from_secs(1), read).await.ok().and_then(Result::ok);
    app.metrics.set("regimen_database_up", f64::from(read.is_some()));
    if let Some((jobs, is_erasing)) = read {
        app.metrics.set("regimen_jobs_unfinished", jobs as f64);
        app.metrics.set("regimen_erasure_unfinished", f64::from(is_erasing));
    }
    app.metrics.render()
}
