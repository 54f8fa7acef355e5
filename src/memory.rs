//! Giving memory back to the system.

use std::sync::LazyLock;

use mimalloc::sys::mi_option_purge_delay as PURGE_DELAY;

static USUAL_DELAY: LazyLock<std::ffi::c_long> = LazyLock::new(|| mimalloc::option_get(PURGE_DELAY));

/// While one lives, freed memory goes back at once. The allocator otherwise waits until it is next busy, and an idle
/// server would keep all that opening its checkpoints took.
pub struct Frugal(std::ffi::c_long);

impl Frugal {
    pub fn begin() -> Self {
        let frugal = Self(*USUAL_DELAY);
        mimalloc::option_set(PURGE_DELAY, 0);
        frugal
    }
}

impl Drop for Frugal {
    fn drop(&mut self) {
        mimalloc::collect(true);
        mimalloc::option_set(PURGE_DELAY, self.0);
    }
}

/// When it is dropped, the memory that has been freed until then goes back.
pub struct GiveBack;

impl Drop for GiveBack {
    fn drop(&mut self) {
        // Large blocks may be kept by the threads that made them, and nobody need wait for this.
        rayon::spawn_broadcast(|_| mimalloc::collect(true));
        mimalloc::collect(false);
    }
}
