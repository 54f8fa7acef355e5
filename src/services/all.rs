//! Every service, on one store.

use super::audit::AuditTrail;
use super::catalogue::{Datasets, Models};
use super::erasure::Eraser;
use super::monitoring::Monitor;
use super::patients::Patients;
use super::programs::Programs;
use crate::memory::Budget;
use crate::store::Store;

#[derive(Clone)]
pub struct Services {
    pub models: Models,
    pub datasets: Datasets,
    pub programs: Programs,
    pub patients: Patients,
    pub eraser: Eraser,
    pub monitor: Monitor,
    pub audit: AuditTrail,
}

impl Services {
    pub fn new(store: &Store, memory: &Budget) -> Self {
        let models = Models::new(store, memory);
        let programs = Programs::new(store, &models);
        let patients = Patients::new(store, &programs, &models);
        Self {
            datasets: Datasets::new(store, memory),
            eraser: Eraser::new(store, &patients, &programs, &models),
            monitor: Monitor::new(store, &programs),
            audit: AuditTrail::new(store),
            models,
            programs,
            patients,
        }
    }
}
