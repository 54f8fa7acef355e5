//! Long work: what can be asked for, how it runs, and the worker that runs it for the server.

mod choosing;
pub mod compare;
pub mod evaluate;
mod queue;
pub mod simulate;
pub mod train;
mod worker;

pub use choosing::Choosing;
pub use queue::{Job, JobError, JobResult, Jobs, Work};
