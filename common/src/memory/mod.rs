//! Memory of every kind: pooled allocation, pointer queries, virtual memory, sharing between
//! processes, and staged copies.
//!
//! 1. A freed block is reused or unmapped only after the work that could touch it (`reclaim`).
//! 2. No lock of this module is held while a stream's is taken or the device is waited for, except
//!    a stager's, for which no copy waits.
//! 3. Nothing here holds a counted handle to the context.

mod copies;
mod devices;
mod ipc;
mod policy;
mod pool;
mod readback;
mod reclaim;
mod registered;
mod staging;
mod storage;
mod tuning;
mod usm;
mod virtual_memory;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

pub use ipc::IpcHandle;
pub use policy::PoolUsage;
pub use pool::{Pool, PoolObject, PoolOptions};
pub use staging::Staging;
pub use usm::{Allocation, PointerInfo};
pub use virtual_memory::{PhysicalMemory, PhysicalMemoryObject};

use crate::base::intake;
use crate::base::sync::{Mutex, StaticMutex};
use crate::context::state::Runtime;
use crate::device::Reclaim;
use crate::driver::{Address, Advice, AllocationInfo, Capabilities, MemoryKind};
use crate::{Device, Platform, Result, ensure, error, lifecycle, settings};
use policy::{Allocator, Block, Place, PoolId, Pressure, Request};
use reclaim::Quarantine;
use storage::DriverStorage;
use tuning::Tuning;

const KINDS: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared];
/// No address space holds more, and sums of such sizes cannot overflow.
const MOST_BYTES: usize = 1 << 56;

/// The memory of every context, so that each can answer for, and make room for, the others.
static ALL: StaticMutex<Vec<Weak<Memory>>> = StaticMutex::new(Vec::new());

static SERIALS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

/// The memory of one context.
pub(crate) struct Memory {
    allocator: Allocator<DriverStorage, Quarantine>,
    /// For each device of the context, a pool of each of the `KINDS`.
    default_pools: Vec<[PoolId; 3]>,
    pools: Mutex<pool::Directory>,
    copier: copies::Copier,
    landings: readback::Landings,
    address_space: Mutex<virtual_memory::AddressSpace>,
    imports: Mutex<ipc::Imports>,
    registered: Mutex<registered::Ranges>,
    /// Shared blocks with hints, which must not pass to the next block at their address.
    advised: Mutex<BTreeSet<Address>>,
    was_advised: AtomicBool,
    runtime: Arc<Runtime>,
    this: Weak<Self>,
    /// Whether the trimmer's thread runs.
    is_watched: crate::base::sync::atomic::AtomicBool,
    /// Tells its pools from other contexts' in a trace.
    serial: usize,
}

impl Memory {
    pub(crate) fn new(runtime: &Arc<Runtime>) -> Result<Arc<Self>> {
        let (tuning, devices) = (Tuning::get(), runtime.devices());
        let allocator = Allocator::new(DriverStorage::new(runtime, tuning.page_bytes));
        let pools_for = |device| KINDS.map(|kind| allocator.add_pool(tuning.rules(device, kind)));
        let default_pools = devices.iter().map(pools_for).collect();
        let memory = Arc::new_cyclic(|this| Self {
            default_pools,
            allocator,
            pools: Mutex::default(),
            copier: copies::Copier::new(devices),
            landings: Default::default(),
            address_space: Mutex::default(),
            imports: Mutex::default(),
            registered: Mutex::default(),
            advised: Mutex::default(),
            was_advised: AtomicBool::new(false),
            runtime: runtime.clone(),
            this: this.clone(),
            is_watched: crate::base::sync::atomic::AtomicBool::new(false),
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
        });
        let mut all = ALL.lock();
        if all.len() == all.capacity() {
            all.retain(|other| other.strong_count() > 0);
        }
        all.push(Arc::downgrade(&memory));
        drop(all);
        for (device, pools) in devices.iter().zip(&memory.default_pools) {
            device.reclaimer.get_or_init(|| reclaim::make_room);
            devices::apply_heap_setting(device);
            if let Err(error) = memory.prefill(device, pools[0], tuning.pages) {
                settings::report(&format!("UROX_POOL_PAGES={} is ignored: {error}", tuning.pages));
            }
        }
        Ok(memory)
    }

