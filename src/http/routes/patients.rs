use axum::Json;
use axum::extract::State;
use axum::response::Response;

use super::{IfMatch, PatientPath, tagged};
use crate::care::{Erasure, Exclusions, Patient, PatientListing, Request};
use crate::error::Result;
use crate::http::App;
use crate::http::extract::{JsonText, Names};
use crate::http::paging::{Listing, Paging, listing};
use crate::store::{Actor, Page};

/// List a program's patients
#[utoipa::path(
    get, path = "/v1/programs/{program}/patients", tag = "care",
    params(("program" = String, Path, example = "alzheimer"), Paging), responses((status = OK, body = Listing<PatientListing>)),
)]
pub async fn list_patients(
    State(app): State<App>,
    actor: Actor,
    Names([program]): Names<1>,
    page: Page,
) -> Result<Json<Listing<PatientListing>>> {
    Ok(listing(app.care.patients(&actor, &program, &page).await?, &page, |listed| listed.patient.clone()))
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
