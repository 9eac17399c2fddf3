//! Pools that users make, limit, measure and trim.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Arc, Weak};

use super::ContextState;
use crate::driver::{DeviceId, MemoryKind};
use crate::handle::{Handle, Object};
use crate::memory::MOST_BYTES;
use crate::memory::policy::{PoolId, PoolUsage, Rules};
use crate::memory::tuning::{CHUNK_BYTES, Tuning};
use crate::{Context, Device, Result, ensure, error, lifecycle};

/// How a new [`Pool`] behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PoolOptions {
    /// The most that it takes from the driver, rounded up to whole pages.
    pub limit: Option<usize>,
    /// The most unused memory that it keeps, for good. By default it adapts, as a device's default pool does.
    pub release_threshold: Option<usize>,
    /// Larger blocks are the driver's own, and are never cached.
    pub largest_pooled: Option<usize>,
    /// The least that it asks of the driver as a plain allocation, rounded up to 2 MiB.
    pub smallest_allocation: usize,
    /// Whether every block starts as zeroes.
    pub zeroed: bool,
}

/// Memory of any kind that shares no page with other pools. Its blocks stay valid if it is released first.
pub type Pool = Handle<PoolObject>;

/// What a [`Pool`] points to.
pub struct PoolObject {
    core: Arc<PoolCore>,
    context_handle: usize,
    /// `None` for a default pool, which its context holds.
    _context: Option<Context>,
}

impl Object for PoolObject {
    const TAG: [u8; 4] = *b"pool";
    const NAME: &'static str = "pool";
}

/// Keeps a pool open. An allocation from the current pool holds this, having no handle.
pub(super) struct PoolCore {
    pub id: PoolId,
    pub zeroed: bool,
    state: Weak<ContextState>,
}

impl Drop for PoolCore {
    fn drop(&mut self) {
        // A default pool goes only after its memory has.
        if let Some(state) = self.state.upgrade() {
            state.allocator.close_pool(self.id);
            state.note_wait();
        }
    }
}

/// The handles of a context's pools.
#[derive(Default)]
pub(super) struct Directory {
    handles: BTreeMap<PoolId, usize>,
    defaults: BTreeMap<DeviceId, Pool>,
    current: BTreeMap<DeviceId, Arc<PoolCore>>,
}

impl Directory {
    pub fn handle_of(&self, pool: PoolId) -> *mut c_void {
        self.handles.get(&pool).copied().unwrap_or(0) as *mut c_void
    }

    pub fn current(&self, device: &Device) -> Option<Arc<PoolCore>> {
        self.current.get(&device.id()).cloned()
    }

    pub fn set_current(&mut self, device: &Device, pool: Arc<PoolCore>) {
        self.current.insert(device.id(), pool);
    }

    /// The handle of a device's default pool, which is made at the first call.
    pub fn default_pool(&mut self, context: &Context, device: &Device) -> Result<Pool> {
        let id = context.state.on(device)?.default_pool(MemoryKind::Device);
        let pool = self.defaults.get(&device.id()).cloned().unwrap_or_else(|| Pool::listed(self, context, id, None));
        Ok(self.defaults.entry(device.id()).or_insert(pool).clone())
    }
}

impl Pool {
    /// An empty pool.
    pub fn new(context: &Context, options: PoolOptions) -> Result<Self> {
        Self::create(context, options, false)
    }

    /// An empty pool whose device blocks over 256 KiB lie on mapped pages, which move to where they
    /// are needed. That wastes less memory among blocks of many sizes, but MPI and other libraries
    /// may not take such blocks. Where pages cannot be mapped, it is like any other pool.
    pub fn with_mapped_pages(context: &Context, options: PoolOptions) -> Result<Self> {
        Self::create(context, options, true)
    }

