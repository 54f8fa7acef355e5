//! Erasing patients, and the list of all that has been erased.

use serde::{Deserialize, Serialize};

use super::audit::{self, IS_RARE};
use super::rows::Actor;
use super::{marks, settings};
use crate::error::Result;
use crate::store::Store;
use crate::store::driver::{Session, joined, sql};

/// The longest chart takes seconds to delete, and other patients' writes must not wait for all of it.
const VISITS_A_COMMIT: u64 = 200;
/// With a pseudonym, the name of a setting that stands while that patient's visits are being deleted.
const VISITS_DUE: &str = "visits_due:";

/// Something that a restore must not bring back. It names no person.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "erased", content = "id", rename_all = "snake_case")]
pub enum Erased {
    /// By the pseudonym.
    Patient(String),
    Dataset(String),
    Model(String),
}

/// Returns whether there may be more.
async fn delete_some_visits(session: &mut Session, pseudonym: &str) -> Result<bool> {
    let delete = sql("DELETE FROM visits WHERE patient = $1
        AND visit IN (SELECT visit FROM visits WHERE patient = $1 ORDER BY visit LIMIT $2)");
    Ok(delete.bind(pseudonym).bind(VISITS_A_COMMIT as i64).run(session).await? >= VISITS_A_COMMIT)
}

impl Store {
    /// Erases a patient, if they are there and at this `version`, where one is given. Returns the jobs that were to
    /// train on their program. Those start again, since one may have read the patient already.
    pub async fn erase(&self, actor: &Actor, pseudonym: &str, version: Option<i64>) -> Result<Option<Vec<String>>> {
        let mut session = self.database.write().await?.with_bulk_timeout();
        // First, so that on Postgres a concurrent write has either finished or will lose its swap.
        let delete =
            sql("DELETE FROM patients WHERE pseudonym = $1 AND version = coalesce($2, version) RETURNING program");
        let Some(program): Option<String> = delete.bind(pseudonym).bind(version).value(&mut session).await? else {
            return session.commit().await.map(|()| None);
        };
        let has_more = delete_some_visits(&mut session, pseudonym).await?;
        if has_more {
            settings::set(&mut session, &format!("{VISITS_DUE}{pseudonym}"), pseudonym).await?;
        }
        sql("DELETE FROM cards WHERE patient = $1").bind(pseudonym).run(&mut session).await?;
        sql("UPDATE audit SET detail = NULL WHERE patient = $1").bind(pseudonym).run(&mut session).await?;
        let mut entry = actor.did("erase").in_program(&program);
        entry.patient = Some(pseudonym.to_owned());
        audit::insert(&mut session, &entry).await?;
        marks::set(&mut session, marks::OF_A_PATIENT).await?;
        let request = format!("request{}", self.database.as_json());
        let restart = joined(&[
            "UPDATE jobs SET status = 'queued', progress = 0, lease_until = 0 WHERE status IN ('queued', 'running') AND",
            &format!("{request} ->> 'kind' = 'train' AND {request} -> 'request' ->> 'program' = $1 RETURNING id"),
        ]);
        let jobs = restart.bind(program).values(&mut session).await?;
        session.commit().await?;
        // The patient is gone either way, and the scrub that follows tries again and reports.
        if has_more && self.discard_visits().await.is_err() {
            tracing::warn!("an erased patient's visits are not all deleted yet");
        }
        Ok(Some(jobs))
    }

    /// Deletes the rest of erased patients' visits.
    pub(in crate::store) async fn discard_visits(&self) -> Result<()> {
        let due = sql("SELECT name, value FROM settings WHERE name LIKE $1").bind(format!("{VISITS_DUE}%"));
        let due: Vec<(String, String)> = due.all(&mut self.database.read().await?).await?;
        for (name, pseudonym) in due {
            while delete_some_visits(&mut self.database.writer().await?.with_bulk_timeout(), &pseudonym).await? {}
            let mut session = self.database.write().await?;
            sql("DELETE FROM settings WHERE name = $1").bind(name).run(&mut session).await?;
            marks::set(&mut session, marks::OF_A_PATIENT).await?;
            session.commit().await?;
        }
        Ok(())
    }

    /// From the audit trail, oldest first. A model that was added again since is left out.
    pub async fn erasures(&self) -> Result<Vec<Erased>> {
        let detail = format!("detail{}", self.database.as_json());
        let select = joined(&[
            &format!("SELECT action, coalesce(patient, {detail} ->> 'dataset', {detail} ->> 'model') FROM audit a"),
            "WHERE action IN ('erase', 'delete_dataset', 'delete_model') AND",
            IS_RARE,
            "ORDER BY id",
        ]);
        let rows: Vec<(String, String)> = select.all(&mut self.database.read().await?.with_bulk_timeout()).await?;
        let mut erased = Vec::new();
        for (action, id) in rows {
            match action.as_str() {
                "erase" => erased.push(Erased::Patient(id)),
                "delete_dataset" => erased.push(Erased::Dataset(id)),
                _ if self.model(&id).await?.is_none() => erased.push(Erased::Model(id)),
                _ => {}
            }
        }
        Ok(erased)
    }
}
