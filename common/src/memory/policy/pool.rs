//! A pool's rules, its account, and its memory in each location.

use super::Location;
use super::block::{Block, LARGEST_CARVED, Request};
use super::chunks::Chunks;
use super::pages::{GrowthLimit, Pages};
use super::slabs::{Slabs, size_class};
use crate::driver::MemoryKind;

/// A pool grows rather than remaps until it holds a tenth more than the most that it ever needed.
const HEADROOM_DIVISOR: usize = 10;
/// What a pool that adapts keeps at first, and when it is at rest.
const RESTING_BYTES: usize = 32 << 20;
/// A GPU gives a larger allocation whole pages of twice this size, so rounding it up costs nothing.
const LARGEST_UNROUNDED: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PoolId(pub usize);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    /// The most that the pool may take from the driver. It is rounded up to whole chunks and pages.
    pub limit: usize,
    /// The most that it caches.
    pub keep: usize,
    /// Whether it caches, within that, only what the program has lately shown a use for.
    pub adapts: bool,
    /// Larger blocks are the driver's own.
    pub largest_pooled: usize,
    /// The size of a plain allocation that blocks share, and the largest block that does.
    pub chunk_bytes: usize,
    pub largest_carved: usize,
    /// Whether large device blocks lie on mapped pages.
    pub is_paged: bool,
}

/// How much memory a pool holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolUsage {
    /// Bytes taken from the driver.
    pub reserved: usize,
    /// The most that `reserved` has been.
    pub reserved_peak: usize,
    /// Bytes of live blocks, each rounded up to its size class.
    pub used: usize,
    /// The most that `used` has been.
    pub used_peak: usize,
}

/// A pool's memory in one location.
pub(super) struct Heap {
    pub location: Location,
    pub slabs: Slabs,
    pub chunks: Chunks,
    /// Made for the first large block, if the pool is paged.
    pub pages: Option<Pages>,
    /// The device has no virtual memory, or that has failed. Chunks serve instead.
    pub cannot_page: bool,
    /// The last freed block that is no slot, kept whole: programs tend to ask for its size again.
    pub parked: Option<Block>,
    pub reserved: usize,
    pub used: usize,
}

pub(super) struct PoolState {
    pub rules: Rules,
    pub usage: PoolUsage,
    pub heaps: Vec<Heap>,
    /// Bytes that live blocks take up. `usage` leaves their padding out.
    taken: usize,
    /// Bytes of blocks that are freed, but not yet safe to use again.
    pub retired: usize,
    /// Bytes that threads are now asking the driver for.
    pub promised: usize,
    /// The most that live and retired blocks have needed at once.
    peak_need: usize,
    /// What it keeps for now, if it adapts.
    allowance: usize,
    /// Bytes that it has lately given back. If it must ask for them again, it keeps more.
    given_back: usize,
    /// The least and the most that it has lately held beyond its live blocks.
    spare_range: (usize, usize),
    /// It may hold unused memory beyond what it should keep.
    pub overdue: bool,
    /// Its owner is gone, and it goes with its last block.
    pub closed: bool,
}

impl PoolState {
    pub fn new(rules: Rules) -> Self {
        let (usage, heaps) = Default::default();
        Self {
            rules,
            usage,
            heaps,
            taken: 0,
            retired: 0,
            promised: 0,
            peak_need: 0,
            allowance: RESTING_BYTES,
            given_back: 0,
            spare_range: (0, 0),
            overdue: false,
            closed: false,
        }
    }

    pub fn heap_index(&mut self, location: Location) -> usize {
        self.heaps.iter().position(|heap| heap.location == location).unwrap_or_else(|| {
            let (slabs, chunks) = Default::default();
            self.heaps.push(Heap {
                location,
                slabs,
                chunks,
                pages: None,
                cannot_page: false,
                parked: None,
                reserved: 0,
                used: 0,
            });
            self.heaps.len() - 1
        })
    }

    /// Bytes that could serve a block now.
    pub fn cached(&self) -> usize {
        self.usage.reserved - self.taken - self.retired
    }

    /// Bytes in no live block, whether or not work may still touch them.
    fn spare(&self) -> usize {
        self.usage.reserved - self.taken
    }

    /// The most that it should cache now.
    pub fn keep(&self) -> usize {
        if self.rules.adapts { self.allowance.min(self.rules.keep) } else { self.rules.keep }
    }

