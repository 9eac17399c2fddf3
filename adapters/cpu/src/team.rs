//! Spreads one command's pieces over the cores.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use urox_common::ThreadPool;

use crate::host;

/// Work shorter than this is done before a helper has woken.
const WORTH_SHARING_NANOS: u64 = 50_000;

/// How many helpers there may be beyond one for each core, since a kernel may spin or sleep in one.
const EXTRA_HELPERS: usize = 32;

static HELPERS: LazyLock<ThreadPool> = LazyLock::new(|| ThreadPool::new("cpu", host::cores() + EXTRA_HELPERS));

/// Calls `run` on ranges that together make `0..pieces`. Work that is `expected_short` starts on
/// this thread alone, and gets help only if it proves long. Returns whether it was short.
pub fn spread(pieces: u64, expected_short: bool, run: &(dyn Fn(Range<u64>) + Sync)) -> bool {
    let cores = host::cores() as u64;
    if pieces == 1 || cores == 1 {
        run(0..pieces);
        return expected_short;
    }
    let start = host::nanos();
    let mut done = 0;
    if expected_short {
        done = pieces.div_ceil(8 * cores);
        run(0..done);
        if (host::nanos() - start).saturating_mul(pieces / done) < WORTH_SHARING_NANOS {
            run(done..pieces);
            return host::nanos() - start < WORTH_SHARING_NANOS;
        }
    }
    // Shares shrink towards the end, so that all threads finish together.
    let share = |first: u64| (pieces - first).div_ceil(4 * cores);
    let (next, busy_nanos) = (AtomicU64::new(done), AtomicU64::new(0));
    HELPERS.run((pieces - done).min(cores) as usize, &|_| {
        let start = host::nanos();
        while let Ok(first) =
            next.fetch_update(Relaxed, Relaxed, |first| (first < pieces).then(|| first + share(first)))
        {
            run(first..first + share(first));
        }
        busy_nanos.fetch_add(host::nanos() - start, Relaxed);
    });
    busy_nanos.into_inner() < WORTH_SHARING_NANOS
}
