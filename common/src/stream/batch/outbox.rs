//! Where batches leave for the driver.
//!
//! Updating a graph takes the driver longer than gathering took the caller. So a full batch may be
//! *posted*: left here for the timer's thread to send, while the caller gathers the next.

use super::BatchStatus;
use crate::Result;
use crate::base::sync::{MutexGuard, yield_now};
use crate::device::native::OwnedLaunch;
use crate::driver::{Command, Launch};
use crate::stream::Stream;
use crate::stream::replay::ReplayCache;
use crate::stream::stock::LENGTHS;

pub(super) struct Outbox {
    /// A full batch, or spare memory for one.
    posted: Vec<OwnedLaunch>,
    /// The position of the last posted launch, until that is sent.
    posted_end: Option<u64>,
    pub(super) cache: ReplayCache,
    /// The batches in a row that no graph took.
    pub(super) misses: usize,
    /// Whether the last graph ran with most of its nodes as they were.
    was_quick: bool,
}

impl BatchStatus {
    /// The outbox, with nothing posted. The caller holds the stream's lock.
    pub(super) fn empty_outbox(&self, stream: &Stream) -> MutexGuard<'_, Outbox> {
        loop {
            // Sleeping on the lock would leave the timer's thread idle while the caller wakes.
            if let Some(mut outbox) = self.outbox.try_lock() {
                outbox.send_posted(stream);
                return outbox;
            }
            yield_now();
        }
    }
}

impl Outbox {
    pub(super) fn new(cache: ReplayCache) -> Self {
        Self { posted: Vec::new(), posted_end: None, cache, misses: 0, was_quick: false }
    }

    pub(super) fn is_worth_posting(&self) -> bool {
        self.misses == 0 && !self.was_quick
    }

    /// Takes a full batch, and gives memory for the next. Nothing is posted yet.
    pub(super) fn post(&mut self, launches: &mut Vec<OwnedLaunch>, end: u64) {
        std::mem::swap(&mut self.posted, launches);
        self.posted_end = Some(end);
    }

    pub(super) fn send_posted(&mut self, stream: &Stream) {
        let Some(end) = self.posted_end.take() else { return };
        let posted = std::mem::take(&mut self.posted);
        self.send(stream, &posted, end, |launch, _| stream.native.enqueue(&Command::Launch(*launch)));
        self.posted = posted;
    }

    /// Sends launches, the last of which has the position `end`: as graphs, or else through `send_one`.
    pub(super) fn send(
        &mut self,
        stream: &Stream,
        mut launches: &[OwnedLaunch],
        end: u64,
        mut send_one: impl FnMut(&Launch<'_>, u64) -> Result<()>,
    ) {
        let (before, count) = (self.cache.counts, launches.len() as u64);
        while let Some(&length) = LENGTHS.iter().find(|&&length| length <= launches.len()) {
            let row;
            (row, launches) = launches.split_at(length);
            let row_end = end - launches.len() as u64;
            if length == 1 || !self.cache.send_row(stream, row, row_end) {
                for (launch, position) in row.iter().zip(row_end + 1 - length as u64..) {
                    stream.keep_failure(position, send_one(&launch.get(), position));
                }
            }
        }
        if self.cache.counts.replayed > before.replayed {
            self.was_quick = 2 * (self.cache.counts.updated - before.updated) < count;
            self.misses = 0;
        } else {
            self.misses += usize::from(count > 0);
        }
    }
}
