use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::common::deleted;
use crate::error::Result;
use crate::http::app::App;
use crate::http::extract::{JsonText, Names, Query, names_of};
use crate::http::paging::{Listing, Paging, listing};
use crate::services::{Activation, Monitoring, Program, Scrubbed};
use crate::store::{Actor, Page};

/// List the programs
#[utoipa::path(get, path = "/v1/programs", tag = "care", params(Paging), responses((status = OK, body = Listing<Program>)))]
pub async fn list_programs(State(app): State<App>, page: Page) -> Result<Json<Listing<Program>>> {
    Ok(listing(app.services.programs.list(&page).await?, |program| program.name.clone()))
}

/// Describe a program
#[utoipa::path(
    get, path = "/v1/programs/{program}", tag = "care",
    params(("program" = String, Path, example = "alzheimer")), responses((status = OK, body = Program)),
)]
pub async fn get_program(State(app): State<App>, Names([program]): Names<1>) -> Result<Json<Program>> {
    app.services.programs.get(&program).await.map(Json)
}

/// Create a program, or switch its model
///
/// A rollback is a switch to an earlier model. A switch that would loosen an exclusion is 409.
#[utoipa::path(
    put, path = "/admin/programs/{program}", tag = "admin",
    params(("program" = String, Path)), request_body = Activation, responses((status = OK, body = Program)),
)]
pub async fn activate_model(
    State(app): State<App>,
    actor: Actor,
    Names([program]): Names<1>,
    body: JsonText,
) -> Result<Json<Program>> {
    app.services.programs.activate(&actor, &program, &body.parse()?).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Deletion {
    /// Erases every patient of the program. Without it, a program that has any is 409.
    erase_patients: Option<bool>,
}

/// Delete a program, with its mapping
#[utoipa::path(
    delete, path = "/admin/programs/{program}", tag = "admin", params(("program" = String, Path), Deletion),
    responses((status = NO_CONTENT), (status = ACCEPTED, body = Scrubbed, description = "It is deleted, and the database's files are not clean yet")),
)]
pub async fn delete_program(
    State(app): State<App>,
    actor: Actor,
    Names([program]): Names<1>,
    query: Query,
) -> Result<Response> {
    let Deletion { erase_patients } = query.allowing(&[names_of::<Deletion>()])?.parse()?;
    app.services.eraser.delete_program(&actor, &program, erase_patients.unwrap_or(false)).await.map(deleted)
}

/// Watch a live program
#[utoipa::path(
    get, path = "/admin/programs/{program}/monitoring", tag = "admin", params(("program" = String, Path, example = "alzheimer")),
    responses((status = OK, body = Monitoring)),
)]
pub async fn monitor_program(
    State(app): State<App>,
    actor: Actor,
    Names([program]): Names<1>,
) -> Result<Json<Monitoring>> {
    app.services.monitor.report(&actor, &program).await.map(Json)
}
