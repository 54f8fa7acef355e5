//! The command line.

mod database;
mod evaluate;
mod local;
mod operations;
mod reproduce;
mod serve;
mod simulate;
mod train;

use clap::{Parser, Subcommand};

/// Learns from past records, and recommends a patient's next treatment.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Serve,
}

#[derive(Subcommand)]
enum Command {
    /// Start the server. This is what runs when no command is given.
    Serve(serve::Serve),
    /// Train a model on a table or a simulator, and write its checkpoint.
    Train(Box<train::Train>),
    /// Let a model and baselines treat simulated patients, and write a report.
    Simulate(simulate::Simulate),
    /// Estimate from a table what a model or a fixed policy would have earned, and write a report.
    Evaluate(Box<evaluate::Evaluate>),
    /// Write a simulator's past patients as CSV.
    Sample(simulate::Sample),
    /// Rerun a paper's experiments, and redraw its figures.
    Reproduce(reproduce::Reproduce),
    /// Copy the database, while it is in use, to a new SQLite file.
    Backup(operations::Backup),
    /// Copy a backup, or any regimen SQLite file, into an empty database of either kind.
    Restore(operations::Restore),
    /// Write random tokens and a database password into a folder, unless they are there.
    Secrets(operations::Secrets),
    /// Exit with 0 if the server on this machine is ready.
    Health(operations::Health),
    /// Print the API's OpenAPI description.
    Openapi,
}

impl Cli {
    pub fn run(self) -> anyhow::Result<()> {
        match self.command.unwrap_or(Command::Serve(self.serve)) {
            Command::Serve(serve) => block_on(serve.run()),
            Command::Train(train) => train.run(),
            Command::Simulate(simulate) => simulate.run(),
            Command::Evaluate(evaluate) => evaluate.run(),
            Command::Sample(sample) => sample.run(),
            Command::Reproduce(reproduce) => reproduce.run(),
            Command::Backup(backup) => block_on(backup.run()),
            Command::Restore(restore) => block_on(restore.run()),
            Command::Secrets(secrets) => secrets.run(),
            Command::Health(health) => health.run(),
            Command::Openapi => local::print(crate::http::openapi_yaml().trim_end()),
        }
    }
}

fn block_on(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if std::thread::available_parallelism().map_or(true, |cores| cores.get() == 1) {
        // A commit to SQLite may hold one up.
        runtime.worker_threads(2);
    }
    let runtime = runtime.enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
