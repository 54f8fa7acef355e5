//! The route table.

mod audit;
mod caller;
mod cds;
mod datasets;
mod health;
mod jobs;
mod models;
mod patients;
mod programs;
mod recommendations;
mod simulators;
mod visits;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use utoipa::{IntoParams, OpenApi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::openapi::Base;
use crate::care::Tagged;

pub fn table() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Base::openapi())
        .routes(routes!(health::check_health))
        .routes(routes!(health::check_readiness))
        .routes(routes!(health::get_metrics))
        .routes(routes!(caller::get_caller))
        .routes(routes!(programs::list_programs))
        .routes(routes!(programs::get_program))
        .routes(routes!(programs::activate_model))
        .routes(routes!(programs::monitor_program))
        .routes(routes!(recommendations::recommend))
        .routes(routes!(recommendations::recommend_from_history))
        .routes(routes!(recommendations::replay_recommendation))
        .routes(routes!(recommendations::forecast))
        .routes(routes!(patients::list_patients))
        .routes(routes!(patients::get_patient, patients::erase_patient))
        .routes(routes!(patients::set_exclusions))
        .routes(routes!(visits::enter_history))
        .routes(routes!(visits::patch_visit, visits::void_visit))
        .routes(routes!(datasets::upload_dataset, datasets::list_datasets))
        .routes(routes!(datasets::preview_table))
        .routes(routes!(datasets::get_dataset, datasets::delete_dataset))
        .routes(routes!(jobs::train))
        .routes(routes!(jobs::simulate))
        .routes(routes!(jobs::evaluate))
        .routes(routes!(jobs::compare))
        .routes(routes!(jobs::list_jobs))
        .routes(routes!(jobs::get_job, jobs::cancel_job))
        .routes(routes!(jobs::get_job_file))
        .routes(routes!(models::upload_model, models::list_models))
        .routes(routes!(models::get_model))
        .routes(routes!(models::download_checkpoint))
        .routes(routes!(models::get_model_card))
        .routes(routes!(simulators::list_simulators))
        .routes(routes!(simulators::walk_through))
        .routes(routes!(audit::list_audit))
        .routes(routes!(cds::discover_services))
        .routes(routes!(cds::call_service))
        .routes(routes!(cds::send_feedback))
        .routes(routes!(cds::get_mapping, cds::set_mapping, cds::delete_mapping))
        .routes(routes!(cds::list_clients))
        .routes(routes!(cds::set_client, cds::delete_client))
}

/// Describes what [`crate::care::Request`] is read from.
#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "only its description is used")]
struct PatientPath {
    #[param(example = "alzheimer")]
    program: String,
    /// Your own identifier for the patient.
    #[param(example = "p1", max_length = 200)]
    patient: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "only its description is used")]
struct IfMatch {
    /// The patient's ETag. If the chart has changed since, the answer is 412.
    #[param(rename = "If-Match", nullable = false)]
    if_match: Option<String>,
}

/// The bytes of a file.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "only its description is used")]
struct File(Vec<u8>);

fn tagged<T, R: IntoResponse>(Tagged { value, tag }: Tagged<T>, respond: impl FnOnce(T) -> R) -> Response {
    ([(header::ETAG, tag)], respond(value)).into_response()
}

/// A page that may hold users' text. It is escaped, and besides may run and load nothing.
fn report_page(html: String) -> Response {
    let policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'";
    ([(header::CONTENT_SECURITY_POLICY, policy)], axum::response::Html(html)).into_response()
}
