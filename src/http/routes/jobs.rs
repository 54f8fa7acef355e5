use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::common::report_page;
use crate::error::Result;
use crate::evaluation::off_policy::Settings;
use crate::http::app::App;
use crate::http::extract::{JsonText, Names};
use crate::http::paging::{Listing, Paging, listing};
use crate::jobs::compare::CompareRequest;
use crate::jobs::evaluate::EvaluateRequest;
use crate::jobs::simulate::SimulateRequest;
use crate::jobs::train::{Simulated, TrainRequest};
use crate::jobs::{Job, ProtocolOptions, Work};
use crate::models::Training;
use crate::store::{Actor, Page};

async fn submit(app: &App, actor: &Actor, work: Work) -> Result<Response> {
    let job = app.jobs.submit(actor, work).await?;
    Ok((StatusCode::ACCEPTED, [(header::LOCATION, format!("/admin/jobs/{}", job.id))], Json(job)).into_response())
}

/// Train a model
///
/// Training never changes what is served.
#[utoipa::path(post, path = "/admin/train", tag = "admin", request_body = TrainRequest, responses((status = ACCEPTED, body = Job)))]
pub async fn train(State(app): State<App>, actor: Actor, body: JsonText) -> Result<Response> {
    // Read through a flattened member, an error would not name its field.
    body.parse::<Training>().and(body.parse::<Simulated>())?;
    submit(&app, &actor, Work::Train(body.parse()?)).await
}

/// Let a model and baselines treat simulated patients
#[utoipa::path(post, path = "/admin/simulate", tag = "admin", request_body = SimulateRequest, responses((status = ACCEPTED, body = Job)))]
pub async fn simulate(State(app): State<App>, actor: Actor, body: JsonText) -> Result<Response> {
    body.parse::<ProtocolOptions>()?;
    submit(&app, &actor, Work::Simulate(body.parse()?)).await
}

/// Estimate a policy's worth from past records
#[utoipa::path(post, path = "/admin/evaluate", tag = "admin", request_body = EvaluateRequest, responses((status = ACCEPTED, body = Job)))]
pub async fn evaluate(State(app): State<App>, actor: Actor, body: JsonText) -> Result<Response> {
    body.parse::<Settings>().and(body.parse::<ProtocolOptions>())?;
    submit(&app, &actor, Work::Evaluate(body.parse()?)).await
}

/// Compare a candidate with a program's active model, on its stored histories
#[utoipa::path(post, path = "/admin/compare", tag = "admin", request_body = CompareRequest, responses((status = ACCEPTED, body = Job)))]
pub async fn compare(State(app): State<App>, actor: Actor, body: JsonText) -> Result<Response> {
    submit(&app, &actor, Work::Compare(body.parse()?)).await
}

/// List the jobs, oldest first
#[utoipa::path(get, path = "/admin/jobs", tag = "admin", params(Paging), responses((status = OK, body = Listing<Job>)))]
pub async fn list_jobs(State(app): State<App>, page: Page) -> Result<Json<Listing<Job>>> {
    Ok(listing(app.jobs.list(&page).await?, |job| job.id.clone()))
}

/// Read a job's status and result
#[utoipa::path(get, path = "/admin/jobs/{id}", tag = "admin", params(("id" = String, Path)), responses((status = OK, body = Job)))]
pub async fn get_job(State(app): State<App>, Names([id]): Names<1>) -> Result<Json<Job>> {
    app.jobs.get(&id).await.map(Json)
}

/// Cancel a job
///
/// A job that has finished stays as it is.
#[utoipa::path(delete, path = "/admin/jobs/{id}", tag = "admin", params(("id" = String, Path)), responses((status = OK, body = Job)))]
pub async fn cancel_job(State(app): State<App>, actor: Actor, Names([id]): Names<1>) -> Result<Json<Job>> {
    app.jobs.cancel(&actor, &id).await.map(Json)
}

/// Fetch a job's report page or table
#[utoipa::path(
    get, path = "/admin/jobs/{id}/files/{name}", tag = "admin", params(("id" = String, Path), ("name" = String, Path)),
    responses((status = OK, content((String = "text/html"), (String = "text/csv")))),
)]
pub async fn get_job_file(State(app): State<App>, Names([id, name]): Names<2>) -> Result<Response> {
    let content = app.jobs.file(&id, &name).await?;
    Ok(if name.ends_with(".html") {
        report_page(content)
    } else {
        ([(header::CONTENT_TYPE, "text/csv")], content).into_response()
    })
}
