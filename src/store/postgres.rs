//! Connections to Postgres.

use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgPool};

use super::failure::cannot_open;
use crate::error::Result;

/// Every query here is a lookup by key. Left alone, Postgres plans them as scans while the tables are young and
/// keeps those plans as the tables grow. One timeout frees the locks of a replica that froze inside a transaction.
/// The other ends a wait for a lock before its caller gives up, or a write that was refused would commit later.
const SESSION: &str = "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET jit = off; SET plan_cache_mode = force_generic_plan; SET idle_in_transaction_session_timeout = '10s';
    SET lock_timeout = '3s'; SET client_min_messages = warning";

pub async fn open(options: &PgConnectOptions) -> Result<PgPool> {
    let options = options.clone().application_name("regimen").disable_statement_logging();
    // On its own connection, so that a wrong address or password is reported as such and not as the pool's timeout.
    // sqlx holds an advisory lock meanwhile, so replicas that start together migrate once.
    let mut connection = options.connect().await.map_err(cannot_open)?;
    sqlx::migrate!("migrations/postgres").run(&mut connection).await?;
    connection.close().await.map_err(cannot_open)?;
    let pool = PgPoolOptions::new()
        .max_connections(12)
        .acquire_timeout(Duration::from_secs(2))
        .test_before_acquire(false)
        .before_acquire(|connection, state| {
            Box::pin(async move {
                if state.idle_for > Duration::from_millis(200) {
                    connection.ping().await.map(|()| true)
                } else {
                    Ok(true)
                }
            })
        })
        .after_connect(|connection, _| {
            Box::pin(async move { sqlx::raw_sql(SESSION).execute(connection).await.map(drop) })
        });
    Ok(pool.connect_lazy_with(options))
}
