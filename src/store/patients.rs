//! Whole histories, lists of patients, and erasure.

use std::ops::RangeInclusive;

use sqlx::FromRow;

use super::statement::sql;
use super::{AuditEntry, Page, PatientKey, Store, VisitRow, audit, scrub};
use crate::error::Result;

#[derive(FromRow)]
struct OwnedVisit {
    owner: String,
    #[sqlx(flatten)]
    visit: VisitRow,
}

impl Store {
    /// A patient's visits as they stood at a version, each with the recommendation made for it if `with_answers`.
    pub async fn visits_as_of(
        &self,
        pseudonym: &str,
        version: i64,
        numbers: RangeInclusive<i64>,
        with_answers: bool,
    ) -> Result<Vec<VisitRow>> {
        let select = sql("
            SELECT v.visit, v.version AS written_in, v.at, v.context, v.treatment, v.outcome, v.asked_in, a.question, a.answer
            FROM visits v LEFT JOIN visits a ON $5 = 1 AND a.patient = v.patient AND a.visit = v.visit AND a.version = v.asked_in
            WHERE v.patient = $1 AND v.visit BETWEEN $3 AND $4 AND v.voided = 0 AND v.version =
                (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit AND w.version <= $2)
            ORDER BY v.visit");
        let select = select
            .bind(pseudonym)
            .bind(version)
            .bind(*numbers.start())
            .bind(*numbers.end())
            .bind(i64::from(with_answers));
        select.all(&mut self.database.read().await?).await
    }

    /// The row in which a recommendation was made, whatever has become of its visit since.
    pub async fn recommendation(&self, pseudonym: &str, id: &str) -> Result<Option<VisitRow>> {
        let select = sql("
            SELECT visit, version AS written_in, at, context, treatment, outcome, asked_in, question, answer
            FROM visits WHERE patient = $1 AND substr(answer, 8, 36) = $2");
        // An answer begins with {"id":" and its id.
        select.bind(pseudonym).bind(id).optional(&mut self.database.read().await?).await
    }

    /// Names, each with the number of the patient's last visit.
    pub async fn patients(&self, program: &str, page: &Page) -> Result<Vec<(String, i64)>> {
        let select =
            sql("SELECT name, last_visit FROM patients WHERE program = $1 AND name > $2 ORDER BY name LIMIT $3");
        let after = page.after.as_deref().unwrap_or_default();
        select.bind(program).bind(after).bind(page.limit).all(&mut self.database.read().await?).await
    }

    /// Hands each of a program's histories to `each`, in the order of the patients' names.
    pub async fn each_history(&self, program: &str, mut each: impl FnMut(&[VisitRow]) -> Result<()>) -> Result<()> {
        let mut page = Page { after: None, limit: 500 };
        while let Some((last, _)) = self.patients(program, &page).await?.pop() {
            let select = sql("
                SELECT p.name AS owner, v.visit, v.version AS written_in, v.at, v.context, v.treatment, v.outcome,
                    v.asked_in, CAST(NULL AS TEXT) AS question, CAST(NULL AS TEXT) AS answer
                FROM patients p JOIN visits v ON v.patient = p.pseudonym
                WHERE p.program = $1 AND p.name > $2 AND p.name <= $3 AND v.voided = 0
                    AND v.version = (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit)
                ORDER BY p.name, v.visit");
            let select = select.bind(program).bind(page.after.unwrap_or_default()).bind(&last);
            let rows: Vec<OwnedVisit> = select.all(&mut self.database.read().await?.patient()).await?;
            let (mut rows, mut history) = (rows.into_iter().peekable(), Vec::new());
            while let Some(OwnedVisit { owner, visit }) = rows.next() {
                history.push(visit);
                if rows.peek().is_none_or(|next| next.owner != owner) {
                    each(&std::mem::take(&mut history))?;
                }
            }
            page.after = Some(last);
        }
        Ok(())
    }

    /// Erases a patient who is still at this version, and returns whether they were.
    pub async fn erase(&self, key: &PatientKey, version: i64, entry: &AuditEntry) -> Result<bool> {
        let (mut session, pseudonym) = (self.database.write().await?.patient(), entry.patient.as_ref());
        // First, so that on Postgres a concurrent write has either finished or will lose its swap.
        let delete = sql("DELETE FROM patients WHERE program = $1 AND name = $2 AND version = $3 AND pseudonym = $4");
        let erased =
            delete.bind(&key.program).bind(&key.name).bind(version).bind(pseudonym).run(&mut session).await? == 1;
        if erased {
            sql("DELETE FROM visits WHERE patient = $1").bind(pseudonym).run(&mut session).await?;
            sql("UPDATE audit SET detail = NULL WHERE patient = $1").bind(pseudonym).run(&mut session).await?;
            audit::insert(&mut session, &[entry]).await?;
            scrub::mark_as_due(&mut session).await?;
        }
        session.commit().await?;
        Ok(erased)
    }
}
