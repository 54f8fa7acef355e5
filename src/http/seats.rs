//! A limit on open connections, at which the one that has been silent longest gives way to a new one.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::limits;

/// For the database, the listener, a job's pipes and the runtime.
const OTHER_FILES: u64 = 96;
/// A connection keeps its seat at least this long after it was last heard from.
const GRACE: Duration = Duration::from_millis(100);
const LOOK_EVERY: Duration = Duration::from_millis(2);

/// What is known of one connection. Each of its requests carries this.
pub struct Occupant {
    epoch: Instant,
    /// In milliseconds since the epoch.
    heard_at: AtomicU64,
    has_asked: AtomicBool,
    is_being_served: AtomicBool,
    /// Cancelled once it should close as soon as it can.
    pub evicted: CancellationToken,
}

impl Occupant {
    pub fn hear(&self) {
        self.has_asked.store(true, Relaxed);
        self.heard_at.store(self.epoch.elapsed().as_millis() as u64, Relaxed);
    }

    pub async fn served_by<T>(self: Arc<Self>, handler: impl Future<Output = T>) -> T {
        self.is_being_served.store(true, Relaxed);
        let response = handler.await;
        self.is_being_served.store(false, Relaxed);
        response
    }

    /// Ends once it is evicted, and all that keeps it is an answer that the client is slow to take.
    pub async fn overstays(&self) {
        self.evicted.cancelled().await;
        while self.is_being_served.load(Relaxed) {
            tokio::time::sleep(GRACE).await;
        }
        tokio::time::sleep(GRACE).await;
    }

    pub fn has_asked(&self) -> bool {
        self.has_asked.load(Relaxed)
    }
}

type Occupants = Arc<Mutex<HashMap<u64, Arc<Occupant>>>>;

pub struct Seats {
    free: Arc<Semaphore>,
    /// Those that have not been evicted.
    occupants: Occupants,
    epoch: Instant,
    last_number: u64,
}

pub struct Seat {
    pub occupant: Arc<Occupant>,
    number: u64,
    occupants: Occupants,
    _place: OwnedSemaphorePermit,
}

impl Seats {
    /// As many as the limit on open files allows.
    pub fn new() -> Self {
        #[cfg(unix)]
        let files = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        #[cfg(not(unix))]
        let files: Option<u64> = None;
        let count = files.map_or(usize::MAX, |files| files.saturating_sub(OTHER_FILES).max(files / 4) as usize);
        let free = Semaphore::new(count.min(limits::CONNECTIONS)).into();
        Self { free, occupants: Arc::default(), epoch: Instant::now(), last_number: 0 }
    }

    pub async fn take(&mut self) -> Seat {
        let place = loop {
            if self.free.available_permits() == 0 {
                self.evict_the_most_silent();
            }
            if let Ok(Ok(place)) = tokio::time::timeout(LOOK_EVERY, self.free.clone().acquire_owned()).await {
                break place;
            }
        };
        let occupant = Arc::new(Occupant {
            epoch: self.epoch,
            heard_at: AtomicU64::new(self.epoch.elapsed().as_millis() as u64),
            has_asked: AtomicBool::new(false),
            is_being_served: AtomicBool::new(false),
            evicted: CancellationToken::new(),
        });
        self.last_number += 1;
        self.occupants.lock().expect("never poisoned").insert(self.last_number, occupant.clone());
        Seat { occupant, number: self.last_number, occupants: self.occupants.clone(), _place: place }
    }

    fn evict_the_most_silent(&self) {
        let mut occupants = self.occupants.lock().expect("never poisoned");
        let most_silent = occupants.iter().map(|(&number, occupant)| (occupant.heard_at.load(Relaxed), number)).min();
        let past_grace =
            most_silent.filter(|&(heard_at, _)| Duration::from_millis(heard_at) + GRACE < self.epoch.elapsed());
        if let Some(occupant) = past_grace.and_then(|(_, number)| occupants.remove(&number)) {
            occupant.evicted.cancel();
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.occupants.lock().expect("never poisoned").remove(&self.number);
    }
}
