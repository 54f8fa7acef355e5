//! The statements of each table.

mod audit;
mod cards;
pub(super) mod charts;
mod datasets;
mod documents;
mod erasure;
mod jobs;
pub(super) mod marks;
mod models;
mod patients;
mod programs;
mod rows;
pub(super) mod settings;
mod tokens;
pub(super) mod twins;

pub use audit::{AuditQuery, AuditRow};
pub use charts::ChartChange;
pub use datasets::DatasetRow;
pub use documents::Document;
pub use erasure::Erased;
pub use jobs::{JobOutput, JobRow, JobStatus, Lease};
pub use models::{ModelRow, NewModel};
pub use patients::OwnedVisit;
pub use programs::{Census, ProgramChange};
pub use rows::{Actor, AuditEntry, Chart, PatientKey, PatientRow, ProgramRow, VisitRow};
