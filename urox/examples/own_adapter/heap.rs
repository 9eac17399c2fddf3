//! The least `Driver` that copies and fills. Its device is the heap, and it runs each command within
//! its call, so its streams are always idle and its events always complete.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use urox::raw::driver::*;
use urox::raw::error;
use urox::{Adapter, Result};

#[derive(Default)]
pub struct Heap(Mutex<BTreeMap<Address, (Layout, MemoryKind)>>);

const MEMORY_BYTES: u64 = 1 << 30;

impl Heap {
    fn blocks(&self) -> MutexGuard<'_, BTreeMap<Address, (Layout, MemoryKind)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(error!(Unsupported, "the heap has no {what}"))
}

impl Devices for Heap {
    fn platform_info(&self) -> PlatformInfo {
        PlatformInfo::default()
    }
    fn device_count(&self) -> u32 {
        1
    }
    fn device_info(&self, _: DeviceId) -> Result<DeviceInfo> {
        let mut info = DeviceInfo::default();
        (info.name, info.memory_bytes) = ("the heap".into(), MEMORY_BYTES);
        info.capabilities = Capabilities::FAST_PAGEABLE_COPIES;
        Ok(info)
    }
}

impl Memory for Heap {
    fn allocate(&self, device: DeviceId, kind: MemoryKind, bytes: usize) -> Result<Address> {
        let full = || error!(OutOfDeviceMemory, "the heap has no room for {bytes} bytes");
        let fits = bytes as u64 <= self.memory_use(device)?.free;
        let layout = Layout::from_size_align(bytes, 256).ok().filter(|_| fits).ok_or_else(full)?;
        // SAFETY: the core never asks for zero bytes.
        let address = ptr::NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(full)?.as_ptr() as Address;
        self.blocks().insert(address, (layout, kind));
        Ok(address)
    }
    unsafe fn free(&self, _: DeviceId, _: MemoryKind, address: Address) -> Result<()> {
        let (layout, _) = self.blocks().remove(&address).ok_or_else(|| error!(InvalidMemory, "it is no block"))?;
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(address as *mut u8, layout) };
        Ok(())
    }
    fn memory_use(&self, _: DeviceId) -> Result<MemoryUse> {
        let used: usize = self.blocks().values().map(|(layout, _)| layout.size()).sum();
        Ok(MemoryUse { free: MEMORY_BYTES.saturating_sub(used as u64), total: MEMORY_BYTES })
    }
    fn locate(&self, device: DeviceId, address: Address) -> Result<Option<AllocationInfo>> {
        let blocks = self.blocks();
        let around = blocks.range(..=address).next_back().filter(|(base, (layout, _))| address - *base < layout.size());
        Ok(around.map(|(&base, &(layout, kind))| AllocationInfo { kind, device, base, bytes: layout.size() }))
    }
}

impl Streams for Heap {
    fn create_stream(&self, device: DeviceId, _: Priority, _: bool) -> Result<RawStream> {
        Ok(RawStream { device, handle: 0 })
    }
    unsafe fn destroy_stream(&self, _: RawStream) -> Result<()> {
        Ok(())
    }
    unsafe fn enqueue(&self, _: RawStream, command: &Command<'_>) -> Result<()> {
        // SAFETY: the core has checked the command, and keeps its memory alive.
        unsafe {
            match *command {
                Command::Copy { to, from, bytes } => ptr::copy(from as *const u8, to as *mut u8, bytes),
                Command::Fill(fill) => (0..fill.rows).for_each(|row| {
                    let start = (fill.address + row * fill.pitch) as *mut u8;
                    (0..fill.width).zip(fill.pattern.iter().cycle()).for_each(|(at, &byte)| start.add(at).write(byte));
                }),
                _ => return unsupported("such command"),
            }
        }
        Ok(())
    }
    unsafe fn wait_event(&self, _: RawStream, _: RawEvent) -> Result<()> {
        Ok(())
    }
    unsafe fn stream_is_idle(&self, _: RawStream) -> Result<bool> {
        Ok(true)
    }
    unsafe fn synchronize_stream(&self, _: RawStream) -> Result<()> {
        Ok(())
    }
}

impl Events for Heap {
    fn create_event(&self, device: DeviceId, timed: bool) -> Result<RawEvent> {
        if timed { unsupported("clock") } else { Ok(RawEvent { device, handle: 0 }) }
    }
    unsafe fn destroy_event(&self, _: RawEvent) -> Result<()> {
        Ok(())
    }
    unsafe fn record_event(&self, _: RawEvent, _: RawStream) -> Result<()> {
        Ok(())
    }
    unsafe fn event_is_complete(&self, _: RawEvent) -> Result<bool> {
        Ok(true)
    }
    unsafe fn synchronize_event(&self, _: RawEvent) -> Result<()> {
        Ok(())
    }
    unsafe fn elapsed_nanos(&self, _: RawEvent, _: RawEvent) -> Result<i64> {
        unsupported("clock")
    }
}

impl Modules for Heap {
    fn compiler_identity(&self, _: DeviceId) -> Result<String> {
        Err(error!(Unavailable, "the heap has no compiler"))
    }
    fn compile(&self, _: DeviceId, _: &str, _: &[&str]) -> Result<Compiled> {
        unsupported("compiler")
    }
    fn load_module(&self, _: DeviceId, _: &[u8], _: &[&str]) -> Result<Loaded> {
        unsupported("kernels")
    }
    unsafe fn unload_module(&self, _: RawModule) -> Result<()> {
        unsupported("kernels")
    }
    unsafe fn find_function(&self, _: RawModule, _: &CStr) -> Result<Option<RawFunction>> {
        unsupported("kernels")
    }
    unsafe fn find_global(&self, _: RawModule, _: &CStr) -> Result<Option<(Address, usize)>> {
        unsupported("kernels")
    }
    unsafe fn function_info(&self, _: RawFunction) -> Result<FunctionInfo> {
        unsupported("kernels")
    }
    unsafe fn resident_groups(&self, _: RawFunction, _: u32, _: u32) -> Result<u32> {
        unsupported("kernels")
    }
    fn fill_kernels(&self, _: DeviceId) -> Option<&'static [u8]> {
        None
    }
}

impl Driver for Heap {}

// SAFETY: its memory is real and aligned, and every command has ended when it is called complete.
unsafe impl Adapter for Heap {
    const NAME: &'static str = "heap";

    fn open() -> Result<Box<dyn Driver>> {
        Ok(Box::new(Self::default()))
    }
}
