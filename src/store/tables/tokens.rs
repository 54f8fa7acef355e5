//! Tokens that may be used once, whichever replica they reach.

use crate::error::Result;
use crate::ids::{digest, now};
use crate::store::Store;
use crate::store::driver::sql;

/// A token is remembered this long past its expiry, since replicas' clocks differ.
const SPARE_SECONDS: i64 = 600;

impl Store {
    /// Returns whether this is the token's first use.
    pub async fn spend_token(&self, id: &str, expires: i64) -> Result<bool> {
        let mut session = self.database.write().await?;
        sql("DELETE FROM spent_tokens WHERE expires < $1")
            .bind(now().as_second() - SPARE_SECONDS)
            .run(&mut session)
            .await?;
        let insert = sql("INSERT INTO spent_tokens (digest, expires) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        let is_first = insert.bind(digest(id)).bind(expires).run(&mut session).await? == 1;
        session.commit().await.map(|()| is_first)
    }
}