    fn prefill(&self, device: &Device, pool: PoolId, pages: usize) -> Result<()> {
        if pages == 0 {
            return Ok(());
        }
        self.allocator.prefill(pool, device.id(), pages, device.memory_use()?.free as usize)
    }

    fn platform(&self) -> &Platform {
        self.runtime.devices()[0].platform()
    }

    /// The memory of every context of a platform.
    fn all_of(platform: &Platform) -> Vec<Arc<Self>> {
        // The last reference to one may be among these, so they are sorted out beyond the lock.
        let mut all: Vec<_> = ALL.lock().iter().filter_map(Weak::upgrade).collect();
        all.retain(|memory| memory.platform() == platform);
        all
    }

    fn others(&self) -> impl Iterator<Item = Arc<Self>> {
        Self::all_of(self.platform()).into_iter().filter(move |other| !std::ptr::eq(&**other, self))
    }

    /// Allocates from the device's default pool. The caller holds no stream's lock.
    pub(crate) fn allocate(&self, device: &Device, kind: MemoryKind, bytes: usize) -> Result<Address> {
        self.serve(&self.request(device, &Allocation::new(kind, bytes), None)?)
    }

    /// Checks an allocation, whose own `pool` the caller has resolved.
    fn request(&self, device: &Device, allocation: &Allocation<'_>, pool: Option<PoolId>) -> Result<Request> {
        let Allocation { kind, bytes, alignment, .. } = *allocation;
        let (slot, alignment) = (self.runtime.slot(device)?, alignment.max(1));
        device.check_usable()?;
        ensure!(alignment.is_power_of_two(), InvalidValue, "the alignment {alignment} is not a power of two");
        ensure!(alignment <= 1 << 31, InvalidValue, "the alignment {alignment} is more than 2 GiB");
        ensure!(bytes > 0, InvalidSize, "an allocation needs at least one byte");
        ensure!(bytes <= MOST_BYTES, InvalidSize, "{bytes} bytes are more than any address space holds");
        let (name, all) = (&device.info().name, device.info().memory_bytes);
        let default = match kind {
            MemoryKind::Device => {
                ensure!(
                    bytes as u64 <= all,
                    OutOfDeviceMemory,
                    "{bytes} bytes do not fit in the memory of {name}, which has {all}"
                );
                0
            }
            MemoryKind::Host => 1,
            MemoryKind::Shared => device.require(Capabilities::SHARED_MEMORY, "shared memory").map(|()| 2)?,
        };
        let pool = pool.unwrap_or(self.default_pools[slot][default]);
        Ok(Request { pool, place: Place { kind, device: device.id() }, bytes, alignment })
    }

    fn serve(&self, request: &Request) -> Result<Address> {
        let device = self.allocator.storage.device(request.place.device);
        let reclaim = |amount: Reclaim| {
            let could_fit = self.could_fit(device, request);
            if could_fit {
                reclaim::relieve(device, request.place, amount, Duration::MAX);
            }
            could_fit
        };
        let address = self.allocator.allocate(request, || self.runtime.fence().is_complete(), reclaim)?;
        self.trace_pool(request.pool, request.place);
        Ok(address)
    }

    /// Whether all that urox holds beyond its live blocks could make up for what the device lacks.
    /// If not, the refusal waits for nothing.
    fn could_fit(&self, device: &Device, request: &Request) -> bool {
        let Ok(memory_use) = device.call(|driver| driver.memory_use(device.id())) else { return true };
        let kinds = if device.has(Capabilities::INTEGRATED) { &KINDS[..] } else { &[MemoryKind::Device] };
        let cached = |memory: &Arc<Self>| -> usize {
            kinds.iter().map(|&kind| memory.allocator.cached(Place { kind, ..request.place })).sum()
        };
        let spare: usize = Self::all_of(self.platform()).iter().map(cached).sum();
        !kinds.contains(&request.place.kind) || request.bytes as u64 <= memory_use.free + spare as u64
    }

    #[inline]
    fn trace_pool(&self, pool: PoolId, place: Place) {
        if intake::is_enabled() {
            let (device, usage) = (self.allocator.storage.device(place.device), self.allocator.usage(pool));
            crate::device::describe::pool_use(device, place.kind, [self.serial, pool.0], usage.used, usage.reserved);
        }
    }

