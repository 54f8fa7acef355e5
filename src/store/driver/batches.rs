//! Group commit: requests that arrive while the database is busy go to it together.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use super::database::Database;
use super::failure::{timed_out, unavailable};
use crate::error::{Kind, Result};
use crate::limits;

const LARGEST_BATCH: usize = 64;

/// Handles a batch as a whole, and gives one answer for each of its items.
type Handle<In, Out> = for<'a> fn(&'a Database, &'a [In]) -> BoxFuture<'a, Result<Vec<Out>>>;

struct Waiting<In, Out> {
    item: In,
    deadline: Instant,
    reply: oneshot::Sender<Result<Out>>,
}

pub struct Batches<In, Out> {
    queue: mpsc::Sender<Waiting<In, Out>>,
}

impl<In: Send + Sync + 'static, Out: Send + 'static> Batches<In, Out> {
    pub fn start(database: &Database, handle: Handle<In, Out>) -> Self {
        let (queue, waiting) = mpsc::channel(limits::REQUESTS_IN_FLIGHT);
        let waiting = Arc::new(Mutex::new(waiting));
        for _ in 0..database.lanes() {
            let (database, waiting) = (database.clone(), waiting.clone());
            tokio::spawn(async move {
                while let Some(batch) = gather(&waiting).await {
                    answer(&database, handle, batch).await;
                }
            });
        }
        Self { queue }
    }

    pub async fn submit(&self, item: In) -> Result<Out> {
        let (reply, answer) = oneshot::channel();
        let waiting = Waiting { item, deadline: Instant::now() + limits::DATABASE_TIME, reply };
        self.queue.send(waiting).await.map_err(|_| unavailable("no connection"))?;
        answer.await.map_err(|_| unavailable("no connection"))?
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
async fn answer<In, Out>(database: &Database, handle: Handle<In, Out>, mut batch: Vec<Waiting<In, Out>>) {
    batch.retain(|waiting| !waiting.reply.is_closed());
    // The batch is given up with its oldest item, so that a write does not commit long after it was refused.
    let Some(deadline) = batch.first().map(|oldest| oldest.deadline) else { return };
    let (items, replies): (Vec<_>, Vec<_>) = batch.into_iter().map(|waiting| (waiting.item, waiting.reply)).unzip();
    let in_time = |items| timeout_at(deadline, handle(database, items));
    match in_time(&items).await.unwrap_or_else(|_| Err(timed_out())) {
        Ok(answers) => replies.into_iter().zip(answers).for_each(|(reply, answer)| drop(reply.send(Ok(answer)))),
        // One item may be at fault, and must not sink the rest.
        Err(error) if error.kind == Kind::Internal && items.len() > 1 => {
            for (item, reply) in items.chunks(1).zip(replies) {
                let answers = in_time(item).await.unwrap_or_else(|_| Err(timed_out()));
                drop(reply.send(answers.map(|mut answers| answers.remove(0))));
            }
        }
        Err(error) => replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
    }
}
