//! A device.

use std::fmt;
use std::marker::PhantomData;

use urox_common::{self as raw, Result, ensure, error};

use crate::adapter::{self, Opened};
use crate::{Adapter, Any, Capabilities, DeviceInfo, PlatformInfo};

/// A GPU, or the host's cores. It lives as long as the process, and is free to copy.
///
/// ```
/// let device = urox::Device::best()?;
/// println!("{device} has {} compute units", device.info().compute_units);
/// # Ok::<(), urox::Error>(())
/// ```
pub struct Device<A: Adapter = Any> {
    opened: &'static Opened,
    raw: &'static raw::Device,
    adapter: PhantomData<A>,
}

impl Device {
    /// The first NVIDIA GPU, else the first AMD GPU, else the CPU. `UROX_DEVICE` overrides that with
    /// a name that [`named`](Self::named) takes.
    pub fn best() -> Result<Self> {
        match std::env::var_os("UROX_DEVICE").filter(|name| !name.is_empty()) {
            Some(name) => Self::named(&name.to_string_lossy())
                .map_err(|reason| raw::Error::new(reason.kind(), format!("UROX_DEVICE={name:?}: {reason}"))),
            None => Self::first(),
        }
    }

    /// The device with a name such as `cuda:1`. An adapter's name alone means its first device.
    ///
    /// ```
    /// assert_eq!(urox::Device::named("cpu")?.name(), "cpu:0");
    /// # Ok::<(), urox::Error>(())
    /// ```
    pub fn named(name: &str) -> Result<Self> {
        let (adapter, index) = name.trim().split_once(':').unwrap_or((name.trim(), "0"));
        let devices = adapter::built_in(&adapter.to_ascii_lowercase())?;
        let device = index.parse().ok().and_then(|index: usize| devices.get(index).copied());
        device.ok_or_else(|| {
            error!(InvalidDevice, "there is no device {name:?}; the last is {adapter}:{}", devices.len() - 1)
        })
    }

    /// The same device as one of a known adapter, if it is.
    ///
    /// ```
    /// # use urox::*;
    /// assert!(Device::named("cpu")?.downcast::<Cpu>().is_some());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn downcast<A: Adapter>(self) -> Option<Device<A>> {
        // The name is compared first, so that no other adapter is opened.
        let candidates = (A::NAME == self.adapter() || A::NAME == Any::NAME).then(Device::<A>::all)?.ok()?;
        candidates.into_iter().find(|device| device.raw == self.raw)
    }
}

impl<A: Adapter> Device<A> {
    pub(crate) fn new(opened: &'static Opened, raw: &'static raw::Device) -> Self {
        Self { opened, raw, adapter: PhantomData }
    }

    /// The adapter's devices, best first. If it has none, the error says why.
    pub fn all() -> Result<Vec<Self>> {
        A::devices(false)
    }

    /// The adapter's first device.
    pub fn first() -> Result<Self> {
        A::devices(true)?.first().copied().ok_or_else(|| error!(Unavailable, "{} has no device", A::NAME))
    }

    /// The same device, with its adapter no longer in its type.
    pub fn into_any(self) -> Device {
        Device::new(self.opened, self.raw)
    }

    /// Its adapter's name.
    pub fn adapter(&self) -> &'static str {
        self.opened.name
    }

    /// Its adapter and its index there, such as `cuda:0`.
    pub fn name(&self) -> String {
        format!("{}:{}", self.adapter(), self.raw.id().0)
    }

    /// Its product name and limits.
    pub fn info(&self) -> &'static DeviceInfo {
        self.raw.info()
    }

    /// Its driver's name and version.
    pub fn platform_info(&self) -> &'static PlatformInfo {
        self.raw.platform().info()
    }

    /// Whether it has all of these capabilities.
    pub fn has(&self, capabilities: Capabilities) -> bool {
        self.raw.has(capabilities)
    }

    /// The core's device.
    pub fn as_raw(&self) -> &'static raw::Device {
        self.raw
    }

    /// The core's context, which all devices of the adapter share.
    pub fn raw_context(&self) -> &'static raw::Context {
        &self.opened.context
    }

    /// Refuses an object of `other` unless both are of one adapter.
    #[inline]
    pub(crate) fn check_adapter(&self, other: Self, what: &str) -> Result<()> {
        let same = std::ptr::eq(self.opened, other.opened);
        ensure!(
            same,
            InvalidContext,
            "the {what} belongs to {}, another adapter than that of {}",
            other.name(),
            self.name()
        );
        Ok(())
    }
}

impl<A: Adapter> Clone for Device<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Adapter> Copy for Device<A> {}

impl<A: Adapter> PartialEq for Device<A> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl<A: Adapter> Eq for Device<A> {}

impl<A: Adapter> fmt::Display for Device<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name(), self.info().name)
    }
}

impl<A: Adapter> fmt::Debug for Device<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