    /// Frees a block behind all work so far. The caller holds no stream's lock.
    pub(crate) fn free(&self, address: Address) -> Result<()> {
        lifecycle::check_not_forked()?;
        if self.free_own(address)? {
            return Ok(());
        }
        match self.others().find(|other| other.allocator.owns(address)) {
            Some(owner) => self.runtime.drain().and_then(|()| owner.free(address)),
            None => self.free_foreign(address),
        }
    }

    /// Ends a live block, which serves again after `quarantine`, or for `queue` at once.
    fn retire(&self, block: &Block, quarantine: Option<&Quarantine>, queue: Option<usize>) -> Result<Pressure> {
        if self.was_advised.load(Ordering::Relaxed) && self.advised.lock().remove(&block.address) {
            self.clear_advice(block);
        }
        let pressure = self.allocator.free(block.address, quarantine, queue)?;
        self.trace_pool(block.pool, block.place);
        pressure.ok_or_else(|| error!(InvalidMemory, "{:#x} is not allocated: was it freed already?", block.address))
    }

    /// Frees what the program got from the vendor's library. That waits, as the library's own call does.
    #[allow(unsafe_code)]
    fn free_foreign(&self, address: Address) -> Result<()> {
        let unknown = || error!(InvalidMemory, "{address:#x} is not allocated: was it freed already?");
        let found = self.ask_driver(self.runtime.any_device(), address)?.ok_or_else(unknown)?;
        ensure!(found.base == address, InvalidMemory, "{address:#x} is inside the allocation at {:#x}", found.base);
        for memory in Self::all_of(self.platform()) {
            let is_lent = memory.imports.lock().find(address).is_some() || memory.registered.lock().starts_at(address);
            let is_mapped = memory.address_space.lock().is_reserved(address);
            ensure!(
                !is_lent && !is_mapped,
                InvalidMemory,
                "{address:#x} was mapped, imported or registered, not allocated"
            );
        }
        self.runtime.drain()?;
        // SAFETY: it is an allocation of the driver's, and the work that could touch it has ended.
        self.allocator
            .storage
            .device(found.device)
            .call(|driver| unsafe { driver.free(found.device, found.kind, address) })
    }

    /// Refuses a range that starts in one of our blocks and runs past its end.
    #[inline]
    pub(crate) fn check_range(&self, address: Address, bytes: usize) -> Result<()> {
        let Some(block) = self.allocator.find(address) else { return Ok(()) };
        ensure!(
            bytes == 0 || (address - block.address).saturating_add(bytes) <= block.bytes,
            InvalidSize,
            "{bytes} bytes at {address:#x} reach past the end of the {} allocated at {:#x}",
            block.bytes,
            block.address
        );
        Ok(())
    }

    /// Whether an address is in one of this context's blocks.
    #[inline]
    pub(crate) fn holds(&self, address: Address) -> bool {
        self.allocator.find(address).is_some()
    }

    /// The kind of memory at an address; `None` for ordinary host memory.
    pub(crate) fn kind_of(&self, asking: &Device, address: Address) -> Result<Option<MemoryKind>> {
        match self.allocator.find(address) {
            Some(block) => Ok(Some(block.place.kind)),
            None => Ok(self.ask_driver(asking, address)?.map(|found| found.kind)),
        }
    }

    fn ask_driver(&self, asking: &Device, address: Address) -> Result<Option<AllocationInfo>> {
        let found = asking.call(|driver| driver.locate(asking.id(), address))?;
        Ok(found.filter(|found| found.device.index() < self.platform().devices().len()))
    }

    /// Passes on hints for a range of shared memory.
    pub(crate) fn advise(&self, device: &Device, address: Address, bytes: usize, advice: &[Advice]) -> Result<()> {
        if let Some(block) = self.allocator.find(address).filter(|_| !advice.is_empty()) {
            self.was_advised.store(true, Ordering::Relaxed);
            self.advised.lock().insert(block.address);
        }
        advice.iter().try_for_each(|&advice| device.call(|driver| driver.advise(device.id(), address, bytes, advice)))
    }

    fn clear_advice(&self, &Block { place, address, bytes, .. }: &Block) {
        let users = self.runtime.devices().iter().map(|device| Some(device.id())).chain([None]);
        let undoing = [Advice::ReadMostly(false), Advice::ClearPreferredLocation];
        for advice in undoing.into_iter().chain(users.map(|user| Advice::AccessedBy(user, false))) {
            let device = self.allocator.storage.device(place.device);
            device.clean_up(|driver| driver.advise(place.device, address, bytes, advice));
        }
    }
}
