//! Plain allocations. The core pools them.

use super::{DeviceId, unsupported};
use crate::Result;

/// An address in the one space that the host and all devices share.
pub type Address = usize;

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// On one device. The host cannot touch it.
    Device,
    /// Pinned on the host. Every device can touch it, at the same address.
    Host,
    /// Wherever it was last touched.
    Shared,
}

/// What is known of the allocation around an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AllocationInfo {
    /// Where it lives.
    pub kind: MemoryKind,
    /// The device that it was made for.
    pub device: DeviceId,
    /// Its first byte.
    pub base: Address,
    /// Its length.
    pub bytes: usize,
}

/// How much of a device's memory is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryUse {
    /// Bytes that no process has allocated.
    pub free: u64,
    /// All bytes.
    pub total: u64,
}

/// A hint on how shared memory will be used. A device of `None` is the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// It is, or is no longer, mostly read.
    ReadMostly(bool),
    /// It should live there.
    PreferLocation(Option<DeviceId>),
    /// It has no preferred home.
    ClearPreferredLocation,
    /// It should, or need no longer, stay mapped there.
    AccessedBy(Option<DeviceId>, bool),
}

/// What one device can do with another's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PeerLink {
    /// Its kernels can read and write it.
    pub access: bool,
    /// Its atomics work on it.
    pub atomics: bool,
}

/// The bytes by which another process opens a plain device allocation.
pub type IpcToken = [u8; 64];

/// The memory of a driver.
#[allow(clippy::missing_safety_doc, reason = "rule 3 of the module covers these")]
pub trait Memory {
    /// Allocates at least one byte, aligned to 256 or more.
    fn allocate(&self, device: DeviceId, kind: MemoryKind, bytes: usize) -> Result<Address>;

    /// Frees an allocation, the vendor library's own included. It may block.
    ///
    /// # Safety
    /// Nothing uses the memory any more.
    unsafe fn free(&self, device: DeviceId, kind: MemoryKind, address: Address) -> Result<()>;

    /// Whether [`free_without_waiting`](Self::free_without_waiting) keeps its promise for such memory.
    fn can_free_without_waiting(&self, _device: DeviceId, _kind: MemoryKind) -> bool {
        false
    }

    /// Frees an allocation, and waits for no stream's work.
    ///
    /// # Safety
    /// As for `free`.
    unsafe fn free_without_waiting(&self, device: DeviceId, kind: MemoryKind, address: Address) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.free(device, kind, address) }
    }

    /// How much memory is free.
    fn memory_use(&self, device: DeviceId) -> Result<MemoryUse>;

    /// The allocation, mapping or registered range that holds an address, whoever made it; `None`
    /// for ordinary host memory. `asking` is a device in use, for drivers that need one current.
    fn locate(&self, asking: DeviceId, address: Address) -> Result<Option<AllocationInfo>>;

    /// Passes on a hint about a range of shared memory.
    fn advise(&self, _device: DeviceId, _address: Address, _bytes: usize, _advice: Advice) -> Result<()> {
        Ok(())
    }

    /// Pins ordinary host memory in place, for every device.
    ///
    /// # Safety
    /// The range stays allocated until it is unregistered.
    unsafe fn register_host(&self, _device: DeviceId, _address: Address, _bytes: usize) -> Result<()> {
        unsupported("registering host memory")
    }

    /// Undoes `register_host`.
    unsafe fn unregister_host(&self, _device: DeviceId, _address: Address) -> Result<()> {
        unsupported("registering host memory")
    }

    /// What `device` could do with the memory of `peer`. It creates nothing on either.
    fn peer_link(&self, _device: DeviceId, _peer: DeviceId) -> Result<PeerLink> {
        Ok(PeerLink::default())
    }

    /// Grants or withdraws `device`'s access to the plain allocations of `peer`. Repeating either
    /// is no error.
    fn set_peer_access(&self, _device: DeviceId, _peer: DeviceId, _enabled: bool) -> Result<()> {
        unsupported("peer access")
    }

    /// Sets the size of the heap that kernels `malloc` from. It may fail once one has run.
    fn set_device_heap(&self, _device: DeviceId, _bytes: usize) -> Result<()> {
        unsupported("malloc in kernels")
    }

    /// Makes a token for the plain device allocation that starts at `base`.
    unsafe fn export_allocation(&self, _device: DeviceId, _base: Address) -> Result<IpcToken> {
        unsupported("sharing memory between processes")
    }

    /// Opens another process's allocation.
    fn import_allocation(&self, _device: DeviceId, _token: &IpcToken) -> Result<Address> {
        unsupported("sharing memory between processes")
    }

    /// Closes what `import_allocation` opened.
    unsafe fn close_imported(&self, _device: DeviceId, _base: Address) -> Result<()> {
        unsupported("sharing memory between processes")
    }
}
