use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;

use super::common::{File, deleted};
use crate::error::Result;
use crate::http::app::App;
use crate::http::extract::{Names, Query, names_of, read_bytes};
use crate::http::paging::{Listing, Paging, listing};
use crate::ingest::{ColumnMapping, Format, Preview};
use crate::services::{Dataset, Scrubbed};
use crate::store::{Actor, Page};

/// Upload a table of past visits
///
/// Only the named columns are kept, and no patient's identifier.
#[utoipa::path(
    post, path = "/admin/datasets", tag = "admin", params(ColumnMapping, Format),
    request_body(content = File, content_type = "application/octet-stream"), responses((status = CREATED, body = Dataset)),
)]
pub async fn upload_dataset(
    State(app): State<App>,
    actor: Actor,
    query: Query,
    request: Request,
) -> Result<(StatusCode, Json<Dataset>)> {
    let file = read_bytes(&app, request, app.services.datasets.most_bytes()).await?;
    let query = query.allowing(&[names_of::<ColumnMapping>(), names_of::<Format>()])?;
    Ok((
        StatusCode::CREATED,
        Json(app.services.datasets.add(&actor, file.value, &query.parse()?, &query.parse()?).await?),
    ))
}

/// Look at a table's columns
///
/// Stores nothing.
#[utoipa::path(
    post, path = "/admin/datasets/preview", tag = "admin", params(Format),
    request_body(content = File, content_type = "application/octet-stream"), responses((status = OK, body = Preview)),
)]
pub async fn preview_table(State(app): State<App>, query: Query, request: Request) -> Result<Json<Preview>> {
    let file = read_bytes(&app, request, app.services.datasets.most_bytes()).await?;
    app.services.datasets.preview(&file.value, &query.allowing(&[names_of::<Format>()])?.parse()?).await.map(Json)
}

/// List the datasets
#[utoipa::path(get, path = "/admin/datasets", tag = "admin", params(Paging), responses((status = OK, body = Listing<Dataset>)))]
pub async fn list_datasets(State(app): State<App>, page: Page) -> Result<Json<Listing<Dataset>>> {
    Ok(listing(app.services.datasets.list(&page).await?, |dataset| dataset.id.clone()))
}

/// Describe a dataset
#[utoipa::path(get, path = "/admin/datasets/{id}", tag = "admin", params(("id" = String, Path)), responses((status = OK, body = Dataset)))]
pub async fn get_dataset(State(app): State<App>, Names([id]): Names<1>) -> Result<Json<Dataset>> {
    app.services.datasets.get(&id).await.map(Json)
}

/// Delete a dataset
#[utoipa::path(delete, path = "/admin/datasets/{id}", tag = "admin", params(("id" = String, Path)), responses((status = NO_CONTENT), (status = ACCEPTED, body = Scrubbed, description = "It is deleted, and the database's files are not clean yet")))]
pub async fn delete_dataset(State(app): State<App>, actor: Actor, Names([id]): Names<1>) -> Result<Response> {
    app.services.eraser.delete_dataset(&actor, &id).await.map(deleted)
}
