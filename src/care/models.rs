//! Stored models, and the few that are kept ready in memory.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, RwLock};

use serde::Serialize;
use tokio::sync::{Mutex, Semaphore};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use crate::error::{Error, Result, quoted};
use crate::json;
use crate::memory::Frugal;
use crate::policies::{Description, Model};
use crate::store::{Actor, ModelRow, NewModel, Page, Store};

const KEPT_READY: usize = 32;

#[derive(Debug, Serialize, ToSchema)]
pub struct ModelView {
    pub id: String,
    #[schema(format = DateTime)]
    pub created_at: String,
    #[serde(flatten)]
    pub description: Description,
}

impl TryFrom<ModelRow> for ModelView {
    type Error = Error;

    fn try_from(row: ModelRow) -> Result<Self> {
        Ok(Self { description: json::read(&row.description)?, id: row.id, created_at: row.created_at })
    }
}

/// Opens a checkpoint, so that nothing is stored which could not be served.
pub fn new_model(checkpoint: Vec<u8>) -> Result<(NewModel, Description)> {
    let Model { id, description, .. } = Model::load(&checkpoint)?;
    Ok((NewModel { id, description: json::write(&description), checkpoint }, description))
}

fn unknown(id: &str) -> Error {
    Error::not_found("unknown_model", format!("there is no model {}", quoted(id)))
}

pub struct Models {
    store: Store,
    ready: RwLock<VecDeque<Arc<Model>>>,
    /// The ids of the models that have opened. Holding it also keeps loads to one at a time.
    opened: Mutex<HashSet<String>>,
    cores: Semaphore,
}

impl Models {
    pub(super) fn new(store: Store) -> Self {
        let cores = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
        Self { store, ready: RwLock::default(), opened: Mutex::default(), cores }
    }

    /// Models never change, so one that is in memory is never stale.
    pub async fn get(&self, id: &str) -> Result<Arc<Model>> {
        let ready = || self.ready.read().expect("never poisoned").iter().find(|model| model.id == id).cloned();
        if let Some(model) = ready() {
            return Ok(model);
        }
        let mut opened = self.opened.lock().await;
        if let Some(model) = ready() {
            return Ok(model);
        }
        let model = Arc::new(self.open(id, &mut opened).await?);
        let mut ready = self.ready.write().expect("never poisoned");
        ready.push_front(model.clone());
        ready.truncate(KEPT_READY);
        Ok(model)
    }

    /// Fails unless the model opens. It takes no memory afterwards, until someone asks it something.
    pub(super) async fn check_usable(&self, id: &str) -> Result<()> {
        let mut opened = self.opened.lock().await;
        if !opened.contains(id) {
            let _frugal = Frugal::begin();
            self.open(id, &mut opened).await?;
        }
        Ok(())
    }

    async fn open(&self, id: &str, opened: &mut HashSet<String>) -> Result<Model> {
        let checkpoint = self.checkpoint(id).await?;
        let model = block_in_place(|| Model::load(&checkpoint))?;
        opened.insert(id.to_owned());
        Ok(model)
    }

    pub async fn named(&self, id: Option<&str>) -> Result<Option<Arc<Model>>> {
        match id {
            Some(id) => self.get(id).await.map(Some),
            None => Ok(None),
        }
    }

    /// Runs heavy work off the threads that serve requests, a core's worth at a time.
    pub(super) async fn compute<T>(&self, heavy: bool, work: impl FnOnce() -> T) -> T {
        if !heavy {
            return work();
        }
        let _core = self.cores.acquire().await;
        block_in_place(work)
    }

    pub async fn add(&self, actor: &Actor, checkpoint: Vec<u8>) -> Result<ModelView> {
        let id = self.keep(actor, block_in_place(|| new_model(checkpoint))?.0).await?;
        self.view(&id).await
    }

    /// Stores a model that is known to open, and returns its id.
    pub(super) async fn keep(&self, actor: &Actor, model: NewModel) -> Result<String> {
        let id = model.id.clone();
        self.store.add_model(model, &actor.did("add_model").with(serde_json::json!({"model": id}))).await?;
        self.opened.lock().await.insert(id.clone());
        Ok(id)
    }

    pub async fn view(&self, id: &str) -> Result<ModelView> {
        self.store.model(id).await?.ok_or_else(|| unknown(id))?.try_into()
    }

    pub async fn list(&self, page: &Page) -> Result<Vec<ModelView>> {
        self.store.models(page).await?.into_iter().map(ModelView::try_from).collect()
    }

    pub async fn download(&self, actor: &Actor, id: &str) -> Result<Vec<u8>> {
        let checkpoint = self.checkpoint(id).await?;
        self.store.note(actor.did("download_model").with(serde_json::json!({"model": id}))).await?;
        Ok(checkpoint)
    }

    pub async fn checkpoint(&self, id: &str) -> Result<Vec<u8>> {
        self.store.checkpoint(id).await?.ok_or_else(|| unknown(id))
    }
}
