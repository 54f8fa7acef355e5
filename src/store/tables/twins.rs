//! The folded names by which a near twin of a patient's id is found.

use crate::domain::fold_id;
use crate::error::Result;
use crate::store::driver::{Database, row, sql, with_rows};

/// SQL cannot fold a name, so the patients from before migration 5 get theirs here.
pub async fn fold_older_names(database: &Database) -> Result<()> {
    const SELECT: &str = "
        SELECT p.pseudonym, p.name FROM programs g CROSS JOIN patients p WHERE p.program = g.name AND p.folded IS NULL
        LIMIT 5000";
    const UPDATE: &str = ") UPDATE patients SET folded = new.folded FROM new WHERE patients.pseudonym = new.pseudonym";
    loop {
        let patients: Vec<(String, String)> = sql(SELECT).all(&mut database.read().await?).await?;
        if patients.is_empty() {
            return Ok(());
        }
        let rows: Vec<_> = patients.iter().map(|(pseudonym, name)| row![pseudonym, fold_id(name)]).collect();
        let mut session = database.writer().await?.with_bulk_timeout();
        with_rows(&session, "WITH new (pseudonym, folded) AS (", rows, UPDATE).run(&mut session).await?;
    }
}
