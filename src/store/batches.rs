//! Group commit: requests that arrive while the database is busy go to it together.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::future::BoxFuture;
use tokio::sync::{Mutex, RwLock, mpsc, oneshot};

use super::database::Database;
use super::failure::{in_time, unavailable};
use crate::error::{Kind, Result};
use crate::limits;

const LARGEST_BATCH: usize = 64;

type Reply<Out> = oneshot::Sender<Result<Out>>;
/// Handles a batch as a whole, and gives one answer for each of its items.
type Handle<In, Out> = for<'a> fn(&'a Database, &'a [In]) -> BoxFuture<'a, Result<Vec<Out>>>;

pub struct Batches<In, Out> {
    database: Database,
    handle: Handle<In, Out>,
    queue: mpsc::Sender<(In, Reply<Out>)>,
    /// Shared by the items that are queued or being handled, so that one can have it to itself only when it is alone.
    company: RwLock<()>,
    /// Whether the last item that was queued found no company.
    is_quiet: Arc<AtomicBool>,
}

impl<In: Send + Sync + 'static, Out: Send + 'static> Batches<In, Out> {
    pub fn start(database: &Database, handle: Handle<In, Out>) -> Self {
        let (queue, waiting) = mpsc::channel::<(In, Reply<Out>)>(limits::REQUESTS_IN_FLIGHT);
        let (waiting, is_quiet) = (Arc::new(Mutex::new(waiting)), Arc::new(AtomicBool::new(true)));
        for _ in 0..database.lanes() {
            let (database, waiting, is_quiet) = (database.clone(), waiting.clone(), is_quiet.clone());
            tokio::spawn(async move {
                while let Some(batch) = gather(&waiting).await {
                    let (items, replies): (Vec<_>, Vec<_>) =
                        batch.into_iter().filter(|(_, reply)| !reply.is_closed()).unzip();
                    is_quiet.store(items.len() <= 1, Relaxed);
                    if !items.is_empty() {
                        answer(&database, handle, &items, replies).await;
                    }
                }
            });
        }
        Self { database: database.clone(), handle, queue, company: RwLock::default(), is_quiet }
    }

    /// An item that is alone goes to the database on its own task, which saves waking another and being woken.
    pub async fn submit(&self, item: In) -> Result<Out> {
        let alone = self.company.try_write().ok().filter(|_| self.is_quiet.load(Relaxed));
        if let Some(_under_way) = alone.map(|alone| alone.downgrade()) {
            let answers = in_time(limits::DATABASE_TIME, (self.handle)(&self.database, &[item])).await;
            return answers.map(|mut answers| answers.remove(0));
        }
        let _under_way = self.company.read().await;
        let ((reply, answer), stopped) = (oneshot::channel(), || unavailable("no connection"));
        let answer = async {
            self.queue.send((item, reply)).await.map_err(|_| stopped())?;
            answer.await.map_err(|_| stopped())?
        };
        in_time(limits::DATABASE_TIME, answer).await
    }
}

/// Waits for one item, and lets the requests that are ready to run join it.
async fn gather<T>(waiting: &Mutex<mpsc::Receiver<T>>) -> Option<Vec<T>> {
    let mut waiting = waiting.lock().await;
    let first = waiting.recv().await?;
    tokio::task::yield_now().await;
    Some([first].into_iter().chain(std::iter::from_fn(|| waiting.try_recv().ok())).take(LARGEST_BATCH).collect())
}

/// A caller who has gone away needs no reply, so failures to send one are ignored.
async fn answer<In, Out>(database: &Database, handle: Handle<In, Out>, items: &[In], replies: Vec<Reply<Out>>) {
    match handle(database, items).await {
        Ok(answers) => replies.into_iter().zip(answers).for_each(|(reply, answer)| drop(reply.send(Ok(answer)))),
        // One item may be at fault, and must not sink the rest.
        Err(error) if error.kind == Kind::Internal && items.len() > 1 => {
            for (item, reply) in items.chunks(1).zip(replies) {
                drop(reply.send(handle(database, item).await.map(|mut answers| answers.remove(0))));
            }
        }
        Err(error) => replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
    }
}
