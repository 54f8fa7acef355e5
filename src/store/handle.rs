//! The open store. Each file under `tables/` adds the statements of its table.

use std::sync::Arc;

use super::driver::{Batches, Database, Paged};
use super::tables::charts::Write;
use super::tables::{Chart, PatientKey};

#[derive(Clone)]
pub struct Store {
    pub(super) database: Database,
    pub(super) reads: Arc<Batches<PatientKey, Option<Chart>>>,
    pub(super) writes: Arc<Batches<Write, bool>>,
    /// Held by whoever scrubs.
    pub(super) scrubbing: Arc<tokio::sync::Mutex<()>>,
    /// Keys every draw among treatments.
    pub secret: Arc<str>,
}

/// One page of a list: the items whose key comes after `after`.
#[derive(Debug, Clone)]
pub struct Page {
    pub after: Option<String>,
    pub limit: i64,
}

impl Page {
    /// This page, where these are all the items that its limit let through.
    pub fn of<T>(&self, items: Vec<T>) -> Paged<T> {
        Paged { is_full: items.len() as i64 == self.limit, items }
    }

    pub(super) fn start(&self) -> &str {
        self.after.as_deref().unwrap_or_default()
    }
}
