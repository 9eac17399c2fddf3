//! The CPUs that a thread may use. OpenMP and MPI bind threads at any time, so each copy asks anew.

use std::cell::Cell;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

#[derive(Clone, Copy)]
pub(super) struct Affinity {
    /// `None` if the system does not tell, as where it has more CPUs than a set holds.
    set: Option<CpuSet>,
    /// How many of them the cgroup's quota keeps busy.
    pub cpus: usize,
}

impl Affinity {
    pub fn of_this_thread() -> Self {
        thread_local! {
            static LAST: Cell<Option<Affinity>> = const { Cell::new(None) };
        }
        let set = sched_getaffinity(None).ok();
        // Reading the quota takes several files, so it is done only when the set has changed.
        if let Some(last) = LAST.get().filter(|last| last.set == set) {
            return last;
        }
        let cpus = if set.is_some() { std::thread::available_parallelism().map_or(1, usize::from) } else { 1 };
        LAST.set(Some(Self { set, cpus }));
        Self { set, cpus }
    }

    /// Moves this thread to those CPUs. False if it may be elsewhere.
    pub fn adopt(&self) -> bool {
        self.set.is_some_and(|set| sched_getaffinity(None) == Ok(set) || sched_setaffinity(None, &set).is_ok())
    }
}
