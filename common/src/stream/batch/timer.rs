//! The thread that sends gathered launches when nothing else does.
//!
//! Waking it for each batch would cost more than a launch. So it keeps watching a stream, on a
//! short sleep, until that has been quiet for a while. With none to watch it blocks, and then ends.
//! It also sends posted batches, and does not sleep while those keep coming.

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use crate::base::sync;
use crate::base::sync::atomic::Ordering;
use crate::base::time::now;
use crate::base::worker::Worker;
use crate::lifecycle::{self, ExitGuard};
use crate::log;
use crate::stream::{Activity, Stream};

/// How long a launch is held, in nanoseconds, unless its queue allows more. Waking and sending add to it.
pub(super) const DELAY: u64 = 70_000;
/// The pause before another try at a stream that is locked.
const RETRY: u64 = 25_000;
/// How long a stream stays watched after its last batch began.
const QUIET: u64 = if cfg!(loom) { DELAY } else { 2_000_000 };
/// How long the thread stays awake after a posted batch.
const AWAKE: u64 = if cfg!(loom) { 0 } else { 3 * DELAY };
const IDLE_LIFE: Duration = Duration::from_secs(1);
/// The longest that exit waits for streams that other threads have locked.
const EXIT_DEADLINE: Duration = Duration::from_secs(1);

/// Counts posted batches.
static POSTS: AtomicU64 = AtomicU64::new(0);
static HAS_STOPPED: AtomicBool = AtomicBool::new(false);

sync::lazy!(
    static WORKER: Arc<Worker<Weak<Stream>>> = Worker::new("batches");
);

pub(super) fn note_post() {
    POSTS.fetch_add(1, Ordering::Release);
}

/// Whether the process is exiting, so that no batch may begin.
pub(super) fn has_stopped() -> bool {
    HAS_STOPPED.load(Ordering::Relaxed) || lifecycle::is_exiting()
}

/// Has the timer watch a stream, whose lock the caller holds. If it cannot, the stream must not gather.
pub(super) fn watch(stream: &Arc<Stream>) -> bool {
    static EXIT_HOOK: Once = Once::new();
    if !cfg!(loom) {
        EXIT_HOOK.call_once(|| lifecycle::at_exit(stop));
    }
    let sent = WORKER.send(Arc::downgrade(stream), serve);
    sent.inspect_err(|(error, _)| log!(Debug, "launches stay direct: {error}")).is_ok()
}

fn stop() {
    HAS_STOPPED.store(true, Ordering::SeqCst);
    let streams: Vec<_> = Activity::all().iter().flat_map(|activity| activity.busy_streams()).collect();
    sync::poll(EXIT_DEADLINE, || streams.iter().filter(|stream| !stream.try_flush()).count() == 0);
}

fn serve(worker: &Worker<Weak<Stream>>) {
    // Linux would otherwise let each pause run 50 us over.
    _ = rustix::thread::set_current_timer_slack(std::num::NonZero::new(1_000));
    let (mut posts, mut awake_until) = (POSTS.load(Ordering::Acquire), 0);
    while let Some(mut watched) = worker.receive_or_end(IDLE_LIFE) {
        loop {
            let Some(exit_guard) = ExitGuard::begin() else { return };
            let next = poll_all(&mut watched, now());
            drop(exit_guard);
            if watched.is_empty() {
                break;
            }
            while POSTS.load(Ordering::Acquire) == posts && now() < next.min(awake_until) {
                sync::yield_now();
            }
            let mut pause = next.saturating_sub(now());
            if POSTS.load(Ordering::Acquire) != posts {
                (posts, awake_until, pause) = (POSTS.load(Ordering::Acquire), now() + AWAKE, 0);
            }
            watched.extend(worker.receive(Duration::from_nanos(pause)));
        }
    }
}

/// Sends what is due, and returns when to look again. That is before any batch not yet begun is due.
fn poll_all(watched: &mut Vec<Weak<Stream>>, now: u64) -> u64 {
    let mut next = now + DELAY;
    watched.retain(|stream| {
        let look_again = stream.upgrade().and_then(|stream| poll(&stream, now));
        next = next.min(look_again.unwrap_or(next));
        look_again.is_some()
    });
    next
}

/// When to look at the stream again. `None` if it is no longer watched.
fn poll(stream: &Arc<Stream>, now: u64) -> Option<u64> {
    let holds = stream.holds_launches();
    if let Some(mut outbox) = holds.then(|| stream.held.outbox.try_lock()).flatten() {
        outbox.send_posted(stream);
    }
    let since = stream.held.since.load(Ordering::Relaxed);
    let due = since.saturating_add(if holds { stream.held.delay.load(Ordering::Relaxed) } else { QUIET });
    if now < due {
        return Some(due);
    }
    let Some(mut state) = stream.state.try_lock() else { return Some(now + if holds { RETRY } else { QUIET }) };
    // A batch may have begun since we looked.
    let is_quiet = !holds && !stream.holds_launches();
    if holds && stream.held.since.load(Ordering::Relaxed) == since {
        state.send_gathered(stream);
    }
    if !is_quiet {
        return Some(now + RETRY);
    }
    state.batch.as_mut()?.is_watched = false;
    None
}
