//! Blocks carved from reserved address space, whose free pages move to where they are needed.
//!
//! Drivers charge for each piece of physical memory, whatever its size, and map a piece only whole.
//! So pages are created in *extents* of about an eighth of the block that needs them, and an extent
//! moves, or goes back, once no block touches it.
//!
//! Unmapping may wait for the whole device. So an extent that moves or goes back leaves its old
//! mapping standing, as a *stale* one that no block uses, until a [`Sweep`] is made without any lock.

use std::collections::BTreeMap;

use super::Storage;
use super::ranges::{Ranges, Span};
use crate::Result;
use crate::driver::{Address, DeviceId, RawPages};

const EXTENTS_PER_BLOCK: usize = 8;
const SMALLEST_RESERVATION: usize = 1 << 30;
/// How many free spans are tried before a block gets pages of its own.
const CANDIDATES: usize = 8;
/// No extent moves while stale mappings cover this many times the pages.
const MOST_STALE: usize = 16;

#[derive(Clone, Copy)]
struct Extent {
    span: Span,
    pages: RawPages,
}

/// How much new physical memory a block may take.
#[derive(Clone, Copy)]
pub(super) struct GrowthLimit {
    /// So much may be added although free pages lie elsewhere, since moving them costs more.
    pub spare: usize,
    /// No more may be added at all.
    pub room: usize,
    /// Whether it may wait for the device, to unmap.
    pub may_wait: bool,
}

/// What is to go back to the driver.
pub(super) struct Sweep {
    device: DeviceId,
    stale: Vec<Span>,
    doomed: Vec<RawPages>,
    reservations: BTreeMap<Address, usize>,
}

impl Sweep {
    /// Returns the spans that are holes again. One that the driver would not unmap is never used again.
    pub fn run(mut self, storage: &dyn Storage) -> Vec<Span> {
        self.stale.retain(|span| storage.unmap(self.device, span.start, span.bytes));
        self.doomed.into_iter().for_each(|pages| storage.destroy(pages));
        self.reservations.into_iter().for_each(|(base, bytes)| storage.unreserve(self.device, base, bytes));
        self.stale
    }
}

/// How an attempt to make room for a block has ended.
pub(super) enum Assembly {
    Done(Span),
    /// It is to be made again after a sweep.
    Traded,
    NoRoom,
}

pub(super) struct Pages {
    /// Mapped, and in no block.
    pub free: Ranges,
    /// Reserved, and not mapped.
    holes: Ranges,
    extents: BTreeMap<Address, Extent>,
    stale: Vec<Span>,
    /// Pages that have only stale mappings.
    doomed: Vec<RawPages>,
    /// The sweeps under way.
    sweeps: usize,
    reservations: BTreeMap<Address, usize>,
    device: DeviceId,
    page: usize,
    mapped: usize,
}

impl Pages {
    pub fn new(device: DeviceId, page: usize) -> Self {
        let (free, holes, extents, stale, doomed, reservations) = Default::default();
        Self { free, holes, extents, stale, doomed, sweeps: 0, reservations, device, page, mapped: 0 }
    }

    pub fn page_bytes(&self) -> usize {
        self.page
    }

    pub fn has_stale(&self) -> bool {
        !self.stale.is_empty() || !self.doomed.is_empty()
    }

    /// Whether it holds nothing of the driver's.
    pub fn is_empty(&self) -> bool {
        self.reservations.is_empty() && self.sweeps == 0
    }

    pub fn mapped_bytes(&self) -> usize {
        self.mapped
    }

    /// The free span that suits a block best. A block does not break into an unused extent that is
    /// larger than itself, because the rest of that extent could no longer move.
    pub fn find(&self, bytes: usize) -> Option<Span> {
        self.free.at_least(bytes).take(CANDIDATES).find(|span| {
            let Some((_, last)) = self.extents.range(..span.start + bytes).next_back() else { return false };
            last.span.bytes <= bytes.max(self.page) || last.span.start < span.start || last.span.end() > span.end()
        })
    }

