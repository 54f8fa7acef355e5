//! The console: one page of plain JavaScript modules, which calls the API as any frontend would.

use axum::Router;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::app::App;
use super::extract::Names;
use super::problem;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; frame-src 'self' blob:; form-action 'none'; base-uri 'none'; frame-ancestors 'none'";

#[derive(rust_embed::Embed)]
#[folder = "src/http/console/assets"]
struct Assets;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(async || asset("index.html").await))
        .route("/console/{file}", get(async |Names([file]): Names<1>| asset(&file).await))
}

async fn asset(name: &str) -> Response {
    let Some(file) = Assets::get(name) else { return problem::no_such_route().await.into_response() };
    let headers = [
        (header::CONTENT_TYPE, format!("{}; charset=utf-8", file.metadata.mimetype())),
        (header::CONTENT_SECURITY_POLICY, POLICY.to_owned()),
    ];
    (headers, file.data).into_response()
}
