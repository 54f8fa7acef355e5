use axum::Json;
use axum::extract::State;

use crate::care::{Activation, Monitoring, Program};
use crate::error::Result;
use crate::http::App;
use crate::http::extract::{JsonText, Names};
use crate::http::paging::{Listing, Paging, listing};
use crate::store::{Actor, Page};

/// List the programs
#[utoipa::path(get, path = "/v1/programs", tag = "care", params(Paging), responses((status = OK, body = Listing<Program>)))]
pub async fn list_programs(State(app): State<App>, page: Page) -> Result<Json<Listing<Program>>> {
    Ok(listing(app.care.programs(&page).await?, &page, |program| program.name.clone()))
}

/// Describe a program
#[utoipa::path(
    get, path = "/v1/programs/{program}", tag = "care",
    params(("program" = String, Path, example = "alzheimer")), responses((status = OK, body = Program)),
)]
pub async fn get_program(State(app): State<App>, Names([program]): Names<1>) -> Result<Json<Program>> {
    app.care.program(&program).await.map(Json)
}

/// Create a program, or switch its model
///
/// A rollback is a switch to an earlier model. `selection`, `draws` and `min_support` return to their defaults if left out.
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
    app.care.activate(&actor, &program, body.parse()?).await.map(Json)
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
    app.care.monitor(&actor, &program).await.map(Json)
}
