//! Batched submission: a burst of launches is gathered, and sent as one run of a cached graph.
//!
//! 1. A gathered launch has its position like any other, so only the driver sees a difference.
//! 2. Whatever else touches the native stream sends the gathered launches first.
//! 3. A position that is still held when they are sent cuts them in two, and is recorded there.
//! 4. A stream that holds launches is watched by the timer. Both facts change under its lock.
//! 5. Posted launches count as held until the lock's holder has emptied the outbox. They are the
//!    only ones that are appended without that lock. The outbox is locked after the stream.

mod outbox;
mod timer;

use std::sync::Arc;

use super::mark::Mark;
use super::replay::{ReplayCache, suits_a_graph};
use super::{State, Stream};
use crate::base::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use crate::base::sync::{Mutex, yield_now};
use crate::base::time;
use crate::device::native::OwnedLaunch;
use crate::driver::Launch;
use crate::handle::Handle;
use crate::{Error, Result, log};
use outbox::Outbox;

/// The first launches of a burst go at once, so the device has work while the rest are gathered.
const LEADING_LAUNCHES: u32 = if cfg!(loom) { 1 } else { 2 };
/// A SYCL program gathers this many before the timer comes, which would cut rows to any length.
const MOST_LAUNCHES: usize = if cfg!(loom) { 3 } else { 48 };
/// After this many batches in a row that no graph took, gathering rests for `REST` launches.
const MOST_MISSES: usize = 128;
const REST: u32 = 32 * 1024;
const NOTHING_HELD: u64 = u64::MAX;

/// What batching has done on a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BatchCounts {
    /// Launches that were held back.
    pub gathered: u64,
    /// Those of them that ran as nodes of a graph.
    pub replayed: u64,
    /// Those of them whose node had to be changed.
    pub updated: u64,
    /// Graphs that its stream has taken.
    pub graphs: u64,
}

/// What other threads may ask about a stream's batch without its lock. It changes under that lock,
/// but for the outbox.
pub(super) struct BatchStatus {
    /// No launch before this position is held.
    from: AtomicU64,
    /// When the latest batch began.
    since: AtomicU64,
    /// How long a launch may be held, in nanoseconds. A pause of half as long ends a burst.
    delay: AtomicU64,
    has_failure: AtomicBool,
    /// A leaf lock.
    failures: Mutex<Vec<Failure>>,
    outbox: Mutex<Outbox>,
}

/// A gathered launch that the driver refused. It fails the positions from its own to the last one
/// that was given out before anyone was told.
struct Failure {
    from: u64,
    /// `None` until it is reported.
    to: Option<u64>,
    error: Error,
}

impl BatchStatus {
    pub(super) fn new(cache: ReplayCache) -> Self {
        Self {
            from: AtomicU64::new(NOTHING_HELD),
            since: AtomicU64::new(0),
            delay: AtomicU64::new(timer::DELAY),
            has_failure: AtomicBool::new(false),
            failures: Mutex::default(),
            outbox: Mutex::new(Outbox::new(cache)),
        }
    }
}

#[derive(Default)]
pub(super) struct Batch {
    is_on: bool,
    is_watched: bool,
    has_posted: bool,
    /// The first `count` are gathered. The rest are there for their memory.
    launches: Vec<OwnedLaunch>,
    count: usize,
    /// The marks that were held when the next launch came, in order.
    marks: Vec<Handle<Mark>>,
    /// The launches of the present burst so far, the position of its last, and when its last batch began or went.
    burst: u32,
    burst_end: u64,
    burst_time: u64,
    rest: u32,
    gathered: u64,
}

impl Batch {
    #[inline]
    fn holds_launches(&self) -> bool {
        self.count > 0 || self.has_posted
    }

