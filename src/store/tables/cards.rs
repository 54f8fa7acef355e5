//! The recommendations that were shown as cards, and clinicians' feedback on them.

use super::audit;
use super::rows::{AuditEntry, PatientKey};
use crate::error::Result;
use crate::ids::digest;
use crate::store::Store;
use crate::store::driver::sql;

impl Store {
    pub async fn add_card(&self, id: &str, key: &PatientKey, visit: i64) -> Result<()> {
        let insert = sql("
            INSERT INTO cards (id, patient, visit) SELECT $1, pseudonym, $2 FROM patients WHERE program = $3 AND name = $4
            ON CONFLICT DO NOTHING");
        let insert = insert.bind(id).bind(visit).bind(&key.program).bind(&key.name);
        insert.run(&mut self.database.writer().await?).await.map(drop)
    }

    /// Stores each (card, content) once, and returns the cards that the program of `entry` does not know.
    pub async fn add_feedback(&self, feedback: Vec<(String, String)>, entry: &AuditEntry) -> Result<Vec<String>> {
        const FIND: &str =
            "SELECT patient, visit FROM cards JOIN patients ON pseudonym = patient WHERE id = $1 AND program = $2";
        let (mut session, mut unknown) = (self.database.write().await?, Vec::new());
        for (card, content) in feedback {
            let found =
                sql(FIND).bind(&card).bind(entry.program.as_ref()).optional::<(String, i64)>(&mut session).await?;
            let Some((patient, visit)) = found else {
                unknown.push(card);
                continue;
            };
            let insert = sql("INSERT INTO feedback (card, digest, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
            if insert.bind(card).bind(digest(&content)).bind(content).run(&mut session).await? == 1 {
                audit::insert(
                    &mut session,
                    &AuditEntry { patient: Some(patient), visit: Some(visit), ..entry.clone() },
                )
                .await?;
            }
        }
        session.commit().await.map(|()| unknown)
    }

    /// (visit, content)
    pub async fn feedback(&self, pseudonym: &str) -> Result<Vec<(i64, String)>> {
        let select =
            sql("SELECT visit, content FROM cards JOIN feedback ON card = id WHERE patient = $1 ORDER BY content");
        select.bind(pseudonym).all(&mut self.database.read().await?).await
    }
}
