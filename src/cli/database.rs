//! The flags that say where the database is.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;

use super::local::read_text;
use crate::store::{Location, Store};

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

    /// Opening would create what a mistyped name points to, and an empty copy would then pass for a good one.
    pub async fn open_as_it_is(&self) -> anyhow::Result<Store> {
        Store::open_as_it_is(&self.location()?).await?.context("there is no regimen database there")
    }

    /// The same for another process. Anyone could read a password among its arguments.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let password = self.database_password_file.clone().map(|file| ("DATABASE_PASSWORD_FILE", file.into()));
        [("DATABASE_URL", self.database_url.clone().into())].into_iter().chain(password).collect()
    }
}
