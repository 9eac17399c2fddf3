//! The process's own events: fork and exit.
//!
//! Statics are never dropped, since some clients never release and others call after `atexit`.
//! One exit hook runs what must be flushed, then waits briefly for our threads to come to rest.
#![allow(unsafe_code)]

use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
#[cfg(not(loom))]
use std::thread::Builder;
use std::time::{Duration, Instant};

#[cfg(loom)]
use loom::thread::Builder;

use crate::base::sync::StaticMutex;
use crate::{Result, ensure, error};

/// The longest that exit waits for a thread of ours to leave the driver.
const REST_DEADLINE: Duration = Duration::from_secs(1);

/// Our threads run users' code: callbacks, host tasks and the CPU adapter's kernels.
const STACK_BYTES: usize = if cfg!(loom) { 1 << 15 } else { 4 << 20 };

static FORKED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);
static AT_WORK: AtomicUsize = AtomicUsize::new(0);
static EXIT_HOOKS: StaticMutex<Vec<fn()>> = StaticMutex::new(Vec::new());

/// Whether this process was forked from one that had opened a platform.
#[inline]
pub fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// Whether the exit hook has run. Calls still work, but native objects are left to the system,
/// since the vendor's library may be gone.
#[inline]
pub(crate) fn is_exiting() -> bool {
    EXITING.load(Ordering::SeqCst)
}

/// Fails in a forked child. It comes before any lock is taken.
#[inline]
pub fn check_not_forked() -> Result<()> {
    ensure!(!is_forked(), Forked, "this process was forked after its parent used a device; fork first, or exec");
    Ok(())
}

/// Installs the handlers. It is called when a driver has opened, so that our exit hook runs before
/// the vendor's.
pub(crate) fn watch_process() {
    static FORK_HANDLER: Once = Once::new();
    // SAFETY: the handler only stores to an atomic, and our libraries are never unloaded.
    FORK_HANDLER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(mark_child)) });
    // SAFETY: the handler does not unwind, and does its work only the first time that it runs.
    unsafe { libc::atexit(run_exit_hooks) };
}

/// Runs `hook` at exit, latest first, while drivers and our threads still work. It must not wait
/// without end.
pub fn at_exit(hook: fn()) {
    EXIT_HOOKS.lock().push(hook);
}

/// Starts a thread of ours. It calls the driver only while it holds an [`ExitGuard`].
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<()> {
    let started = Builder::new().name(format!("urox-{name}")).stack_size(STACK_BYTES).spawn(body);
    #[cfg(all(test, loom))]
    let started = started.map(crate::models::note_thread);
    started.map(drop).map_err(|cause| error!(OutOfHostMemory, "the {name} thread could not start: {cause}"))
}

/// Holds exit back, briefly, while a thread of ours is in the driver.
#[derive(Debug)]
pub struct ExitGuard(());

/// The released name of [`ExitGuard`].
#[deprecated(note = "it is now `ExitGuard`")]
pub type AtWork = ExitGuard;

impl ExitGuard {
    /// `None` once the process is exiting: the thread should then end.
    pub fn begin() -> Option<Self> {
        AT_WORK.fetch_add(1, Ordering::SeqCst);
        let guard = Self(());
        if is_exiting() { None } else { Some(guard) }
    }
}

impl Drop for ExitGuard {
    fn drop(&mut self) {
        AT_WORK.fetch_sub(1, Ordering::SeqCst);
    }
}

extern "C" fn mark_child() {
    FORKED.store(true, Ordering::Relaxed);
}

extern "C" fn run_exit_hooks() {
    if is_forked() || is_exiting() {
        return;
    }
    let hooks = std::mem::take(&mut *EXIT_HOOKS.lock());
    for hook in hooks.into_iter().rev() {
        _ = std::panic::catch_unwind(hook);
    }
    EXITING.store(true, Ordering::SeqCst);
    let deadline = Instant::now() + REST_DEADLINE;
    while AT_WORK.load(Ordering::SeqCst) > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(100));
    }
}
