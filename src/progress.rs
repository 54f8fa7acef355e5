//! How long work tells its watcher where it is, and learns that it should stop.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result};

const WHOLE: f64 = 10_000.0;

/// One point of a loss curve, in the method's own measure.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Losses {
    pub training: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation: Option<f64>,
}

#[derive(Default)]
struct Shared {
    done: AtomicU32,
    cancelled: AtomicBool,
    losses: Mutex<Vec<Losses>>,
}

/// A handle on a share of some work. Clones and parts report to the same watcher.
#[derive(Clone)]
pub struct Progress {
    shared: Arc<Shared>,
    from: f64,
    to: f64,
    keeps_losses: bool,
}

impl Default for Progress {
    fn default() -> Self {
        Self { shared: Arc::default(), from: 0.0, to: 1.0, keeps_losses: true }
    }
}

impl Progress {
    /// The stretch of this work between two of its fractions.
    pub fn part(&self, from: f64, to: f64) -> Self {
        Self { from: self.overall(from), to: self.overall(to), ..self.clone() }
    }

    /// For work whose losses are on another scale than the curve's.
    pub fn without_losses(self) -> Self {
        Self { keeps_losses: false, ..self }
    }

    /// Step `index` of `steps` equal ones.
    pub fn step(&self, index: usize, steps: usize) -> Self {
        self.part(index as f64 / steps as f64, (index + 1) as f64 / steps as f64)
    }

    /// Records that `fraction` of this work is done, and fails once it is cancelled.
    pub fn reach(&self, fraction: f64) -> Result<()> {
        self.shared.done.fetch_max((self.overall(fraction) * WHOLE) as u32, Relaxed);
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        if self.shared.cancelled.load(Relaxed) {
            return Err(Error::conflict("cancelled", "the job was cancelled"));
        }
        Ok(())
    }

    pub fn note(&self, losses: Losses) {
        if self.keeps_losses && (losses.training + losses.validation.unwrap_or_default()).is_finite() {
            self.shared.losses.lock().expect("never poisoned").push(losses);
        }
    }

    pub fn losses(&self) -> Vec<Losses> {
        self.shared.losses.lock().expect("never poisoned").clone()
    }

    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Relaxed);
    }

    /// The fraction of the whole work that is done.
    pub fn done(&self) -> f64 {
        f64::from(self.shared.done.load(Relaxed)) / WHOLE
    }

    fn overall(&self, fraction: f64) -> f64 {
        self.from + (self.to - self.from) * fraction.clamp(0.0, 1.0)
    }
}
