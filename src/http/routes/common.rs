//! What several routes share.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use utoipa::IntoParams;

use crate::services::{Scrubbed, Tagged};

/// Describes what [`crate::services::Request`] is read from.
#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "only its description is used")]
pub struct PatientPath {
    #[param(example = "alzheimer")]
    program: String,
    /// Your own identifier for the patient.
    #[param(example = "p1", max_length = 200)]
    patient: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "only its description is used")]
pub struct IfMatch {
    /// The patient's ETag. If the chart has changed since, the answer is 412.
    #[param(rename = "If-Match", nullable = false)]
    if_match: Option<String>,
}

/// The bytes of a file.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "only its description is used")]
pub struct File(Vec<u8>);

pub fn tagged<T, R: IntoResponse>(Tagged { value, tag }: Tagged<T>, respond: impl FnOnce(T) -> R) -> Response {
    ([(header::ETAG, tag)], respond(value)).into_response()
}

/// A page that may hold users' text. It is escaped, and besides may run and load nothing.
pub fn report_page(html: String) -> Response {
    let policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'";
    ([(header::CONTENT_SECURITY_POLICY, policy)], axum::response::Html(html)).into_response()
}

/// The answer to a deletion: nothing where it is finished, and otherwise why it is not.
pub fn deleted(scrubbed: Scrubbed) -> Response {
    match scrubbed.finished {
        true => StatusCode::NO_CONTENT.into_response(),
        false => (StatusCode::ACCEPTED, axum::Json(scrubbed)).into_response(),
    }
}
