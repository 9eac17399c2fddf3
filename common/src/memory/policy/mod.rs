//! What to cache, carve, remap and give back. It reaches memory only through [`Storage`].
//!
//! | Block | Comes from |
//! |---|---|
//! | up to 32 KiB | a slot of a size class (`slabs`), whose slab is carved from a chunk |
//! | up to 256 KiB | best fit in shared plain allocations (`chunks`) |
//! | larger | a plain allocation of its own, which is cached whole |
//! | larger device blocks, if the pool asks | best fit in mapped address space, remapped when nothing fits (`pages`) |
//!
//! `ledger` keeps the pools and the address table; `allocator` adds the lock, and holds freed
//! blocks back until the work that could touch them is done.
#![forbid(unsafe_code)]

mod allocator;
mod block;
mod chunks;
mod ledger;
mod pages;
mod pool;
mod ranges;
mod slabs;
#[cfg(all(test, not(loom)))]
mod tests;

pub(crate) use allocator::{Allocator, LastUse, Pressure};
pub(crate) use block::{Backing, Block, LARGEST_CARVED, Request};
pub use pool::PoolUsage;
pub(crate) use pool::{PoolId, Rules};

use std::time::Duration;

use crate::Result;
use crate::driver::{Address, DeviceId, MemoryKind, RawPages};

/// The alignment of every block and plain allocation.
pub(crate) const GRAIN: usize = 256;
/// The unit of block sizes. So a block is as well aligned as CUDA's own, which textures need.
const UNIT: usize = 512;

/// Where memory lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub kind: MemoryKind,
    pub device: DeviceId,
}

/// The source of memory. The policy gives back only what it got, once, when no work can touch it.
pub(crate) trait Storage {
    /// A plain allocation. It may be slow, so no lock is held.
    fn allocate(&self, location: Location, bytes: usize) -> Result<Address>;
    /// Undoes `allocate`. No lock is held. Unless it `may_wait`, the location `frees_at_once`.
    fn free(&self, location: Location, address: Address, may_wait: bool);
    /// Whether plain memory there can be given back without waiting for the device.
    fn frees_at_once(&self, location: Location) -> bool;
    /// Waits for the devices that giving memory back there would wait for, and says whether it could.
    fn synchronize(&self, location: Location, timeout: Duration) -> bool;
    /// How many bytes of a pool may wait to be recycled before an allocation waits for them: for a
    /// while beyond the first, and without limit beyond the second.
    fn most_retired(&self, location: Location) -> [usize; 2];
    /// The unit of mapping; `None` if the device has no virtual memory.
    fn page_bytes(&self, device: DeviceId) -> Result<Option<usize>>;
    fn reserve(&self, device: DeviceId, bytes: usize) -> Result<Address>;
    fn unreserve(&self, device: DeviceId, address: Address, bytes: usize);
    fn create(&self, device: DeviceId, bytes: usize) -> Result<RawPages>;
    fn destroy(&self, pages: RawPages);
    /// Maps all of `pages`, which may be mapped elsewhere too.
    fn map(&self, address: Address, bytes: usize, pages: RawPages) -> Result<()>;
    /// Undoes one `map`, and tells whether it could. It may wait for the device, so no lock is held.
    fn unmap(&self, device: DeviceId, address: Address, bytes: usize) -> bool;
    /// Opens new mappings to their device and its enabled peers.
    fn grant(&self, device: DeviceId, address: Address, bytes: usize) -> Result<()>;
}
