//! The CDS Hooks service. The other files here add its use cases.

use crate::services::{Patients, Programs, Services};
use crate::store::Store;

pub struct Cds {
    /// For what only CDS Hooks keeps: mappings, clients, cards and feedback.
    pub(super) store: Store,
    pub(super) programs: Programs,
    pub(super) patients: Patients,
}

impl Cds {
    pub fn new(store: &Store, services: &Services) -> Self {
        Self { store: store.clone(), programs: services.programs.clone(), patients: services.patients.clone() }
    }
}
