//! The command line.

mod database;
mod evaluate;
mod local;
mod operations;
#[cfg(feature = "papers")]
mod reproduce;
mod serve;
mod simulate;
mod train;
mod upkeep;
mod worker;

use clap::{Parser, Subcommand};

/// Learns from past records, and recommends a patient's next treatment.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Serve,
}

#[derive(Subcommand)]
enum Command {
    /// Start the server. This is what runs when no command is given.
    Serve(serve::Serve),
    /// Run the jobs in a database's queue, and serve nothing.
    Worker(worker::Worker),
    /// One job's process, which a worker starts.
    #[command(hide = true)]
    RunJob(database::Database),
    /// Train a model on a table or a simulator, and write its checkpoint.
    Train(Box<train::Train>),
    /// Let a model and baselines treat simulated patients, and write a report.
    Simulate(simulate::Simulate),
    /// Estimate from a table what a model or a fixed policy would have earned, and write a report.
    Evaluate(Box<evaluate::Evaluate>),
    /// Write a simulator's past patients as CSV.
    Sample(simulate::Sample),
    /// Rerun a paper's experiments, and redraw its figures.
    #[cfg(feature = "papers")]
    Reproduce(reproduce::Reproduce),
    /// Copy the database, while it is in use, to a new SQLite file.
    Backup(upkeep::Backup),
    /// Copy a backup, or any regimen SQLite file, into an empty database of either kind.
    Restore(upkeep::Restore),
    /// List what has been erased, or erase it again after a restore.
    Erasures(upkeep::Erasures),
    /// Rewrite the database's files now, so that they hold nothing that was erased. Care waits meanwhile.
    Scrub(database::Database),
    /// Write random tokens and a database password into a folder, unless they are there.
    Secrets(operations::Secrets),
    /// Exit with 0 if the server on this machine is ready.
    Health(operations::Health),
    /// Print the API's OpenAPI description.
    Openapi,
}

/// Does what the process's arguments say, as the `regimen` binary does.
pub fn run_command_line() -> anyhow::Result<()> {
    Cli::parse().run()
}

impl Cli {
    fn run(self) -> anyhow::Result<()> {
        match self.command.unwrap_or(Command::Serve(self.serve)) {
            Command::Serve(serve) => block_on(serve.run()),
            Command::Worker(worker) => block_on(worker.run()),
            Command::RunJob(database) => {
                worker::yield_to_care();
                block_on(worker::run_job(database))
            }
            Command::Train(train) => train.run(),
            Command::Simulate(simulate) => simulate.run(),
            Command::Evaluate(evaluate) => evaluate.run(),
            Command::Sample(sample) => sample.run(),
            #[cfg(feature = "papers")]
            Command::Reproduce(reproduce) => reproduce.run(),
            Command::Backup(backup) => block_on(backup.run()),
            Command::Restore(restore) => block_on(restore.run()),
            Command::Erasures(erasures) => block_on(erasures.run()),
            Command::Scrub(database) => block_on(upkeep::scrub(database)),
            Command::Secrets(secrets) => secrets.run(),
            Command::Health(health) => health.run(),
            Command::Openapi => local::print(crate::http::openapi_yaml().trim_end()),
        }
    }
}

fn block_on(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