    fn create(context: &Context, options: PoolOptions, is_paged: bool) -> Result<Self> {
        lifecycle::check_not_forked()?;
        let smallest = options.smallest_allocation.max(1);
        ensure!(smallest <= MOST_BYTES, InvalidValue, "no allocation can have {smallest} bytes");
        let usual = Tuning::get().rules(&context.devices()[0], MemoryKind::Device);
        let chunk_bytes = smallest.next_multiple_of(CHUNK_BYTES);
        let id = context.state.allocator.add_pool(Rules {
            limit: options.limit.unwrap_or(usual.limit),
            keep: options.release_threshold.unwrap_or(usual.keep),
            largest_pooled: options.largest_pooled.unwrap_or(usize::MAX).min(usual.largest_pooled),
            adapts: usual.adapts && options.release_threshold.is_none(),
            chunk_bytes,
            largest_carved: if options.smallest_allocation > 0 { chunk_bytes } else { usual.largest_carved },
            is_paged: is_paged || usual.is_paged,
        });
        Ok(Self::listed(&mut context.state.pools.lock(), context, id, Some(options)))
    }

    /// A default pool has no options.
    fn listed(directory: &mut Directory, context: &Context, id: PoolId, options: Option<PoolOptions>) -> Self {
        let zeroed = options.is_some_and(|options| options.zeroed);
        let pool = Self::wrap(PoolObject {
            core: Arc::new(PoolCore { id, zeroed, state: Arc::downgrade(&context.state) }),
            context_handle: context.as_raw() as usize,
            _context: options.map(|_| context.clone()),
        });
        directory.handles.insert(id, pool.as_raw() as usize);
        pool
    }

    /// The [`as_raw`](Handle::as_raw) of its context.
    pub fn context_handle(&self) -> *mut c_void {
        self.context_handle as *mut c_void
    }

    /// How much it holds.
    pub fn usage(&self) -> Result<PoolUsage> {
        Ok(self.state()?.allocator.usage(self.core.id))
    }

    /// Starts [`PoolUsage::reserved_peak`] afresh.
    pub fn reset_reserved_peak(&self) -> Result<()> {
        self.state()?.allocator.change_usage(self.core.id, |usage| usage.reserved_peak = usage.reserved);
        Ok(())
    }

    /// Starts [`PoolUsage::used_peak`] afresh.
    pub fn reset_used_peak(&self) -> Result<()> {
        self.state()?.allocator.change_usage(self.core.id, |usage| usage.used_peak = usage.used);
        Ok(())
    }

    /// The most that it takes from the driver.
    pub fn limit(&self) -> Result<Option<usize>> {
        Ok(Some(self.state()?.allocator.rules(self.core.id).limit).filter(|&limit| limit != usize::MAX))
    }

    /// The most unused memory that it keeps.
    pub fn release_threshold(&self) -> Result<usize> {
        Ok(self.state()?.allocator.rules(self.core.id).keep)
    }

    /// Sets the most unused memory that it keeps. More goes back when the context is next found idle.
    pub fn set_release_threshold(&self, bytes: usize) -> Result<()> {
        let state = self.state()?;
        state.allocator.set_keep(self.core.id, bytes);
        state.note_wait();
        Ok(())
    }

    /// Gives unused memory back to the driver, leaving at least `least_reserved` bytes reserved.
    /// It may wait for running work.
    pub fn trim(&self, least_reserved: usize) -> Result<()> {
        let state = self.state()?;
        state.clear_quarantine();
        state.allocator.trim(self.core.id, least_reserved);
        Ok(())
    }

    fn state(&self) -> Result<Arc<ContextState>> {
        lifecycle::check_not_forked()?;
        self.core.state.upgrade().ok_or_else(|| error!(InvalidContext, "the default pool's context was released"))
    }

    pub(super) fn core_in(&self, context: &ContextState) -> Result<&Arc<PoolCore>> {
        let is_own = std::ptr::eq(self.core.state.as_ptr(), context);
        ensure!(is_own, InvalidContext, "the pool belongs to another context");
        Ok(&self.core)
    }
}

impl Drop for PoolObject {
    fn drop(&mut self) {
        if let Some(state) = self.core.state.upgrade() {
            let mut directory = state.pools.lock();
            directory.handles.remove(&self.core.id);
            directory.current.retain(|_, current| !Arc::ptr_eq(current, &self.core));
        }
    }
}
