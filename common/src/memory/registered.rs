//! Ordinary host memory, pinned in place.
#![allow(unsafe_code)]

use std::collections::BTreeMap;

use crate::base::sync::Mutex;
use crate::driver::{Address, Capabilities};
use crate::{Device, Result, ensure, error};

/// The ranges that a context has registered, by their start.
#[derive(Default)]
pub(crate) struct RegisteredRanges(Mutex<BTreeMap<Address, (usize, Device)>>);

impl RegisteredRanges {
    /// # Safety
    /// The range stays allocated until it is unregistered, or this drops.
    pub unsafe fn register(&self, device: &Device, address: Address, bytes: usize) -> Result<()> {
        device.require(Capabilities::HOST_REGISTRATION, "registering host memory")?;
        ensure!(address != 0 && bytes > 0, InvalidValue, "registering memory needs an address and a size");
        let end =
            address.checked_add(bytes).ok_or_else(|| error!(InvalidSize, "{bytes} bytes at {address:#x} overflow"))?;
        let before = self.0.lock().range(..end).next_back().map(|(start, (bytes, _))| start + bytes);
        let is_known = |address| device.call(|driver| driver.locate(device.id(), address)).map(|found| found.is_some());
        let overlaps = before.is_some_and(|other_end| other_end > address) || is_known(address)? || is_known(end - 1)?;
        ensure!(!overlaps, InvalidValue, "the {bytes} bytes at {address:#x} overlap allocated or registered memory");
        // SAFETY: the caller vouches for the range.
        device.call_with_room(|driver| unsafe { driver.register_host(device.id(), address, bytes) })?;
        self.0.lock().insert(address, (bytes, device.clone()));
        Ok(())
    }

    /// The work that could touch the range has ended.
    pub fn unregister(&self, address: Address) -> Result<()> {
        let range = self.0.lock().remove(&address);
        let (bytes, device) =
            range.ok_or_else(|| error!(InvalidValue, "no registered range starts at {address:#x}"))?;
        // SAFETY: we registered it.
        let outcome = device.call(|driver| unsafe { driver.unregister_host(device.id(), address) });
        outcome.inspect_err(|_| _ = self.0.lock().insert(address, (bytes, device)))
    }

    pub fn starts_at(&self, address: Address) -> bool {
        self.0.lock().contains_key(&address)
    }
}

impl Drop for RegisteredRanges {
    fn drop(&mut self) {
        for (&address, (_, device)) in &*self.0.get_mut() {
            // SAFETY: we registered it, and the context's work has ended.
            device.clean_up(|driver| unsafe { driver.unregister_host(device.id(), address) });
        }
    }
}
