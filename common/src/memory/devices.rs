//! What concerns a device's memory in all contexts at once: free bytes, peers and the kernels' heap.

use super::Memory;
use super::policy::Place;
use super::tuning::Tuning;
use crate::base::sync::StaticMutex;
use crate::driver::{Capabilities, MemoryKind, MemoryUse, Protection};
use crate::{Device, Result, ensure, settings};

/// Pairs of a device and the peer whose memory it may reach. A leaf lock.
static PEERS: StaticMutex<Vec<(Device, Device)>> = StaticMutex::new(Vec::new());
/// The devices whose heap has been sized.
static SIZED_HEAPS: StaticMutex<Vec<Device>> = StaticMutex::new(Vec::new());

/// The devices that may reach the memory of `owner`.
pub(super) fn guests_of(owner: &Device) -> Vec<Device> {
    PEERS.lock().iter().filter(|(_, peer)| peer == owner).map(|(guest, _)| guest.clone()).collect()
}

/// Follows `UROX_DEVICE_HEAP`, unless the device's heap has been sized already.
pub(super) fn apply_heap_setting(device: &Device) {
    if let Some(bytes) = Tuning::get().heap_bytes
        && note_sized(device)
        && let Err(error) = device.set_heap_bytes(bytes)
    {
        settings::report(&format!("UROX_DEVICE_HEAP={bytes} is ignored: {error}"));
    }
}

/// Whether this is the first time.
fn note_sized(device: &Device) -> bool {
    let mut sized = SIZED_HEAPS.lock();
    let is_first = !sized.contains(device);
    sized.extend(is_first.then(|| device.clone()));
    is_first
}

impl Device {
    /// Waits for all work so far, in every context that has this device.
    pub fn finish(&self) -> Result<()> {
        self.check_usable()?;
        let all = Memory::all_of(self.platform());
        all.iter()
            .filter(|memory| memory.runtime.devices().contains(self))
            .try_for_each(|memory| memory.runtime.drain())?;
        self.check_usable()
    }

    /// How much of its memory is free, for any library or process to allocate. urox first gives back
    /// what it has cached unasked, if that needs no wait.
    pub fn memory_use(&self) -> Result<MemoryUse> {
        self.check_usable()?;
        for memory in Memory::all_of(self.platform()) {
            memory.allocator.give_back_cache(Place { kind: MemoryKind::Device, device: self.id() });
            memory.watch();
        }
        self.call(|driver| driver.memory_use(self.id()))
    }

    /// Sets the size of the heap that kernels `malloc` from. Drivers refuse once such a kernel has run.
    pub fn set_heap_bytes(&self, bytes: usize) -> Result<()> {
        self.require(Capabilities::DEVICE_HEAP, "malloc in kernels")?;
        let all = self.info().memory_bytes;
        ensure!(bytes as u64 <= all, OutOfDeviceMemory, "a heap of {bytes} bytes does not fit in the device's {all}");
        self.call_with_room(|driver| driver.set_device_heap(self.id(), bytes))?;
        note_sized(self);
        Ok(())
    }

    /// Lets this device's kernels reach the memory of `peer`, present and future, or ends that.
    /// Repeating either is no error. If it fails, access is as before.
    pub fn set_peer_access(&self, peer: &Device, enabled: bool) -> Result<()> {
        static TURN: StaticMutex<()> = StaticMutex::new(());
        ensure!(self != peer, InvalidDevice, "a device cannot be its own peer");
        let (own, other) = (self.id().0, peer.id().0);
        ensure!(self.peer_link(peer)?.access, Unsupported, "device {own} cannot reach the memory of device {other}");
        let _turn = TURN.lock();
        if guests_of(peer).contains(self) == enabled {
            return Ok(());
        }
        self.change_peer_access(peer, enabled).inspect_err(|_| _ = self.change_peer_access(peer, !enabled))
    }

    #[allow(unsafe_code)]
    fn change_peer_access(&self, peer: &Device, enabled: bool) -> Result<()> {
        // The list changes first, so that a mapping is either visited below or made after the change.
        let pair = (self.clone(), peer.clone());
        let mut peers = PEERS.lock();
        peers.retain(|other| *other != pair);
        peers.extend(enabled.then_some(pair));
        drop(peers);
        self.call(|driver| driver.set_peer_access(self.id(), peer.id(), enabled))?;
        let protect = |address, bytes, owners_access| {
            let protection = if enabled { owners_access } else { Protection::None };
            // SAFETY: it is one whole mapping, which its owner keeps in place during the visit.
            self.call_virtual(|memory| unsafe { memory.protect(self.id(), address, bytes, protection) })
        };
        Memory::all_of(self.platform()).iter().try_for_each(|memory| {
            memory
                .allocator
                .for_each_mapping(peer.id(), |address, bytes| protect(address, bytes, Protection::ReadWrite))?;
            memory.imports.lock().for_each_mapping(peer, protect)?;
            memory.address_space.lock().for_each_mapping(peer, protect)
        })
    }
}