    /// Notes a launch, and says whether it is far enough into a burst to be gathered.
    #[inline]
    fn continues_burst(&mut self, stream: &Stream) -> bool {
        let position = stream.submitted();
        let burst_end = std::mem::replace(&mut self.burst_end, position + 1);
        if self.count > 0 {
            return true;
        }
        if self.rest > 0 {
            self.rest -= 1;
            return false;
        }
        let now = time::now();
        let pause = now - std::mem::replace(&mut self.burst_time, now);
        let follows_closely = position == burst_end && pause <= stream.held.delay.load(Ordering::Relaxed) / 2;
        self.burst = if follows_closely && !stream.has_reached(position) { self.burst.saturating_add(1) } else { 1 };
        self.burst > LEADING_LAUNCHES
    }
}

impl State {
    /// Takes a launch into the batch, at the next position, if it is part of a burst.
    #[inline(always)]
    pub(super) fn gather(&mut self, stream: &Arc<Stream>, launch: &Launch<'_>) -> Result<bool> {
        if self.batch.as_ref().is_some_and(|batch| batch.is_on) { self.try_gather(stream, launch) } else { Ok(false) }
    }

    fn try_gather(&mut self, stream: &Arc<Stream>, launch: &Launch<'_>) -> Result<bool> {
        if self.batch.as_ref().is_some_and(|batch| batch.count == MOST_LAUNCHES) {
            self.send_full_batch(stream);
        }
        let Some(batch) = self.batch.as_deref_mut() else { return Ok(false) };
        if !suits_a_graph(stream, launch) || !batch.continues_burst(stream) {
            return Ok(false);
        }
        // The launch's own driver call would have done this.
        stream.device().make_current()?;
        if batch.count == 0 {
            // The burst's last launch is unfinished, so the stream is on the busy list already.
            if !self.is_listed || timer::has_stopped() || !(batch.is_watched || timer::watch(stream)) {
                return Ok(false);
            }
            batch.is_watched = true;
            stream.held.since.store(batch.burst_time, Ordering::Relaxed);
        }
        if batch.holds_launches() {
            batch.marks.extend(self.marks.close_unrecorded());
        } else {
            self.marks.close(&stream.native)?;
            stream.held.from.store(stream.submitted() + 1, Ordering::Release);
        }
        match batch.launches.get_mut(batch.count) {
            Some(spare) => spare.set(launch),
            None => batch.launches.push(OwnedLaunch::new(launch)),
        }
        batch.count += 1;
        batch.gathered += 1;
        let previous = stream.submitted();
        stream.move_on();
        // A caller who keeps only its latest event still has the previous launch's, which would cut
        // the batch. So that batch waits for the next launch.
        if batch.count == MOST_LAUNCHES && batch.marks.last().is_none_or(|mark| mark.position != previous) {
            self.send_full_batch(stream);
        }
        Ok(true)
    }

    fn send_full_batch(&mut self, stream: &Stream) {
        if !self.post_batch(stream) {
            self.send_batch(stream);
        }
        // The time in the driver was no pause of the caller's.
        if let Some(batch) = &mut self.batch {
            batch.burst_time = time::now();
        }
    }

    /// Leaves a full batch to the timer's thread, unless it must be cut or is quickly sent.
    fn post_batch(&mut self, stream: &Stream) -> bool {
        let Some(batch) = self.batch.as_deref_mut() else { return false };
        let mut outbox = stream.held.empty_outbox(stream);
        if !outbox.is_worth_posting() || batch.marks.iter().any(|mark| mark.reference_count() > 1) {
            return false;
        }
        outbox.post(&mut batch.launches, stream.submitted());
        drop(outbox);
        timer::note_post();
        batch.marks.drain(..).for_each(|mark| self.marks.keep(mark));
        (batch.count, batch.has_posted) = (0, true);
        true
    }

    /// Sends what is gathered. A failure is kept for [`Stream::report_failure`].
    #[inline]
    pub(super) fn send_gathered(&mut self, stream: &Stream) {
        if self.batch.as_ref().is_some_and(|batch| batch.holds_launches()) {
            self.send_batch(stream);
        }
    }