    /// Makes a free span of `bytes` out of free extents and new ones. After a failure every block
    /// and free span that was usable for it is as before.
    pub fn assemble(&mut self, storage: &dyn Storage, bytes: usize, limit: GrowthLimit) -> Result<Assembly> {
        let (hole, lead) = self.site(storage, bytes)?;
        let needed = self.shortfall(bytes, lead);
        let may_move = self.stale.iter().map(|span| span.bytes).sum::<usize>() <= MOST_STALE * self.mapped;
        let moved = if needed > limit.spare && may_move { self.donors(needed, bytes, hole, lead) } else { Vec::new() };
        let fresh = needed.saturating_sub(moved.iter().map(|extent| extent.span.bytes).sum());
        // Any extent still unused is too large for this block: trade it for smaller ones.
        let excess = if limit.may_wait { fresh.saturating_sub(limit.spare) } else { 0 };
        if self.release_unused(excess, usize::MAX, bytes.max(self.page) + 1) > 0 {
            return Ok(Assembly::Traded);
        }
        if fresh > limit.room {
            return Ok(Assembly::NoRoom);
        }
        let extent_bytes = bytes.div_ceil(EXTENTS_PER_BLOCK).next_multiple_of(self.page);
        self.fill(storage, hole, &moved, fresh, extent_bytes)?;
        Ok(Assembly::Done(hole.part(lead.unwrap_or(hole).start, bytes)))
    }

    /// Maps that many single pages ahead of their use.
    pub fn prefill(&mut self, storage: &dyn Storage, bytes: usize) -> Result<()> {
        let hole = self.reserve(storage, bytes)?;
        self.fill(storage, hole, &[], bytes, self.page)
    }

    /// Takes a block back, and tells whether an extent around it is now unused.
    pub fn give_back(&mut self, span: Span) -> bool {
        let merged = self.free.insert(span);
        self.extents_within(merged).next().is_some()
    }

    /// Gives up unused extents until `wanted` bytes are gone, but no more than `most`.
    pub fn trim(&mut self, wanted: usize, most: usize) {
        self.release_unused(wanted, most, 0);
    }

    /// Gives up every extent, in use or not.
    pub fn clear(&mut self) {
        for extent in std::mem::take(&mut self.extents).into_values() {
            self.stale.push(extent.span);
            self.doomed.push(extent.pages);
        }
    }

    /// What can go back now, for [`end_sweep`](Self::end_sweep). The address space goes after all else.
    pub fn begin_sweep(&mut self) -> Option<Sweep> {
        let (stale, doomed) = (std::mem::take(&mut self.stale), std::mem::take(&mut self.doomed));
        let mut sweep = Sweep { device: self.device, stale, doomed, reservations: BTreeMap::new() };
        if sweep.stale.is_empty() && sweep.doomed.is_empty() {
            if !self.extents.is_empty() || self.sweeps > 0 || self.reservations.is_empty() {
                return None;
            }
            sweep.reservations = std::mem::replace(self, Self::new(self.device, self.page)).reservations;
        }
        self.sweeps += 1;
        Some(sweep)
    }

    pub fn end_sweep(&mut self, unmapped: Vec<Span>) {
        self.sweeps -= 1;
        unmapped.into_iter().for_each(|span| _ = self.holes.insert(span));
    }

    pub fn owns(&self, address: Address) -> bool {
        self.reservations.range(..=address).next_back().is_some_and(|(base, &bytes)| address - base < bytes)
    }

    /// The address, size and pages of each extent that overlaps a range, in order.
    pub fn extents_under(&self, start: Address, end: Address) -> Vec<(Address, usize, RawPages)> {
        let overlapping = self.extents.range(..end).rev().take_while(|(_, extent)| extent.span.end() > start);
        let mut found: Vec<_> = overlapping.map(|(&at, extent)| (at, extent.span.bytes, extent.pages)).collect();
        found.reverse();
        found
    }

    fn extents_within(&self, span: Span) -> impl DoubleEndedIterator<Item = Extent> {
        let starting_within = self.extents.range(span.start..span.end()).map(|(_, &extent)| extent);
        starting_within.filter(move |extent| extent.span.end() <= span.end())
    }

    fn shortfall(&self, bytes: usize, lead: Option<Span>) -> usize {
        (bytes - lead.map_or(0, |lead| lead.bytes)).next_multiple_of(self.page)
    }

    /// The hole where a block needs the fewest pages, and the free span before it that it starts in.
    fn site(&mut self, storage: &dyn Storage, bytes: usize) -> Result<(Span, Option<Span>)> {
        let sites = self.holes.at_least(0).map(|hole| (hole, self.free.ending_at(hole)));
        let best = sites
            .map(|(hole, lead)| (hole, lead.filter(|lead| lead.bytes < bytes)))
            .filter(|&(hole, lead)| self.shortfall(bytes, lead) <= hole.bytes)
            .min_by_key(|&(_, lead)| self.shortfall(bytes, lead));
        best.map_or_else(|| Ok((self.reserve(storage, bytes)?, None)), Ok)
    }

