//! Where buffers come from: pools, allocation in a queue's order, and the device's own memory.
#![allow(unsafe_code)]

use std::fmt;
use std::sync::Arc;

use urox_common::driver::MemoryKind;
use urox_common::{self as raw, Result, error};

use crate::buffer::Allocation;
use crate::{Adapter, Any, Buffer, Device, Event, MemoryUse, Pod, PoolOptions, PoolUsage, Queue, Refused};

/// A cache of one device's memory, with limits and figures of its own. Its buffers may outlive it.
///
/// ```
/// # use urox::*;
/// let pool = Device::best()?.pool(PoolOptions { limit: Some(64 << 20), ..PoolOptions::default() })?;
/// let buffer = pool.allocate::<u8>(1 << 20)?;
/// assert_eq!(pool.usage()?.used, buffer.bytes());
/// assert_eq!(pool.allocate::<u8>(1 << 30).unwrap_err().kind(), ErrorKind::OutOfDeviceMemory);
/// # Ok::<(), Error>(())
/// ```
pub struct Pool<A: Adapter = Any> {
    raw: raw::Pool,
    device: Device<A>,
}

impl<A: Adapter> Device<A> {
    /// A new, empty pool.
    pub fn pool(&self, options: PoolOptions) -> Result<Pool<A>> {
        Ok(Pool { raw: raw::Pool::new(self.raw_context(), options)?, device: *self })
    }

    /// A new, empty pool whose large buffers lie on [mapped pages](raw::Pool::with_mapped_pages).
    pub fn pool_with_mapped_pages(&self, options: PoolOptions) -> Result<Pool<A>> {
        Ok(Pool { raw: raw::Pool::with_mapped_pages(self.raw_context(), options)?, device: *self })
    }

    /// The pool that [`allocate`](Self::allocate) takes from.
    pub fn default_pool(&self) -> Result<Pool<A>> {
        Ok(Pool { raw: self.raw_context().default_pool(self.as_raw())?, device: *self })
    }

    /// How much of its memory is free. urox first gives back what it has cached unasked.
    pub fn memory_use(&self) -> Result<MemoryUse> {
        self.as_raw().memory_use()
    }

    /// Sets the size of the heap that kernels `malloc` from. Call it before the first such kernel runs.
    pub fn set_heap_bytes(&self, bytes: usize) -> Result<()> {
        self.as_raw().set_heap_bytes(bytes)
    }

    /// Lets this device's kernels touch the buffers of `peer`. Copies need no such leave.
    pub fn enable_peer_access(&self, peer: Self) -> Result<()> {
        self.check_adapter(peer, "peer")?;
        self.as_raw().set_peer_access(peer.as_raw(), true)
    }
}

impl<A: Adapter> Pool<A> {
    /// A buffer of `len` values, which are unspecified unless the pool is [zeroed](PoolOptions::zeroed).
    pub fn allocate<T: Pod>(&self, len: usize) -> Result<Buffer<T, A>> {
        let context = self.device.raw_context();
        let allocate = |bytes| context.allocate(self.device.as_raw(), request(bytes, Some(self)));
        Ok(Buffer::owning(self.device, Allocation::of::<T>(context, len, allocate)?, len))
    }

    /// How much it holds, and how much of that is in use.
    pub fn usage(&self) -> Result<PoolUsage> {
        self.raw.usage()
    }

    /// Sets the most unused memory that it keeps.
    pub fn set_release_threshold(&self, bytes: usize) -> Result<()> {
        self.raw.set_release_threshold(bytes)
    }

    /// Gives unused memory back to the driver, leaving at least that much reserved.
    pub fn trim(&self, least_reserved: usize) -> Result<()> {
        self.raw.trim(least_reserved)
    }

    /// The core's pool.
    pub fn as_raw(&self) -> &raw::Pool {
        &self.raw
    }
}

fn request<A: Adapter>(bytes: usize, pool: Option<&Pool<A>>) -> raw::Allocation<'_> {
    raw::Allocation { pool: pool.map(Pool::as_raw), ..raw::Allocation::new(MemoryKind::Device, bytes) }
}

impl<A: Adapter> Queue<A> {
    /// Allocates as a command, from `pool` or the default one. A block that this queue has
    /// [freed](Self::free) serves again at once, though the work that used it has yet to run.
    ///
    /// ```
    /// let queue = urox::Device::best()?.queue()?;
    /// for step in 0..100 {
    ///     // SAFETY: only this in-order queue uses the buffer.
    ///     unsafe {
    ///         let (scratch, _) = queue.allocate::<u32>(1 << 16, None)?;
    ///         queue.fill(&scratch, step)?;
    ///         queue.free(scratch)?;
    ///     }
    /// }
    /// # Ok::<(), urox::Error>(())
    /// ```
    ///
    /// # Safety
    /// Every command that uses the buffer is ordered after the event, as later ones of an in-order queue are.
    pub unsafe fn allocate<T: Pod>(&self, len: usize, pool: Option<&Pool<A>>) -> Result<(Buffer<T, A>, Event<A>)> {
        let mut event = None;
        let allocation = Allocation::of::<T>(self.device().raw_context(), len, |bytes| {
            let address;
            (address, event) = self.as_raw().allocate(request(bytes, pool), self.order())?;
            Ok(address)
        })?;
        let event = if event.is_some() { Event::of(event) } else { self.marker() }?;
        Ok((Buffer::owning(self.device(), allocation, len), event))
    }

    /// Frees a buffer as a command, without regard to other queues. It is refused while a clone, a
    /// slice or a graph shares the memory.
    ///
    /// # Safety
    /// Every command that uses the buffer is ordered before this one.
    pub unsafe fn free<T: Pod>(&self, mut buffer: Buffer<T, A>) -> Result<Event<A>, Refused<Buffer<T, A>>> {
        let freed = self.device().check_adapter(buffer.device(), "buffer").and_then(|()| {
            let allocation = Arc::get_mut(&mut buffer.owner).and_then(|owner| owner.downcast_mut::<Allocation>());
            let not_ours = || error!(InvalidOperation, "the buffer's memory is shared, or did not come from a pool");
            let address = &mut allocation.ok_or_else(not_ours)?.address;
            if *address == 0 {
                return self.marker();
            }
            // SAFETY: the caller orders the earlier uses, and the only buffer goes with this call.
            let event = unsafe { self.as_raw().free(*address, self.order()) }?;
            *address = 0;
            Event::of(event)
        });
        freed.map_err(|error| Refused { error, memory: buffer })
    }
}

impl<A: Adapter> Clone for Pool<A> {
    fn clone(&self) -> Self {
        Self { raw: self.raw.clone(), device: self.device }
    }
}

impl<A: Adapter> fmt::Debug for Pool<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pool(on {}, {:?})", self.device.name(), self.usage())
    }
}
