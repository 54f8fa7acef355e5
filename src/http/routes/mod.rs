//! The route table.

mod audit;
mod caller;
mod cds;
mod common;
mod datasets;
mod health;
mod jobs;
mod models;
mod patients;
mod programs;
mod recommendations;
mod simulators;
mod visits;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use crate::auth::Grant;

/// Every route, under the grant that it needs.
pub fn table() -> [(Option<Grant>, OpenApiRouter<App>); 4] {
    [(None, open()), (Some(Grant::Hooks), hooks()), (Some(Grant::Care), care()), (Some(Grant::Admin), admin())]
}

fn open() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(health::check_health))
        .routes(routes!(health::check_readiness))
        .routes(routes!(caller::get_caller))
}

fn hooks() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(cds::discover_services))
        .routes(routes!(cds::call_service))
        .routes(routes!(cds::send_feedback))
}

fn care() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(health::get_metrics))
        .routes(routes!(programs::list_programs))
        .routes(routes!(programs::get_program))
        .routes(routes!(recommendations::recommend))
        .routes(routes!(recommendations::recommend_from_history))
        .routes(routes!(recommendations::forecast))
        .routes(routes!(patients::list_patients))
        .routes(routes!(patients::get_patient))
        .routes(routes!(patients::set_exclusions))
        .routes(routes!(patients::set_preferences))
        .routes(routes!(visits::enter_history))
        .routes(routes!(visits::patch_visit, visits::void_visit))
        .routes(routes!(simulators::walk_through))
}

fn admin() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(patients::erase_patient))
        .routes(routes!(programs::activate_model, programs::delete_program))
        .routes(routes!(programs::monitor_program))
        .routes(routes!(recommendations::replay_recommendation))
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
        .routes(routes!(models::get_model, models::delete_model))
        .routes(routes!(models::download_checkpoint))
        .routes(routes!(models::get_model_card))
        .routes(routes!(simulators::list_simulators))
        .routes(routes!(audit::list_audit))
        .routes(routes!(cds::get_mapping, cds::set_mapping, cds::delete_mapping))
        .routes(routes!(cds::list_clients))
        .routes(routes!(cds::set_client, cds::delete_client))
}
