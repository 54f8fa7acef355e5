//! Commands for whoever runs the service.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use tempfile::TempPath;

use super::database::Database;
use super::local::{draft_of, print, write_file};
use crate::ids::new_secret;
use crate::limits;
use crate::store::{Actor, Location, Store};

#[derive(clap::Args)]
pub struct Backup {
    /// The file to create.
    file: PathBuf,
    #[command(flatten)]
    database: Database,
}

impl Backup {
    pub async fn run(self) -> anyhow::Result<()> {
        ensure!(!self.file.exists(), "{} exists already", self.file.display());
        let (source, draft) =
            (open_existing(&self.database.location()?).await?, draft_of(&self.file)?.into_temp_path());
        // These too are removed however it ends.
        let beside_draft = |ending| TempPath::try_from_path(format!("{}-{ending}", draft.display()));
        let (log, _index) = (beside_draft("wal")?, beside_draft("shm")?);
        let backup = Store::open(&Location::file(&draft)).await?;
        let rows = source.copy_to(&backup).await?;
        backup.close().await;
        // Closing folds the log into the file, which then stands alone.
        ensure!(!log.exists(), "cannot finish writing {}; is the disk full?", self.file.display());
        draft.persist_noclobber(&self.file)?;
        source.note(Actor::command_line().did("backup")).await?;
        source.close().await;
        print(&format!("copied {rows} rows to {}", self.file.display()))
    }
}

#[derive(clap::Args)]
pub struct Restore {
    /// The backup. One from an earlier release is brought up to date first.
    file: PathBuf,
    #[command(flatten)]
    database: Database,
}

impl Restore {
    pub async fn run(self) -> anyhow::Result<()> {
        let (backup, target) =
            (open_existing(&Location::file(&self.file)).await?, Store::open(&self.database.location()?).await?);
        let rows = backup.copy_to(&target).await?;
        target.note(Actor::command_line().did("restore")).await?;
        tokio::join!(backup.close(), target.close());
        print(&format!("restored {rows} rows; start or restart the server"))
    }
}

/// Opening would create what a mistyped name points to, and an empty copy would then pass for a good one.
async fn open_existing(location: &Location) -> anyhow::Result<Store> {
    ensure!(location.holds_a_database().await?, "there is no regimen database there to copy");
    Ok(Store::open(location).await?)
}

#[derive(clap::Args)]
pub struct Secrets {
    /// Its files are readable by all who can enter it, so that other containers' users can read them.
    folder: PathBuf,
}

impl Secrets {
    pub fn run(self) -> anyhow::Result<()> {
        if !self.folder.exists() {
            crate::files::create_private_folder(&self.folder)
                .with_context(|| format!("cannot create {}", self.folder.display()))?;
        }
        for (file, prefix) in [("admin_tokens", "admin:"), ("api_tokens", "frontend:"), ("postgres_password", "")] {
            let path = self.folder.join(file);
            if !path.exists() {
                write_file(&path, format!("{prefix}{}\n", new_secret()))?;
            }
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Health {
    #[arg(long, env = "REGIMEN_LISTEN", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
}

impl Health {
    pub fn run(mut self) -> anyhow::Result<()> {
        if self.listen.ip().is_unspecified() {
            self.listen.set_ip(if self.listen.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let (mut stream, mut answer) =
            (TcpStream::connect_timeout(&self.listen, limits::DATABASE_TIME)?, String::new());
        stream.set_read_timeout(Some(2 * limits::DATABASE_TIME))?;
        stream.write_all(b"GET /readyz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
        stream.read_to_string(&mut answer)?;
        ensure!(answer.starts_with("HTTP/1.1 200"), "{}", answer.lines().last().unwrap_or("no answer"));
        Ok(())
    }
}
