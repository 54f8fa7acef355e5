//! Long work: what can be asked for, the queue of it, and the worker that runs each job in a process of its own.

pub mod compare;
pub mod evaluate;
mod process;
mod protocol_options;
mod queue;
pub mod simulate;
pub mod train;
mod work;
mod worker;

pub use process::run_order;
pub use protocol_options::ProtocolOptions;
pub use queue::{Job, Jobs};
pub use work::Work;
pub use worker::Worker;
