//! A platform: one open driver and its devices.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use super::DeviceUser;
use crate::base::sync::StaticMutex;
use crate::driver::{DeviceId, Driver, PlatformInfo};
use crate::handle::{Handle, Lifetime, Object};
use crate::{Device, Result, lifecycle};

/// One open driver and its devices. It lives as long as the process.
pub type Platform = Handle<PlatformObject>;

/// What a [`Platform`] points to.
pub struct PlatformObject {
    driver: &'static dyn Driver,
    info: PlatformInfo,
    devices: OnceLock<Vec<Device>>,
    pub(crate) contexts: AtomicUsize,
    /// A context's state may outlast its last handle. It is a leaf lock.
    users: StaticMutex<Vec<Weak<dyn DeviceUser>>>,
}

impl Object for PlatformObject {
    const TAG: [u8; 4] = *b"plat";
    const NAME: &'static str = "platform";
    const LIFETIME: Lifetime = Lifetime::Forever;
}

/// Keeps every platform reachable, so that leak checkers do not report it.
static OPEN: StaticMutex<Vec<Platform>> = StaticMutex::new(Vec::new());

impl Platform {
    /// Takes over a driver, and reads the facts of its devices.
    #[deprecated(note = "safe code trusts the driver, so use the unsafe `from_trusted_driver`")]
    #[allow(unsafe_code)]
    pub fn new(driver: Box<dyn Driver>) -> Result<Self> {
        // SAFETY: nothing ensures it, which is why this is deprecated.
        unsafe { Self::from_trusted_driver(driver) }
    }

    /// Takes over a driver, and reads the facts of its devices.
    ///
    /// # Safety
    /// The driver does what the [`driver`](crate::driver) traits say. Safe code reads and writes the
    /// addresses that it returns, and frees memory once it reports work as ended.
    #[allow(unsafe_code)]
    pub unsafe fn from_trusted_driver(driver: Box<dyn Driver>) -> Result<Self> {
        lifecycle::check_not_forked()?;
        let ids = (0..driver.device_count()).map(DeviceId);
        let infos = ids.clone().map(|id| driver.device_info(id)).collect::<Result<Vec<_>>>()?;
        lifecycle::watch_process();
        let platform = Self::wrap(PlatformObject {
            info: driver.platform_info(),
            driver: Box::leak(driver),
            devices: OnceLock::new(),
            contexts: AtomicUsize::new(0),
            users: StaticMutex::default(),
        });
        platform.devices.get_or_init(|| ids.zip(infos).map(|(id, info)| Device::new(&platform, id, info)).collect());
        OPEN.lock().push(platform.clone());
        if let Some(profiler) = platform.driver.annotations() {
            crate::base::intake::add_profiler(std::ptr::from_ref(profiler).addr(), profiler);
        }
        crate::trace::start_from_environment();
        Ok(platform)
    }

    /// What the driver says of itself.
    pub fn info(&self) -> &PlatformInfo {
        &self.info
    }

    /// The devices, in the driver's order.
    pub fn devices(&self) -> &[Device] {
        self.devices.get().map_or(&[], Vec::as_slice)
    }

    /// The driver itself.
    pub fn driver(&self) -> &'static dyn Driver {
        self.driver
    }

    pub(crate) fn add_user(&self, user: Weak<impl DeviceUser>) {
        let mut users = self.users.lock();
        if users.len() == users.capacity() {
            users.retain(|other| other.strong_count() > 0);
        }
        users.push(user);
    }

    pub(crate) fn users(&self) -> Vec<Arc<dyn DeviceUser>> {
        self.users.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Runs `work`, and makes the thread's device current again if that went to another.
    pub(crate) fn keeping_current<T>(&self, work: impl FnOnce() -> T) -> T {
        let may_ask = self.devices().len() > 1 && !lifecycle::is_forked();
        let current = if may_ask { self.driver.current_device() } else { None };
        let outcome = work();
        if let Some(device) = current.filter(|&device| self.driver.current_device() != Some(device)) {
            _ = self.devices()[device.index()].make_current();
        }
        outcome
    }

    /// How many contexts are alive. Every other object keeps its context alive, so zero means that
    /// no handle is left.
    pub fn live_contexts(&self) -> usize {
        self.contexts.load(Ordering::Acquire)
    }
}
