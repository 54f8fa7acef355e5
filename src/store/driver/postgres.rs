//! Connections to Postgres.

use std::time::Duration;

use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool};
use tokio::time::{sleep, timeout};

use super::failure::cannot_open;
use crate::error::Result;
use crate::limits;

/// Every query here is a lookup by key. Left alone, Postgres plans them as scans while the tables are young and
/// keeps those plans as the tables grow. One timeout frees the locks of a replica that froze inside a transaction.
/// The other ends a wait for a lock before its caller gives up, or a write that was refused would commit later.
/// An answer promises that its write is on the disk, whatever the server's default; a stricter default is kept.
const SESSION: &str = "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET jit = off; SET plan_cache_mode = force_generic_plan; SET idle_in_transaction_session_timeout = '10s';
    SET lock_timeout = '3s'; SET client_min_messages = warning;
    SELECT set_config('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false)";
const CONNECTIONS: u32 = 11;
const HEARTBEAT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Postgres {
    pool: PgPool,
    heartbeat: Heartbeat,
}

impl Postgres {
    pub async fn connect(options: &PgConnectOptions) -> Result<Self> {
        let options = options.clone().application_name("regimen").disable_statement_logging();
        let mut connection = connect_alone(&options).await?;
        let fsync: String = sqlx::query_scalar("SHOW fsync").fetch_one(&mut connection).await?;
        if fsync == "off" {
            tracing::warn!("Postgres runs with fsync off, so a power cut can lose or damage its data");
        }
        connection.close().await.map_err(cannot_open)?;
        let pool = PgPoolOptions::new()
            .max_connections(CONNECTIONS)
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
        let spare = PgPoolOptions::new().max_connections(1).acquire_timeout(limits::DATABASE_TIME - HEARTBEAT);
        Ok(Self {
            heartbeat: Heartbeat(spare.connect_lazy_with(options.clone())),
            pool: pool.connect_lazy_with(options),
        })
    }

    /// sqlx holds an advisory lock meanwhile, so replicas that start together migrate once.
    pub async fn migrate_to(&self, version: i64) -> Result<()> {
        let mut connection = connect_alone(&self.pool.connect_options()).await?;
        sqlx::migrate!("migrations/postgres").run_to(version, &mut connection).await?;
        connection.close().await.map_err(cannot_open)
    }

    pub async fn connection(&self) -> Result<PoolConnection<sqlx::Postgres>> {
        Ok(self.pool.acquire().await?)
    }

    pub fn heartbeat(&self) -> Heartbeat {
        self.heartbeat.clone()
    }

    pub async fn close(&self) {
        tokio::join!(self.pool.close(), self.heartbeat.0.close());
    }
}

/// Outside the pool, so that a wrong address or password is reported as such and not as the pool's timeout.
async fn connect_alone(options: &PgConnectOptions) -> Result<PgConnection> {
    timeout(4 * limits::DATABASE_TIME, options.connect()).await.map_err(cannot_open)?.map_err(cannot_open)
}

/// A connection that is kept free, to ask whether the server still answers.
#[derive(Clone)]
pub struct Heartbeat(PgPool);

impl Heartbeat {
    pub async fn stopped(&self) {
        loop {
            sleep(HEARTBEAT).await;
            // The pool pings a connection before it hands it over.
            if self.0.acquire().await.is_err() {
                return;
            }
        }
    }
}
