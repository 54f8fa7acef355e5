//! One connection in use: its transaction, its timeout, and its fate after a failure.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use sqlx::pool::PoolConnection;

use super::failure::timed_out;
use super::postgres::Heartbeat;
use crate::error::{Error, Result};
use crate::limits;

pub enum Connection {
    Sqlite(PoolConnection<sqlx::Sqlite>),
    Postgres(PoolConnection<sqlx::Postgres>),
}

/// How long a statement may take.
pub struct Timeout {
    longest: Duration,
    /// Tells a slow statement from a server that has frozen.
    heartbeat: Option<Heartbeat>,
}

impl Timeout {
    pub async fn over<T>(&self, work: impl Future<Output = Result<T, impl Into<Error>>>) -> Result<T> {
        let silence = async {
            match self.heartbeat.as_ref().filter(|_| self.longest > limits::DATABASE_TIME) {
                Some(heartbeat) => Box::pin(heartbeat.stopped()).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            result = tokio::time::timeout(self.longest, work) => result.map_err(|_| timed_out())?.map_err(Into::into),
            () = silence => Err(timed_out()),
        }
    }
}

pub struct Session {
    connection: Option<Connection>,
    timeout: Timeout,
    /// A statement is under way, or has failed.
    busy: bool,
    pub(super) in_transaction: bool,
    write_failed: Option<Arc<AtomicBool>>,
}

impl Session {
    pub(super) fn new(connection: Connection, heartbeat: Option<Heartbeat>) -> Self {
        let timeout = Timeout { longest: limits::DATABASE_TIME, heartbeat };
        Self { connection: Some(connection), timeout, busy: false, in_transaction: false, write_failed: None }
    }

    pub(super) fn reporting_failure_to(mut self, write_failed: Arc<AtomicBool>) -> Self {
        self.write_failed = Some(write_failed);
        self
    }

    /// Allows each statement the time that bulky data needs.
    pub fn with_bulk_timeout(mut self) -> Self {
        self.timeout.longest = limits::BULK_DATABASE_TIME;
        self
    }

    /// For a statement whose time grows with the whole database.
    pub fn without_timeout(mut self) -> Self {
        self.timeout.longest = Duration::MAX;
        self
    }

    pub fn is_sqlite(&self) -> bool {
        matches!(self.connection, Some(Connection::Sqlite(_)))
    }

    /// Marks a statement as under way, until [`Self::finish`].
    pub fn start(&mut self) -> (&mut Connection, &Timeout) {
        self.busy = true;
        (self.connection.as_mut().expect("the connection is held until the session is dropped"), &self.timeout)
    }

    pub fn finish<T>(&mut self, result: Result<T>) -> Result<T> {
        self.busy = result.is_err();
        result
    }
}

impl Drop for Session {
    /// A connection in an unknown state is closed, which rolls it back. The pool would wait on it without end.
    fn drop(&mut self) {
        if let Some(write_failed) = self.write_failed.as_ref().filter(|_| self.busy) {
            write_failed.store(true, Relaxed);
        }
        match self.connection.take().filter(|_| self.busy || self.in_transaction) {
            Some(Connection::Sqlite(connection)) => drop(connection.detach()),
            Some(Connection::Postgres(connection)) => drop(connection.detach()),
            None => {}
        }
    }
}
