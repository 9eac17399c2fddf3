//! One thread's part of a staged copy: two pinned chunks, one for the device while it works on the other.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Direction;
use crate::device::native::{NativeEvent, NativeStream};
use crate::driver::{Address, Command};
use crate::{Device, Result};

/// A copy, cut into pieces that threads claim in turn. The pieces may reach the stream in any order.
pub(super) struct Transfer<'a> {
    pub stream: &'a NativeStream,
    pub direction: Direction,
    pub to: Address,
    pub from: Address,
    pub bytes: usize,
    pub piece_bytes: usize,
    pub claimed: AtomicUsize,
}

#[derive(Clone, Copy)]
struct Piece {
    offset: usize,
    bytes: usize,
}

impl Transfer<'_> {
    fn claim(&self) -> Option<Piece> {
        let offset = self.claimed.fetch_add(self.piece_bytes, Ordering::Relaxed);
        (offset < self.bytes).then(|| Piece { offset, bytes: self.piece_bytes.min(self.bytes - offset) })
    }

    /// Leaves nothing more to claim.
    pub fn abandon(&self) {
        self.claimed.fetch_max(self.bytes, Ordering::Relaxed);
    }
}

pub(super) struct DoubleBuffer {
    pinned: Address,
    pub chunk_bytes: usize,
    /// Each marks the end of the device's last use of its chunk.
    events: [NativeEvent; 2],
}

impl DoubleBuffer {
    pub fn new(device: &Device, chunk_bytes: usize, pin: impl Fn(usize) -> Result<Address>) -> Result<Self> {
        let events = [NativeEvent::new(device, false)?, NativeEvent::new(device, false)?];
        Ok(Self { pinned: pin(2 * chunk_bytes)?, chunk_bytes, events })
    }

    /// Moves pieces until none is left. On return it is done with the ordinary memory.
    ///
    /// # Safety
    /// This buffer was made for the stream's device, and no other thread uses it.
    /// Pieces fit a chunk. The ordinary memory is valid, and no unfinished command touches it; the
    /// device memory stays valid until the stream has run. After an error the caller drains the stream.
    pub unsafe fn work(&self, transfer: &Transfer<'_>) -> Result<()> {
        let Transfer { stream, to, from, .. } = *transfer;
        let chunk = |side: usize| self.pinned + side * self.chunk_bytes;
        let settle = |side: usize| self.events[side].synchronize();
        let enqueue = |side: usize, to, from, bytes| {
            stream.enqueue(&Command::Copy { to, from, bytes })?;
            stream.record(&self.events[side])
        };
        let mut side = 0;
        if transfer.direction == Direction::ToDevice {
            while let Some(Piece { offset, bytes }) = transfer.claim() {
                settle(side)?;
                // SAFETY: only this thread claimed the piece, and the chunk has settled.
                unsafe { copy_past_cache((from + offset) as *const u8, chunk(side) as *mut u8, bytes) };
                enqueue(side, to + offset, chunk(side), bytes)?;
                side ^= 1;
            }
            return Ok(());
        }
        let mut arriving: Option<Piece> = None;
        loop {
            let next = transfer.claim();
            if let Some(Piece { offset, bytes }) = next {
                // An earlier copy to the device, on another stream, may still be reading the chunk.
                settle(side)?;
                enqueue(side, chunk(side), from + offset, bytes)?;
            }
            side ^= 1;
            if let Some(Piece { offset, bytes }) = arriving {
                settle(side)?;
                // SAFETY: as above.
                unsafe { std::ptr::copy_nonoverlapping(chunk(side) as *const u8, (to + offset) as *mut u8, bytes) };
            }
            if next.is_none() {
                return Ok(());
            }
            arriving = next;
        }
    }
}

/// A `memcpy` that leaves nothing in the cache, where the device would have to fetch it from.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
unsafe fn copy_past_cache(from: *const u8, to: *mut u8, bytes: usize) {
    use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};
    const LINE: usize = 64;
    let head = to.align_offset(LINE).min(bytes);
    let tail = bytes - (bytes - head) % LINE;
    // SAFETY: the three parts cover the range, the stores of the middle one are aligned, and the
    // fence orders them before whatever follows.
    unsafe {
        from.copy_to_nonoverlapping(to, head);
        for at in (head..tail).step_by(size_of::<__m128i>()) {
            _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
        }
        _mm_sfence();
        from.add(tail).copy_to_nonoverlapping(to.add(tail), bytes - tail);
    }
}
