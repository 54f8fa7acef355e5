//! How much memory heavy work may take, so that care keeps enough.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Result};

const MIB: usize = 1 << 20;
/// Care keeps a fifth of the memory, and at least this much, or half where there is less than twice that.
const LEAST_FOR_CARE: usize = 256 * MIB;
/// Where the system does not tell.
const ASSUMED: usize = 8_192 * MIB;

/// The memory that jobs and uploads share.
#[derive(Clone)]
pub struct Budget {
    total_mib: usize,
    free_mib: Arc<Semaphore>,
}

pub struct Reservation(OwnedSemaphorePermit);

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.0.num_permits() * MIB
    }
}

impl Budget {
    /// Out of the memory that is stated or, failing that, the least of the machine's, the container's and the process's.
    pub fn new(stated_mib: Option<u32>) -> Self {
        let found = || [physical(), of_control_groups(), of_resource_limits()].into_iter().flatten().min();
        let memory = stated_mib.map(|mib| mib as usize * MIB).or_else(found).unwrap_or(ASSUMED);
        let total_mib = (memory - (memory / 5).max(LEAST_FOR_CARE).min(memory / 2)) / MIB;
        Self { total_mib, free_mib: Semaphore::new(total_mib).into() }
    }

    pub fn total(&self) -> usize {
        self.total_mib * MIB
    }

    pub fn check(&self, job_bytes: usize) -> Result<()> {
        if job_bytes > self.total() {
            Err(too_little(&format!("about {} MiB", job_bytes / MIB), self.total()))
        } else {
            Ok(())
        }
    }

    /// Waits until this much is free.
    pub async fn reserve(&self, job_bytes: usize) -> Result<Reservation> {
        self.check(job_bytes)?;
        self.free_mib
            .clone()
            .acquire_many_owned((job_bytes / MIB) as u32)
            .await
            .map(Reservation)
            .map_err(Error::internal)
    }

    pub fn reserve_what_is_free(&self) -> Reservation {
        loop {
            if let Ok(permit) = self.free_mib.clone().try_acquire_many_owned(self.free_mib.available_permits() as u32) {
                return Reservation(permit);
            }
        }
    }
}

pub fn too_little(needed: &str, allowed_bytes: usize) -> Error {
    let allowed = allowed_bytes / MIB;
    Error::invalid(
        "not_enough_memory",
        format!("the job needs {needed}, and jobs have {allowed} MiB of memory here; use fewer visits, or more memory"),
    )
}

/// What this process holds now.
pub fn resident() -> Option<usize> {
    kilobytes_in("/proc/self/status", "VmRSS:")
}

fn physical() -> Option<usize> {
    kilobytes_in("/proc/meminfo", "MemTotal:")
}

/// In bytes, from a line such as "MemTotal: 1024 kB".
fn kilobytes_in(file: &str, label: &str) -> Option<usize> {
    let text = std::fs::read_to_string(file).ok()?;
    let number = text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?;
    number.parse::<usize>().ok().map(|kilobytes| kilobytes << 10)
}

/// The tightest limit on this process's groups and their parents, in either version of cgroups.
fn of_control_groups() -> Option<usize> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let read =
            |group: &Path| std::fs::read_to_string(Path::new(root).join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(read).min()
    };
    std::fs::read_to_string("/proc/self/cgroup").ok()?.lines().filter_map(limit_of).min()
}

fn of_resource_limits() -> Option<usize> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, getrlimit};
        [Resource::Data, Resource::As].into_iter().filter_map(|kind| getrlimit(kind).current?.try_into().ok()).min()
    }
    #[cfg(not(target_os = "linux"))]
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn care_keeps_its_share() {
        assert_eq!([200, 512, 1_500].map(|mib| Budget::new(Some(mib)).total() / MIB), [100, 256, 1_200]);
    }

    #[tokio::test]
    async fn an_upload_gets_what_a_job_leaves() {
        let budget = Budget::new(Some(1_500));
        let job = budget.reserve(1_000 * MIB).await.unwrap();
        assert_eq!(budget.reserve_what_is_free().bytes(), 200 * MIB);
        drop(job);
        assert_eq!(budget.reserve(1_201 * MIB).await.err().unwrap().code, "not_enough_memory");
    }
}
