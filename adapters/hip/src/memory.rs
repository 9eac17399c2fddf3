//! Plain allocations, peers, and memory shared between processes.

use urox_common::driver::status::{Expected, Statuses};
use urox_common::driver::{
    Address, Advice, AllocationInfo, DeviceId, IpcToken, Memory, MemoryKind, MemoryUse, PeerLink,
};
use urox_common::{Result, call, error, get};

use crate::Hip;
use crate::api::{Api, HEAP_LIMIT, HOST_MEMORY, PEER_ATOMICS, PointerAttributes, RANGE_START};
use crate::error::INVALID_VALUE;

impl Api {
    /// The first byte and the length of the allocation or mapping that holds an address.
    pub(crate) fn range_around(&self, address: Address) -> Option<(Address, usize)> {
        let mut bytes = 0;
        // SAFETY: both take any address, and write only the words that they are given.
        let base = unsafe {
            match get!(self.hipMemGetAddressRange(&mut bytes, address)).ok()? {
                // HIP gives a registered range its length and no base.
                0 => get!(self.hipPointerGetAttribute(RANGE_START, address)).ok()?,
                base => base,
            }
        };
        Some((base, bytes))
    }

    /// The bytes from an address to the end of the allocation or mapping that holds it.
    pub(crate) fn room(&self, address: Address) -> Option<usize> {
        self.range_around(address).and_then(|(base, bytes)| (base + bytes).checked_sub(address))
    }
}

impl Memory for Hip {
    urox_common::gpu_memory! {
        allocate: [hipMalloc, hipMallocManaged, hipHostMalloc],
        free: [hipFree, hipHostFree],
        usage: hipMemGetInfo,
        advise: hipMemAdvise,
        register: [hipHostRegister, hipHostUnregister],
        peer_queries: [hipDeviceCanAccessPeer, hipDeviceGetP2PAttribute(atomics = PEER_ATOMICS)],
        peer_access: [hipDeviceEnablePeerAccess, hipDeviceDisablePeerAccess],
        ipc: [hipIpcGetMemHandle, hipIpcOpenMemHandle, hipIpcCloseMemHandle],
    }

    fn locate(&self, asking: DeviceId, address: Address) -> Result<Option<AllocationInfo>> {
        let hip = self.enter(asking)?;
        // SAFETY: it takes any address, and writes one structure.
        let found: Option<PointerAttributes> =
            unsafe { get!(hip.hipPointerGetAttributes(address)) }.none_on(INVALID_VALUE)?;
        // Ordinary host memory is an error up to HIP 5, and belongs to no device after that.
        let Some(found) = found.filter(|found| found.device >= 0) else { return Ok(None) };
        let kind = match found.kind {
            _ if found.is_managed != 0 => MemoryKind::Shared,
            HOST_MEMORY => MemoryKind::Host,
            _ => MemoryKind::Device,
        };
        let device = DeviceId(found.device.cast_unsigned());
        Ok(hip.range_around(address).map(|(base, bytes)| AllocationInfo { kind, device, base, bytes }))
    }

    fn set_device_heap(&self, device: DeviceId, bytes: usize) -> Result<()> {
        let hip = self.enter(device)?;
        let set = hip.hipDeviceSetLimit.ok_or_else(|| error!(Unsupported, "setting the heap's size needs HIP 6"))?;
        // SAFETY: it takes only numbers.
        hip.check("hipDeviceSetLimit", unsafe { set(HEAP_LIMIT, bytes) })
    }
}
