//! Plain allocations, peers, and memory shared between processes.

use cudarc::driver::sys::CUdevice_P2PAttribute::CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED;
use cudarc::driver::sys::CUpointer_attribute::*;
use cudarc::driver::sys::{CUlimit, CUmemorytype};
use urox_common::driver::status::{Expected, explain};
use urox_common::driver::{
    Address, Advice, AllocationInfo, DeviceId, IpcToken, Memory, MemoryKind, MemoryUse, PeerLink,
};
use urox_common::{ErrorKind, Result, call, error, get};

use crate::Cuda;
use crate::error::{INVALID_CONTEXT, INVALID_VALUE};

impl Memory for Cuda {
    urox_common::gpu_memory! {
        allocate: [cuMemAlloc_v2, cuMemAllocManaged, cuMemHostAlloc],
        free: [cuMemFree_v2, cuMemFreeHost],
        usage: cuMemGetInfo_v2,
        advise: cuMemAdvise,
        register: [cuMemHostRegister_v2, cuMemHostUnregister],
        peer_queries: [cuDeviceCanAccessPeer, cuDeviceGetP2PAttribute(atomics = CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED)],
        peer_access: [cuCtxEnablePeerAccess, cuCtxDisablePeerAccess],
        ipc: [cuIpcGetMemHandle, cuIpcOpenMemHandle_v2, cuIpcCloseMemHandle],
    }

    fn can_free_without_waiting(&self, device: DeviceId, kind: MemoryKind) -> bool {
        kind == MemoryKind::Device && self.devices[device.index()].free_stream.get().is_some_and(Option::is_some)
    }

    /// The driver takes a plain allocation back in a stream's order too, at that stream's next wait.
    unsafe fn free_without_waiting(&self, device: DeviceId, _kind: MemoryKind, address: Address) -> Result<()> {
        let cu = self.enter(device)?;
        let stream = self.devices[device.index()].free_stream.get().copied().flatten();
        let stream = stream.ok_or_else(|| error!(Unsupported, "the device frees no memory in a stream's order"))?;
        // SAFETY: nothing uses the memory any more, and the stream is never destroyed.
        unsafe {
            call!(cu.cuMemFreeAsync(address, stream))?;
            call!(cu.cuStreamSynchronize(stream))
        }
    }

    fn locate(&self, asking: DeviceId, address: Address) -> Result<Option<AllocationInfo>> {
        let cu = self.enter(asking)?;
        let mut questions = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let mut answers = [0_usize; 5];
        let mut slots = answers.each_mut().map(|answer| std::ptr::from_mut(answer).cast());
        // SAFETY: no answer is wider than its slot, and a narrower one fills the low bytes.
        let asked = unsafe { call!(cu.cuPointerGetAttributes(5, questions.as_mut_ptr(), slots.as_mut_ptr(), address)) };
        asked.none_on(INVALID_VALUE).none_on(INVALID_CONTEXT)?;

        let [memory_type, managed, ordinal, base, bytes] = answers;
        let kind = match memory_type {
            0 => return Ok(None),
            // Where kernels can touch ordinary host memory, that may have a type, but it has no range.
            _ if bytes == 0 => return Ok(None),
            _ if managed != 0 => MemoryKind::Shared,
            host if host == CUmemorytype::CU_MEMORYTYPE_HOST as usize => MemoryKind::Host,
            _ => MemoryKind::Device,
        };
        let device = if ordinal < self.devices.len() { DeviceId(ordinal as u32) } else { asking };
        Ok(Some(AllocationInfo { kind, device, base, bytes }))
    }

    fn set_device_heap(&self, device: DeviceId, bytes: usize) -> Result<()> {
        let cu = self.enter(device)?;
        let too_late = "the heap's size is out of range, or a kernel that calls malloc has already run";
        // SAFETY: it takes only numbers.
        unsafe { call!(cu.cuCtxSetLimit(CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE, bytes)) }.map_err(|error| {
            if error.driver_code() == Some(INVALID_VALUE) {
                explain(&error, ErrorKind::InvalidOperation, too_late)
            } else {
                error
            }
        })
    }
}
