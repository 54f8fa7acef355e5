//! The queue of jobs. A worker holds a job by a lease, which it must keep renewing.

use std::time::Duration;

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::audit;
use super::models::{self, NewModel};
use super::rows::AuditEntry;
use crate::error::{Error, Kind, Result};
use crate::ids::now;
use crate::limits;
use crate::store::driver::{Paged, joined, sql};
use crate::store::{Page, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl From<String> for JobStatus {
    fn from(stored: String) -> Self {
        match stored.as_str() {
            "queued" => Self::Queued,
            "running" => Self::Running,
            "succeeded" => Self::Succeeded,
            "cancelled" => Self::Cancelled,
            _ => Self::Failed,
        }
    }
}

#[derive(Debug, FromRow)]
pub struct JobRow {
    pub id: String,
    pub created_at: String,
    /// JSON.
    pub request: String,
    #[sqlx(try_from = "String")]
    pub status: JobStatus,
    pub progress: f64,
    pub attempt: i64,
    /// JSON: the result, or the error.
    pub outcome: Option<String>,
    /// JSON.
    pub losses: String,
}

#[derive(Debug, Clone, FromRow)]
pub struct Lease {
    pub id: String,
    pub attempt: i64,
    pub request: String,
    /// How many workers have died with this job.
    pub lost_leases: i64,
}

/// All that a job leaves behind. It commits with the job's status.
#[derive(Default, Serialize, serde::Deserialize)]
pub struct JobOutput {
    /// JSON.
    pub result: String,
    pub model: Option<NewModel>,
    pub files: Vec<(String, String)>,
}

const HELD: &str = "WHERE id = $1 AND attempt = $2 AND status = 'running'";

impl Store {
    fn milliseconds_now(&self) -> &'static str {
        match self.database.is_sqlite() {
            true => "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
            false => "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
        }
    }

    pub async fn add_job(&self, id: &str, request: String, entry: &AuditEntry) -> Result<()> {
        let mut session = self.database.write().await?;
        let insert = sql("
            INSERT INTO jobs (id, created_at, request, status, progress, attempt, lost_leases, lease_until, outcome, losses)
            SELECT $1, $2, $3, 'queued', 0, 0, 0, 0, NULL, '[]'
            WHERE (SELECT count(*) FROM jobs WHERE status IN ('queued', 'running')) < $4");
        if insert.bind(id).bind(now().to_string()).bind(request).bind(limits::QUEUED_JOBS).run(&mut session).await? == 0
        {
            session.commit().await?;
            return Err(Error::new(
                Kind::Busy,
                "too_many_jobs",
                format!("{} jobs are waiting, the limit", limits::QUEUED_JOBS),
            ));
        }
        audit::insert(&mut session, entry).await?;
        session.commit().await
    }

    pub async fn unfinished_jobs(&self) -> Result<i64> {
        let count = sql("SELECT count(*) FROM jobs WHERE status IN ('queued', 'running')");
        count.one_value(&mut self.database.read().await?).await
    }

    pub async fn job(&self, id: &str) -> Result<Option<JobRow>> {
        let select =
            sql("SELECT id, created_at, request, status, progress, attempt, outcome, losses FROM jobs WHERE id = $1");
        select.bind(id).optional(&mut self.database.read().await?).await
    }

    /// Without their results, which may be large.
    pub async fn jobs(&self, page: &Page) -> Result<Paged<JobRow>> {
        let select = sql("
            SELECT id, created_at, request, status, progress, attempt,
                CASE WHEN status = 'failed' THEN outcome END AS outcome, '[]' AS losses
            FROM jobs WHERE id > $1 ORDER BY id LIMIT $2");
        let select = select.bind(page.start()).bind(page.limit);
        select.page(&mut self.database.read().await?, page.limit, |job: &JobRow| job.request.len()).await
    }

    /// The id and request of each job that is queued or running.
    pub async fn unfinished_requests(&self) -> Result<Vec<(String, String)>> {
        let select = sql("SELECT id, request FROM jobs WHERE status IN ('queued', 'running') ORDER BY id");
        select.all(&mut self.database.read().await?).await
    }

    pub async fn job_file(&self, id: &str, name: &str) -> Result<Option<String>> {
        let select = sql("SELECT content FROM job_files WHERE job = $1 AND name = $2").bind(id).bind(name);
        select.value(&mut self.database.read().await?).await
    }

    /// Leaves a finished job as it is.
    pub async fn cancel_job(&self, id: &str, entry: &AuditEntry) -> Result<()> {
        let mut session = self.database.write().await?;
        let update = sql("UPDATE jobs SET status = 'cancelled' WHERE id = $1 AND status IN ('queued', 'running')");
        if update.bind(id).run(&mut session).await? == 1 {
            audit::insert(&mut session, entry).await?;
        }
        session.commit().await
    }

    /// Takes the oldest job that is queued or whose lease has run out.
    pub async fn claim_job(&self, term: Duration) -> Result<Option<Lease>> {
        let (free, now) = ("status IN ('queued', 'running') AND lease_until <", self.milliseconds_now());
        let oldest = joined(&["SELECT id FROM jobs WHERE", free, now, "ORDER BY id LIMIT 1"]);
        let Some(id): Option<String> = oldest.value(&mut self.database.read().await?).await? else {
            return Ok(None);
        };
        let mut session = self.database.write().await?;
        let claim = joined(&[
            "UPDATE jobs SET lost_leases = lost_leases + CASE WHEN status = 'running' THEN 1 ELSE 0 END,
                status = 'running', progress = 0, attempt = attempt + 1, lease_until = $2 +",
            now,
            "WHERE id = $1 AND",
            free,
            now,
            "RETURNING id, attempt, request, lost_leases",
        ]);
        let lease = claim.bind(id).bind(term.as_millis() as i64).optional(&mut session).await?;
        session.commit().await.map(|()| lease)
    }

    /// Returns false once the job is cancelled or has another owner.
    pub async fn renew_lease(&self, lease: &Lease, progress: f64, losses: String, term: Duration) -> Result<bool> {
        let mut session = self.database.writer().await?;
        let update =
            joined(&["UPDATE jobs SET progress = $3, losses = $5, lease_until = $4 +", self.milliseconds_now(), HELD]);
        let held = update
            .bind(&lease.id)
            .bind(lease.attempt)
            .bind(progress)
            .bind(term.as_millis() as i64)
            .bind(losses)
            .run(&mut session)
            .await?;
        Ok(held == 1)
    }

    pub async fn hand_back_job(&self, lease: &Lease, died: bool) -> Result<()> {
        let mut session = self.database.write().await?;
        let update = joined(&[
            "UPDATE jobs SET status = 'queued', progress = 0, lease_until = 0, lost_leases = lost_leases + $3",
            HELD,
        ]);
        update.bind(&lease.id).bind(lease.attempt).bind(died).run(&mut session).await?;
        session.commit().await
    }

    /// Stores a job's output, or its error as JSON. A worker that has lost the lease stores nothing.
    pub async fn finish_job(&self, lease: &Lease, output: Result<JobOutput, String>) -> Result<()> {
        let mut session = self.database.write().await?.with_bulk_timeout();
        let (status, JobOutput { result, model, files }) = match output {
            Ok(output) => ("succeeded", output),
            Err(error) => ("failed", JobOutput { result: error, ..JobOutput::default() }),
        };
        let update = joined(&[
            "UPDATE jobs SET status = $3, outcome = $4, progress = CASE WHEN $3 = 'succeeded' THEN 1 ELSE progress END",
            HELD,
        ]);
        if update.bind(&lease.id).bind(lease.attempt).bind(status).bind(result).run(&mut session).await? == 1 {
            if let Some(model) = model {
                models::insert(&mut session, model).await?;
            }
            for (name, content) in files {
                sql("INSERT INTO job_files (job, name, content) VALUES ($1, $2, $3)")
                    .bind(&lease.id)
                    .bind(name)
                    .bind(content)
                    .run(&mut session)
                    .await?;
            }
        }
        session.commit().await
    }
}
