//! Marks: the native events behind positions, and their recycling.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::base::sync::Mutex;
use crate::base::sync::atomic::{AtomicBool, Ordering};
use crate::clock::{Anchor, Clock};
use crate::device::native::{NativeEvent, NativeStream};
use crate::handle::{Handle, Object};
use crate::stream::Times;
use crate::{Device, Result};

/// How many past marks a stream watches, to reuse those that nobody holds any more.
const WATCHED_MARKS: usize = if cfg!(loom) { 1 } else { 16 };
/// How many unused native events of each sort a device keeps.
const POOLED_EVENTS: usize = 4096;

/// One device's unused native events, and the clock of its timed ones.
pub(crate) struct EventPool {
    pub(super) clock: Clock,
    device: Device,
    /// Untimed ones, then timed ones.
    unused: Mutex<[Vec<NativeEvent>; 2]>,
}

impl EventPool {
    pub(crate) fn new(device: &Device) -> Arc<Self> {
        Arc::new(Self { clock: Clock::new(device), device: device.clone(), unused: Mutex::default() })
    }

    pub(crate) fn take(self: &Arc<Self>, timed: bool) -> Result<PooledEvent> {
        let unused = self.unused.lock()[usize::from(timed)].pop();
        let event = unused.map_or_else(|| NativeEvent::new(&self.device, timed), Ok)?;
        Ok(PooledEvent { event: Some(event), timed, pool: Some(self.clone()) })
    }
}

/// A native event that goes back to its pool when dropped.
pub(crate) struct PooledEvent {
    event: Option<NativeEvent>,
    timed: bool,
    pool: Option<Arc<EventPool>>,
}

impl PooledEvent {
    pub(crate) fn clock(&self) -> &Clock {
        &self.pool.as_ref().expect("only an imported event has no pool, and it is not timed").clock
    }
}

impl Deref for PooledEvent {
    type Target = NativeEvent;

    fn deref(&self) -> &NativeEvent {
        self.event.as_ref().expect("it is taken only on drop")
    }
}

impl Drop for PooledEvent {
    fn drop(&mut self) {
        let Some(pool) = &self.pool else { return };
        let unused = &mut pool.unused.lock()[usize::from(self.timed)];
        if unused.len() < POOLED_EVENTS {
            unused.extend(self.event.take());
        }
    }
}

/// A native event and the stream position that it stands for. Only its sole holder changes it.
pub(super) struct Mark {
    pub(super) position: u64,
    pub(super) end: PooledEvent,
    /// Set under the stream's lock.
    is_recorded: AtomicBool,
    /// It was recorded into another library's capture, where it orders nodes and never completes.
    pub(super) is_captured: AtomicBool,
    pub(super) timing: Option<Timing>,
}

pub(super) struct Timing {
    pub(super) start: PooledEvent,
    pub(super) anchor: Anchor,
    pub(super) queued: u64,
    pub(super) submitted: u64,
    /// Kept from the first query, so that later anchors cannot change the answer.
    pub(super) times: OnceLock<Times>,
}

impl Object for Mark {
    const TAG: [u8; 4] = *b"mark";
    const NAME: &'static str = "mark";
}

impl Mark {
    /// A mark for an event that someone else records.
    pub(super) fn foreign(event: NativeEvent) -> Handle<Self> {
        let end = PooledEvent { event: Some(event), timed: false, pool: None };
        let mark = Self::new(0, end, None);
        mark.is_recorded.store(true, Ordering::Relaxed);
        mark
    }

    fn new(position: u64, end: PooledEvent, timing: Option<Timing>) -> Handle<Self> {
        Handle::wrap(Self {
            position,
            end,
            is_recorded: AtomicBool::new(false),
            is_captured: AtomicBool::new(false),
            timing,
        })
    }

    #[inline]
    pub(super) fn is_captured(&self) -> bool {
        self.is_captured.load(Ordering::Acquire)
    }

