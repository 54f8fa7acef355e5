//! `regimen worker`, and what `regimen serve` shares with it.

use std::ffi::OsString;

use tokio::process::Command;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use super::database::Database;
use crate::error::Error;
use crate::jobs::{self, Jobs};
use crate::memory::Budget;
use crate::services::Services;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Worker {
    #[command(flatten)]
    pub database: Database,
    /// The memory for this process and its jobs together. Default: the machine's, or the container's limit.
    #[arg(long, env = "REGIMEN_MEMORY_MIB", value_parser = clap::value_parser!(u32).range(64..))]
    memory_mib: Option<u32>,
}

impl Worker {
    pub async fn run(self) -> anyhow::Result<()> {
        start_logging();
        let store = Store::open(&self.database.location()?).await?;
        let memory = self.budget();
        let jobs = Jobs::new(&store, &Services::new(&store, &memory), Some(&memory));
        let stop = stop_on_signal()?;
        tracing::info!("waiting for jobs");
        self.worker(jobs, memory)?.work_until(stop).await;
        close(&store, async {}).await;
        Ok(())
    }

    pub fn budget(&self) -> Budget {
        Budget::new(self.memory_mib)
    }

    pub fn worker(&self, jobs: Jobs, memory: Budget) -> anyhow::Result<jobs::Worker> {
        // On Linux this is the running program, even once an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let environment: Vec<(&str, OsString)> = self.database.environment();
        let command = move || {
            let mut command = Command::new(&program);
            #[cfg(unix)]
            command.arg0("regimen");
            command.arg("run-job").envs(environment.clone());
            command
        };
        Ok(jobs::Worker { jobs, memory, command: Box::new(command) })
    }
}

/// Makes this process the first to give up the processor, and to be killed for memory. Call it before any thread that
/// works is started. Where it is refused, a job merely competes as an equal.
pub fn yield_to_care() {
    #[cfg(unix)]
    let _ = rustix::process::nice(10);
    #[cfg(target_os = "linux")]
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

pub async fn run_job(database: Database) -> anyhow::Result<()> {
    let location = database.location()?;
    let connect = async {
        let store = Store::open_as_it_is(&location).await?.ok_or_else(|| Error::internal("the database is gone"))?;
        Ok(Services::new(&store, &Budget::new(None)))
    };
    Ok(jobs::run_order(connect).await?)
}

pub fn start_logging() {
    let filter = EnvFilter::try_from_env("REGIMEN_LOG").unwrap_or_else(|_| EnvFilter::new("warn,regimen=info"));
    let log = tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false).with_target(false);
    log.with_env_filter(filter).with_writer(std::io::stderr).init();
}

pub fn stop_on_signal() -> anyhow::Result<CancellationToken> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    let stop = CancellationToken::new();
    let stop_on_drop = stop.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} }
        drop(stop_on_drop);
    });
    Ok(stop)
}

/// Closes the store once `last_work` is done. Past a second the database is away, and a job's lease runs out by itself.
pub async fn close(store: &Store, last_work: impl Future) {
    let closed =
        tokio::time::timeout(std::time::Duration::from_secs(1), async { (last_work.await, store.close().await) });
    let cleanly = closed.await.is_ok();
    tracing::info!(cleanly, "stopped");
}
