//! The driver, as the pools' [`Storage`].
#![allow(unsafe_code)]

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::policy::{Location, Storage};
use super::tuning;
use crate::driver::{Address, Capabilities, DeviceId, Driver, MemoryKind, Protection, RawPages};
use crate::stream::{Activity, IfBusy};
use crate::{Device, Platform, Result};

pub(crate) struct DriverStorage {
    platform: Platform,
    /// Those of the context's devices.
    activities: Vec<Arc<Activity>>,
}

impl DriverStorage {
    pub fn new(activities: Vec<Arc<Activity>>) -> Self {
        Self { platform: activities[0].device().platform().clone(), activities }
    }

    /// The context's devices in use whose kernels can touch memory in a location. The vendor's own free waits for those.
    pub fn users(&self, location: Location) -> impl Iterator<Item = &Arc<Activity>> {
        self.activities.iter().filter(move |activity| {
            let device = activity.device();
            let can_reach =
                || location.kind != MemoryKind::Device || self.device(location.device).guests().contains(device);
            device.id() == location.device || (device.is_in_use() && can_reach())
        })
    }

    pub fn device(&self, id: DeviceId) -> &Device {
        &self.platform.devices()[id.index()]
    }
}

impl Storage for DriverStorage {
    fn allocate(&self, location: Location, bytes: usize) -> Result<Address> {
        self.platform.keeping_current(|| {
            self.users(location).for_each(|activity| _ = activity.prepare());
            self.device(location.device).call(|driver| driver.allocate(location.device, location.kind, bytes))
        })
    }

    fn free(&self, Location { kind, device }: Location, address: Address, may_wait: bool) {
        // SAFETY: the policy frees only what it allocated, once, and when no work can touch it.
        let free = |driver: &dyn Driver| unsafe {
            if may_wait {
                driver.free(device, kind, address)
            } else {
                driver.free_without_waiting(device, kind, address)
            }
        };
        self.platform.keeping_current(|| self.device(device).clean_up(free));
    }

    fn frees_at_once(&self, location: Location) -> bool {
        self.platform.driver().can_free_without_waiting(location.device, location.kind)
    }

    fn synchronize(&self, location: Location, timeout: Duration) -> bool {
        self.platform
            .keeping_current(|| self.users(location).all(|user| user.synchronize(IfBusy::Wait(timeout)).is_some()))
    }

    fn most_retired(&self, location: Location) -> [usize; 2] {
        let device = self.device(location.device);
        [tuning::usual_keep(device, location.kind), (tuning::capacity(device, location.kind) / 4) as usize]
    }

    fn page_bytes(&self, device: DeviceId) -> Result<Option<usize>> {
        let device = self.device(device);
        let is_paged = device.has(Capabilities::VIRTUAL_MEMORY) && self.platform.driver().virtual_memory().is_some();
        is_paged.then(|| Ok(tuning::Tuning::get().page_bytes.next_multiple_of(device.granule()?))).transpose()
    }

    fn reserve(&self, device: DeviceId, bytes: usize) -> Result<Address> {
        self.users(Location { kind: MemoryKind::Device, device }).for_each(|activity| _ = activity.prepare());
        self.device(device).call_virtual(|memory| memory.reserve(device, 0, bytes))
    }

    fn unreserve(&self, device: DeviceId, address: Address, bytes: usize) {
        // SAFETY: the policy gives back only whole reservations of its own.
        self.device(device).clean_up_virtual(|memory| unsafe { memory.unreserve(device, address, bytes) });
    }

    fn create(&self, device: DeviceId, bytes: usize) -> Result<RawPages> {
        self.device(device).call_virtual(|memory| memory.create_pages(device, bytes))
    }

    fn destroy(&self, pages: RawPages) {
        // SAFETY: the policy destroys only pages of its own, once.
        self.device(pages.device).clean_up_virtual(|memory| unsafe { memory.destroy_pages(pages) });
    }

    fn map(&self, address: Address, bytes: usize, pages: RawPages) -> Result<()> {
        // SAFETY: the policy maps live pages into unmapped space that it reserved.
        self.device(pages.device).call_virtual(|memory| unsafe { memory.map(address, bytes, pages, 0) })
    }

    fn unmap(&self, device: DeviceId, address: Address, bytes: usize) -> bool {
        // SAFETY: the policy undoes only one mapping of its own, in which no block is live or retired.
        let attempt =
            |_| self.device(device).clean_up_virtual(|memory| unsafe { memory.unmap(device, address, bytes) });
        // A mapping that stays would hold its pages and its reservation for good, so it gets two tries.
        (0..2).any(attempt)
    }

    fn grant(&self, device: DeviceId, address: Address, bytes: usize) -> Result<()> {
        // SAFETY: the policy has just made these mappings.
        unsafe { self.device(device).protect(address, bytes, Protection::ReadWrite) }
    }
}

/// The size of the host's physical memory.
pub(crate) fn host_memory_bytes() -> u64 {
    static BYTES: OnceLock<u64> = OnceLock::new();
    // SAFETY: `sysconf` only reads.
    let read = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0);
    *BYTES.get_or_init(|| read(libc::_SC_PHYS_PAGES) * read(libc::_SC_PAGESIZE))
}
