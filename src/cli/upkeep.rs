//! Commands that work on a whole database: backup, restore, and what erasure needs after them.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};

use super::database::Database;
use super::local::{draft_of, folder_of, print};
use crate::json;
use crate::memory::Budget;
use crate::services::Services;
use crate::store::{self, Actor, Erased, Store};

#[derive(clap::Args)]
pub struct Backup {
    /// The file to create.
    file: PathBuf,
    #[command(flatten)]
    database: Database,
}

impl Backup {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = self.file.display();
        ensure!(!self.file.exists(), "{path} exists already");
        let source = self.database.open_as_it_is().await?;
        let mut draft = draft_of(&self.file)?;
        let copied = store::back_up(&source, folder_of(&self.file), draft.as_file_mut()).await;
        let rows = copied.with_context(|| format!("cannot write {path}"))?;
        ensure!(!self.file.exists(), "{path} exists already");
        draft.commit()?;
        source.note_alone(&Actor::command_line().did("backup")).await?;
        source.close().await;
        print(&format!("copied {rows} rows to {path}"))
    }
}

#[derive(clap::Args)]
pub struct Restore {
    /// The backup, which is left as it is. It may be from an earlier release.
    file: PathBuf,
    #[command(flatten)]
    database: Database,
}

impl Restore {
    pub async fn run(self) -> anyhow::Result<()> {
        let rows = store::restore(&self.file, &self.database.location()?).await?;
        print(&format!(
            "restored {rows} rows, with all who were erased since the backup; \
             erase them again with `regimen erasures --apply`, and then start the server"
        ))
    }
}

#[derive(clap::Args)]
pub struct Erasures {
    /// Erase again what this file lists: this command's output, or a server's log.
    #[arg(long, value_name = "FILE")]
    apply: Option<PathBuf>,
    #[command(flatten)]
    database: Database,
}

impl Erasures {
    pub async fn run(self) -> anyhow::Result<()> {
        let Some(list) = &self.apply else {
            let Some(store) = Store::open_as_it_is(&self.database.location()?).await? else {
                eprintln!("there is no regimen database there, so nothing is listed");
                return Ok(());
            };
            return store.erasures().await?.iter().try_for_each(|erased| print(&json::write(erased)));
        };
        let file = std::fs::File::open(list).with_context(|| format!("cannot read {}", list.display()))?;
        let mut erasures: Vec<Erased> = Vec::new();
        for (number, line) in (1..).zip(BufReader::new(file).lines()) {
            let line = line.with_context(|| format!("cannot read line {number} of {}", list.display()))?;
            // A log's collector may put its own words first.
            if let Some(start) = line.find('{').filter(|_| line.contains("\"erased")) {
                erasures.push(json::read(&line[start..]).with_context(|| format!("line {number} is no erasure"))?);
            }
        }
        self.database.open_as_it_is().await?.close().await;
        let store = Store::open(&self.database.location()?).await?;
        let eraser = Services::new(&store, &Budget::new(None)).eraser;
        let (mut found, mut refusals) = (0, Vec::new());
        for erased in &erasures {
            match eraser.erase_again(&Actor::command_line(), erased).await {
                Ok(was_there) => found += usize::from(was_there),
                Err(refusal) => refusals.push(refusal.detail),
            }
        }
        if let Some(reason) = store.scrub_wholly().await? {
            eprintln!("warning: the database's files are not clean yet: {reason}");
        }
        store.close().await;
        print(&format!("erased {found} of the {} that are listed", erasures.len()))?;
        ensure!(refusals.is_empty(), "{}", refusals.join("\n"));
        Ok(())
    }
}

pub async fn scrub(database: Database) -> anyhow::Result<()> {
    let store = database.open_as_it_is().await?;
    let unfinished = store.scrub_wholly().await?;
    store.close().await;
    match unfinished {
        Some(reason) => bail!("the database's files are not clean yet: {reason}"),
        None => print("the database's files hold nothing that was erased"),
    }
}
