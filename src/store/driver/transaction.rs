//! Beginning and committing. A session that is dropped in between rolls back.

use super::session::Session;
use super::statement::{FromEitherRow, Statement, sql};
use crate::error::Result;

impl Session {
    pub(super) async fn begin(mut self, statements: &[&'static str]) -> Result<Self> {
        self.in_transaction = true;
        for statement in statements {
            sql(statement).run(&mut self).await?;
        }
        Ok(self)
    }

    pub async fn commit(self) -> Result<()> {
        self.commit_after(Vec::new()).await
    }

    /// Begins a transaction with these statements, in one trip to SQLite's thread.
    pub async fn begin_with<T: FromEitherRow>(&mut self, statements: Vec<Statement>) -> Result<Vec<T>> {
        self.in_transaction = true;
        Statement::script([sql("BEGIN IMMEDIATE")].into_iter().chain(statements)).all(self).await
    }

    /// Ends a transaction with these statements, in one trip to SQLite's thread.
    pub async fn commit_after(mut self, statements: Vec<Statement>) -> Result<()> {
        Statement::script(statements.into_iter().chain([sql("COMMIT")])).run(&mut self).await?;
        self.in_transaction = false;
        Ok(())
    }
}
