//! `regimen serve`

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tokio::net::TcpSocket;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use super::database::Database;
use super::local::{read_file, read_text};
use crate::care::Care;
use crate::http::{self, Access, Role};
use crate::jobs::Jobs;
use crate::limits;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Serve {
    /// Beyond loopback, tokens are required.
    #[arg(long, env = "REGIMEN_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    database: Database,
    /// name:secret,name:secret. These may call everything but /admin.
    #[arg(long, env = "REGIMEN_API_TOKENS", hide_env_values = true)]
    api_tokens: Option<String>,
    /// name:secret,name:secret. These may call everything.
    #[arg(long, env = "REGIMEN_ADMIN_TOKENS", hide_env_values = true)]
    admin_tokens: Option<String>,
    /// A file of API tokens, one a line.
    #[arg(long, env = "REGIMEN_API_TOKENS_FILE")]
    api_tokens_file: Option<PathBuf>,
    /// A file of admin tokens, one a line.
    #[arg(long, env = "REGIMEN_ADMIN_TOKENS_FILE")]
    admin_tokens_file: Option<PathBuf>,
    /// Origins whose web pages may call the API, separated by commas.
    #[arg(long, env = "REGIMEN_CORS_ORIGINS", value_delimiter = ',')]
    cors_origins: Vec<String>,
    /// Where browsers reach this server, for the links in CDS Hooks cards. Default: http:// and the request's Host.
    #[arg(long, env = "REGIMEN_PUBLIC_URL")]
    public_url: Option<String>,
    /// Give an empty database the demonstration programs, even though tokens are set.
    #[arg(long, env = "REGIMEN_DEMO", value_parser = clap::builder::FalseyValueParser::new())]
    demo: bool,
    /// Serve a checkpoint file as a program; may repeat.
    #[arg(long, value_name = "PROGRAM=PATH")]
    model: Vec<String>,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let filter = EnvFilter::try_from_env("REGIMEN_LOG").unwrap_or_else(|_| EnvFilter::new("warn,regimen=info"));
        tracing_subscriber::fmt()
            .json()
            .flatten_event(true)
            .with_target(false)
            .with_env_filter(filter)
            .with_writer(std::io::stderr)
            .init();
        let access = self.access()?;
        let address = tokio::net::lookup_host(&self.listen)
            .await
            .ok()
            .and_then(|found| found.min_by_key(|address| address.is_ipv6()));
        let address = address.with_context(|| format!("{:?} is not an address such as 127.0.0.1:8080", self.listen))?;
        ensure!(
            access.has_tokens() || address.ip().is_loopback(),
            "refusing to listen on {address} without tokens; set REGIMEN_API_TOKENS or REGIMEN_ADMIN_TOKENS"
        );
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address).with_context(|| format!("cannot listen on {address}"))?;

        let frugal = crate::memory::Frugal::begin();
        let care = Care::new(Store::open(&self.database.location()?).await?);
        if self.demo || !access.has_tokens() {
            care.add_demonstrations().await?;
        }
        for pair in &self.model {
            let (program, path) = pair.split_once('=').context("--model takes PROGRAM=PATH")?;
            let checkpoint = read_file(Path::new(path), limits::CHECKPOINT_BYTES)?;
            care.serve_checkpoint(program, checkpoint)
                .await
                .with_context(|| format!("cannot serve {path} as {program}"))?;
        }

        // An erasure may have been cut short before its scrubbing.
        care.store.scrub().await;
        drop(frugal);
        let listener =
            socket.listen(limits::CONNECTIONS as u32).with_context(|| format!("cannot listen on {address}"))?;
        let (stop, jobs) = (stop_on_signal()?, Jobs::new(care.clone()));
        tracing::info!(address = %listener.local_addr()?, tokens = access.has_tokens(), "listening; the console is at / and the API is described at /docs");
        let (worker, router) =
            (tokio::spawn(jobs.clone().work_until(stop.clone())), http::router(care.clone(), jobs, access));
        tokio::spawn(http::serve(listener, router, stop)).await?;
        // Past this time the database is away, and a job's lease will run out by itself.
        let closed =
            tokio::time::timeout(std::time::Duration::from_secs(1), async { (worker.await, care.store.close().await) })
                .await;
        tracing::info!(cleanly = closed.is_ok(), "stopped");
        Ok(())
    }

    fn access(&self) -> anyhow::Result<Access> {
        let mut access = Access::default();
        for (role, list, file) in [
            (Role::Api, &self.api_tokens, &self.api_tokens_file),
            (Role::Admin, &self.admin_tokens, &self.admin_tokens_file),
        ] {
            access
                .add_tokens(list.as_deref().unwrap_or_default(), role)
                .with_context(|| format!("in the {role:?} tokens"))?;
            if let Some(file) = file {
                // An empty file is a mistake, and must not leave the server open.
                let count =
                    access.add_tokens(&read_text(file)?, role).with_context(|| format!("in {}", file.display()))?;
                ensure!(count > 0, "{} holds no token", file.display());
            }
        }
        self.cors_origins
            .iter()
            .map(|origin| origin.trim())
            .filter(|origin| !origin.is_empty())
            .try_for_each(|origin| access.allow_origin(origin))?;
        self.public_url.iter().filter(|url| !url.is_empty()).try_for_each(|url| access.set_public_url(url))?;
        Ok(access)
    }
}

fn stop_on_signal() -> anyhow::Result<CancellationToken> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    let stop = CancellationToken::new();
    let stop_on_drop = stop.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} }
        drop(stop_on_drop);
    });
    Ok(stop)
}
