//! Which copies are staged.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Memory;
use super::staging::{Direction, Stager, Staging};
use crate::api::queue::Submission;
use crate::base::sync::Mutex;
use crate::command::operation::Sink;
use crate::driver::{Address, Capabilities, Command, MemoryKind};
use crate::{Context, Device, Result, lifecycle};

/// A context's stagers, one for each device.
pub(super) struct Copier {
    /// The size from which copies are staged, if any are.
    threshold: AtomicUsize,
    stagers: Vec<(Device, Mutex<Stager>)>,
}

impl Copier {
    pub fn new(devices: &[Device]) -> Self {
        let is_fast = devices.iter().all(|device| device.has(Capabilities::FAST_PAGEABLE_COPIES));
        let stagers: Vec<_> = devices.iter().map(|device| (device.clone(), Mutex::new(Stager::new(is_fast)))).collect();
        let threshold = AtomicUsize::new(stagers[0].1.lock().smallest_staged());
        Self { threshold, stagers }
    }
}

impl Drop for Copier {
    fn drop(&mut self) {
        for (device, stager) in &mut self.stagers {
            // SAFETY: it made its copies with this device's driver.
            device.clean_up(|driver| unsafe { stager.get_mut().destroy(driver) });
        }
    }
}

impl Memory {
    /// Makes a copy through pinned chunks, if that is faster; `false` if the driver should make it.
    #[inline]
    pub(crate) fn stage_copy(
        &self,
        submission: &mut Submission<'_>,
        to: Address,
        from: Address,
        bytes: usize,
    ) -> Result<bool> {
        if bytes < self.copier.threshold.load(Ordering::Relaxed) {
            return Ok(false);
        }
        let (device, stager) = &self.copier.stagers[submission.target().slot];
        let Some(direction) = self.direction(device, to, from, bytes)? else { return Ok(false) };
        // A second copy at the same time goes to the driver: waiting for the stager would tie its
        // queue to another's work.
        let ready_stager = || stager.try_lock().filter(|stager| stager.can_stage(bytes));
        if let Some(mut stager) = stager.try_lock() {
            stager.prepare(self.runtime.driver(), device.id(), bytes);
        }
        if ready_stager().is_none() {
            return Ok(false);
        }
        // Earlier commands may touch the ordinary memory, and helpers would only spin behind them.
        submission.wait_for_turn()?;
        let Some(mut stager) = ready_stager() else { return Ok(false) };
        let what = || crate::device::describe::command(device, &Command::Copy { to, from, bytes });
        submission.write_unlocked(what, |stream| {
            // SAFETY: the stager serves this device alone, and its queue keeps the stream alive.
            // Whoever submitted the copy vouches for both ranges, and earlier commands have ended.
            device.call(|driver| unsafe { stager.copy(driver, stream, direction, [to, from], bytes) })
        })?;
        Ok(true)
    }

    /// `None` unless one side is device memory, and the driver knows nothing of the other.
    fn direction(&self, device: &Device, to: Address, from: Address, bytes: usize) -> Result<Option<Direction>> {
        let (direction, host) = match (self.kind_of(device, to)?, self.kind_of(device, from)?) {
            (Some(MemoryKind::Device), None) => (Direction::ToDevice, from),
            (None, Some(MemoryKind::Device)) => (Direction::ToHost, to),
            _ => return Ok(None),
        };
        // Unmapped pool space is unknown to the driver too, but is nothing for the host to touch.
        let is_ordinary = self.kind_of(device, host + bytes - 1)?.is_none() && !self.allocator.owns(host);
        Ok(is_ordinary.then_some(direction))
    }
}

impl Context {
    /// How copies with ordinary host memory are staged.
    pub fn staging(&self) -> Result<Staging> {
        lifecycle::check_not_forked()?;
        Ok(self.memory.copier.stagers[0].1.lock().staging())
    }

    /// Changes how copies with ordinary host memory are staged. What was pinned stays until the context goes.
    pub fn set_staging(&self, staging: Staging) -> Result<()> {
        lifecycle::check_not_forked()?;
        staging.check()?;
        for (_, stager) in &self.memory.copier.stagers {
            let mut stager = stager.lock();
            stager.set_staging(staging);
            self.memory.copier.threshold.store(stager.smallest_staged(), Ordering::Relaxed);
        }
        Ok(())
    }
}
