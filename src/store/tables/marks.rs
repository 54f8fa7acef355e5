//! Marks on the tables whose files may hold deleted rows. They are kept among the settings.

use sqlx::FromRow;

use super::settings;
use crate::error::Result;
use crate::ids::new_id;
use crate::store::driver::{Session, sql};

pub const OF_A_PATIENT: &[&str] = &["patients", "visits", "audit", "cards", "feedback"];
pub const OF_A_DATASET: &[&str] = &["datasets", "dataset_parts"];
pub const OF_A_MODEL: &[&str] = &["models"];
/// Postgres sampled patients' values into it until migration 5.
const STATISTICS: &[&str] = &["pg_statistic"];

#[derive(FromRow)]
pub struct Mark {
    pub name: String,
    /// Tells this mark from a later one on the same table.
    value: String,
}

impl Mark {
    pub fn table(&self) -> Option<&'static str> {
        let named = self.name.strip_prefix("scrub_due:")?;
        [OF_A_PATIENT, OF_A_DATASET, OF_A_MODEL, STATISTICS].concat().into_iter().find(|&table| table == named)
    }
}

pub async fn set(session: &mut Session, tables: &[&str]) -> Result<()> {
    for table in tables {
        settings::set(session, &format!("scrub_due:{table}"), &new_id()).await?;
    }
    Ok(())
}

pub async fn all(session: &mut Session) -> Result<Vec<Mark>> {
    sql("SELECT name, value FROM settings WHERE name BETWEEN 'scrub_due' AND 'scrub_due~'").all(session).await
}

pub async fn clear(session: &mut Session, Mark { name, value }: &Mark) -> Result<()> {
    sql("DELETE FROM settings WHERE name = $1 AND value = $2").bind(name).bind(value).run(session).await.map(drop)
}
