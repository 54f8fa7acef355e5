use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::Result;
use crate::http::app::App;
use crate::http::extract::{JsonText, Names};
use crate::http::paging::Listing;
use crate::services::{Tour, Walkthrough};

#[derive(Serialize, ToSchema)]
pub struct SimulatorListing {
    name: &'static str,
}

/// List the simulators
#[utoipa::path(get, path = "/admin/simulators", tag = "admin", responses((status = OK, body = Listing<SimulatorListing>)))]
pub async fn list_simulators() -> Json<Listing<SimulatorListing>> {
    Json(crate::simulators::names().map(|name| SimulatorListing { name }).collect())
}

/// Treat one made-up patient, with the truth beside each belief
///
/// For a program whose model was trained on a simulator. Stores nothing.
#[utoipa::path(
    post, path = "/v1/programs/{program}/walkthroughs", tag = "care", params(("program" = String, Path, example = "alzheimer")),
    request_body = Tour, responses((status = OK, body = Walkthrough)),
)]
pub async fn walk_through(
    State(app): State<App>,
    Names([program]): Names<1>,
    body: JsonText,
) -> Result<Json<Walkthrough>> {
    app.services.programs.walk_through(&program, &body.parse()?).await.map(Json)
}
