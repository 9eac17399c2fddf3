//! The streams, clocks and deferred destruction of one context.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::base::sync::Mutex;
use crate::device::native::NativeModule;
use crate::driver::Driver;
use crate::stream::{Activity, Fence, StreamPool, is_in_host_task_of};
use crate::{Device, Result, ensure, error};

/// What a context has for each of its devices. It is empty until the device is used.
pub(crate) struct DeviceState {
    pub(crate) streams: StreamPool,
}

/// The part of a context that its caches may hold, since it holds no counted handle.
pub(crate) struct Runtime {
    devices: Vec<Device>,
    states: Vec<DeviceState>,
    releases_wait: AtomicBool,
    /// What earlier work may still use, oldest first.
    retired: Mutex<VecDeque<(Fence, Box<dyn Send>)>>,
}

impl Runtime {
    /// `devices` is not empty.
    pub(crate) fn new(devices: Vec<Device>) -> Arc<Self> {
        let compile =
            |device: &Device| Ok(crate::device::kernel_cache::compile(device, crate::FILL_KERNELS, &[])?.binary);
        let states =
            devices.iter().map(|device| DeviceState { streams: StreamPool::new(Activity::of(device, compile)) });
        Arc::new(Self {
            states: states.collect(),
            devices,
            releases_wait: AtomicBool::new(false),
            retired: Mutex::default(),
        })
    }

    pub(crate) fn driver(&self) -> &'static dyn Driver {
        self.devices[0].platform().driver()
    }

    pub(crate) fn devices(&self) -> &[Device] {
        &self.devices
    }

    pub(crate) fn any_device(&self) -> &Device {
        self.devices.iter().find(|device| device.is_in_use()).unwrap_or(&self.devices[0])
    }

    /// A device's place among the context's.
    #[inline]
    pub(crate) fn slot(&self, device: &Device) -> Result<usize> {
        let slot = self.devices.iter().position(|own| own == device);
        slot.ok_or_else(|| {
            error!(InvalidDevice, "{} (device {}) is not in the context", device.info().name, device.id().0)
        })
    }

    pub(crate) fn state(&self, slot: usize) -> &DeviceState {
        &self.states[slot]
    }

    pub(crate) fn activities(&self) -> impl Iterator<Item = &Arc<Activity>> {
        self.states.iter().map(|state| state.streams.activity())
    }

    /// Those of the devices that are in use.
    pub(crate) fn used(&self) -> impl Iterator<Item = &Arc<Activity>> {
        self.activities().filter(|activity| activity.device().is_in_use())
    }

    /// Whether a queue's release, and a free beyond what may be pending, wait for their work.
    #[inline]
    pub(crate) fn releases_wait(&self) -> bool {
        self.releases_wait.load(Ordering::Relaxed)
    }

    pub(crate) fn make_releases_wait(&self) {
        self.releases_wait.store(true, Ordering::Relaxed);
    }

    /// Names the context to the host task that a thread runs.
    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub(crate) fn is_in_host_task(&self) -> bool {
        is_in_host_task_of(self.address())
    }

    /// The end of all work so far, on every queue.
    pub(crate) fn fence(&self) -> Fence {
        self.fence_over(|_| true)
    }

    /// The same, on the chosen devices.
    pub(crate) fn fence_over(&self, is_chosen: impl Fn(&Arc<Activity>) -> bool) -> Fence {
        let pools = self.states.iter().map(|state| &state.streams);
        Fence::over(pools.filter(|pool| is_chosen(pool.activity())).map(StreamPool::busy_list))
    }

    /// Drops `value` once all work so far has ended, without waiting for that.
    pub(crate) fn retire(&self, value: impl Send + 'static) {
        let fence = self.fence();
        self.retired.lock().push_back((fence, Box::new(value)));
        self.collect();
    }

    /// Unloads modules once their work has ended, without waiting for any work of ours.
    pub(crate) fn unload(&self, device: &Device, modules: Vec<Arc<NativeModule>>) {
        /// Launches that were gathered before the release may get a graph after it, so it is counted twice.
        struct Unloading(Vec<Arc<NativeModule>>);
        impl Drop for Unloading {
            fn drop(&mut self) {
                self.0[0].device().module_unloads.fetch_add(1, Ordering::SeqCst);
            }
        }
        device.module_unloads.fetch_add(1, Ordering::SeqCst);
        match self.activities().find(|activity| activity.device() == device && activity.has_implicit_waits()) {
            Some(activity) => {
                activity.defer(Unloading(modules));
                activity.do_chores_if_idle();
            }
            None => self.retire(Unloading(modules)),
        }
    }

    /// Drops what was retired behind work that has since ended.
    pub(crate) fn collect(&self) {
        loop {
            let Some(oldest) = self.retired.lock().pop_front() else { return };
            if !oldest.0.is_complete() {
                return self.retired.lock().push_front(oldest);
            }
        }
    }

    /// Waits for all work so far.
    pub(crate) fn drain(&self) -> Result<()> {
        ensure!(!self.is_in_host_task(), InvalidOperation, "a host task cannot wait for all work of its own context");
        self.devices[0]
            .platform()
            .keeping_current(|| self.states.iter().try_for_each(|state| state.streams.busy_list().drain()))?;
        self.collect();
        Ok(())
    }
}
