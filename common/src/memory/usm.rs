//! Allocating, freeing and asking about pointers: at once on a context, or in a queue's order.

use std::ffi::c_void;
use std::sync::Arc;

use super::policy::{Block, Pressure, Request};
use super::pool::PoolCore;
use super::{Memory, Pool};
use crate::api::queue::{Manner, Traffic};
use crate::command::operation::{Operation, Place};
use crate::correlation;
use crate::driver::{Address, Advice, AllocationInfo, Capabilities, MemoryKind};
use crate::stream::Fence;
use crate::{Context, Device, Event, Order, Queue, QueueFlags, Result, lifecycle};

/// What to allocate.
#[derive(Clone, Copy, Debug)]
pub struct Allocation<'a> {
    /// Where it lives.
    pub kind: MemoryKind,
    /// Its size, which is not zero.
    pub bytes: usize,
    /// Zero or a power of two. Every block is aligned to at least 256.
    pub alignment: usize,
    /// The pool to take it from, if not the default.
    pub pool: Option<&'a Pool>,
}

impl Allocation<'_> {
    /// So many bytes from the default pool.
    pub fn new(kind: MemoryKind, bytes: usize) -> Self {
        Self { kind, bytes, alignment: 0, pool: None }
    }
}

/// The allocation around an address.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PointerInfo {
    /// Where it lives.
    pub kind: MemoryKind,
    /// The device that it was made for.
    pub device: Device,
    /// Its first byte.
    pub base: Address,
    /// Its size, as it was requested.
    pub bytes: usize,
    /// The [`as_raw`](crate::handle::Handle::as_raw) of its pool; null if no handle to that exists.
    pub pool: *mut c_void,
}

impl Memory {
    fn locate_own(&self, address: Address) -> Option<PointerInfo> {
        let Some(Block { place, address: base, bytes, pool, .. }) = self.allocator.find(address) else {
            return self.imports.lock().find(address).map(|found| self.describe(found));
        };
        let found = self.describe(AllocationInfo { kind: place.kind, device: place.device, base, bytes });
        (address - base < bytes).then(|| PointerInfo { pool: self.pools.lock().handle_of(pool), ..found })
    }

    fn describe(&self, AllocationInfo { kind, device, base, bytes }: AllocationInfo) -> PointerInfo {
        let device = self.allocator.storage.device(device).clone();
        PointerInfo { kind, device, base, bytes, pool: std::ptr::null_mut() }
    }
}

fn zeroes(address: Address, request: &Request) -> Operation<'static> {
    Operation::Fill { to: Place::Address(address), pattern: &[0], bytes: request.bytes }
}

impl Context {
    /// Allocates memory for `device`. Host memory serves every device, whichever is named.
    ///
    /// It waits for running work only if memory would otherwise run out, or if many frees are pending.
    pub fn allocate(&self, device: &Device, allocation: Allocation<'_>) -> Result<Address> {
        device.note_use();
        correlation::call("Context::allocate", || {
            let pool = allocation.pool.map(|pool| pool.core_in(self)).transpose()?;
            let request = self.memory.request(device, &allocation, pool.map(|pool| pool.id))?;
            // The driver's own allocation would do this, and host memory is no one device's.
            if allocation.kind != MemoryKind::Host {
                device.make_current()?;
            }
            let address = self.memory.serve(&request)?;
            if pool.is_some_and(|pool| pool.zeroed) {
                let cleared = Queue::new(self, device, QueueFlags::IMMEDIATE).and_then(|queue| {
                    let fill = zeroes(address, &request);
                    queue.run(Order::blocking(), Traffic::Compute, Manner::default(), |submission| {
                        fill.lower(submission)
                    })
                });
                cleared.inspect_err(|_| _ = self.memory.free(address))?;
            }
            Ok(address)
        })
    }

    /// Frees an allocation. The memory is used again only after every command so far has ended, on
    /// every queue and on other libraries' streams. The call may wait for those libraries, as the
    /// vendor's own does, but not for urox's queues. Memory from the vendor's own calls is freed too.
    ///
    /// # Safety
    /// The host and later commands do not touch the memory, and nothing else will free it.
    #[allow(unsafe_code)]
    pub unsafe fn free(&self, address: Address) -> Result<()> {
        correlation::call("Context::free", || self.memory.free(address))
    }

