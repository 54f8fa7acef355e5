//! What every handler can reach.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::metrics::Metrics;
use crate::auth::Access;
use crate::cds::Cds;
use crate::error::{Error, Kind, Result};
use crate::jobs::Jobs;
use crate::limits;
use crate::services::Services;

pub struct Shared {
    pub services: Services,
    pub cds: Cds,
    pub jobs: Jobs,
    pub access: Access,
    pub(super) metrics: Metrics,
    pub(super) requests: Arc<Semaphore>,
    pub(super) body_room: Arc<Semaphore>,
}

pub type App = Arc<Shared>;

impl Shared {
    pub fn new(services: Services, cds: Cds, jobs: Jobs, access: Access) -> Self {
        let requests = Semaphore::new(limits::REQUESTS_IN_FLIGHT).into();
        let body_room = Semaphore::new(limits::BODY_BYTES_IN_FLIGHT).into();
        Self { services, cds, jobs, access, metrics: Metrics::start(), requests, body_room }
    }

    /// A place among the requests under way. A request takes one once it has arrived whole.
    pub(super) fn admit(&self) -> Result<OwnedSemaphorePermit> {
        let most = limits::REQUESTS_IN_FLIGHT;
        let full = |_| Error::new(Kind::Busy, "overloaded", format!("{most} requests are under way, the limit"));
        self.requests.clone().try_acquire_owned().map_err(full)
    }
}
