//! `regimen secrets` and `regimen health`

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::local::{set_mode, write_private_file};
use crate::ids::new_secret;
use crate::limits;

#[derive(clap::Args)]
pub struct Secrets {
    /// Only their owner can read the files in it, even those that are there already.
    folder: PathBuf,
    /// Let the owner's group read the database's password, as the Postgres container must.
    #[arg(long)]
    share_password_with_group: bool,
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
                write_private_file(&path, format!("{prefix}{}\n", new_secret()))?;
            }
            set_mode(&path, if self.share_password_with_group && file == "postgres_password" { 0o640 } else { 0o600 })?;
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