    /// Whether freed blocks take more than they should. Half is theirs, so that a program which
    /// always frees under running work has the other half to go on with.
    pub fn has_backlog(&self) -> bool {
        self.retired > self.keep() / 2 || (self.retired > 0 && self.spare() > self.keep())
    }

    /// Whether a later `decay` could make it smaller.
    pub fn is_restless(&self) -> bool {
        let has_grown = self.rules.adapts && (self.allowance > RESTING_BYTES || self.given_back > 0);
        has_grown || self.overdue || self.has_backlog()
    }

    /// It is about to ask the driver for that much.
    pub fn note_miss(&mut self, bytes: usize) {
        let regretted = bytes.min(self.given_back);
        self.given_back -= regretted;
        self.allowance = self.allowance.saturating_add(2 * regretted).min(self.rules.keep.max(RESTING_BYTES));
    }

    /// Ends a period: it keeps only what has come and gone during that. True if that is less than before.
    pub fn decay(&mut self) -> bool {
        let (before, spare, (least, most)) = (self.keep(), self.spare(), self.spare_range);
        self.allowance = self.allowance.min(2 * (most - least)).max(RESTING_BYTES);
        (self.given_back, self.spare_range) = (0, (spare, spare));
        self.keep() < before
    }

    pub fn wants_pages(&self, request: &Request) -> bool {
        self.rules.is_paged && request.location.kind == MemoryKind::Device && request.span_bytes() > LARGEST_CARVED
    }

    /// The size of the chunk that a block has to itself; `None` if it shares one.
    pub fn whole_chunk_bytes(&self, request: &Request) -> Option<usize> {
        match request.span_bytes() {
            bytes if bytes <= self.rules.largest_carved => None,
            bytes if bytes <= LARGEST_UNROUNDED => Some(bytes),
            bytes => Some(bytes.next_multiple_of(2 * LARGEST_UNROUNDED)),
        }
    }

    /// How much more it may take from the driver, with its limit rounded up to `unit`.
    pub fn room(&self, unit: usize) -> usize {
        let limit = self.rules.limit.checked_next_multiple_of(unit).unwrap_or(usize::MAX);
        limit.saturating_sub(self.usage.reserved + self.promised)
    }

    pub fn limit(&self, bytes: usize, page: usize, may_wait: bool) -> GrowthLimit {
        let need = self.peak_need.max(self.taken + self.retired + bytes);
        let room = self.room(page);
        GrowthLimit {
            spare: (need + need / HEADROOM_DIVISOR).saturating_sub(self.usage.reserved).min(room),
            room,
            may_wait,
        }
    }

    pub fn note_reserved(&mut self, heap: usize, added: usize, removed: usize) {
        self.heaps[heap].reserved = self.heaps[heap].reserved + added - removed;
        self.usage.reserved = self.usage.reserved + added - removed;
        self.given_back = self.given_back.saturating_add(removed.saturating_sub(added));
        self.usage.reserved_peak = self.usage.reserved_peak.max(self.usage.reserved);
    }

    pub fn note_taken(&mut self, heap: usize, footprint: usize, bytes: usize) {
        self.heaps[heap].used += footprint;
        self.taken += footprint;
        self.usage.used += size_class(bytes).min(footprint);
        self.usage.used_peak = self.usage.used_peak.max(self.usage.used);
        self.peak_need = self.peak_need.max(self.taken + self.retired);
        self.spare_range.0 = self.spare_range.0.min(self.spare());
    }

    pub fn note_retired(&mut self, heap: usize, footprint: usize, bytes: usize) {
        self.heaps[heap].used -= footprint;
        self.taken -= footprint;
        self.usage.used -= size_class(bytes).min(footprint);
        self.retired += footprint;
        self.spare_range.1 = self.spare_range.1.max(self.spare());
    }

    /// Runs a change to a heap's pages, and accounts for what it mapped or gave back.
    pub fn with_pages<T>(&mut self, heap: usize, change: impl FnOnce(&mut Pages) -> T) -> Option<T> {
        let pages = self.heaps[heap].pages.as_mut()?;
        let before = pages.mapped_bytes();
        let outcome = change(pages);
        let after = pages.mapped_bytes();
        self.note_reserved(heap, after, before);
        Some(outcome)
    }
}