    fn send_batch(&mut self, stream: &Stream) {
        let Some(batch) = self.batch.as_deref_mut() else { return };
        let (count, end) = (std::mem::take(&mut batch.count), stream.submitted());
        let (mut outbox, mut sent) = (stream.held.empty_outbox(stream), 0);
        let mut send_up_to = |position: u64| {
            let part = sent..count - (end - position) as usize;
            sent = part.end;
            outbox.send(stream, &batch.launches[part], position, |launch, at| self.replays.send(stream, launch, at));
        };
        for mark in batch.marks.drain(..) {
            if mark.reference_count() > 1 {
                send_up_to(mark.position);
                stream.keep_failure(mark.position, mark.record(&stream.native));
            }
            self.marks.keep(mark);
        }
        send_up_to(end);
        if outbox.misses >= MOST_MISSES {
            (outbox.misses, batch.rest) = (0, REST);
        }
        batch.has_posted = false;
        stream.held.from.store(NOTHING_HELD, Ordering::Release);
    }
}

impl Stream {
    /// Turns batching on or off for a queue that takes the stream or gives it back. Its graphs stay.
    pub(crate) fn set_batching(&self, is_on: bool) {
        let mut state = self.state.lock();
        state.send_gathered(self);
        let batch = state.batch.get_or_insert_default();
        (batch.is_on, batch.burst, batch.rest, batch.gathered) = (is_on, 0, 0, 0);
        let mut outbox = self.held.empty_outbox(self);
        (outbox.misses, outbox.cache.counts) = Default::default();
        self.set_batch_delay(timer::DELAY);
        drop((outbox, state));
        if let Err(error) = self.report_failure() {
            log!(Error, "a gathered launch failed: {error}");
        }
        self.held.failures.lock().clear();
        self.held.has_failure.store(false, Ordering::Release);
    }

    pub(crate) fn set_batch_delay(&self, nanos: u64) {
        self.held.delay.store(nanos.max(timer::DELAY), Ordering::Relaxed);
    }

    pub(crate) fn batch_counts(&self) -> BatchCounts {
        let state = self.state.lock();
        let gathered = state.batch.as_ref().map_or(0, |batch| batch.gathered);
        BatchCounts { gathered, ..self.held.empty_outbox(self).cache.counts }
    }

    pub(super) fn holds_launches(&self) -> bool {
        self.held.from.load(Ordering::Acquire) != NOTHING_HELD
    }

    /// Sends the launches gathered so far. The caller holds no stream's lock.
    #[inline]
    pub(super) fn send_held(&self) {
        let target = self.submitted();
        // The lock's holder sends them before anything else, and may then block for long.
        while self.held.from.load(Ordering::Acquire) <= target && !self.try_flush() {
            yield_now();
        }
    }

    /// Sends the gathered launches. False if another thread has the lock, and has yet to.
    pub(super) fn try_flush(&self) -> bool {
        !self.holds_launches() || self.state.try_lock().map(|mut state| state.send_gathered(self)).is_some()
    }

    /// Fails, once, if the driver refused a gathered launch.
    #[inline]
    pub(crate) fn report_failure(&self) -> Result<()> {
        self.find_failure(|failure| failure.to.is_none())
    }

    /// Fails, every time, if the command at `position` is or follows a launch that the driver refused.
    #[inline]
    pub(super) fn outcome_at(&self, position: u64) -> Result<()> {
        self.find_failure(|failure| (failure.from..=failure.to.unwrap_or(u64::MAX)).contains(&position))
    }

    #[inline]
    fn find_failure(&self, is_it: impl Fn(&Failure) -> bool) -> Result<()> {
        if !self.held.has_failure.load(Ordering::Acquire) {
            return Ok(());
        }
        let mut failures = self.held.failures.lock();
        let Some(failure) = failures.iter_mut().rev().find(|failure| is_it(failure)) else { return Ok(()) };
        failure.to.get_or_insert(self.submitted());
        Err(failure.error.clone())
    }

    fn keep_failure(&self, position: u64, outcome: Result<()>) {
        // A lost device fails every later call by itself.
        if let Some(error) = outcome.err().filter(|_| self.device().check_usable().is_ok()) {
            let mut failures = self.held.failures.lock();
            if failures.last().is_none_or(|last| last.to.is_some()) {
                failures.push(Failure { from: position, to: None, error });
            }
            self.held.has_failure.store(true, Ordering::Release);
        }
    }
}
