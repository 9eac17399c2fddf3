//! A context: the devices whose queues, memory and programs may be used together.

pub(crate) mod state;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::api::lent_events::LentEvents;
use crate::base::sync::Mutex;
use crate::context::state::Runtime;
use crate::correlation;
use crate::handle::{Handle, Object};
use crate::memory::Memory;
use crate::{Device, Platform, Result, ensure, lifecycle, log};

/// The devices whose queues, memory and programs may be used together. Its last release waits for
/// its work, and frees whatever memory is left.
pub type Context = Handle<ContextObject>;

/// What a [`Context`] points to.
pub struct ContextObject {
    pub(crate) memory: Arc<Memory>,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) lent_events: LentEvents,
    destructors: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

impl Object for ContextObject {
    const TAG: [u8; 4] = *b"ctxt";
    const NAME: &'static str = "context";
}

impl Context {
    /// A context over devices of one platform. It creates nothing on a device until that is used.
    pub fn new(devices: &[Device]) -> Result<Self> {
        lifecycle::check_not_forked()?;
        ensure!(!devices.is_empty(), InvalidValue, "a context needs at least one device");
        let platform = devices[0].platform();
        let mut distinct = Vec::new();
        for device in devices {
            ensure!(device.platform() == platform, InvalidDevice, "a context's devices must be of one platform");
            if !distinct.contains(device) {
                distinct.push(device.clone());
            }
        }
        let runtime = Runtime::new(distinct);
        let memory = Memory::new(&runtime)?;
        platform.contexts.fetch_add(1, Ordering::AcqRel);
        Ok(Self::wrap(ContextObject {
            memory,
            runtime,
            lent_events: LentEvents::default(),
            destructors: Mutex::default(),
        }))
    }

    /// Its devices.
    pub fn devices(&self) -> &[Device] {
        self.runtime.devices()
    }

    /// The device for work that any could do, such as pinning host memory: one that is in use, or
    /// else the first. A driver's first call on a device costs time and memory there.
    pub fn any_device(&self) -> &Device {
        self.runtime.any_device()
    }

    /// Its platform.
    pub fn platform(&self) -> &Platform {
        self.devices()[0].platform()
    }

    /// Waits for all work so far, on every queue.
    pub fn finish(&self) -> Result<()> {
        correlation::call("Context::finish", || {
            self.runtime.drain()?;
            self.memory.note_wait();
            self.devices().iter().try_for_each(Device::check_usable)
        })
    }

    /// Sets how many launches may have a graph of their own, on each device. Zero sends every launch plainly.
    pub fn limit_launch_graphs(&self, most: usize) {
        (0..self.devices().len()).for_each(|slot| self.runtime.state(slot).streams.limit_launch_graphs(most));
        self.runtime.used().for_each(|activity| activity.do_chores_if_idle());
    }

    /// Has a queue's last release wait for its work, and a free too once much is pending. Programs
    /// that were written on upstream's adapters may rest on that.
    #[doc(hidden)]
    pub fn make_releases_wait(&self) {
        self.runtime.make_releases_wait();
    }

    /// Drops `value` once all work so far has ended, without waiting for that. The value must not
    /// hold this context.
    pub fn drop_when_idle(&self, value: impl Send + 'static) {
        self.runtime.retire(value);
    }

    /// Runs `destructor` on the thread that releases the context last, after its work has ended.
    pub fn on_destroy(&self, destructor: impl FnOnce() + Send + 'static) -> Result<()> {
        lifecycle::check_not_forked()?;
        self.destructors.lock().push(Box::new(destructor));
        Ok(())
    }

    pub(crate) fn check_owns(&self, owner: &Context, what: &str) -> Result<()> {
        ensure!(self == owner, InvalidContext, "the {what} belongs to another context");
        Ok(())
    }
}

impl Drop for ContextObject {
    fn drop(&mut self) {
        // Exit waits for nothing. Whatever unfinished work may still touch is left to the system.
        let drained = !lifecycle::is_exiting()
            && self.runtime.drain().inspect_err(|error| log!(Debug, "a context did not drain: {error}")).is_ok();
        if !drained {
            std::mem::forget((self.memory.clone(), self.runtime.clone()));
        }
        std::mem::take(self.destructors.get_mut()).into_iter().for_each(|destructor| destructor());
        // Freeing its memory would wait for the work of other contexts.
        for activity in self.runtime.used().filter(|activity| drained && activity.has_implicit_waits()) {
            match activity.is_idle() {
                true if activity.has_deferred() => activity.do_chores_if_idle(),
                true => {}
                false => activity.defer(self.memory.clone()),
            }
        }
        self.runtime.devices()[0].platform().contexts.fetch_sub(1, Ordering::AcqRel);
    }
}
