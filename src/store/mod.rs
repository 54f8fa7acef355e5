//! All SQL, for SQLite and Postgres alike.

mod copy;
mod driver;
mod handle;
mod opening;
mod scrub;
mod tables;

pub use copy::{back_up, restore};
pub use driver::{Location, Paged};
pub use handle::{Page, Store};
pub use tables::*;
