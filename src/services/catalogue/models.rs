//! Stored models, and the few that are kept ready in memory.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, RwLock};

use serde::Serialize;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use crate::error::{Error, Kind, Result, quoted};
use crate::memory::Budget;
use crate::models::{Description, Model};
use crate::store::{Actor, ModelRow, NewModel, Page, Paged, Store};
use crate::{json, limits};

const KEPT_READY: usize = 32;
/// A model takes up to four times its checkpoint's bytes, so those that are ready take at most a quarter of the memory.
const MEMORY_TO_CHECKPOINTS: usize = 16;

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
        let description = Description::with_warnings(json::read(&row.description)?);
        Ok(Self { description, id: row.id, created_at: row.created_at })
    }
}

/// Opens a checkpoint, so that nothing is stored which could not be served.
pub fn new_model(checkpoint: Vec<u8>) -> Result<(NewModel, Description)> {
    let Model { id, description, .. } = Model::load(&checkpoint)?;
    Ok((NewModel { id, description: json::write(&description), checkpoint }, description))
}

pub fn unknown_model(id: &str) -> Error {
    Error::not_found("unknown_model", format!("there is no model {}", quoted(id)))
}

/// A checkpoint on its way to a client.
pub struct Download {
    checkpoint: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Download {
    fn as_ref(&self) -> &[u8] {
        &self.checkpoint
    }
}

/// A model, and its checkpoint's size.
type Loaded = (Arc<Model>, usize);

#[derive(Clone)]
pub struct Models {
    store: Store,
    /// The latest first.
    ready: Arc<RwLock<VecDeque<Loaded>>>,
    most_bytes_ready: usize,
    /// The ids of the models that have opened. Holding it also keeps loads to one at a time.
    opened: Arc<Mutex<HashSet<String>>>,
    cores: Arc<Semaphore>,
    download_bytes: Arc<Semaphore>,
}

impl Models {
    pub(in crate::services) fn new(store: &Store, memory: &Budget) -> Self {
        Self {
            store: store.clone(),
            ready: Arc::default(),
            most_bytes_ready: memory.total() / MEMORY_TO_CHECKPOINTS,
            opened: Arc::default(),
            cores: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)).into(),
            download_bytes: Semaphore::new(limits::DOWNLOAD_BYTES_IN_FLIGHT).into(),
        }
    }

    /// Models never change, so one that is in memory is never stale.
    pub async fn get(&self, id: &str) -> Result<Arc<Model>> {
        let ready = || self.ready.read().expect("never poisoned").iter().find(|ready| ready.0.id == id).cloned();
        if let Some((model, _)) = ready() {
            return Ok(model);
        }
        let mut opened = self.opened.lock().await;
        if let Some((model, _)) = ready() {
            return Ok(model);
        }
        let (model, bytes) = self.open(id, &mut opened).await?;
        let mut ready = self.ready.write().expect("never poisoned");
        ready.push_front((model.clone(), bytes));
        ready.truncate(KEPT_READY);
        while ready.len() > 1 && ready.iter().map(|ready| ready.1).sum::<usize>() > self.most_bytes_ready {
            ready.pop_back();
        }
        Ok(model)
    }

    /// Fails unless the model opens. It takes no memory afterwards, until someone asks it something.
    pub(in crate::services) async fn check_usable(&self, id: &str) -> Result<()> {
        let mut opened = self.opened.lock().await;
        if !opened.contains(id) {
            self.open(id, &mut opened).await?;
        }
        Ok(())
    }

    async fn open(&self, id: &str, opened: &mut HashSet<String>) -> Result<Loaded> {
        let checkpoint = self.checkpoint(id).await?;
        let model = block_in_place(|| Model::load(&checkpoint))?;
        opened.insert(id.to_owned());
        Ok((model.into(), checkpoint.len()))
    }

    /// Drops a model that has been deleted from memory.
    pub(in crate::services) fn forget(&self, id: &str) {
        self.ready.write().expect("never poisoned").retain(|ready| ready.0.id != id);
    }

    pub async fn named(&self, id: Option<&str>) -> Result<Option<Arc<Model>>> {
        match id {
            Some(id) => self.get(id).await.map(Some),
            None => Ok(None),
        }
    }

    /// Runs heavy work off the threads that serve requests, a core's worth at a time.
    pub(in crate::services) async fn compute<T>(&self, heavy: bool, work: impl FnOnce() -> T) -> T {
        if !heavy {
            return work();
        }
        let _core = self.cores.acquire().await;
        block_in_place(work)
    }

    pub async fn add(&self, actor: &Actor, checkpoint: Vec<u8>) -> Result<ModelView> {
        let alone = self.opened.lock().await;
        let (model, _) = block_in_place(|| new_model(checkpoint))?;
        drop(alone);
        let id = self.keep(actor, model).await?;
        self.view(&id).await
    }

    /// Stores a model that is known to open, and returns its id.
    pub(in crate::services) async fn keep(&self, actor: &Actor, model: NewModel) -> Result<String> {
        let id = model.id.clone();
        self.store.add_model(model, &actor.did("add_model").with(serde_json::json!({"model": id}))).await?;
        self.opened.lock().await.insert(id.clone());
        Ok(id)
    }

    pub async fn view(&self, id: &str) -> Result<ModelView> {
        self.store.model(id).await?.ok_or_else(|| unknown_model(id))?.try_into()
    }

    pub async fn list(&self, page: &Page) -> Result<Paged<ModelView>> {
        self.store.models(page).await?.try_map(ModelView::try_from)
    }

    pub async fn download(&self, actor: &Actor, id: &str) -> Result<Download> {
        let alone = self.opened.lock().await;
        let checkpoint = self.checkpoint(id).await?;
        let busy = |_| Error::new(Kind::Busy, "overloaded", "too many checkpoints are being downloaded");
        let room = self.download_bytes.clone().try_acquire_many_owned(checkpoint.len() as u32).map_err(busy)?;
        drop(alone);
        self.store.note(actor.did("download_model").with(serde_json::json!({"model": id}))).await?;
        Ok(Download { checkpoint, _room: room })
    }

    pub async fn checkpoint(&self, id: &str) -> Result<Vec<u8>> {
        self.store.checkpoint(id).await?.ok_or_else(|| unknown_model(id))
    }
}