    /// The live allocation around an address, whoever made it; `None` for any other memory.
    pub fn locate(&self, address: Address) -> Result<Option<PointerInfo>> {
        lifecycle::check_not_forked()?;
        if let Some(found) = self.memory.locate_own(address) {
            return Ok(Some(found));
        }
        let found = self.memory.ask_driver(self.any_device(), address)?;
        // The driver sees a pool's whole chunk, where we know the block, or that there is none.
        for memory in found.iter().flat_map(|_| Memory::all_of(self.platform())) {
            if memory.allocator.owns(address) || memory.imports.lock().find(address).is_some() {
                return Ok(memory.locate_own(address));
            }
        }
        Ok(found.map(|found| self.memory.describe(found)))
    }

    /// Says how a range of shared memory will be used. It is a hint, which other memory ignores.
    pub fn advise(&self, address: Address, bytes: usize, advice: &[Advice]) -> Result<()> {
        let found = self.locate(address)?.filter(|found| found.kind == MemoryKind::Shared && bytes > 0);
        self.memory.check_range(address, bytes)?;
        match found.filter(|found| found.device.has(Capabilities::CONCURRENT_SHARED_ACCESS)) {
            Some(found) => self.memory.advise(&found.device, address, bytes, advice),
            None => Ok(()),
        }
    }
}

impl Queue {
    /// Allocates memory that commands ordered after this one may use, and the host once it has
    /// ended. So a block that this queue has freed serves again without any wait.
    pub fn allocate(&self, allocation: Allocation<'_>, order: Order<'_>) -> Result<(Address, Option<Event>)> {
        correlation::call("Queue::allocate", || {
            self.device().make_current()?;
            let memory = &self.context().memory;
            let pool: Option<Arc<PoolCore>> = match allocation.pool {
                Some(pool) => Some(pool.core_in(self.context())?.clone()),
                None if allocation.kind == MemoryKind::Device => memory.pools.lock().current(self.device()),
                None => None,
            };
            let request = memory.request(self.device(), &allocation, pool.as_ref().map(|pool| pool.id))?;
            let (address, earlier_use) = match memory.allocator.reuse(&request, self.as_raw().addr()) {
                Some(reused) => {
                    memory.trace_pool(request.pool, request.place);
                    (reused.0, reused.1.fence.positions()?)
                }
                None => (memory.serve(&request)?, Default::default()),
            };
            let manner =
                Manner { also_after: &earlier_use, shown_as: Some(("allocate", request.bytes)), ..Manner::default() };
            let event = self.run(order, Traffic::Compute, manner, |submission| match &pool {
                Some(pool) if pool.zeroed => zeroes(address, &request).lower(submission),
                _ => Ok(()),
            });
            Ok((address, event.inspect_err(|_| _ = memory.free(address))?))
        })
    }

    /// Frees an allocation in this queue's order: after the wait list, or if that is empty after
    /// every earlier command of the queue.
    ///
    /// # Safety
    /// Every use of the memory, by the host or on any queue, is ordered before this command, and
    /// nothing else will free it.
    #[allow(unsafe_code)]
    pub unsafe fn free(&self, address: Address, order: Order<'_>) -> Result<Option<Event>> {
        correlation::call("Queue::free", || {
            self.device().check_usable()?;
            let memory = &self.context().memory;
            let Some(block) = memory.allocator.block_at(address)? else {
                let event = self.marker(order)?;
                return memory.free(address).map(|()| event);
            };
            let manner = Manner { joins_all: true, shown_as: Some(("free", block.bytes)), ..Manner::default() };
            let mut last_use = Fence::default();
            let event = self.run(order, Traffic::Compute, manner, |submission| {
                last_use = submission.fence()?;
                Ok(())
            })?;
            if memory.retire(&block, Some(&last_use.into()), Some(self.as_raw().addr()))? != Pressure::None {
                memory.tidy();
            }
            memory.watch();
            Ok(event)
        })
    }
}
