//! The worker: it claims one job at a time, keeps its lease alive, and hands it back when it is told to stop.

use std::time::Duration;

use tokio::process::Command;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::process::{Ending, Order, Status, supervise};
use super::queue::Jobs;
use super::work::Work;
use crate::error::{Error, Result};
use crate::json;
use crate::memory::Budget;
use crate::progress::Progress;
use crate::store::Lease;

const LEASE_TERM: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_millis(250);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A job that has outlived this many workers may be what kills them.
const MOST_LOST_LEASES: i64 = 3;

pub struct Worker {
    pub jobs: Jobs,
    pub memory: Budget,
    /// Makes the command that calls [`super::run_order`].
    pub command: Box<dyn Fn() -> Command + Send + Sync>,
}

impl Worker {
    pub async fn work_until(self, stop: CancellationToken) {
        while !stop.is_cancelled() {
            let worked = match self.jobs.store.claim_job(LEASE_TERM).await {
                Ok(Some(lease)) => {
                    let span = tracing::info_span!("job", job = lease.id, attempt = lease.attempt);
                    self.hold(&lease, &stop).instrument(span).await.map(|()| true)
                }
                other => other.map(|_| false),
            };
            let worked = worked.inspect_err(|error| tracing::warn!(code = error.code, "the job queue is out of reach"));
            if !worked.unwrap_or(false) {
                stop.run_until_cancelled(timeout(LOOK_EVERY, self.jobs.submitted.notified())).await;
            }
        }
    }

    async fn hold(&self, lease: &Lease, stop: &CancellationToken) -> Result<()> {
        tracing::info!(job = lease.id, attempt = lease.attempt, "job started");
        let status = watch::Sender::new(Status::of(&Progress::default()));
        let ending = tokio::select! {
            ending = self.run(lease, &status) => ending.unwrap_or_else(Ending::from),
            () = self.renew_while_held(lease, &status) => Ending::Interrupted,
            () = stop.cancelled() => Ending::Interrupted,
        };
        let output = match ending {
            Ending::Succeeded(output) => Ok(output),
            Ending::Failed(error) => Err(error),
            Ending::Interrupted | Ending::Died => {
                let died = matches!(ending, Ending::Died);
                tracing::info!(job = lease.id, died, "job let go");
                // This does nothing to a job that was cancelled or has another owner.
                return self.jobs.store.hand_back_job(lease, died).await;
            }
        };
        tracing::info!(job = lease.id, error = output.as_ref().err().map(|error| &error.code), "job finished");
        // The end of the loss curve.
        self.renew(lease, &status).await?;
        self.jobs.store.finish_job(lease, output.map_err(|error| json::write(&error))).await
    }

    async fn renew(&self, lease: &Lease, status: &watch::Sender<Status>) -> Result<bool> {
        let Status { done, losses } = status.borrow().clone();
        self.jobs.store.renew_lease(lease, done, losses, LEASE_TERM).await
    }

    async fn renew_while_held(&self, lease: &Lease, status: &watch::Sender<Status>) {
        // While the database is away the work goes on. If another replica takes over meanwhile, the next renewal tells.
        loop {
            sleep(RENEW_EVERY).await;
            if matches!(self.renew(lease, status).await, Ok(false)) {
                return;
            }
        }
    }

    async fn run(&self, lease: &Lease, status: &watch::Sender<Status>) -> Result<Ending> {
        if lease.lost_leases >= MOST_LOST_LEASES {
            let detail = format!("{MOST_LOST_LEASES} workers died while they ran this job, perhaps for lack of memory");
            return Err(Error::conflict("workers_died", detail));
        }
        let needed = json::read::<Work>(&lease.request)?.memory(&self.jobs.services).await?;
        let _reserved = self.memory.reserve(needed).await?;
        let order = Order { id: lease.id.clone(), work: lease.request.clone(), most_bytes: self.memory.total() };
        supervise((self.command)(), &order, status).await
    }
}
