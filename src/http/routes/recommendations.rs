use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;

use super::common::{IfMatch, PatientPath, tagged};
use crate::error::Result;
use crate::http::app::App;
use crate::http::extract::{IDEMPOTENCY_KEY, JsonText, Names};
use crate::services::{Answer, Ask, AskWithHistory, Asked, Forecasts, Plans, Replay, Request};

/// Recommend a patient's next treatment
///
/// The first call creates the patient. Until a treatment is recorded, asking again revises the open visit.
#[utoipa::path(
    post, path = "/v1/programs/{program}/patients/{patient}/recommendations", tag = "care",
    params(PatientPath, IfMatch, (
        "Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "New for each question, and the same for its retries, which then never open another visit"
    )),
    request_body = Ask,
    responses(
        (status = CREATED, body = Answer, description = "A new answer, sent after it is committed"),
        (status = OK, body = Answer, description = "The stored answer, as nothing has changed"),
    ),
)]
pub async fn recommend(
    State(app): State<App>,
    request: Request,
    headers: HeaderMap,
    body: JsonText,
) -> Result<Response> {
    let ask = Ask { key: headers.get(IDEMPOTENCY_KEY).map(|key| key.as_bytes().to_vec()), ..body.parse()? };
    let json = [(header::CONTENT_TYPE, "application/json")];
    Ok(tagged(app.services.patients.ask(&request, &ask).await?, |asked| match asked {
        Asked::New(answer) => (StatusCode::CREATED, json, answer),
        Asked::Stored(answer) => (StatusCode::OK, json, answer),
    }))
}

/// Recommend from a history that the caller keeps
#[utoipa::path(
    post, path = "/v1/programs/{program}/recommendations", tag = "care",
    params(("program" = String, Path, example = "alzheimer")), request_body = AskWithHistory, responses((status = OK, body = Answer)),
)]
pub async fn recommend_from_history(
    State(app): State<App>,
    Names([program]): Names<1>,
    body: JsonText,
) -> Result<Json<Answer>> {
    app.services.patients.ask_with_history(&program, &body.parse()?).await.map(Json)
}

/// Compute a past recommendation again
#[utoipa::path(
    get, path = "/admin/programs/{program}/patients/{patient}/recommendations/{id}", tag = "admin",
    params(PatientPath, ("id" = String, Path)), responses((status = OK, body = Replay)),
)]
pub async fn replay_recommendation(
    State(app): State<App>,
    request: Request,
    Names([_, _, id]): Names<3>,
) -> Result<Json<Replay>> {
    app.services.patients.replay(&request, &id).await.map(Json)
}

/// Forecast what some plans would bring
///
/// Stores nothing. A patient who is not known yet has no history.
#[utoipa::path(
    post, path = "/v1/programs/{program}/patients/{patient}/forecasts", tag = "care",
    params(PatientPath), request_body = Plans, responses((status = OK, body = Forecasts)),
)]
pub async fn forecast(State(app): State<App>, request: Request, body: JsonText) -> Result<Json<Forecasts>> {
    app.services.patients.forecast(&request, &body.parse()?).await.map(Json)
}
