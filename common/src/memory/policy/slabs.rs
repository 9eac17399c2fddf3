//! Small blocks: size classes, each served from slabs of equal slots.

use super::ranges::Span;
use super::{GRAIN, UNIT};
use crate::driver::Address;

/// The largest block that gets a slot.
pub(super) const LARGEST_SLOT: usize = 32 << 10;
const STEPS_PER_DOUBLING: usize = 8;

/// A slot's note is its block's size, or one of these.
const VACANT: u16 = 0;
const RETIRED: u16 = u16::MAX;

/// What a block counts as: its size in steps of 256 bytes, or among slots at most an eighth more.
pub(super) fn size_class(bytes: usize) -> usize {
    let step = if bytes <= LARGEST_SLOT { bytes.next_power_of_two() / (2 * STEPS_PER_DOUBLING) } else { 0 }.max(GRAIN);
    (bytes + step - 1) & !(step - 1)
}

/// The size of the slots that serve a request.
pub(super) fn slot_bytes(bytes: usize) -> usize {
    size_class(bytes).next_multiple_of(UNIT)
}

/// The size of a slab of such slots.
pub(super) fn slab_bytes(slot_bytes: usize) -> usize {
    slot_bytes * ((128 << 10) / slot_bytes).clamp(8, 256)
}

pub(super) type SlabId = usize;

#[derive(Default)]
struct Slab {
    span: Span,
    slot_bytes: usize,
    notes: Vec<u16>,
    vacant: Vec<u16>,
    /// Its index in its class's list, while it has a vacant slot.
    listed_at: usize,
}

impl Slab {
    fn slot_of(&self, address: Address) -> usize {
        ((address - self.span.start) as u32 / self.slot_bytes as u32) as usize
    }
}

pub(super) struct Slabs {
    slabs: Vec<Slab>,
    unused_ids: Vec<SlabId>,
    /// The slabs with a vacant slot, by slot size in units.
    open: Vec<Vec<SlabId>>,
}

impl Default for Slabs {
    fn default() -> Self {
        Self { slabs: Vec::new(), unused_ids: Vec::new(), open: vec![Vec::new(); LARGEST_SLOT / UNIT + 1] }
    }
}

impl Slabs {
    pub fn take(&mut self, bytes: usize, slot_bytes: usize) -> Option<Address> {
        let open = &mut self.open[slot_bytes / UNIT];
        let slab = &mut self.slabs[*open.last()?];
        let slot = usize::from(slab.vacant.pop()?);
        if slab.vacant.is_empty() {
            open.pop();
        }
        slab.notes[slot] = bytes as u16;
        Some(slab.span.start + slot * slot_bytes)
    }

    pub fn add(&mut self, span: Span, slot_bytes: usize) -> SlabId {
        let id = self.unused_ids.pop().unwrap_or_else(|| {
            self.slabs.push(Slab::default());
            self.slabs.len() - 1
        });
        let slots = span.bytes / slot_bytes;
        let (notes, vacant) = (vec![VACANT; slots], (0..slots as u16).rev().collect());
        self.slabs[id] = Slab { span, slot_bytes, notes, vacant, listed_at: 0 };
        self.list(id);
        id
    }

    /// The start of the slot around an address, the slot's size, and its block's size if it is live.
    pub fn slot(&self, id: SlabId, address: Address) -> (Address, usize, Option<usize>) {
        let slab = &self.slabs[id];
        let slot = slab.slot_of(address);
        let live = Some(slab.notes[slot]).filter(|&note| note != VACANT && note != RETIRED);
        (slab.span.start + slot * slab.slot_bytes, slab.slot_bytes, live.map(usize::from))
    }

    /// Notes the size of a taken slot's block, or that it was freed.
    pub fn set_live(&mut self, id: SlabId, address: Address, bytes: Option<usize>) {
        let slab = &mut self.slabs[id];
        let slot = slab.slot_of(address);
        slab.notes[slot] = bytes.map_or(RETIRED, |bytes| bytes as u16);
    }

    /// Makes a slot vacant, and tells whether its slab is now empty.
    pub fn give_back(&mut self, id: SlabId, address: Address) -> bool {
        let slab = &mut self.slabs[id];
        let slot = slab.slot_of(address);
        slab.notes[slot] = VACANT;
        slab.vacant.push(slot as u16);
        let (vacant, slots) = (slab.vacant.len(), slab.notes.len());
        if vacant == 1 {
            self.list(id);
        }
        vacant == slots
    }

    /// Whether no other slab of its class has a vacant slot.
    pub fn is_last_open(&self, id: SlabId) -> bool {
        self.open[self.slabs[id].slot_bytes / UNIT].len() == 1
    }

    pub fn empty_slabs(&self) -> Vec<SlabId> {
        let is_empty = |&id: &SlabId| self.slabs[id].vacant.len() == self.slabs[id].notes.len();
        self.open.iter().flatten().copied().filter(is_empty).collect()
    }

    /// Removes an empty slab, and returns its memory.
    pub fn remove(&mut self, id: SlabId) -> Span {
        let slab = std::mem::take(&mut self.slabs[id]);
        let open = &mut self.open[slab.slot_bytes / UNIT];
        open.swap_remove(slab.listed_at);
        if let Some(&moved) = open.get(slab.listed_at) {
            self.slabs[moved].listed_at = slab.listed_at;
        }
        self.unused_ids.push(id);
        slab.span
    }

    fn list(&mut self, id: SlabId) {
        let open = &mut self.open[self.slabs[id].slot_bytes / UNIT];
        self.slabs[id].listed_at = open.len();
        open.push(id);
    }
}
