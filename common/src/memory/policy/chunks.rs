//! Blocks carved from plain allocations.

use std::collections::{BTreeMap, BTreeSet};

use super::block::Source;
use super::ranges::{Ranges, Span};
use crate::driver::Address;

/// A block may have a whole chunk that is larger than itself by one part in this many.
const SLACK: usize = 8;

struct Chunk {
    bytes: usize,
    /// What its blocks are.
    source: Source,
}

#[derive(Default)]
pub(super) struct Chunks {
    /// The unused parts of the chunks that blocks share.
    pub free: Ranges,
    /// The unused ones of those that they have whole, by size and base.
    unused: BTreeSet<(usize, Address)>,
    chunks: BTreeMap<Address, Chunk>,
    /// Single-use chunks whose block has been freed.
    spent: Vec<Address>,
}

impl Chunks {
    /// Takes the unused whole chunk that suits a block best.
    pub fn take_whole(&mut self, least: usize) -> Option<Span> {
        let &(bytes, base) = self.unused.range((least, 0)..=(least + least / SLACK, Address::MAX)).next()?;
        self.unused.remove(&(bytes, base));
        Some(Span { start: base, bytes, segment: base })
    }

    /// Adds a new allocation, and returns all of it. One that blocks share is free.
    pub fn add(&mut self, base: Address, bytes: usize, source: Source) -> Span {
        self.chunks.insert(base, Chunk { bytes, source });
        let span = Span { start: base, bytes, segment: base };
        if source == Source::Chunk { self.free.insert(span) } else { span }
    }

    /// Takes a block back, and tells whether its chunk is now unused.
    pub fn give_back(&mut self, span: Span) -> bool {
        let chunk = &self.chunks[&span.segment];
        match chunk.source {
            Source::SingleUse => self.spent.push(span.segment),
            Source::Whole => _ = self.unused.insert((chunk.bytes, span.segment)),
            _ => return self.free.insert(span).bytes == chunk.bytes,
        }
        true
    }

    pub fn has_spent(&self) -> bool {
        !self.spent.is_empty()
    }

    /// Forgets every spent chunk, then unused ones until `wanted` bytes are gone but no more than
    /// `most`, and returns the bytes. The caller frees each base that `release` is given.
    pub fn trim(
        &mut self,
        wanted: usize,
        most: usize,
        smallest_shared: usize,
        mut release: impl FnMut(Address),
    ) -> usize {
        let mut gone = std::mem::take(&mut self.spent);
        let mut bytes = gone.iter().map(|base| self.chunks[base].bytes).sum::<usize>();
        while bytes < wanted
            && let Some(&largest) = self.unused.range(..=(most.saturating_sub(bytes), Address::MAX)).next_back()
        {
            self.unused.remove(&largest);
            bytes += largest.0;
            gone.push(largest.1);
        }
        if bytes < wanted {
            let spans = self.free.at_least(smallest_shared).rev();
            for span in spans.filter(|&span| self.is_whole(span)).collect::<Vec<_>>() {
                if bytes < wanted && bytes + span.bytes <= most {
                    self.free.carve(span, span);
                    bytes += span.bytes;
                    gone.push(span.start);
                }
            }
        }
        for base in gone {
            self.chunks.remove(&base);
            release(base);
        }
        bytes
    }

    /// The base of the chunk around an address.
    pub fn base_of(&self, address: Address) -> Option<Address> {
        let (&base, chunk) = self.chunks.range(..=address).next_back()?;
        (address - base < chunk.bytes).then_some(base)
    }

    pub fn bases(&self) -> impl Iterator<Item = Address> {
        self.chunks.keys().copied()
    }

    fn is_whole(&self, span: Span) -> bool {
        span.start == span.segment && self.chunks[&span.segment].bytes == span.bytes
    }
}
