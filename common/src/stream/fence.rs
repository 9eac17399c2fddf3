//! Knowing when all work so far, on the streams of a context, is done.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Position, Stream, StreamId};
use crate::base::sync::Mutex;
use crate::correlation::Call;
use crate::device::native::ended;
use crate::{Result, lifecycle};

/// The streams of one device in one context that may have unfinished work. A stream adds itself when
/// it gets work, and whoever next finds it idle takes it off, so idle queues cost nothing.
#[derive(Default)]
pub(crate) struct BusyList(Mutex<FxHashMap<StreamId, Arc<Stream>>>);

impl BusyList {
    pub(super) fn insert(self: &Arc<Self>, stream: &Arc<Stream>) {
        let mut streams = self.0.lock();
        if streams.is_empty() {
            stream.activity.busy_lists.lock().insert(Arc::as_ptr(self).addr(), Arc::downgrade(self));
        }
        streams.insert(stream.id, stream.clone());
    }

    pub(super) fn remove(&self, stream: &Stream) {
        let mut streams = self.0.lock();
        streams.remove(&stream.id);
        if streams.is_empty() {
            stream.activity.busy_lists.lock().remove(&std::ptr::from_ref(self).addr());
        }
        // Walking a map costs as much as its capacity.
        if streams.capacity() > 64 + 8 * streams.len() {
            streams.shrink_to_fit();
        }
    }

    /// Waits for all work so far. It needs no new native event, so it works when memory has run out.
    pub(crate) fn drain(&self) -> Result<()> {
        lifecycle::check_not_forked()?;
        self.streams()
            .iter()
            .try_for_each(|stream| ended(stream.drain().or_else(|_| stream.drain()).map(|()| true)).map(drop))
    }

    pub(super) fn streams(&self) -> SmallVec<[Arc<Stream>; 8]> {
        let mut streams: SmallVec<[Arc<Stream>; 8]> = self.0.lock().values().cloned().collect();
        streams.sort_unstable_by_key(|stream| stream.id);
        streams
    }
}

/// How far the streams that had unfinished work had come at some moment.
///
/// Making or polling one waits for no stream's lock, whose holder may be blocked on a full queue.
#[derive(Clone, Default)]
pub(crate) struct Fence(Option<Arc<[Point]>>);

struct Point {
    stream: Arc<Stream>,
    /// It is never reached on a stream whose other users may have added work.
    submitted: u64,
    /// A position no earlier than that, from the first time that the stream's lock could be had.
    position: OnceLock<Position>,
}

impl Point {
    fn is_reached(&self) -> bool {
        self.stream.has_reached(self.submitted)
    }

    fn try_position(&self) -> Option<&Position> {
        if self.position.get().is_none() {
            _ = self.position.set(self.stream.try_write()?.fence_position().ok()??);
        }
        self.position.get()
    }

    fn is_complete(&self) -> Result<bool> {
        if self.is_reached() {
            return Ok(true);
        }
        match self.try_position() {
            Some(position) => ended(position.poll()),
            // On a lost device there is no new position.
            None => {
                Ok(self.stream.poll() && (!self.stream.is_exposed() || self.stream.device().check_usable().is_err()))
            }
        }
    }

    fn wait(&self) -> Result<()> {
        let waited = match self.try_position() {
            _ if self.is_reached() => Ok(()),
            Some(position) => position.wait(),
            None => self.stream.drain(),
        };
        ended(waited.map(|()| true)).map(drop)
    }
}

impl Fence {
    /// The end of all work so far on these lists.
    pub(crate) fn over<'a>(lists: impl Iterator<Item = &'a BusyList>) -> Self {
        let mut points = Vec::new();
        for stream in lists.flat_map(BusyList::streams) {
            if stream.looks_idle() {
                _ = stream.try_write().map(|mut writer| writer.unlist_if_idle());
                continue;
            }
            let submitted = if stream.is_exposed() { u64::MAX } else { stream.submitted() };
            let point = Point { stream, submitted, position: OnceLock::new() };
            // Taken later, it might cover later work too.
            point.try_position();
            points.push(point);
        }
        Self((!points.is_empty()).then(|| points.into()))
    }

    /// The fence of one position on a stream.
    pub(crate) fn at(stream: &Arc<Stream>, position: Position) -> Self {
        Self(Some(Arc::new([Point {
            stream: stream.clone(),
            submitted: position.mark.position,
            position: position.into(),
        }])))
    }

    /// Whether there was no such work.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Positions for a stream to wait for. The caller holds no stream's lock.
    pub(crate) fn positions(&self) -> Result<SmallVec<[Position; 2]>> {
        let position = |point: &Point| match point.position.get() {
            Some(position) => Ok(Some(position.clone())),
            None => point.stream.write(&Call::begin()).fence_position(),
        };
        self.points().iter().filter_map(|point| position(point).transpose()).collect()
    }

    /// Whether that work has ended.
    pub(crate) fn is_complete(&self) -> bool {
        self.points().iter().all(|point| point.is_complete().unwrap_or(false))
    }

    /// Blocks until that work has ended. The caller holds no stream's lock.
    pub(crate) fn wait(&self) -> Result<()> {
        self.points().iter().try_for_each(Point::wait)
    }

    fn points(&self) -> &[Point] {
        self.0.as_deref().unwrap_or_default()
    }
}
