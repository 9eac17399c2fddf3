//! One thread's part of a staged copy: two pinned chunks, one for the device while it works on the other.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Direction;
use crate::Result;
use crate::device::RelaxedCapture;
use crate::driver::{Address, Command, DeviceId, Driver, MemoryKind, RawEvent, RawStream};

/// A copy, cut into pieces that threads claim in turn. The pieces may reach the stream in any order.
pub(super) struct Transfer<'a> {
    pub driver: &'a dyn Driver,
    pub stream: RawStream,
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
    device: DeviceId,
    pinned: Address,
    pub chunk_bytes: usize,
    /// Each marks the end of the device's last use of its chunk.
    events: [RawEvent; 2],
}

impl DoubleBuffer {
    pub fn new(driver: &dyn Driver, device: DeviceId, chunk_bytes: usize) -> Result<Self> {
        let _relaxed = RelaxedCapture::begin(driver);
        // SAFETY: each event destroyed here was just created, and is used nowhere.
        let discard = |event| drop(unsafe { driver.destroy_event(event) });
        let first = driver.create_event(device, false)?;
        let events = [first, driver.create_event(device, false).inspect_err(|_| discard(first))?];
        let pinned = driver.allocate(device, MemoryKind::Host, 2 * chunk_bytes);
        Ok(Self { device, pinned: pinned.inspect_err(|_| events.into_iter().for_each(discard))?, chunk_bytes, events })
    }

    /// # Safety
    /// `driver` made this buffer.
    pub unsafe fn destroy(self, driver: &dyn Driver) -> Result<()> {
        // SAFETY: the buffer owns its events and memory, and the device is done with the memory once
        // the events have completed or failed.
        unsafe {
            let ended = self.events.map(|event| driver.synchronize_event(event).and(driver.destroy_event(event)));
            ended.into_iter().fold(driver.free(self.device, MemoryKind::Host, self.pinned), Result::and)
        }
    }

    /// Moves pieces until none is left. On return it is done with the ordinary memory.
    ///
    /// # Safety
    /// The transfer's driver made this buffer for the stream's device, and no other thread uses it.
    /// Pieces fit a chunk. The ordinary memory is valid, and no unfinished command touches it; the
    /// device memory stays valid until the stream has run. After an error the caller drains the stream.
    pub unsafe fn work(&self, transfer: &Transfer<'_>) -> Result<()> {
        let Transfer { driver, stream, to, from, .. } = *transfer;
        let _relaxed = RelaxedCapture::begin(driver);
        let chunk = |side: usize| self.pinned + side * self.chunk_bytes;
        // SAFETY: the buffer's events are alive.
        let settle = |side: usize| unsafe { driver.synchronize_event(self.events[side]) };
        // SAFETY: the caller vouches for the stream and the device memory, and the chunk is ours.
        let enqueue = |side: usize, to, from, bytes| unsafe {
            driver.enqueue(stream, &Command::Copy { to, from, bytes })?;
            driver.record_event(self.events[side], stream)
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
