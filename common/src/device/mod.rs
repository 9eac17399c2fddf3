//! A device, and the gate through which every driver call passes.

pub mod clock;
pub(crate) mod describe;
pub(crate) mod kernel_cache;
pub(crate) mod native;
pub(crate) mod platform;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::driver::{Capabilities, DeviceId, DeviceInfo, Driver, PeerLink, RELAXED_CAPTURE, Sensor};
use crate::handle::{Handle, Lifetime, Object};
use crate::{Error, ErrorKind, Platform, Result, ensure, lifecycle, log};

/// A device. It lives as long as the process, so cloning it is free.
pub type Device = Handle<DeviceObject>;

/// What a [`Device`] points to.
pub struct DeviceObject {
    /// Its name in traces.
    pub(crate) label: &'static str,
    platform: Platform,
    driver: &'static dyn Driver,
    id: DeviceId,
    info: DeviceInfo,
    loss: OnceLock<Error>,
    is_in_use: AtomicBool,
    /// Counts modules that have gone. A new function may get the handle of one of theirs.
    pub(crate) module_unloads: AtomicU64,
    /// Gives urox's cached memory back, and says whether there was any. It waits for no stream's lock.
    pub(crate) reclaimer: OnceLock<fn(&Device, Reclaim) -> bool>,
}

/// What a call that ran out of memory asks the caches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reclaim {
    /// What can go without waiting for the device.
    AtOnce,
    /// The rest too, and the freed blocks that work may still touch.
    Everything,
}

/// Keeps this thread's calls from spoiling other libraries' stream captures, until it drops.
pub(crate) struct RelaxedCapture<'a> {
    driver: &'a dyn Driver,
    previous: u32,
}

impl<'a> RelaxedCapture<'a> {
    #[inline]
    pub(crate) fn begin(driver: &'a dyn Driver) -> Self {
        Self { driver, previous: driver.exchange_capture_mode(RELAXED_CAPTURE) }
    }
}

impl Drop for RelaxedCapture<'_> {
    #[inline]
    fn drop(&mut self) {
        self.driver.exchange_capture_mode(self.previous);
    }
}

impl Object for DeviceObject {
    const TAG: [u8; 4] = *b"devi";
    const NAME: &'static str = "device";
    const LIFETIME: Lifetime = Lifetime::Forever;
}

impl Device {
    pub(crate) fn new(platform: &Platform, id: DeviceId, info: DeviceInfo) -> Self {
        Self::wrap(DeviceObject {
            label: format!("{} device {}: {}", platform.info().name, id.0, info.name).leak(),
            platform: platform.clone(),
            driver: platform.driver(),
            id,
            info,
            loss: OnceLock::new(),
            is_in_use: AtomicBool::new(false),
            module_unloads: AtomicU64::new(0),
            reclaimer: OnceLock::new(),
        })
    }

    /// Its platform.
    pub fn platform(&self) -> &Platform {
        &self.platform
    }

    /// Its index in the platform.
    pub fn id(&self) -> DeviceId {
        self.id
    }

    /// Its fixed facts.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// Whether it has all of these capabilities.
    pub fn has(&self, capabilities: Capabilities) -> bool {
        self.info.capabilities.contains(capabilities)
    }

    /// A sensor's present value. `None` if the device or the system has no such thing.
    pub fn read_sensor(&self, sensor: Sensor) -> Result<Option<u32>> {
        self.call(|driver| Ok(driver.read_sensor(self.id, sensor)))
    }

    /// The vendor's handle.
    pub fn native(&self) -> usize {
        self.driver.native_device(self.id)
    }

    /// Makes the device current on this thread, for vendor calls of the caller's own, and returns
    /// the vendor's context handle.
    pub fn make_current(&self) -> Result<usize> {
        self.check_usable()?;
        self.driver.make_current(self.id).inspect_err(|error| self.note_loss(error))
    }

    /// What this device could do with the memory of `peer`.
    pub fn peer_link(&self, peer: &Device) -> Result<PeerLink> {
        ensure!(self.platform == peer.platform, InvalidDevice, "the two devices belong to different platforms");
        self.call(|driver| driver.peer_link(self.id, peer.id))
    }

    /// Fails if the device is lost, or if this process is a forked child.
    #[inline]
    pub fn check_usable(&self) -> Result<()> {
        lifecycle::check_not_forked()?;
        self.loss.get().map_or(Ok(()), |loss| Err(loss.clone()))
    }

    /// Whether it has had a queue or an allocation.
    pub(crate) fn is_in_use(&self) -> bool {
        self.is_in_use.load(Ordering::Relaxed)
    }

    pub(crate) fn note_use(&self) {
        if !self.is_in_use() {
            self.is_in_use.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn require(&self, capabilities: Capabilities, what: &str) -> Result<()> {
        ensure!(self.has(capabilities), Unsupported, "{} does not support {what}", self.info.name);
        Ok(())
    }

    /// Calls the driver. Once a call has found the device lost, all later ones give the same error.
    #[inline]
    pub(crate) fn call<T>(&self, call: impl FnOnce(&'static dyn Driver) -> Result<T>) -> Result<T> {
        self.check_usable()?;
        self.reach(call)
    }

    /// Polls or waits. That reaches a lost device too, where commands on other streams may still be
    /// running: the loss is reported once they have ended.
    #[inline]
    pub(crate) fn has_ended(&self, ask: impl FnOnce(&'static dyn Driver) -> Result<bool>) -> Result<bool> {
        lifecycle::check_not_forked()?;
        match self.reach(ask) {
            Ok(false) => Ok(false),
            answer => self.check_usable().and(answer),
        }
    }

    /// A call that may need memory. If that runs out, urox gives its cache back and calls again.
    #[inline]
    pub(crate) fn call_with_room<T>(&self, call: impl Fn(&'static dyn Driver) -> Result<T>) -> Result<T> {
        self.call(&call).or_else(|error| self.call_again(error, &call))
    }

    #[cold]
    fn call_again<T>(&self, error: Error, call: &dyn Fn(&'static dyn Driver) -> Result<T>) -> Result<T> {
        let mut outcome = Err(error);
        for amount in [Reclaim::AtOnce, Reclaim::Everything] {
            let is_short = outcome.as_ref().is_err_and(Error::is_out_of_memory);
            if is_short && self.reclaimer.get().is_some_and(|reclaim| reclaim(self, amount)) {
                outcome = self.call(call);
            }
        }
        outcome
    }

    #[inline]
    fn reach<T>(&self, call: impl FnOnce(&'static dyn Driver) -> Result<T>) -> Result<T> {
        let _relaxed = RelaxedCapture::begin(self.driver);
        call(self.driver).inspect_err(|error| self.note_loss(error))
    }

    /// Calls the driver to destroy something. That is tried on a lost device too, and cannot fail.
    pub(crate) fn clean_up(&self, call: impl FnOnce(&'static dyn Driver) -> Result<()>) {
        if lifecycle::is_forked() || lifecycle::is_exiting() {
            return;
        }
        if let Err(error) = self.reach(call) {
            log!(Debug, "a native object could not be destroyed: {error}");
        }
    }

    #[cold]
    fn note_loss(&self, error: &Error) {
        if error.kind() == ErrorKind::DeviceLost && self.loss.set(error.clone()).is_ok() {
            log!(Error, "{} is lost: {error}", self.info.name);
        }
    }
}
