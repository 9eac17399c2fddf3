//! Ordinary host memory, pinned in place.
#![allow(unsafe_code)]

use std::collections::BTreeMap;

use crate::driver::{Address, Capabilities};
use crate::{Context, Device, Result, ensure, error};

/// The ranges that a context has registered, by their start.
#[derive(Default)]
pub(super) struct Ranges(BTreeMap<Address, (usize, Device)>);

impl Ranges {
    pub fn starts_at(&self, address: Address) -> bool {
        self.0.contains_key(&address)
    }
}

impl Drop for Ranges {
    fn drop(&mut self) {
        for (&address, (_, device)) in &self.0 {
            // SAFETY: we registered it, and the context's work has ended.
            device.clean_up(|driver| unsafe { driver.unregister_host(device.id(), address) });
        }
    }
}

impl Context {
    /// Pins ordinary host memory in place, so that copies with it run at full speed and do not block.
    ///
    /// # Safety
    /// The range stays allocated until it is unregistered, or the context is released.
    pub unsafe fn register_host(&self, address: Address, bytes: usize) -> Result<()> {
        let device = self.any_device();
        device.check_usable()?;
        device.require(Capabilities::HOST_REGISTRATION, "registering host memory")?;
        ensure!(address != 0 && bytes > 0, InvalidValue, "registering memory needs an address and a size");
        let end =
            address.checked_add(bytes).ok_or_else(|| error!(InvalidSize, "{bytes} bytes at {address:#x} overflow"))?;
        let before = self.memory.registered.lock().0.range(..end).next_back().map(|(start, (bytes, _))| start + bytes);
        let is_known = before.is_some_and(|other_end| other_end > address)
            || self.memory.kind_of(device, address)?.is_some()
            || self.memory.kind_of(device, end - 1)?.is_some();
        ensure!(!is_known, InvalidValue, "the {bytes} bytes at {address:#x} overlap allocated or registered memory");
        // SAFETY: the caller vouches for the range.
        device.call_with_room(|driver| unsafe { driver.register_host(device.id(), address, bytes) })?;
        self.memory.registered.lock().0.insert(address, (bytes, device.clone()));
        Ok(())
    }

    /// Undoes [`register_host`](Self::register_host), after waiting for all work so far.
    pub fn unregister_host(&self, address: Address) -> Result<()> {
        self.runtime.drain()?;
        let range = self.memory.registered.lock().0.remove(&address);
        let (bytes, device) =
            range.ok_or_else(|| error!(InvalidValue, "no registered range starts at {address:#x}"))?;
        // SAFETY: we registered it, and the work that could touch it has ended.
        let outcome = device.call(|driver| unsafe { driver.unregister_host(device.id(), address) });
        outcome.inspect_err(|_| _ = self.memory.registered.lock().0.insert(address, (bytes, device)))
    }
}