    pub(super) fn is_recorded(&self) -> bool {
        self.is_recorded.load(Ordering::Acquire)
    }

    /// The caller holds the stream's lock, and has appended nothing since this position.
    pub(super) fn record(&self, stream: &NativeStream) -> Result<()> {
        if !self.is_recorded() {
            stream.record(&self.end)?;
            self.is_recorded.store(true, Ordering::Release);
        }
        Ok(())
    }
}

/// The timed beginning of a command, which waits for its end.
pub(crate) struct Start(pub(super) Handle<Mark>);

/// A stream's marks.
pub(super) struct Marks {
    pub(super) events: Arc<EventPool>,
    /// The mark of the present position, if one was asked for. Only this one and a batch's can be unrecorded.
    pub(super) last: Option<Handle<Mark>>,
    /// Past marks, oldest first: untimed ones, then timed ones.
    past: [VecDeque<Handle<Mark>>; 2],
}

impl Marks {
    pub(super) fn new(events: Arc<EventPool>) -> Self {
        Self { events, last: None, past: Default::default() }
    }

    /// Closes the present position, recording its mark if anyone still holds it.
    #[inline]
    pub(super) fn close(&mut self, stream: &NativeStream) -> Result<()> {
        let is_held = self.last.as_ref().is_some_and(|mark| mark.reference_count() > 1);
        if let Some(mark) = self.last.as_ref().filter(|_| is_held) {
            mark.record(stream)?;
        }
        if let Some(mark) = self.last.take() {
            self.keep(mark);
        }
        Ok(())
    }

    /// Closes the present position of a batch. If anyone holds its mark, recording it falls to the caller.
    #[inline]
    pub(super) fn close_unrecorded(&mut self) -> Option<Handle<Mark>> {
        let mark = self.last.take()?;
        if mark.reference_count() > 1 {
            return Some(mark);
        }
        self.keep(mark);
        None
    }

    /// Keeps a past mark for reuse.
    #[inline]
    pub(super) fn keep(&mut self, mark: Handle<Mark>) {
        let past = &mut self.past[usize::from(mark.timing.is_some())];
        if mark.reference_count() > 1 { past.push_back(mark) } else { past.push_front(mark) }
    }

    /// An unrecorded mark for `position` that nobody else holds.
    #[inline]
    pub(super) fn untimed(&mut self, position: u64) -> Result<Handle<Mark>> {
        if let Some(mark) = self.reuse(false, |mark| mark.position = position) {
            return Ok(mark);
        }
        let end = self.events.take(false)?;
        Ok(Mark::new(position, end, None))
    }

    /// The same, with a start event. Its position is set when its command ends.
    pub(super) fn timed(&mut self, anchor: Anchor, queued: u64, submitted: u64) -> Result<Handle<Mark>> {
        let reused = self.reuse(true, |mark| {
            if let Some(timing) = &mut mark.timing {
                (timing.anchor, timing.queued, timing.submitted) = (anchor.clone(), queued, submitted);
                timing.times.take();
            }
        });
        if let Some(mark) = reused {
            return Ok(mark);
        }
        let timing = Some(Timing { start: self.events.take(true)?, anchor, queued, submitted, times: OnceLock::new() });
        Ok(Mark::new(0, self.events.take(true)?, timing))
    }

    #[inline]
    fn reuse(&mut self, timed: bool, renew: impl FnOnce(&mut Mark)) -> Option<Handle<Mark>> {
        let past = &mut self.past[usize::from(timed)];
        if let Some(mark) = past.front_mut()?.get_mut() {
            mark.is_recorded.store(false, Ordering::Relaxed);
            mark.is_captured.store(false, Ordering::Relaxed);
            renew(mark);
            return past.pop_front();
        }
        if past.len() >= WATCHED_MARKS {
            // Its last holder will hand its events to the pool.
            past.pop_front();
        }
        None
    }
}
