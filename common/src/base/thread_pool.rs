//! A fork-join pool: threads that help callers with their jobs, and sleep otherwise.
//!
//! A caller always works on its own job, so no job waits for a thread. Helpers run a job only while
//! its caller is inside [`ThreadPool::run`], so exit has nothing to park.
#![allow(unsafe_code)]

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::base::sync::atomic::{AtomicUsize, Ordering};
use crate::base::sync::{Condvar, Mutex};
use crate::lifecycle;

/// How long a caller polls for its helpers. A sleep and its wake-up cost more.
const SPIN: Duration = Duration::from_micros(if cfg!(loom) { 0 } else { 20 });

/// Threads that start on demand, and end when it drops.
pub struct ThreadPool {
    shared: Arc<Shared>,
    name: &'static str,
    max_threads: usize,
}

struct Shared {
    state: Mutex<State>,
    job_posted: Condvar,
    job_left: Condvar,
}

#[derive(Default)]
struct State {
    /// Each is one helper's place in a job, with that helper's index.
    places: VecDeque<(Arc<Job>, usize)>,
    threads: usize,
    busy: usize,
    is_closed: bool,
}

struct Job {
    work: *const (dyn Fn(usize) + Sync),
    /// How many helpers have taken a place and not left. It changes under the state's lock.
    helpers: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `work` points to a `Sync` closure, and the other fields are `Send + Sync`.
unsafe impl Send for Job {}
// SAFETY: as for `Send`.
unsafe impl Sync for Job {}

impl ThreadPool {
    /// A pool of up to `max_threads` helpers, none of which has started.
    pub fn new(name: &'static str, max_threads: usize) -> Self {
        let shared = Shared { state: Mutex::default(), job_posted: Condvar::new(), job_left: Condvar::new() };
        Self { shared: Arc::new(shared), name, max_threads }
    }

    /// Runs `work(0)` here, and `work(1)` to `work(threads - 1)` on those helpers that wake before it
    /// ends. The job must therefore share its work out as it goes. A helper's panic resumes here.
    pub fn run(&self, threads: usize, work: &(dyn Fn(usize) + Sync)) {
        // SAFETY: only the lifetime changes. `JobGuard` withdraws the job and waits for every helper
        // that has it, before this function returns or unwinds.
        let erased = unsafe { std::mem::transmute::<&(dyn Fn(usize) + Sync), *const (dyn Fn(usize) + Sync)>(work) };
        let job = Arc::new(Job { work: erased, helpers: AtomicUsize::new(0), panic: Mutex::new(None) });
        let guard = JobGuard(&self.shared, &job);
        let mut state = self.shared.state.lock();
        state.places.extend((1..threads).map(|index| (job.clone(), index)));
        let missing = (state.busy + state.places.len()).min(self.max_threads).saturating_sub(state.threads);
        state.threads += missing;
        drop(state);
        for _ in 1..threads {
            self.shared.job_posted.notify_one();
        }
        for _ in 0..missing {
            let shared = self.shared.clone();
            // Without the thread the job is slower, but no less right.
            if lifecycle::spawn(self.name, move || shared.help()).is_err() {
                self.shared.state.lock().threads -= 1;
            }
        }
        work(0);
        drop(guard);
        if let Some(panic) = job.panic.lock().take() {
            resume_unwind(panic);
        }
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.shared.state.lock().is_closed = true;
        self.shared.job_posted.notify_all();
    }
}

impl Shared {
    fn help(&self) {
        let mut state = self.state.lock();
        while !state.is_closed {
            let Some((job, index)) = state.places.pop_front() else {
                state = self.job_posted.wait(state);
                continue;
            };
            job.helpers.fetch_add(1, Ordering::Relaxed);
            state.busy += 1;
            drop(state);
            // SAFETY: the caller keeps the closure alive until `helpers` is zero again.
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| unsafe { (*job.work)(index) })) {
                *job.panic.lock() = Some(panic);
            }
            state = self.state.lock();
            state.busy -= 1;
            if job.helpers.fetch_sub(1, Ordering::Release) == 1 {
                self.job_left.notify_all();
            }
        }
    }
}

/// Withdraws a job's unused places when it drops, and waits for the job's helpers.
struct JobGuard<'a>(&'a Shared, &'a Arc<Job>);

impl Drop for JobGuard<'_> {
    fn drop(&mut self) {
        let Self(shared, job) = *self;
        shared.state.lock().places.retain(|place| !Arc::ptr_eq(&place.0, job));
        let (start, has_helpers) = (Instant::now(), || job.helpers.load(Ordering::Acquire) > 0);
        while start.elapsed() < SPIN && has_helpers() {
            std::hint::spin_loop();
        }
        let mut state = shared.state.lock();
        while has_helpers() {
            state = shared.job_left.wait(state);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn jobs_of_two_callers_get_their_helpers_at_once() {
        let (pool, all, sum) = (ThreadPool::new("test", 4), Barrier::new(6), AtomicUsize::new(0));
        let work = |index| _ = (all.wait(), sum.fetch_add(index, Ordering::Relaxed));
        std::thread::scope(|scope| _ = [(); 2].map(|()| scope.spawn(|| pool.run(3, &work))));
        assert_eq!((sum.into_inner(), pool.shared.state.lock().threads), (6, 4));
    }

    #[test]
    fn a_helpers_panic_reaches_the_caller_and_the_helper_lives_on() {
        let (pool, both) = (ThreadPool::new("test", 1), Barrier::new(2));
        let work = |index| assert_eq!((both.wait(), index).1, 0);
        assert!(catch_unwind(AssertUnwindSafe(|| pool.run(2, &work))).is_err());
        pool.run(2, &|_| _ = both.wait());
    }
}

/// Catches a helper that runs a job after its caller has left, and a wake-up that is lost.
#[cfg(all(test, loom))]
#[test]
fn loom_a_job_ends_with_its_helpers() {
    loom::model(|| {
        let pool = ThreadPool::new("model", 1);
        for _ in 0..2 {
            let state = Arc::new(Mutex::new("running"));
            let seen = state.clone();
            pool.run(2, &move |_| assert_eq!(*seen.lock(), "running"));
            *state.lock() = "ended";
        }
    });
}
