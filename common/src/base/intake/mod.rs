//! What the rest of the core tells the tracer and vendors' profilers: calls, commands and pools.
//!
//! It knows nothing of who tells it, nor of `trace/`, which takes the records out of its channel.

mod calls;
mod channel;
mod record;

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

pub(crate) use calls::{Profiler, add_profiler, begin_call, call_has_work, end_call, kernel_name, name_kernel, submit};
pub(crate) use channel::{Channel, Status};
pub use record::Outcome;
pub(crate) use record::{CallRecord, CommandKind, CommandRecord, PoolRecord, Record, Timing};

use crate::base::sync::StaticMutex;
use crate::lifecycle;

/// How many records wait for the tracer's thread before calls are held back for it.
pub const BUFFERED_RECORDS: usize = if cfg!(loom) { 2 } else { 8192 };
/// DPC++ gives a kernel that reads its global offset a twin of this name, with one more parameter.
pub(crate) const OFFSET_SUFFIX: &str = "_with_offset";

const TRACING: u8 = 1;
const PROFILED: u8 = 2;

static LISTENERS: AtomicU8 = AtomicU8::new(0);
static CHANNEL: StaticMutex<Option<Arc<Channel>>> = StaticMutex::new(None);

/// Whether a trace or a vendor's profiler wants to know of calls. It is all that they cost otherwise.
#[inline]
pub(crate) fn is_enabled() -> bool {
    LISTENERS.load(Ordering::Relaxed) != 0
}

#[inline]
pub(crate) fn is_profiled() -> bool {
    LISTENERS.load(Ordering::Relaxed) & PROFILED != 0
}

/// Sends the records of later calls to that channel, or nowhere.
pub(crate) fn set_channel(channel: Option<Arc<Channel>>) {
    let mut current = CHANNEL.lock();
    match channel {
        Some(_) => LISTENERS.fetch_or(TRACING, Ordering::Relaxed),
        None => LISTENERS.fetch_and(!TRACING, Ordering::Relaxed),
    };
    *current = channel;
}

/// The running trace's channel.
pub(crate) fn channel() -> Option<Arc<Channel>> {
    let is_on = LISTENERS.load(Ordering::Relaxed) & TRACING != 0 && !lifecycle::is_forked();
    if is_on { CHANNEL.lock().clone() } else { None }
}
