//! The flags that say where the database is.

use std::path::PathBuf;

use super::local::read_text;
use crate::store::Location;

#[derive(clap::Args)]
pub struct Database {
    /// sqlite://FILE, or postgres://USER@HOST/DATABASE. For TLS add ?sslmode=verify-full&sslrootcert=FILE.
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, default_value = "sqlite://regimen.db")]
    database_url: String,
    /// A file that holds the Postgres password.
    #[arg(long, env = "DATABASE_PASSWORD_FILE")]
    database_password_file: Option<PathBuf>,
}

impl Database {
    pub fn location(&self) -> anyhow::Result<Location> {
        let password = self.database_password_file.as_deref().map(read_text).transpose()?;
        Ok(Location::parse(&self.database_url, password.as_deref().map(str::trim_end))?)
    }
}
