//! A job's own process, from both sides. It reads the database and writes nothing, so it can be killed at any time,
//! and whatever memory it takes is not the server's.

use std::io::{BufRead, Write};
use std::process::Stdio;
use std::time::Duration;

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tokio_util::codec::LengthDelimitedCodec;

use super::work::{JobError, Work};
use crate::error::{Error, Kind, Result};
use crate::progress::Progress;
use crate::services::Services;
use crate::store::JobOutput;
use crate::{json, memory};

const REPORT_EVERY: Duration = Duration::from_millis(50);

/// One line of JSON on the process's standard input, which then stays open for as long as the job is wanted.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub id: String,
    /// JSON.
    pub work: String,
    pub most_bytes: usize,
}

/// How far a job has come.
#[derive(Clone, Serialize, Deserialize)]
pub struct Status {
    pub done: f64,
    /// JSON.
    pub losses: String,
}

impl Status {
    pub fn of(progress: &Progress) -> Self {
        Self { done: progress.done(), losses: json::write(&progress.losses()) }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Ending {
    Succeeded(JobOutput),
    Failed(JobError),
    /// The database was away, and the job may be run again.
    Interrupted,
    /// The process ended without a word, as when the system kills it for its memory.
    Died,
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        match error.kind {
            Kind::Unavailable => Self::Interrupted,
            _ => Self::Failed(JobError { code: error.code.to_owned(), detail: error.detail }),
        }
    }
}

/// On the process's standard output, each after its length.
#[derive(Serialize, Deserialize)]
enum Report {
    Status(Status),
    Ending(Ending),
}

/// Starts the process and follows it to its end. Dropping this kills it.
pub async fn supervise(mut command: Command, order: &Order, status: &watch::Sender<Status>) -> Result<Ending> {
    // Ctrl-C is for the worker, which hands the job back.
    #[cfg(unix)]
    command.process_group(0);
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let mut process =
        spawned.map_err(|error| Error::internal(format!("the job's process cannot be started: {error}")))?;
    let (Some(mut input), Some(output)) = (process.stdin.take(), process.stdout.take()) else {
        return Err(Error::internal("the job's process has no pipes"));
    };
    if input.write_all((json::write(order) + "\n").as_bytes()).await.is_err() {
        return Ok(Ending::Died);
    }
    let mut reports = LengthDelimitedCodec::builder().max_frame_length(u32::MAX as usize).new_read(output);
    while let Some(Ok(report)) = reports.next().await {
        match block_in_place(|| postcard::from_bytes(&report)).map_err(Error::internal)? {
            Report::Status(latest) => drop(status.send_replace(latest)),
            Report::Ending(ending) => return Ok(ending),
        }
    }
    Ok(Ending::Died)
}

/// Nobody is left to tell where this fails.
fn send(report: &Report) {
    let bytes = postcard::to_stdvec(report).expect("a report is plain data");
    let mut output = std::io::stdout().lock();
    let _ = output.write_all(&(bytes.len() as u32).to_be_bytes()).and(output.write_all(&bytes)).and(output.flush());
}

/// The process's own side: reads its order, and runs it with the services that `connect` gives.
pub async fn run_order(connect: impl Future<Output = Result<Services>>) -> Result<()> {
    let mut line = String::new();
    block_in_place(|| std::io::stdin().lock().read_line(&mut line)).map_err(Error::internal)?;
    let Order { id, work, most_bytes } = json::read(&line)?;
    std::thread::spawn(|| {
        // The input closes when the worker dies.
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(1);
    });
    let progress = Progress::default();
    let watched = progress.clone();
    std::thread::spawn(move || {
        while memory::resident().is_none_or(|bytes| bytes <= most_bytes) {
            send(&Report::Status(Status::of(&watched)));
            std::thread::sleep(REPORT_EVERY);
        }
        send(&Report::Ending(memory::too_little("more", most_bytes).into()));
        std::process::exit(1);
    });
    let run = async {
        let computation = json::read::<Work>(&work)?.prepare(&connect.await?, &id).await?;
        block_in_place(|| computation(&progress))
    };
    let ending = run.await.map_or_else(Ending::from, Ending::Succeeded);
    send(&Report::Status(Status::of(&progress)));
    send(&Report::Ending(ending));
    Ok(())
}
