//! The worker: it claims one job at a time, keeps its lease alive, and hands it back when the server stops.

use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{JobError, Jobs, Work};
use crate::error::{Error, Kind, Result};
use crate::json;
use crate::progress::Progress;
use crate::store::{JobOutput, Lease};

const LEASE_TERM: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_millis(250);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A job that has outlived this many workers may be what kills them.
const MOST_LOST_LEASES: i64 = 3;

/// Jobs use every core, and yield to requests.
static CORES: LazyLock<ThreadPool> = LazyLock::new(|| {
    let be_nice = |_| {
        // On Linux this applies to the calling thread alone. If it is refused, jobs merely compete as equals.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(10);
    };
    ThreadPoolBuilder::new()
        .thread_name(|index| format!("job-{index}"))
        .start_handler(be_nice)
        .build()
        .expect("threads can be started")
});

impl Jobs {
    pub async fn work_until(self, stop: CancellationToken) {
        while !stop.is_cancelled() {
            let worked = match self.care.store.claim_job(LEASE_TERM).await {
                Ok(Some(lease)) => self.hold(&lease, &stop).await.map(|()| true),
                other => other.map(|_| false),
            };
            if !worked
                .inspect_err(|error| tracing::warn!(code = error.code, "the job queue is out of reach"))
                .unwrap_or(false)
            {
                stop.run_until_cancelled(tokio::time::timeout(LOOK_EVERY, self.submitted.notified())).await;
            }
        }
    }

    async fn hold(&self, lease: &Lease, stop: &CancellationToken) -> Result<()> {
        tracing::info!(job = lease.id, attempt = lease.attempt, "job started");
        let progress = Progress::default();
        let output = tokio::select! {
            output = self.run(lease, &progress) => Some(output),
            () = self.renew_while_held(lease, &progress) => None,
            () = stop.cancelled() => None,
        };
        progress.cancel();
        let Some(output) = output.filter(|output| !output.as_ref().is_err_and(|error| error.kind == Kind::Unavailable))
        else {
            tracing::info!(job = lease.id, "job let go");
            // This does nothing to a job that was cancelled or has another owner.
            return self.care.store.hand_back_job(lease).await;
        };
        tracing::info!(job = lease.id, error = output.as_ref().err().map(|error| error.code), "job finished");
        if !progress.losses().is_empty() {
            // The end of the curve.
            self.renew(lease, &progress).await?;
        }
        let stored = |error: Error| json::write(&JobError { code: error.code.to_owned(), detail: error.detail });
        self.care.store.finish_job(lease, output.map_err(stored)).await
    }

    async fn renew(&self, lease: &Lease, progress: &Progress) -> Result<bool> {
        self.care.store.renew_lease(lease, progress.done(), json::write(&progress.losses()), LEASE_TERM).await
    }

    async fn renew_while_held(&self, lease: &Lease, progress: &Progress) {
        // While the database is away the work goes on. If another replica takes over meanwhile, the next renewal tells.
        while !matches!(self.renew(lease, progress).await, Ok(false)) {
            sleep(RENEW_EVERY).await;
        }
    }

    async fn run(&self, lease: &Lease, progress: &Progress) -> Result<JobOutput> {
        if lease.lost_leases >= MOST_LOST_LEASES {
            return Err(Error::conflict(
                "workers_died",
                format!("{MOST_LOST_LEASES} workers died while they ran this job"),
            ));
        }
        // A task of its own, so that unpacking a large dataset does not delay the lease's renewal.
        let (work, care, id): (Work, _, _) = (json::read(&lease.request)?, self.care.clone(), lease.id.clone());
        let compute = tokio::spawn(async move { work.prepare(&care, &id).await }).await.map_err(Error::internal)??;
        let ((reply, output), progress) = (tokio::sync::oneshot::channel(), progress.clone());
        CORES.spawn(move || drop(reply.send(std::panic::catch_unwind(AssertUnwindSafe(|| compute(&progress))))));
        output.await.ok().and_then(Result::ok).unwrap_or_else(|| Err(Error::internal("the job crashed")))
    }
}
