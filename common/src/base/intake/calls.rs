//! The observed call that is under way on a thread.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use super::{CallRecord, Channel, CommandRecord, LISTENERS, Outcome, PROFILED, Record};
use crate::base::time;
use crate::lifecycle;

/// What a call is named that urox makes of its own accord. It is recorded only if it has commands.
const OWN_CALL: &str = "urox";

struct OpenCall {
    id: u64,
    name: Option<&'static str>,
    start: u64,
    /// A call belongs to the trace that it began in.
    channel: Option<Arc<Channel>>,
    has_commands: bool,
    /// Whether it has commands other than waits.
    has_work: bool,
    /// How many profilers have a range open for it.
    ranges: usize,
    /// The kernel of its next launch. A driver's command has only a handle.
    kernel: Option<Arc<str>>,
}

thread_local! {
    // It is empty between calls. With no destructor, it also serves calls from other destructors.
    static OPEN: ManuallyDrop<RefCell<Option<OpenCall>>> = const { ManuallyDrop::new(RefCell::new(None)) };
    static THREAD: Cell<u32> = const { Cell::new(0) };
}

fn with_open_call<T>(change: impl FnOnce(&mut OpenCall) -> T) -> Option<T> {
    OPEN.with(|open| open.borrow_mut().as_mut().map(change))
}

/// A vendor's profiler, which has a stack of ranges for each thread.
pub(crate) trait Profiler: Send + Sync {
    fn push_range(&self, call: &str, correlation: u64);
    fn pop_range(&self);
}

/// An entry of a list that only grows, and that calls read with no lock.
struct ProfilerEntry {
    key: usize,
    profiler: Box<dyn Profiler>,
    next: OnceLock<Box<Self>>,
}

static PROFILERS: OnceLock<Box<ProfilerEntry>> = OnceLock::new();

/// Adds a profiler, unless one with that key is known.
pub(crate) fn add_profiler(key: usize, profiler: impl Profiler + Copy + 'static) {
    let new = || Box::new(ProfilerEntry { key, profiler: Box::new(profiler), next: OnceLock::new() });
    let mut entry = PROFILERS.get_or_init(new);
    while entry.key != key {
        entry = entry.next.get_or_init(new);
    }
    LISTENERS.fetch_or(PROFILED, Ordering::Relaxed);
}

fn profilers() -> impl Iterator<Item = &'static dyn Profiler> {
    std::iter::successors(PROFILERS.get(), |entry| entry.next.get()).map(|entry| &*entry.profiler)
}

/// Returns the id of the trace that the call is part of, or zero.
#[cold]
pub(crate) fn begin_call(id: u64, name: Option<&'static str>) -> u64 {
    let mut ranges = 0;
    if let Some(name) = name.filter(|_| !lifecycle::is_forked() && !lifecycle::is_exiting()) {
        for profiler in profilers() {
            profiler.push_range(name, id);
            ranges += 1;
        }
    }
    let channel = super::channel();
    let trace = channel.as_ref().map_or(0, |channel| channel.id);
    let call =
        OpenCall { id, name, start: time::now(), channel, has_commands: false, has_work: false, ranges, kernel: None };
    OPEN.with(|open| open.replace(Some(call)));
    trace
}

#[cold]
pub(crate) fn end_call(outcome: Outcome) {
    let Some(OpenCall { id, name, start, channel, has_commands, ranges, .. }) = OPEN.with(|open| open.take()) else {
        return;
    };
    if let Some(channel) = channel.filter(|_| (name.is_some() || has_commands) && !lifecycle::is_forked()) {
        let (name, end) = (name.unwrap_or(OWN_CALL), time::now());
        let record = Record::Call(CallRecord { id, name, thread: thread_id(), start, end, outcome, has_commands });
        if has_commands { channel.close_call(record) } else { channel.add(record) }
    }
    profilers().take(ranges).for_each(Profiler::pop_range);
}

/// Records a command of this thread's call, and returns whether the trace took it.
pub(crate) fn submit(command: CommandRecord) -> bool {
    let add = |call: &mut OpenCall| {
        let Some(channel) = &call.channel else { return false };
        call.has_work |= command.kind.category() != "wait";
        let is_taken = channel.add_command(Record::Command(command), !call.has_commands);
        call.has_commands |= is_taken;
        is_taken
    };
    with_open_call(add).unwrap_or(false)
}

/// Whether this thread's call has recorded a command other than a wait.
pub(crate) fn call_has_work() -> bool {
    with_open_call(|call| call.has_work).unwrap_or(false)
}

/// Names the kernel that this thread's call is about to launch.
#[cold]
pub(crate) fn name_kernel(name: &Arc<str>) {
    with_open_call(|call| call.kernel = Some(name.clone()));
}

/// Takes that name.
pub(crate) fn kernel_name() -> Option<Arc<str>> {
    with_open_call(|call| call.kernel.take()).flatten()
}

/// The system's id, as other tools show it.
fn thread_id() -> u32 {
    if THREAD.get() == 0 {
        THREAD.set(rustix::thread::gettid().as_raw_nonzero().get().cast_unsigned());
    }
    THREAD.get()
}
