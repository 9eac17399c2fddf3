//! A point in a stream.

use std::sync::Arc;

use super::mark::Mark;
use super::{Stream, StreamId};
use crate::base::sync::yield_now;
use crate::device::native::{NativeEvent, NativeStream};
use crate::handle::Handle;
use crate::{Result, ensure, error};

/// When a command passed each stage, in nanoseconds on [`clock::now`](crate::clock::now)'s clock.
/// Always `queued <= submitted <= started < ended`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Times {
    /// The API call began.
    pub queued: u64,
    /// The driver was given it.
    pub submitted: u64,
    /// The device began it.
    pub started: u64,
    /// The device ended it.
    pub ended: u64,
}

/// The moment when a stream has run everything up to some command.
#[derive(Clone)]
pub(crate) struct Position {
    /// `None` for an imported event, whose stream we do not know.
    stream: Option<Arc<Stream>>,
    pub(super) mark: Handle<Mark>,
}

impl Position {
    pub(super) fn new(stream: &Arc<Stream>, mark: Handle<Mark>) -> Self {
        Self { stream: Some(stream.clone()), mark }
    }

    pub(crate) fn foreign(event: NativeEvent) -> Self {
        Self { stream: None, mark: Mark::foreign(event) }
    }

    pub(crate) fn is_on(&self, stream: &Arc<Stream>) -> bool {
        self.stream.as_ref().is_some_and(|own| Arc::ptr_eq(own, stream))
    }

    /// Whether nothing has followed it on that stream.
    pub(crate) fn is_end_of(&self, stream: &Arc<Stream>) -> bool {
        self.is_on(stream) && stream.submitted() == self.mark.position
    }

    /// Its stream and how far along that it lies.
    pub(crate) fn place(&self) -> Option<(StreamId, u64)> {
        self.stream.as_ref().map(|stream| (stream.id, self.mark.position))
    }

    /// Whether it is known to be complete. It makes no driver call.
    #[inline]
    pub(crate) fn looks_complete(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.has_reached(self.mark.position)) && !self.mark.is_captured()
    }

    /// Whether it is complete.
    pub(crate) fn is_complete(&self) -> Result<bool> {
        if self.looks_complete() || self.mark.is_captured() {
            return self.event().device().check_usable().map(|()| true);
        }
        let is_complete = self.ask(NativeEvent::is_complete, NativeStream::is_idle)?;
        if let Some(stream) = self.stream.as_ref().filter(|_| is_complete) {
            stream.note_reached(self.mark.position);
        }
        Ok(is_complete)
    }

    /// The same, but it neither waits for the stream's lock nor sends launches. It may say no for too long.
    pub(super) fn poll(&self) -> Result<bool> {
        if let Some(stream) = self.stream.as_ref().filter(|_| !self.mark.is_recorded() && !self.looks_complete()) {
            let Some(_state) = stream.state.try_lock().filter(|_| !stream.holds_launches()) else { return Ok(false) };
            if self.mark.record(&stream.native).is_err() {
                return stream.native.is_idle();
            }
        }
        self.is_complete()
    }

    /// Blocks until it is complete.
    pub(crate) fn wait(&self) -> Result<()> {
        let is_waited = self.stream.as_ref().is_some_and(|stream| stream.has_waited(self.mark.position));
        if is_waited || self.mark.is_captured() {
            return self.event().device().make_current().map(drop);
        }
        self.ask(NativeEvent::synchronize, NativeStream::synchronize)?;
        if let Some(stream) = &self.stream {
            stream.note_waited(self.mark.position);
        }
        Ok(())
    }

    /// Fails if its command is or follows a gathered launch that the driver refused.
    #[inline]
    pub(crate) fn outcome(&self) -> Result<()> {
        self.stream.as_ref().map_or(Ok(()), |stream| stream.outcome_at(self.mark.position))
    }

    /// Makes it ready for `stream` to wait for. The caller holds no stream's lock.
    #[inline]
    pub(crate) fn prepare_for(&self, stream: &Arc<Stream>) -> Result<()> {
        if self.is_on(stream) || self.looks_complete() { Ok(()) } else { self.attach().map(drop) }
    }

    /// Its native event, recorded now if need be. The caller holds no stream's lock.
    pub(crate) fn attach(&self) -> Result<&NativeEvent> {
        while let Some(stream) = self.stream.as_ref().filter(|_| !self.mark.is_recorded()) {
            stream.device().check_usable()?;
            // The lock's holder records this mark before it appends anything, and may then block
            // for long. So we watch the mark rather than queue for the lock.
            match stream.state.try_lock() {
                Some(mut state) => {
                    state.send_gathered(stream);
                    self.mark.record(&stream.native)?;
                }
                None => yield_now(),
            }
        }
        Ok(self.event())
    }

    pub(super) fn event(&self) -> &NativeEvent {
        &self.mark.end
    }

    /// Whether a timed command has begun to run. False for an untimed one.
    pub(crate) fn has_started(&self) -> Result<bool> {
        self.mark.timing.as_ref().map_or(Ok(false), |timing| timing.start.is_complete())
    }

    /// When a timed command was queued and submitted. It does not wait.
    pub(crate) fn host_times(&self) -> Option<(u64, u64)> {
        self.mark.timing.as_ref().map(|timing| (timing.queued, timing.submitted))
    }

    /// Waits for a timed command, and returns its times.
    pub(crate) fn times(&self) -> Result<Times> {
        let timing =
            self.mark.timing.as_ref().ok_or_else(|| error!(ProfilingUnavailable, "the command was not timed"))?;
        ensure!(!self.mark.is_captured(), ProfilingUnavailable, "the command was captured into a graph, not run");
        self.wait()?;
        if let Some(times) = timing.times.get() {
            return Ok(*times);
        }
        let (started, ended) = timing.start.clock().span(&timing.anchor, &timing.start, &self.mark.end)?;
        let started = started.max(timing.submitted);
        let times =
            Times { queued: timing.queued, submitted: timing.submitted, started, ended: ended.max(started + 1) };
        Ok(*timing.times.get_or_init(|| times))
    }

    /// Asks its event. If that cannot be recorded, as on a lost device, nothing has followed the
    /// position, and the stream answers for it.
    fn ask<T>(&self, event: fn(&NativeEvent) -> Result<T>, stream: fn(&NativeStream) -> Result<T>) -> Result<T> {
        match (self.attach(), &self.stream) {
            (Ok(attached), _) => event(attached),
            (Err(_), Some(own)) if !own.native.is_borrowed() => stream(&own.native),
            (Err(error), _) => Err(error),
        }
    }
}
