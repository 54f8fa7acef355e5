use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;

use super::File;
use crate::care::Dataset;
use crate::error::Result;
use crate::http::App;
use crate::http::extract::{Names, Query, names_of, read_bytes};
use crate::http::paging::{Listing, Paging, listing};
use crate::limits;
use crate::records::table::{Format, Meaning, Preview};
use crate::store::{Actor, Page};

/// Upload a table of past visits
///
/// Only the named columns are kept, and no patient's identifier.
#[utoipa::path(
    post, path = "/admin/datasets", tag = "admin", params(Meaning, Format),
    request_body(content = File, content_type = "application/octet-stream"), responses((status = CREATED, body = Dataset)),
)]
pub async fn upload_dataset(
    State(app): State<App>,
    actor: Actor,
    query: Query,
    request: Request,
) -> Result<(StatusCode, Json<Dataset>)> {
    let file = read_bytes(&app, request, limits::TABLE_BYTES).await?;
    let query = query.allowing(&[names_of::<Meaning>(), names_of::<Format>()])?;
    Ok((StatusCode::CREATED, Json(app.care.add_dataset(&actor, file.value, &query.parse()?, &query.parse()?).await?)))
}

/// Look at a table's columns
///
/// Stores nothing.
#[utoipa::path(
    post, path = "/admin/datasets/preview", tag = "admin", params(Format),
    request_body(content = File, content_type = "application/octet-stream"), responses((status = OK, body = Preview)),
)]
pub async fn preview_table(State(app): State<App>, query: Query, request: Request) -> Result<Json<Preview>> {
    let file = read_bytes(&app, request, limits::TABLE_BYTES).await?;
    app.care.preview(&file.value, &query.allowing(&[names_of::<Format>()])?.parse()?).await.map(Json)
}

/// List the datasets
#[utoipa::path(get, path = "/admin/datasets", tag = "admin", params(Paging), responses((status = OK, body = Listing<Dataset>)))]
pub async fn list_datasets(State(app): State<App>, page: Page) -> Result<Json<Listing<Dataset>>> {
    Ok(listing(app.care.datasets(&page).await?, &page, |dataset| dataset.id.clone()))
}

/// Describe a dataset
#[utoipa::path(get, path = "/admin/datasets/{id}", tag = "admin", params(("id" = String, Path)), responses((status = OK, body = Dataset)))]
pub async fn get_dataset(State(app): State<App>, Names([id]): Names<1>) -> Result<Json<Dataset>> {
    app.care.dataset(&id).await.map(Json)
}

/// Delete a dataset
#[utoipa::path(delete, path = "/admin/datasets/{id}", tag = "admin", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn delete_dataset(State(app): State<App>, actor: Actor, Names([id]): Names<1>) -> Result<StatusCode> {
    app.care.delete_dataset(&actor, &id).await.map(|()| StatusCode::NO_CONTENT)
}
