//! Typed memory that both the host and kernels can touch.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::{fmt, slice};

use urox_common::driver::MemoryKind;
use urox_common::{Result, ensure};

use crate::buffer::Allocation;
use crate::{Adapter, Any, Capabilities, Device, Pod};

/// An array that the host uses as a slice, and that kernels take as a pointer.
///
/// ```
/// let device = urox::Device::best()?;
/// let queue = device.queue()?;
/// let mut pinned = device.pinned::<u32>(3)?;
/// queue.read(&queue.upload(&[7, 8, 9])?, &mut pinned)?;
/// assert_eq!(*pinned, [7, 8, 9]);
/// # Ok::<(), urox::Error>(())
/// ```
pub struct HostBuffer<T: Pod, A: Adapter = Any> {
    device: Device<A>,
    allocation: Allocation,
    len: usize,
    elements: PhantomData<T>,
}

impl<A: Adapter> Device<A> {
    /// `len` zeros in pinned host memory. Copies with it run at the bus's full speed, and are the
    /// only ones that are sure to run beside the caller.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<HostBuffer<T, A>> {
        HostBuffer::zeros(*self, MemoryKind::Host, len)
    }

    /// `len` zeros in shared memory, which moves to whichever of the host and the device touches it.
    pub fn shared<T: Pod>(&self, len: usize) -> Result<HostBuffer<T, A>> {
        // Elsewhere, the host faults if it touches such memory while any kernel runs.
        let is_safe = self.has(Capabilities::SHARED_MEMORY | Capabilities::CONCURRENT_SHARED_ACCESS);
        ensure!(is_safe, Unsupported, "{self} has no shared memory that the host may touch at any time");
        HostBuffer::zeros(*self, MemoryKind::Shared, len)
    }
}

impl<T: Pod, A: Adapter> HostBuffer<T, A> {
    fn zeros(device: Device<A>, kind: MemoryKind, len: usize) -> Result<Self> {
        let buffer = Self { device, allocation: Allocation::new::<T>(device, kind, len)?, len, elements: PhantomData };
        // SAFETY: the allocation is new, aligned, open to the host, and has room for `len` values.
        unsafe { buffer.pointer().write_bytes(0, len) };
        Ok(buffer)
    }

    fn pointer(&self) -> *mut T {
        NonNull::new(self.address() as *mut T).unwrap_or(NonNull::dangling()).as_ptr()
    }

    /// The device that it was made for.
    pub fn device(&self) -> Device<A> {
        self.device
    }

    /// Its address, which is the same for kernels as for the host.
    pub fn address(&self) -> usize {
        self.allocation.address
    }
}

impl<T: Pod, A: Adapter> Deref for HostBuffer<T, A> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the values are initialised. A copy that writes them owns or borrows this buffer
        // until it ends, and whoever launches a kernel promises not to race with it.
        unsafe { slice::from_raw_parts(self.pointer(), self.len) }
    }
}

impl<T: Pod, A: Adapter> DerefMut for HostBuffer<T, A> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and this buffer is the memory's only owner.
        unsafe { slice::from_raw_parts_mut(self.pointer(), self.len) }
    }
}

impl<T: Pod + fmt::Debug, A: Adapter> fmt::Debug for HostBuffer<T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}
