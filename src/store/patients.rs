//! Whole histories, lists of patients, and erasure.

use std::ops::RangeInclusive;

use super::record::record;
use super::statement::{joined, row, sql, with_rows};
use super::{AuditEntry, Page, PatientKey, Store, VisitRow, audit, scrub};
use crate::error::Result;

pub struct OwnedVisit {
    /// Tells patients apart.
    pub owner: String,
    pub visit: VisitRow,
}
record!(OwnedVisit { owner, visit });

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
            SELECT v.visit, v.version, v.at, v.context, v.treatment, v.outcome, v.asked_in, a.question, a.answer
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
            SELECT visit, version, at, context, treatment, outcome, asked_in, question, answer
            FROM visits WHERE patient = $1 AND substr(answer, 8, 36) = $2");
        // An answer begins with {"id":" and its id.
        select.bind(pseudonym).bind(id).optional(&mut self.database.read().await?).await
    }

    /// Names, each with the number of the patient's last visit.
    pub async fn patients(&self, program: &str, prefix: &str, page: &Page) -> Result<Vec<(String, i64)>> {
        let (after, past_prefix) = (page.after.as_deref().unwrap_or_default(), format!("{prefix}{}", char::MAX));
        let (from, start) = if after < prefix { ("name >= $2", prefix) } else { ("name > $2", after) };
        let select = joined(&[
            "SELECT name, last_visit FROM patients WHERE program = $1 AND",
            from,
            "AND name < $3 ORDER BY name LIMIT $4",
        ]);
        select.bind(program).bind(start).bind(past_prefix).bind(page.limit).all(&mut self.database.read().await?).await
    }

    /// Hands the visits of a program's latest recommendations to `each`, some at a time, with their answers.
    pub async fn latest_recommended(
        &self,
        program: &str,
        most: i64,
        mut each: impl FnMut(Vec<OwnedVisit>) -> Result<()>,
    ) -> Result<()> {
        const VISITS: &str = ")
            SELECT v.patient AS owner, v.visit, v.version, v.at, v.context, v.treatment, v.outcome,
                v.asked_in, CAST(NULL AS TEXT) AS question, a.answer
            FROM asked
            CROSS JOIN visits v
            JOIN visits a ON a.patient = v.patient AND a.visit = v.visit AND a.version = v.asked_in
            WHERE v.patient = asked.patient AND v.visit = asked.visit AND v.voided = 0
                AND v.version = (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit)";
        let latest = sql(
            "SELECT patient, visit FROM audit WHERE program = $1 AND action = 'recommend' ORDER BY id DESC LIMIT $2",
        );
        let mut session = self.database.read().await?.patient();
        let mut asked: Vec<(String, i64)> = latest.bind(program).bind(most).all(&mut session).await?;
        asked.sort_unstable();
        asked.dedup();
        for some in asked.chunks(250) {
            let rows: Vec<_> = some.iter().map(|(patient, visit)| row![patient, *visit]).collect();
            each(with_rows(&session, &["WITH asked (patient, visit) AS ("], rows, VISITS).all(&mut session).await?)?;
        }
        Ok(())
    }

    /// Hands each of a program's histories to `each`, in the order of the patients' names, while it returns true.
    pub async fn each_history(&self, program: &str, mut each: impl FnMut(&[VisitRow]) -> Result<bool>) -> Result<()> {
        let mut page = Page { after: None, limit: 500 };
        while let Some((last, _)) = self.patients(program, "", &page).await?.pop() {
            let select = sql("
                SELECT p.name AS owner, v.visit, v.version, v.at, v.context, v.treatment, v.outcome,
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
                if rows.peek().is_none_or(|next| next.owner != owner) && !each(&std::mem::take(&mut history))? {
                    return Ok(());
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
            sql("DELETE FROM cards WHERE patient = $1").bind(pseudonym).run(&mut session).await?;
            sql("UPDATE audit SET detail = NULL WHERE patient = $1").bind(pseudonym).run(&mut session).await?;
            audit::insert(&mut session, entry).await?;
            scrub::mark_as_due(&mut session).await?;
        }
        session.commit().await?;
        Ok(erased)
    }
}
