//! Copies to ordinary host memory that follow unfinished work.
//!
//! A driver blocks in such a copy until the earlier work has ended, and holds a lock meanwhile. On
//! an H100 no other thread could then allocate, make an event or use the stream, so a host task
//! that did would never end. So urox does the waiting itself.
#![allow(unsafe_code)]

use super::Memory;
use crate::api::queue::Submission;
use crate::base::sync::Mutex;
use crate::command::operation::Sink;
use crate::driver::{Address, Command, MemoryKind};
use crate::{Device, Result};

/// A copy up to this size lands in pinned memory, so that it can be queued before the wait.
const LANDING_BYTES: usize = 64 << 10;
/// Pinning costs about as much as this many copies lose by being queued after the wait.
const COPIES_BEFORE_PINNING: usize = 64;

/// A context's unused landing places: one for each thread that has needed one at the same time.
#[derive(Default)]
pub(super) struct Landings(Mutex<Unused>);

#[derive(Default)]
struct Unused {
    places: Vec<Landing>,
    /// Those of copies that failed, and that the device may yet write.
    abandoned: Vec<Landing>,
    copies_without: usize,
}

struct Landing {
    device: Device,
    address: Address,
}

impl Drop for Landing {
    fn drop(&mut self) {
        // SAFETY: the memory is this landing's, and its context's work has ended.
        self.device.clean_up(|driver| unsafe { driver.free(self.device.id(), MemoryKind::Host, self.address) });
    }
}

impl Landings {
    fn take(&self, device: &Device) -> Option<Landing> {
        let mut unused = self.0.lock();
        if let Some(landing) = unused.places.pop() {
            return Some(landing);
        }
        unused.copies_without = (unused.copies_without + 1) % COPIES_BEFORE_PINNING;
        if unused.copies_without != 0 {
            return None;
        }
        drop(unused);
        let address = device.call(|driver| driver.allocate(device.id(), MemoryKind::Host, LANDING_BYTES)).ok()?;
        Some(Landing { device: device.clone(), address })
    }
}

impl Memory {
    /// Waits for the work before a copy to ordinary memory. Returns whether it made the copy too.
    pub(crate) fn read_back(&self, submission: &mut Submission<'_>, command: &Command<'_>) -> Result<bool> {
        let device = &self.runtime.devices()[submission.target().slot];
        // Unmapped pool space is unknown to the driver too, but is nothing for the host to touch.
        if let Command::Copy { to, from, bytes: bytes @ ..=LANDING_BYTES } = *command
            && !self.allocator.owns(to)
            && self.kind_of(device, from)?.is_some()
            && let Some(landing) = self.landings.take(device)
        {
            let copy = Command::Copy { to: landing.address, from, bytes };
            let queued = submission.writer().and_then(|writer| writer.enqueue(&copy));
            if let Err(error) = queued.and_then(|()| submission.wait_for_turn()) {
                self.landings.0.lock().abandoned.push(landing);
                return Err(error);
            }
            // SAFETY: the device has filled the landing, and whoever submitted the copy vouches for `to`.
            unsafe { std::ptr::copy_nonoverlapping(landing.address as *const u8, to as *mut u8, bytes) };
            self.landings.0.lock().places.push(landing);
            return Ok(true);
        }
        submission.wait_for_turn().map(|()| false)
    }
}
