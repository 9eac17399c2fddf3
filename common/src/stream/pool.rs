//! Streams that outlive their queues, since making one costs more than a launch.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Activity, Budget, BusyList, EventPool, Stream};
use crate::Result;
use crate::base::sync::Mutex;
use crate::base::sync::atomic::Ordering;
use crate::clock::Clock;
use crate::correlation::Call;
use crate::device::native::NativeStream;
use crate::driver::Priority;

/// How many unused streams a device keeps. Busy ones beyond that stay until they drain.
const KEPT_STREAMS: usize = if cfg!(loom) { 1 } else { 32 };
/// How many unused streams one request looks at.
const SEARCHED_STREAMS: usize = 8;

/// What a stream is created with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct StreamKind {
    pub(crate) priority: Priority,
    pub(crate) joins_default: bool,
}

/// One device's streams within a context.
pub(crate) struct StreamPool {
    pub(super) events: Arc<EventPool>,
    pub(super) budget: Arc<Budget>,
    pub(super) busy_list: Arc<BusyList>,
    /// Oldest first.
    unused: Mutex<VecDeque<Arc<Stream>>>,
    pub(super) activity: Arc<Activity>,
}

impl StreamPool {
    pub(crate) fn new(activity: Arc<Activity>) -> Self {
        Self {
            events: EventPool::new(activity.device()),
            budget: Budget::new(&activity),
            busy_list: Arc::default(),
            unused: Mutex::default(),
            activity,
        }
    }

    pub(crate) fn activity(&self) -> &Arc<Activity> {
        &self.activity
    }

    pub(crate) fn busy_list(&self) -> &BusyList {
        &self.busy_list
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.events.clock
    }

    pub(crate) fn limit_launch_graphs(&self, most: usize) {
        self.budget.set_limit(&self.activity, most);
    }

    /// An idle stream. One that still runs a past queue's work would hold the new queue up.
    pub(crate) fn take(&self, kind: StreamKind) -> Result<Arc<Stream>> {
        let device = self.activity.device();
        device.check_usable()?;
        let mut unused = self.unused.lock();
        let suits = |stream: &Arc<Stream>| stream.kind == Some(kind);
        let newest_idle =
            (0..unused.len()).rev().take(SEARCHED_STREAMS).find(|&i| suits(&unused[i]) && unused[i].looks_idle());
        if let Some(stream) = newest_idle.and_then(|index| unused.remove(index)) {
            return Ok(stream);
        }
        let oldest = unused.iter().take(SEARCHED_STREAMS).position(suits).and_then(|index| unused.remove(index));
        drop(unused);
        if let Some(stream) = oldest {
            if has_drained(&stream) {
                return Ok(stream);
            }
            self.unused.lock().push_back(stream);
        }
        Ok(Stream::new(NativeStream::new(device, kind.priority, kind.joins_default)?, Some(kind), self))
    }

    /// Lends a stream for work of the core's own.
    pub(crate) fn lend(&self, work: impl FnOnce(&Arc<Stream>) -> Result<()>) -> Result<()> {
        self.activity.device().note_use();
        let stream = self.take(StreamKind::default())?;
        let outcome = work(&stream);
        self.give_back(stream);
        outcome
    }

    /// Wraps a stream that was made outside urox.
    pub(crate) fn import(&self, native: NativeStream) -> Result<Arc<Stream>> {
        let stream = Stream::new(native, None, self);
        stream.expose()?;
        Ok(stream)
    }

    /// Takes back a stream whose queue is gone. Its work runs on.
    pub(crate) fn give_back(&self, stream: Arc<Stream>) {
        _ = stream.flush();
        // A stream that is still being captured stays exposed, and so serves no other queue.
        if stream.is_exposed() && !stream.is_captured() {
            // The native handle was valid only while the queue lived: one last position covers it.
            let mut writer = stream.write(&Call::begin());
            _ = writer.advance();
            stream.is_exposed.store(false, Ordering::Release);
        }
        let mut unused = self.unused.lock();
        unused.push_back(stream);
        // Two at a time, so that a backlog of busy streams shrinks once they drain.
        let excess = unused.len().saturating_sub(KEPT_STREAMS).min(2);
        let oldest: Vec<_> = unused.drain(..excess).collect();
        drop(unused);
        for stream in oldest {
            if !(has_drained(&stream) && stream.write(&Call::begin()).unlist_if_idle()) {
                self.unused.lock().push_back(stream);
            }
        }
    }
}

impl Drop for StreamPool {
    fn drop(&mut self) {
        self.activity.busy_lists.lock().remove(&Arc::as_ptr(&self.busy_list).addr());
    }
}

fn has_drained(stream: &Arc<Stream>) -> bool {
    !stream.is_exposed() && stream.poll()
}
