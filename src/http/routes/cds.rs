use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};

use crate::cds::{Cards, Client, Feedbacks, Hook, Mapping, NamedClient, Services};
use crate::error::Result;
use crate::http::app::App;
use crate::http::extract::{JsonText, Names};
use crate::http::paging::Listing;
use crate::store::Actor;

/// List the CDS Hooks services: one for each program that has a mapping
#[utoipa::path(get, path = "/cds-services", tag = "cds", responses((status = OK, body = Services)))]
pub async fn discover_services(State(app): State<App>) -> Result<Json<Services>> {
    app.cds.services().await.map(Json)
}

/// Answer the `patient-view` hook
#[utoipa::path(
    post, path = "/cds-services/{program}", tag = "cds", params(("program" = String, Path, example = "alzheimer")),
    request_body = Hook, responses((status = OK, body = Cards)),
)]
pub async fn call_service(
    State(app): State<App>,
    actor: Actor,
    Names([program]): Names<1>,
    headers: HeaderMap,
    body: JsonText,
) -> Result<Json<Cards>> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost");
    let base_url = app.access.public_url.clone().unwrap_or_else(|| format!("http://{host}"));
    app.cds.view(actor, &program, &body.parse()?, &base_url).await.map(Json)
}

/// Say what a clinician did with a card
#[utoipa::path(
    post, path = "/cds-services/{program}/feedback", tag = "cds", params(("program" = String, Path, example = "alzheimer")),
    request_body = Feedbacks, responses((status = OK, description = "It is stored")),
)]
pub async fn send_feedback(
    State(app): State<App>,
    actor: Actor,
    Names([program]): Names<1>,
    body: JsonText,
) -> Result<()> {
    app.cds.add_feedback(&actor, &program, body.parse()?).await
}

/// Read a program's FHIR mapping
#[utoipa::path(
    get, path = "/admin/programs/{program}/mapping", tag = "cds", params(("program" = String, Path, example = "alzheimer")),
    responses((status = OK, body = Mapping)),
)]
pub async fn get_mapping(State(app): State<App>, Names([program]): Names<1>) -> Result<Json<Mapping>> {
    app.cds.mapping(&program).await.map(Json)
}

/// Set a program's FHIR mapping, and so offer it as a service
#[utoipa::path(
    put, path = "/admin/programs/{program}/mapping", tag = "cds", params(("program" = String, Path)),
    request_body = Mapping, responses((status = OK, body = Mapping)),
)]
pub async fn set_mapping(
    State(app): State<App>,
    actor: Actor,
    Names([program]): Names<1>,
    body: JsonText,
) -> Result<Json<Mapping>> {
    app.cds.set_mapping(&actor, &program, body.parse()?).await.map(Json)
}

/// Withdraw a program's service
#[utoipa::path(delete, path = "/admin/programs/{program}/mapping", tag = "cds", params(("program" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn delete_mapping(State(app): State<App>, actor: Actor, Names([program]): Names<1>) -> Result<StatusCode> {
    app.cds.delete_mapping(&actor, &program).await.map(|()| StatusCode::NO_CONTENT)
}

/// List the health records that may sign in with a JWT
#[utoipa::path(get, path = "/admin/cds-clients", tag = "cds", responses((status = OK, body = Listing<NamedClient>)))]
pub async fn list_clients(State(app): State<App>) -> Result<Json<Listing<NamedClient>>> {
    Ok(Json(app.cds.clients().await?.into_iter().collect()))
}

/// Trust a health record's keys
#[utoipa::path(
    put, path = "/admin/cds-clients/{name}", tag = "cds", params(("name" = String, Path)),
    request_body = Client, responses((status = OK, body = Client)),
)]
pub async fn set_client(
    State(app): State<App>,
    actor: Actor,
    Names([name]): Names<1>,
    body: JsonText,
) -> Result<Json<Client>> {
    let client = body.parse()?;
    app.cds.set_client(&actor, &name, &client).await.map(|()| Json(client))
}

/// Stop trusting a health record
#[utoipa::path(delete, path = "/admin/cds-clients/{name}", tag = "cds", params(("name" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn delete_client(State(app): State<App>, actor: Actor, Names([name]): Names<1>) -> Result<StatusCode> {
    app.cds.delete_client(&actor, &name).await.map(|()| StatusCode::NO_CONTENT)
}
