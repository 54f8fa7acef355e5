//! Whole histories, and lists of patients.

use std::ops::RangeInclusive;

use sqlx::FromRow;

use super::rows::{IS_CURRENT, VISIT_FACTS, VisitRow};
use crate::error::Result;
use crate::store::driver::{joined, row, sql, with_rows};
use crate::store::{Page, Store};

const NO_ANSWER: &str = "CAST(NULL AS TEXT) AS question, CAST(NULL AS TEXT) AS answer";

#[derive(FromRow)]
pub struct OwnedVisit {
    /// Tells patients apart.
    pub owner: String,
    #[sqlx(flatten)]
    pub visit: VisitRow,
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
        let select = joined(&[
            "SELECT",
            VISIT_FACTS,
            // As a join, Postgres may plan it on an empty table to scan the patient's rows again for each visit.
            ", CAST(NULL AS TEXT) AS question, (
                SELECT answer FROM visits a WHERE $5 = 1 AND a.patient = v.patient AND a.visit = v.visit AND a.version = v.asked_in
            ) AS answer FROM visits v
            WHERE v.patient = $1 AND v.visit BETWEEN $3 AND $4 AND v.voided = 0 AND v.version =
                (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit AND w.version <= $2)
            ORDER BY v.visit",
        ]);
        let select = select.bind(pseudonym).bind(version).bind(*numbers.start()).bind(*numbers.end());
        select.bind(with_answers).all(&mut self.database.read().await?).await
    }

    /// Whether someone has voided a visit of this patient, other than by entering a shorter history.
    pub async fn has_voided_visit(&self, pseudonym: &str) -> Result<bool> {
        let select = sql("SELECT visit FROM visits WHERE patient = $1 AND voided = 1 AND asked_in IS NOT NULL LIMIT 1");
        Ok(select.bind(pseudonym).value::<i64>(&mut self.database.read().await?).await?.is_some())
    }

    /// The row in which a recommendation was made, whatever has become of its visit since.
    pub async fn recommendation(&self, pseudonym: &str, id: &str) -> Result<Option<VisitRow>> {
        let select = joined(&[
            "SELECT",
            VISIT_FACTS,
            ", question, answer FROM visits v WHERE patient = $1 AND answer",
            self.database.as_json(),
            "->> 'id' = $2",
        ]);
        select.bind(pseudonym).bind(id).optional(&mut self.database.read().await?.with_bulk_timeout()).await
    }

    /// The visit that was asked about under this digest of an idempotency key, whatever has become of it.
    pub async fn visit_asked_under(&self, pseudonym: &str, key: &str) -> Result<Option<i64>> {
        let select = joined(&[
            "SELECT min(visit) FROM visits WHERE patient = $1 AND question",
            self.database.as_json(),
            "->> 'key' = $2",
        ]);
        select.bind(pseudonym).bind(key).one_value(&mut self.database.read().await?).await
    }

    /// The number and context of each question that was dated `at`, where its visit has been closed since.
    pub async fn closed_visits_asked_at(&self, pseudonym: &str, at: &str) -> Result<Vec<(i64, String)>> {
        let select = joined(&[
            "SELECT a.visit, a.context FROM visits a JOIN visits v ON v.patient = a.patient AND v.visit = a.visit
            WHERE a.patient = $1 AND a.at = $2 AND a.asked_in = a.version AND v.treatment IS NOT NULL AND",
            IS_CURRENT,
        ]);
        select.bind(pseudonym).bind(at).all(&mut self.database.read().await?).await
    }

    /// Names, each with the number of the patient's last visit.
    pub async fn patients(&self, program: &str, prefix: &str, page: &Page) -> Result<Vec<(String, i64)>> {
        let past_prefix = format!("{prefix}{}", char::MAX);
        let (from, start) = if page.start() < prefix { ("name >= $2", prefix) } else { ("name > $2", page.start()) };
        let select = joined(&[
            "SELECT name, last_visit FROM patients WHERE program = $1 AND",
            from,
            "AND name < $3 ORDER BY name LIMIT $4",
        ]);
        select.bind(program).bind(start).bind(past_prefix).bind(page.limit).all(&mut self.database.read().await?).await
    }

    /// The pseudonyms of some of a program's patients.
    pub async fn some_pseudonyms(&self, program: &str) -> Result<Vec<String>> {
        let select = sql("SELECT pseudonym FROM patients WHERE program = $1 LIMIT 500").bind(program);
        select.values(&mut self.database.read().await?).await
    }

    /// Voided and open ones count too.
    pub async fn most_visits_in(&self, program: &str) -> Result<i64> {
        let select = sql("SELECT CAST(coalesce(sum(last_visit), 0) AS BIGINT) FROM patients WHERE program = $1");
        select.bind(program).one_value(&mut self.database.read().await?.with_bulk_timeout()).await
    }

    /// Hands the visits of a program's latest recommendations to `each`, some at a time, with their answers.
    pub async fn latest_recommended(
        &self,
        program: &str,
        most: i64,
        mut each: impl FnMut(Vec<OwnedVisit>) -> Result<()>,
    ) -> Result<()> {
        let visits = format!(
            ") SELECT v.patient AS owner, {VISIT_FACTS}, CAST(NULL AS TEXT) AS question, a.answer
            FROM asked CROSS JOIN visits v
            JOIN visits a ON a.patient = v.patient AND a.visit = v.visit AND a.version = v.asked_in
            WHERE v.patient = asked.patient AND v.visit = asked.visit AND {IS_CURRENT}"
        );
        let latest = sql(
            "SELECT patient, visit FROM audit WHERE program = $1 AND action = 'recommend' ORDER BY id DESC LIMIT $2",
        );
        let mut session = self.database.read().await?.with_bulk_timeout();
        let mut asked: Vec<(String, i64)> = latest.bind(program).bind(most).all(&mut session).await?;
        asked.sort_unstable();
        asked.dedup();
        for some in asked.chunks(250) {
            let rows: Vec<_> = some.iter().map(|(patient, visit)| row![patient, *visit]).collect();
            each(with_rows(&session, "WITH asked (patient, visit) AS (", rows, &visits).all(&mut session).await?)?;
        }
        Ok(())
    }

    /// Hands each of a program's histories to `each`, in the order of the patients' names, while it returns true.
    pub async fn each_history(&self, program: &str, mut each: impl FnMut(&[VisitRow]) -> Result<bool>) -> Result<()> {
        let mut page = Page { after: None, limit: 500 };
        while let Some((last, _)) = self.patients(program, "", &page).await?.pop() {
            let select = joined(&[
                &format!("SELECT p.name AS owner, {VISIT_FACTS}, {NO_ANSWER}"),
                "FROM patients p JOIN visits v ON v.patient = p.pseudonym
                WHERE p.program = $1 AND p.name > $2 AND p.name <= $3 AND",
                IS_CURRENT,
                "ORDER BY p.name, v.visit",
            ]);
            let select = select.bind(program).bind(page.start()).bind(&last);
            let rows: Vec<OwnedVisit> = select.all(&mut self.database.read().await?.with_bulk_timeout()).await?;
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
}
