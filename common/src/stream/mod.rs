//! A native stream with a 64-bit position.
//!
//! Each command moves the position on by one, and a [`Position`] names the moment when everything
//! up to it has run. The rules:
//!
//! 1. Only a [`Writer`], which holds the stream's lock, appends to the native stream. Work that may
//!    block is appended unlocked instead, between two [`Writer::advance`]s.
//! 2. A position gets its native event as late as possible: when someone asks about it, or just
//!    before the next command if it is still held then. One that was dropped sooner costs nothing,
//!    and one that is held never waits for later commands.
//! 3. No thread holds two streams' locks. So positions of other streams are attached first.
//! 4. `submitted` changes only under the lock. `completed` only grows, and may lag the truth.
//! 5. A stream with work that is not known to be complete is on its context's [`BusyList`]. That
//!    list's lock is taken after the stream's, never before.

pub(crate) mod batch;
mod fence;
mod mark;
mod pool;
mod position;
mod repeats;
mod replay;
mod traced;
mod writer;

use std::sync::{Arc, Weak};

pub use batch::BatchCounts;
pub(crate) use fence::{BusyList, Fence};
pub(crate) use mark::{EventPool, Start};
pub(crate) use pool::{StreamKind, StreamPool};
pub(crate) use position::Position;
pub use position::Times;
pub(crate) use replay::note_module_unload;
pub(crate) use writer::Writer;

use crate::correlation::Call;
use crate::driver::Command;
use crate::native::NativeStream;
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use crate::{Device, Result};
use batch::{Batch, Held};
use mark::Marks;
use repeats::{Allowance, Repeats};

/// Names a stream, uniquely within the process.
pub(crate) type StreamId = u64;

/// Every stream soon passes 2^32, so a position cut to 32 bits fails in any test, not after an hour.
const FIRST_POSITION: u64 = (1 << 32) - 10;

/// How many other streams one remembers having waited for. Forgetting one costs a needless wait.
const REMEMBERED_WAITS: usize = 8;

pub(crate) struct Stream {
    id: StreamId,
    native: NativeStream,
    /// `None` if it was imported, and so is not for the pool.
    kind: Option<StreamKind>,
    busy_list: Weak<BusyList>,
    submitted: AtomicU64,
    completed: AtomicU64,
    /// Others have the native handle, so it may hold work that we cannot see. Set under the lock.
    is_exposed: AtomicBool,
    held: Held,
    state: Mutex<State>,
}

struct State {
    marks: Marks,
    /// How far this stream has waited for others, indexed by their id.
    waited: [(StreamId, u64); REMEMBERED_WAITS],
    is_listed: bool,
    /// `None` until a queue that batches has had the stream.
    batch: Option<Box<Batch>>,
    repeats: Repeats,
    traced_end: traced::TracedEnd,
}

impl Stream {
    fn new(
        native: NativeStream,
        kind: Option<StreamKind>,
        events: Arc<EventPool>,
        launch_graphs: Arc<Allowance>,
        busy_list: Weak<BusyList>,
    ) -> Arc<Self> {
        static LAST_ID: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
        if kind.is_some() {
            native.name_for_profiler(id);
        }
        Arc::new(Self {
            id,
            native,
            kind,
            busy_list,
            submitted: AtomicU64::new(FIRST_POSITION),
            completed: AtomicU64::new(FIRST_POSITION),
            is_exposed: AtomicBool::new(false),
            held: Held::new(),
            state: Mutex::new(State {
                marks: Marks::new(events),
                waited: [(0, 0); REMEMBERED_WAITS],
                is_listed: false,
                batch: None,
                repeats: Repeats::new(launch_graphs),
                traced_end: Default::default(),
            }),
        })
    }

    pub(crate) fn device(&self) -> &Device {
        self.native.device()
    }

    /// Takes the stream's lock, to append the commands of `call`.
    #[inline(always)]
    pub(crate) fn write<'a>(self: &'a Arc<Self>, call: &Call) -> Writer<'a> {
        Writer::new(self, self.state.lock(), call)
    }

    /// The native handle, for use during one native command.
    pub(crate) fn native_handle(&self) -> usize {
        self.native.raw().handle
    }

    /// Appends a command without moving the position, between two [`Writer::advance`]s.
    pub(crate) fn enqueue_unlocked(&self, command: &Command<'_>) -> Result<()> {
        self.native.enqueue(command)
    }

    /// The native handle, for others to append to whenever they like.
    pub(crate) fn expose(self: &Arc<Self>) -> Result<usize> {
        // We must not touch a borrowed stream outside its queue's calls, so it is never watched.
        if !self.native.is_borrowed() && !self.is_exposed() {
            let mut writer = self.write(&Call::begin());
            writer.advance()?;
            self.is_exposed.store(true, Ordering::Release);
        }
        Ok(self.native_handle())
    }

    fn is_exposed(&self) -> bool {
        self.is_exposed.load(Ordering::Acquire)
    }

    /// Whether anyone but us may append to the native stream.
    pub(crate) fn is_shared(&self) -> bool {
        self.native.is_borrowed() || self.is_exposed()
    }

    /// Whether all work of ours is known to be complete. It makes no driver call.
    pub(crate) fn looks_idle(&self) -> bool {
        self.has_reached(self.submitted()) && !self.is_exposed()
    }

    /// The position after all work so far; `None` if that is known to be complete.
    pub(crate) fn tail(self: &Arc<Self>) -> Result<Option<Position>> {
        if self.looks_idle() {
            return Ok(None);
        }
        self.write(&Call::begin()).tail().map(Some)
    }

    /// Sends any work that is being held back.
    pub(crate) fn flush(self: &Arc<Self>) -> Result<()> {
        self.device().check_usable()?;
        self.send_held();
        Ok(())
    }

    /// Whether all work so far is complete.
    pub(crate) fn is_idle(self: &Arc<Self>) -> Result<bool> {
        self.catch_up(NativeStream::is_idle)
    }

    /// Waits for all work so far.
    pub(crate) fn finish(self: &Arc<Self>) -> Result<()> {
        self.catch_up(|native| native.synchronize().map(|()| true)).map(drop)
    }

    fn catch_up(self: &Arc<Self>, is_done: impl FnOnce(&NativeStream) -> Result<bool>) -> Result<bool> {
        let target = self.submitted();
        self.flush()?;
        if self.has_reached(target) && !self.is_shared() {
            return Ok(true);
        }
        let is_done = is_done(&self.native)?;
        if is_done {
            self.note_reached(target);
        }
        Ok(is_done)
    }

    fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    /// The caller holds the lock, so no atomic addition is needed.
    #[inline]
    fn move_on(&self) {
        self.submitted.store(self.submitted.load(Ordering::Relaxed) + 1, Ordering::Release);
    }

    fn has_reached(&self, position: u64) -> bool {
        self.completed.load(Ordering::Acquire) >= position
    }

    fn note_reached(&self, position: u64) {
        self.completed.fetch_max(position, Ordering::AcqRel);
    }
}
