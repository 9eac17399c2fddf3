//! A device, and the gate through which every driver call passes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::driver::{Capabilities, DeviceId, DeviceInfo, Driver, PeerLink, Sensor};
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
        self.call(|driver| driver.make_current(self.id))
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
        call(self.driver).inspect_err(|error| self.note_loss(error))
    }

    /// Calls the driver to destroy something. That is tried on a lost device too, and cannot fail.
    pub(crate) fn clean_up(&self, call: impl FnOnce(&'static dyn Driver) -> Result<()>) {
        if lifecycle::is_forked() || lifecycle::is_exiting() {
            return;
        }
        if let Err(error) = call(self.driver) {
            self.note_loss(&error);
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
