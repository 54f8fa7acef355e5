//! Connections, transactions and statements, on either database. Nothing here knows a table.

mod batches;
mod database;
mod failure;
mod postgres;
mod session;
mod sqlite;
mod statement;
mod transaction;

pub use batches::Batches;
pub use database::{Database, Location};
pub use session::{Connection, Session};
pub use sqlite::Scratch;
pub(super) use statement::row;
pub use statement::{Cells, Paged, Statement, Value, joined, sql, with_rows};
