use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;

use super::common::{IfMatch, PatientPath, tagged};
use crate::error::Result;
use crate::http::app::App;
use crate::http::extract::{JsonText, Names, visit_number};
use crate::services::{History, Patient, Request, VisitPatch, VisitView};

/// Enter a whole prior history
///
/// The body may also be the bare list. Replacing visits that were recommended and recorded here needs `If-Match`.
#[utoipa::path(
    put, path = "/v1/programs/{program}/patients/{patient}/visits", tag = "care",
    params(PatientPath, IfMatch), request_body = History, responses((status = OK, body = Patient)),
)]
pub async fn enter_history(State(app): State<App>, request: Request, body: JsonText) -> Result<Response> {
    Ok(tagged(app.services.patients.enter_history(&request, &body.parse_or_list()?).await?, Json))
}

/// Record or correct a visit
#[utoipa::path(
    patch, path = "/v1/programs/{program}/patients/{patient}/visits/{visit}", tag = "care",
    params(PatientPath, ("visit" = i64, Path, minimum = 1), IfMatch), request_body = VisitPatch, responses((status = OK, body = VisitView)),
)]
pub async fn patch_visit(
    State(app): State<App>,
    request: Request,
    Names([_, _, visit]): Names<3>,
    body: JsonText,
) -> Result<Response> {
    Ok(tagged(app.services.patients.patch_visit(&request, visit_number(&visit)?, &body.parse()?).await?, Json))
}

/// Void a visit that was made by mistake
///
/// The other visits keep their numbers.
#[utoipa::path(
    delete, path = "/v1/programs/{program}/patients/{patient}/visits/{visit}", tag = "care",
    params(PatientPath, ("visit" = i64, Path, minimum = 1), IfMatch), responses((status = NO_CONTENT)),
)]
pub async fn void_visit(State(app): State<App>, request: Request, Names([_, _, visit]): Names<3>) -> Result<Response> {
    Ok(tagged(app.services.patients.void_visit(&request, visit_number(&visit)?).await?, |()| StatusCode::NO_CONTENT))
}
