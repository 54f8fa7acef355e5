use axum::Json;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::common::{File, deleted, report_page};
use crate::error::Result;
use crate::evaluation::report;
use crate::http::app::App;
use crate::http::extract::{Names, read_bytes};
use crate::http::paging::{Listing, Paging, listing};
use crate::limits;
use crate::services::{ModelView, Scrubbed};
use crate::store::{Actor, Page};

/// Upload a checkpoint
#[utoipa::path(
    post, path = "/admin/models", tag = "admin",
    request_body(content = File, content_type = "application/octet-stream"), responses((status = CREATED, body = ModelView)),
)]
pub async fn upload_model(
    State(app): State<App>,
    actor: Actor,
    request: Request,
) -> Result<(StatusCode, Json<ModelView>)> {
    let checkpoint = read_bytes(&app, request, limits::CHECKPOINT_BYTES).await?;
    Ok((StatusCode::CREATED, Json(app.services.models.add(&actor, checkpoint.value).await?)))
}

/// List the models
#[utoipa::path(get, path = "/admin/models", tag = "admin", params(Paging), responses((status = OK, body = Listing<ModelView>)))]
pub async fn list_models(State(app): State<App>, page: Page) -> Result<Json<Listing<ModelView>>> {
    Ok(listing(app.services.models.list(&page).await?, |model| model.id.clone()))
}

/// Describe a model
#[utoipa::path(get, path = "/admin/models/{id}", tag = "admin", params(("id" = String, Path)), responses((status = OK, body = ModelView)))]
pub async fn get_model(State(app): State<App>, Names([id]): Names<1>) -> Result<Json<ModelView>> {
    app.services.models.view(&id).await.map(Json)
}

/// Delete a model that no program serves
///
/// Its recommendations stay in the charts, and can no longer be computed again.
#[utoipa::path(
    delete, path = "/admin/models/{id}", tag = "admin", params(("id" = String, Path)),
    responses((status = NO_CONTENT), (status = ACCEPTED, body = Scrubbed, description = "It is deleted, and the database's files are not clean yet")),
)]
pub async fn delete_model(State(app): State<App>, actor: Actor, Names([id]): Names<1>) -> Result<Response> {
    app.services.eraser.delete_model(&actor, &id).await.map(deleted)
}

/// Show a model's card as a page
#[utoipa::path(
    get, path = "/admin/models/{id}/card", tag = "admin", params(("id" = String, Path)),
    responses((status = OK, body = String, content_type = "text/html")),
)]
pub async fn get_model_card(State(app): State<App>, Names([id]): Names<1>) -> Result<Response> {
    report::model_card(&id, &app.services.models.view(&id).await?.description).map(report_page)
}

/// Download a checkpoint
#[utoipa::path(
    get, path = "/admin/models/{id}/checkpoint", tag = "admin", params(("id" = String, Path)),
    responses((status = OK, body = File, content_type = "application/octet-stream")),
)]
pub async fn download_checkpoint(State(app): State<App>, actor: Actor, Names([id]): Names<1>) -> Result<Response> {
    let checkpoint = Bytes::from_owner(app.services.models.download(&actor, &id).await?);
    // The id was found, so it is hexadecimal.
    Ok(([(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{id}.safetensors\""))], checkpoint)
        .into_response())
}
