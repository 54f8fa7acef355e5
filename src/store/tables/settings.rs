//! Single values, by name.

use crate::error::Result;
use crate::store::Store;
use crate::store::driver::{Session, sql};

const PROTECTED: &str = "protected";

pub async fn get(session: &mut Session, name: &str) -> Result<Option<String>> {
    sql("SELECT value FROM settings WHERE name = $1").bind(name).value(session).await
}

pub async fn set(session: &mut Session, name: &str, value: &str) -> Result<()> {
    let upsert = sql(
        "INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
    );
    upsert.bind(name).bind(value).run(session).await.map(drop)
}

impl Store {
    /// Whether the database was last served with tokens.
    pub async fn is_protected(&self) -> Result<bool> {
        Ok(get(&mut self.database.read().await?, PROTECTED).await?.is_some_and(|value| value == "true"))
    }

    pub async fn set_protected(&self, protected: bool) -> Result<()> {
        set(&mut self.database.writer().await?, PROTECTED, &protected.to_string()).await
    }
}
