//! The arguments that a kernel keeps between launches.
//!
//! libsycl sets every argument before every launch, and nearly all are plain values. Those are kept
//! ready packed in atomic words, so that neither setting nor launching takes a lock. UR forbids
//! setting an argument while another thread uses the kernel; here that can only mix two values.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use smallvec::SmallVec;

use super::arguments::{Argument, StoredArguments};
use crate::Result;
use crate::base::sync::Mutex;
use crate::driver::Parameter;

const WORD: usize = size_of::<u32>();
/// A longer value is copied faster under a lock than word by word.
const LONGEST_PACKED: u32 = 256;

pub(super) struct Slots {
    /// Each parameter's words: none, unless it has whole words to itself. It is empty if the driver
    /// cannot tell the layout, or if that has more parameters than there are bits.
    layout: Box<[Range<usize>]>,
    words: Box<[AtomicU32]>,
    /// A bit for each parameter whose argument is not in `words`.
    elsewhere: AtomicU64,
    pub(super) others: Mutex<StoredArguments>,
}

impl Slots {
    pub(super) fn new(layout: Option<&[Parameter]>) -> Self {
        let layout = layout.filter(|layout| layout.len() < u64::BITS as usize);
        let words = layout.map_or(0, Parameter::block_bytes).div_ceil(WORD);
        let place = |&Parameter { offset, bytes }: &Parameter| {
            let is_packed = (offset | bytes).is_multiple_of(WORD as u32) && bytes <= LONGEST_PACKED;
            if is_packed { offset as usize / WORD..(offset + bytes) as usize / WORD } else { 0..0 }
        };
        Self {
            layout: layout.unwrap_or_default().iter().map(place).collect(),
            words: (0..words).map(|_| AtomicU32::new(0)).collect(),
            elsewhere: AtomicU64::new(layout.map_or(u64::MAX, |layout| (1 << layout.len()) - 1)),
            others: Mutex::default(),
        }
    }

    #[inline(always)]
    pub(super) fn set(&self, index: usize, argument: Argument<'_>) -> Result<()> {
        let is_packed = match argument {
            Argument::Value(value) => self.pack(index, value),
            Argument::Pointer(address) => self.pack(index, &address.to_ne_bytes()),
            Argument::Local(_) | Argument::Buffer(..) => false,
        };
        if is_packed { Ok(()) } else { self.set_other(index, argument) }
    }

    #[inline(always)]
    fn pack(&self, index: usize, value: &[u8]) -> bool {
        let Some(words) = self.words_of(index).filter(|words| words.len() * WORD == value.len()) else { return false };
        words.iter().zip(value.as_chunks().0).for_each(|(word, &bytes)| word.store(u32::from_ne_bytes(bytes), Relaxed));
        if self.is_elsewhere(index) {
            self.elsewhere.fetch_and(!(1 << index), Release);
        }
        true
    }

    #[inline(never)]
    fn set_other(&self, index: usize, argument: Argument<'_>) -> Result<()> {
        self.others.lock().set(index, argument)?;
        if index < self.layout.len() && !self.is_elsewhere(index) {
            self.elsewhere.fetch_or(1 << index, Release);
        }
        Ok(())
    }

    #[inline(always)]
    fn words_of(&self, index: usize) -> Option<&[AtomicU32]> {
        self.words.get(self.layout.get(index)?.clone()).filter(|words| !words.is_empty())
    }

    #[inline(always)]
    fn is_elsewhere(&self, index: usize) -> bool {
        self.elsewhere.load(Acquire) & 1 << index != 0
    }

    /// Fills a block of the kernel's own layout, if every argument is packed. The block has whole words.
    #[inline(always)]
    pub(super) fn copy_all(&self, block: &mut [u8]) -> bool {
        let is_complete = self.elsewhere.load(Acquire) == 0;
        if is_complete {
            copy_words(&self.words, block);
        }
        is_complete
    }

    /// One argument, if it is packed.
    pub(super) fn value(&self, index: usize) -> Option<Packed<'_>> {
        self.words_of(index).filter(|_| !self.is_elsewhere(index)).map(Packed)
    }

    /// How many arguments there may be, given those that are not packed.
    pub(super) fn count(&self, others: &StoredArguments) -> usize {
        others.len().max(self.layout.len())
    }

    pub(super) fn to_stored(&self) -> Result<StoredArguments> {
        let mut stored = self.others.lock().clone();
        for index in 0..self.layout.len() {
            let Some(value) = self.value(index) else { continue };
            let mut bytes = SmallVec::<[u8; 64]>::from_elem(0, value.len());
            value.copy_to(&mut bytes);
            stored.set(index, Argument::Value(&bytes))?;
        }
        Ok(stored)
    }
}

/// A value in its slot.
pub(super) struct Packed<'a>(&'a [AtomicU32]);

impl Packed<'_> {
    pub(super) fn len(&self) -> usize {
        self.0.len() * WORD
    }

    pub(super) fn copy_to(&self, bytes: &mut [u8]) {
        copy_words(self.0, bytes);
    }
}

#[inline(always)]
fn copy_words(words: &[AtomicU32], bytes: &mut [u8]) {
    bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.load(Relaxed).to_ne_bytes());
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::command::kernel::arguments::Stored;

    #[test]
    fn the_last_argument_wins_whichever_way_it_is_kept() {
        for (offset, bytes) in [(0, 1), (2, 4), (4, 4), (8, 8), (8, 9), (16, 12)] {
            let slots = Slots::new(Some(&[Parameter { offset, bytes }]));
            let value: Vec<u8> = (1..=bytes as u8 + 1).collect();
            for value in [&value[1..], &value, &value[..bytes as usize]] {
                slots.set(0, Argument::Local(64)).unwrap();
                assert!(matches!(slots.to_stored().unwrap().0[..], [Stored::Local(64)]));
                assert!(!slots.copy_all(&mut [0; 32]));
                slots.set(0, Argument::Value(value)).unwrap();
                assert!(matches!(&slots.to_stored().unwrap().0[..], [Stored::Value(kept)] if &kept[..] == value));
            }
        }
    }
}