    /// Reserves address space for `bytes` and, if the process has enough, for later blocks.
    fn reserve(&mut self, storage: &dyn Storage, bytes: usize) -> Result<Span> {
        let least = bytes.next_multiple_of(self.page);
        let ample = least.saturating_mul(2).max(self.reservations.values().sum());
        let ample = ample.max(SMALLEST_RESERVATION.next_multiple_of(self.page));
        let attempt = |bytes| storage.reserve(self.device, bytes).map(|start| Span { start, bytes, segment: start });
        let hole = attempt(ample).or_else(|_| attempt(least))?;
        self.reservations.insert(hole.start, hole.bytes);
        Ok(self.holes.insert(hole))
    }

    /// Unused extents to move into a hole. The smallest spans give first: they are the least useful.
    fn donors(&self, needed: usize, block_bytes: usize, hole: Span, lead: Option<Span>) -> Vec<Extent> {
        let spans = self.free.at_least(self.page).filter(|&span| Some(span) != lead);
        let (mut donors, mut total) = (Vec::new(), 0);
        for extent in spans.flat_map(|span| self.extents_within(span).rev()) {
            if extent.span.bytes <= block_bytes.max(self.page).min(hole.bytes - total) {
                donors.push(extent);
                total += extent.span.bytes;
                if total >= needed {
                    break;
                }
            }
        }
        donors
    }

    /// Maps `moved`, then `fresh` new bytes, at the start of a hole. The old mappings turn stale only
    /// once all the new ones stand, so that a rollback needs nothing that could fail.
    fn fill(
        &mut self,
        storage: &dyn Storage,
        hole: Span,
        moved: &[Extent],
        fresh: usize,
        extent_bytes: usize,
    ) -> Result<()> {
        // Pages that were never mapped can go back at once, so all are created first.
        let mut created = Vec::new();
        for bytes in (0..fresh).step_by(extent_bytes).map(|done| extent_bytes.min(fresh - done)) {
            match storage.create(self.device, bytes) {
                Ok(pages) => created.push((bytes, pages)),
                Err(error) => {
                    created.into_iter().for_each(|(_, pages)| storage.destroy(pages));
                    return Err(error);
                }
            }
        }
        let (mut placed, mut end) = (Vec::new(), hole.start);
        let mut pieces = moved.iter().map(|extent| (extent.span.bytes, extent.pages)).chain(created.iter().copied());
        let outcome = pieces.try_for_each(|(bytes, pages)| {
            storage.map(end, bytes, pages)?;
            placed.push(Extent { span: hole.part(end, bytes), pages });
            end += bytes;
            Ok(())
        });
        let filled = hole.part(hole.start, end - hole.start);
        if let Err(error) = outcome.and_then(|()| storage.grant(self.device, filled.start, filled.bytes)) {
            for (_, pages) in created {
                let is_mapped = placed.iter().any(|extent: &Extent| extent.pages == pages);
                if is_mapped { self.doomed.push(pages) } else { storage.destroy(pages) }
            }
            for extent in placed {
                self.holes.remove(extent.span);
                self.stale.push(extent.span);
            }
            return Err(error);
        }
        self.holes.remove(filled);
        moved.iter().for_each(|&extent| self.detach(extent));
        self.extents.extend(placed.into_iter().map(|extent| (extent.span.start, extent)));
        self.mapped += fresh;
        self.free.insert(filled);
        Ok(())
    }

    /// Gives up unused extents of at least `smallest` bytes until `wanted` are gone. It works from
    /// the end of the largest span, so that the same block can later grow back in place.
    fn release_unused(&mut self, wanted: usize, most: usize, smallest: usize) -> usize {
        let unused = self.free.at_least(self.page).rev().flat_map(|span| self.extents_within(span).rev());
        let (mut doomed, mut total) = (Vec::new(), 0);
        for extent in unused {
            if total >= wanted {
                break;
            }
            if (smallest..=most - total).contains(&extent.span.bytes) {
                total += extent.span.bytes;
                doomed.push(extent);
            }
        }
        for extent in doomed {
            self.detach(extent);
            self.doomed.push(extent.pages);
        }
        self.mapped -= total;
        total
    }

    fn detach(&mut self, extent: Extent) {
        self.free.remove(extent.span);
        self.extents.remove(&extent.span.start);
        self.stale.push(extent.span);
    }
}
