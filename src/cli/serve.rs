//! `regimen serve`

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::builder::FalseyValueParser;
use tokio::net::TcpSocket;

use super::local::{read_file, read_text};
use super::worker::{Worker, close, start_logging, stop_on_signal};
use crate::auth::{Access, Role};
use crate::cds::Cds;
use crate::jobs::Jobs;
use crate::services::Services;
use crate::store::Store;
use crate::{http, limits};

#[derive(clap::Args)]
pub struct Serve {
    /// Beyond loopback, tokens are required.
    #[arg(long, env = "REGIMEN_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    process: Worker,
    /// Whether to run jobs. With false they wait for a `regimen worker`.
    #[arg(long, env = "REGIMEN_WORKER", default_value = "true", action = clap::ArgAction::Set, value_parser = FalseyValueParser::new())]
    worker: bool,
    /// name:secret,name:secret. These may call everything but /admin and erasure.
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
    /// Whether an empty database gets the demonstration programs. Default: only without tokens.
    #[arg(long, env = "REGIMEN_DEMO", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = FalseyValueParser::new())]
    demo: Option<bool>,
    /// Serve without tokens, although the database has had them or their variables are set and empty.
    #[arg(long)]
    no_tokens: bool,
    /// Serve a checkpoint file as a program, unless the last start was given the same file; may repeat.
    #[arg(long, value_name = "PROGRAM=PATH")]
    model: Vec<String>,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        start_logging();
        allow_more_open_files();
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

        let store = Store::open(&self.process.database.location()?).await?;
        self.check_protection(&store, &access).await?;
        let memory = self.process.budget();
        let services = Services::new(&store, &memory);
        if self.demo.unwrap_or(!access.has_tokens()) {
            services.programs.add_demonstrations().await?;
        }
        for pair in &self.model {
            let (program, path) = pair.split_once('=').context("--model takes PROGRAM=PATH")?;
            let served =
                services.programs.serve_checkpoint(program, read_file(Path::new(path), limits::CHECKPOINT_BYTES)?);
            served.await.with_context(|| format!("cannot serve {path} as {program}"))?;
        }

        let listener =
            socket.listen(limits::CONNECTIONS as u32).with_context(|| format!("cannot listen on {address}"))?;
        let stop = stop_on_signal()?;
        let jobs = Jobs::new(&store, &services, self.worker.then_some(&memory));
        let worker = self.worker.then(|| self.process.worker(jobs.clone(), memory)).transpose()?;
        let working = worker.map(|worker| tokio::spawn(worker.work_until(stop.clone())));
        tokio::spawn(stop.clone().run_until_cancelled_owned(store.clone().keep_scrubbing()));
        tracing::info!(address = %listener.local_addr()?, tokens = access.has_tokens(), "listening; the console is at / and the API is described at /docs");
        let cds = Cds::new(&store, &services);
        tokio::spawn(http::serve(listener, http::router(http::Shared::new(services, cds, jobs, access)), stop)).await?;
        close(&store, futures_util::future::OptionFuture::from(working)).await;
        Ok(())
    }

    /// Tokens that go missing must not open a database that they protected.
    async fn check_protection(&self, store: &Store, access: &Access) -> anyhow::Result<()> {
        let was_protected = store.is_protected().await?;
        ensure!(
            access.has_tokens() || !was_protected || self.no_tokens,
            "this database was last served with tokens, and none is set; \
             set them, or start once with --no-tokens to open it to everyone on this machine"
        );
        if was_protected != access.has_tokens() {
            store.set_protected(access.has_tokens()).await?;
        }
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
        ensure!(
            access.has_tokens() || self.no_tokens || (self.api_tokens.is_none() && self.admin_tokens.is_none()),
            "REGIMEN_API_TOKENS or REGIMEN_ADMIN_TOKENS is set and holds no token; fill it in, or unset it"
        );
        self.cors_origins
            .iter()
            .map(|origin| origin.trim())
            .filter(|origin| !origin.is_empty())
            .try_for_each(|origin| access.allow_origin(origin))?;
        self.public_url.iter().filter(|url| !url.is_empty()).try_for_each(|url| access.set_public_url(url))?;
        Ok(access)
    }
}

/// Containers and shells often start with 1,024, far below what is allowed. The server copes where this fails.
fn allow_more_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let wanted = (2 * limits::CONNECTIONS as u64).min(maximum.unwrap_or(u64::MAX));
        let _ = setrlimit(Resource::Nofile, Rlimit { current: current.map(|current| current.max(wanted)), maximum });
    }
}
