//! A context's state on one device.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Device;
use crate::base::sync::Mutex;
use crate::driver::{Address, Capabilities, MemoryKind};
use crate::memory::policy::PoolId;
use crate::memory::staging::{Stager, Staging};
use crate::stream::{Activity, StreamPool};

/// It has nothing on the device until that is used.
pub(crate) struct DeviceContext {
    pub(crate) device: Device,
    pub(crate) streams: StreamPool,
    /// For device, host and shared memory.
    default_pools: [PoolId; 3],
    pub(crate) stager: Mutex<Stager>,
    /// The size from which copies are staged, which can be read without the stager's lock.
    pub(crate) smallest_staged: AtomicUsize,
    pub(crate) bounce_buffers: Mutex<BounceBuffers>,
}

/// Blocks of the host pool that small copies to ordinary memory pass through.
#[derive(Default)]
pub(crate) struct BounceBuffers {
    pub(crate) unused: Vec<Address>,
    /// The copies that found none, since one was last made.
    pub(crate) misses: usize,
}

impl DeviceContext {
    pub(super) fn new(activity: Arc<Activity>, add_pool: impl FnMut(MemoryKind) -> PoolId) -> Self {
        let device = activity.device().clone();
        let stager = Stager::new(device.has(Capabilities::FAST_PAGEABLE_COPIES));
        Self {
            device,
            streams: StreamPool::new(activity),
            default_pools: super::KINDS.map(add_pool),
            smallest_staged: AtomicUsize::new(stager.smallest_staged()),
            stager: Mutex::new(stager),
            bounce_buffers: Mutex::default(),
        }
    }

    pub(super) fn default_pool(&self, kind: MemoryKind) -> PoolId {
        self.default_pools[kind as usize]
    }

    pub(super) fn set_staging(&self, staging: Staging) {
        let mut stager = self.stager.lock();
        stager.set_staging(staging);
        self.smallest_staged.store(stager.smallest_staged(), Ordering::Relaxed);
    }
}
