//! The threads of the process that run streams and work-groups.
//!
//! The pool keeps one thread spare, so a job starts at once even while others spin or sleep. Workers
//! start that spare themselves, so that submitting costs the caller no allocation.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use urox_common::{Result, error};

use crate::host;

/// How many jobs may run at once beyond one for each core.
const EXTRA_THREADS: usize = 32;

pub trait Job: Send + Sync {
    fn run(self: Arc<Self>);
}

struct ThreadPool {
    ready: VecDeque<Arc<dyn Job>>,
    threads: usize,
    busy: usize,
}

static POOL: Mutex<ThreadPool> = Mutex::new(ThreadPool { ready: VecDeque::new(), threads: 0, busy: 0 });
static WORK: Condvar = Condvar::new();

/// Makes sure that there is a worker. It must have succeeded before a job is posted.
pub fn start() -> Result<()> {
    let mut pool = POOL.lock();
    if pool.threads == 0 {
        spawn().map_err(|cause| error!(OutOfResources, "the CPU adapter could not start a thread: {cause}"))?;
        pool.threads = 1;
        pool.ready.reserve(1024);
    }
    Ok(())
}

/// Hands a job to a worker; an `urgent` one goes before those that wait.
pub fn post(job: Arc<dyn Job>, urgent: bool) {
    let mut pool = POOL.lock();
    if urgent {
        pool.ready.push_front(job)
    } else {
        pool.ready.push_back(job)
    }
    drop(pool);
    WORK.notify_one();
}

/// Whether jobs wait for a thread, so that one that could go on for ever should step back.
pub fn are_all_busy() -> bool {
    let pool = POOL.lock();
    pool.ready.len() > pool.threads - pool.busy
}

/// Polls for a moment: a sleep and its wake-up cost more than most short commands do.
pub fn spin_until(ready: impl Fn() -> bool) -> bool {
    let deadline = host::nanos() + 20_000;
    while !ready() {
        if host::cores() == 1 || host::nanos() > deadline {
            return false;
        }
        (0..16).for_each(|_| std::hint::spin_loop());
    }
    true
}

/// Turns a panic into an error. A worker that unwound would leave its stream stuck.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| error!(DeviceLost, "a thread of the CPU adapter panicked"))
}

fn spawn() -> std::io::Result<()> {
    std::thread::Builder::new().name("urox-cpu".to_owned()).stack_size(4 << 20).spawn(serve).map(drop)
}

fn serve() {
    loop {
        let mut pool = POOL.lock();
        let job = loop {
            match pool.ready.pop_front() {
                Some(job) => break job,
                None => WORK.wait(&mut pool),
            }
        };
        pool.busy += 1;
        let needs_spare = pool.busy == pool.threads && pool.threads < host::cores() + EXTRA_THREADS;
        pool.threads += usize::from(needs_spare);
        drop(pool);
        if needs_spare && spawn().is_err() {
            POOL.lock().threads -= 1;
        }
        job.run();
        POOL.lock().busy -= 1;
    }
}
