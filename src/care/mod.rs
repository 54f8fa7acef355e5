//! The use cases of care: ask, record, read and erase, and the programs, models and datasets behind them.

mod answer;
mod ask;
mod audit;
mod chart;
mod datasets;
mod demonstrations;
mod exclusions;
mod forecast;
mod models;
mod monitoring;
mod patients;
mod present;
mod programs;
mod recollection;
mod record;
mod visit;
mod walkthrough;

use std::sync::Arc;

pub use answer::{Answer, TreatmentOption};
pub use ask::{Ask, AskWithHistory, Asked, Replay};
pub use audit::AuditEvent;
pub use chart::{Request, Tagged};
pub use datasets::Dataset;
pub use exclusions::{Exclusions, covered_by, holds};
pub use forecast::{Forecasts, Plans};
pub use models::{ModelView, Models, new_model};
pub use monitoring::Monitoring;
pub use patients::{Erasure, Patient, PatientListing};
pub use present::{OpenVisit, Present};
pub use programs::{Activation, Program, Serving};
pub use recollection::Reason;
pub use record::{History, VisitPatch};
pub use visit::{PastVisit, VisitView};
pub use walkthrough::{Tour, Walkthrough};

use crate::store::Store;

#[derive(Clone)]
pub struct Care {
    pub store: Store,
    pub models: Arc<Models>,
    reading_a_table: Arc<tokio::sync::Mutex<()>>,
}

impl Care {
    pub fn new(store: Store) -> Self {
        Self { models: Arc::new(Models::new(store.clone())), store, reading_a_table: Arc::default() }
    }
}
