use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{IfMatch, PatientPath, tagged};
use crate::care::{Erasure, Exclusions, Patient, PatientListing, Request};
use crate::error::Result;
use crate::http::App;
use crate::http::extract::{JsonText, Names, Query, names_of};
use crate::http::paging::{Listing, Paging, listing};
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
    Ok(listing(app.care.patients(&actor, &program, &prefix, &page).await?, &page, |listed| listed.patient.clone()))
}

/// Read a patient's visits
#[utoipa::path(
    get, path = "/v1/programs/{program}/patients/{patient}", tag = "care",
    params(PatientPath), responses((status = OK, body = Patient)),
)]
pub async fn get_patient(State(app): State<App>, request: Request) -> Result<Response> {
    Ok(tagged(app.care.patient(&request).await?, Json))
}

/// Erase a patient everywhere
#[utoipa::path(
    delete, path = "/v1/programs/{program}/patients/{patient}", tag = "care",
    params(PatientPath, IfMatch), responses((status = OK, body = Erasure)),
)]
pub async fn erase_patient(State(app): State<App>, request: Request) -> Result<Json<Erasure>> {
    app.care.erase(&request).await.map(Json)
}

/// Set a patient's standing exclusions
///
/// The body may also be the bare list.
#[utoipa::path(
    put, path = "/v1/programs/{program}/patients/{patient}/exclusions", tag = "care",
    params(PatientPath, IfMatch), request_body = Exclusions, responses((status = OK, body = Exclusions)),
)]
pub async fn set_exclusions(State(app): State<App>, request: Request, body: JsonText) -> Result<Response> {
    Ok(tagged(app.care.set_exclusions(&request, &body.parse_or_list()?).await?, Json))
}
