use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::common::{IfMatch, PatientPath, tagged};
use crate::error::Result;
use crate::http::app::App;
use crate::http::extract::{JsonText, Names, Query, names_of};
use crate::http::paging::{Listing, Paging, listing};
use crate::services::{Erasure, Exclusions, ExclusionsChange, Patient, PatientListing, Preferences, Request};
use crate::store::Actor;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Search {
    /// Only the patients whose identifier begins so.
    starts_with: Option<String>,
}

/// List a program's patients
#[utoipa::path(
    get, path = "/v1/programs/{program}/patients", tag = "care",
    params(("program" = String, Path, example = "alzheimer"), Search, Paging), responses((status = OK, body = Listing<PatientListing>)),
)]
pub async fn list_patients(
    State(app): State<App>,
    actor: Actor,
    Names([program]): Names<1>,
    query: Query,
) -> Result<Json<Listing<PatientListing>>> {
    let query = query.allowing(&[names_of::<Search>(), names_of::<Paging>()])?;
    let (prefix, page) = (query.parse::<Search>()?.starts_with.unwrap_or_default(), query.parse::<Paging>()?.page()?);
    Ok(listing(app.services.patients.list(&actor, &program, &prefix, &page).await?, |listed| listed.patient.clone()))
}

/// Read a patient's visits
#[utoipa::path(
    get, path = "/v1/programs/{program}/patients/{patient}", tag = "care",
    params(PatientPath), responses((status = OK, body = Patient)),
)]
pub async fn get_patient(State(app): State<App>, request: Request) -> Result<Response> {
    let json = [(header::CONTENT_TYPE, "application/json")];
    Ok(tagged(app.services.patients.read(&request).await?, |pieces| (json, Body::from_stream(pieces))))
}

/// Erase a patient everywhere
///
/// It needs an admin's token.
#[utoipa::path(
    delete, path = "/v1/programs/{program}/patients/{patient}", tag = "care",
    params(PatientPath, IfMatch), responses((status = OK, body = Erasure)),
)]
pub async fn erase_patient(State(app): State<App>, request: Request) -> Result<Json<Erasure>> {
    app.services.eraser.erase_patient(&request).await.map(Json)
}

/// Set a patient's standing exclusions
///
/// The body may also be the bare list. Leaving out one that the patient has is 409, unless it is lifted on purpose.
#[utoipa::path(
    put, path = "/v1/programs/{program}/patients/{patient}/exclusions", tag = "care",
    params(PatientPath, IfMatch), request_body = ExclusionsChange, responses((status = OK, body = Exclusions)),
)]
pub async fn set_exclusions(State(app): State<App>, request: Request, body: JsonText) -> Result<Response> {
    Ok(tagged(app.services.patients.set_exclusions(&request, &body.parse_or_list()?).await?, Json))
}

/// Set a patient's own weights for secondary outcomes
#[utoipa::path(
    put, path = "/v1/programs/{program}/patients/{patient}/preferences", tag = "care",
    params(PatientPath, IfMatch), request_body = Preferences, responses((status = OK, body = Preferences)),
)]
pub async fn set_preferences(State(app): State<App>, request: Request, body: JsonText) -> Result<Response> {
    Ok(tagged(app.services.patients.set_preferences(&request, &body.parse()?).await?, Json))
}
