//! Adapters as types.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::sync::OnceLock;

use parking_lot::Mutex;
use urox_common::driver::Driver;
use urox_common::{Context, Platform, Result, error, lifecycle};

use crate::{Device, adapters};

/// A source of devices. Objects of different adapters cannot be mixed:
///
/// ```compile_fail,E0308
/// # use urox::*;
/// fn copy(queue: &Queue<Cpu>, to: &Buffer<f32, Cpu>, from: &Buffer<f32, Any>) -> Result<Event<Cpu>> {
///     queue.copy(to, from)
/// }
/// ```
///
/// while the same code can serve each of them:
///
/// ```
/// # use urox::*;
/// fn round_trip<A: Adapter>() -> Result<Vec<u8>> {
///     let queue = Device::<A>::first()?.queue()?;
///     queue.download(&queue.upload(&[1, 2, 3])?)
/// }
/// assert_eq!(round_trip::<Cpu>()?, [1, 2, 3]);
/// assert_eq!(round_trip::<Any>()?, [1, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
///
/// To add one, implement [`Driver`] and this trait, as the example `own_adapter` does.
///
/// # Safety
/// The driver does what the documentation of [`Driver`] says. Safe code relies on that: it reads the
/// host memory that the driver allocates, and frees what a command used once the driver calls it complete.
pub unsafe trait Adapter: Sized + Send + Sync + 'static {
    /// Its name, in messages and from [`Device::adapter`].
    const NAME: &'static str;

    /// Opens its driver, or says why it has no device. A process calls this once.
    fn open() -> Result<Box<dyn Driver>>;

    #[doc(hidden)]
    fn devices(_only_best: bool) -> Result<Vec<Device<Self>>> {
        // SAFETY: whoever implements this trait vouches for the driver.
        devices_of(TypeId::of::<Self>(), Self::NAME, || unsafe { Platform::from_trusted_driver(Self::open()?) })
    }
}

/// An open adapter. One context holds all its devices, so that their buffers and events work together.
pub(crate) struct Opened {
    pub(crate) name: &'static str,
    pub(crate) context: Context,
}

fn devices_of<A: Adapter>(
    key: TypeId,
    name: &'static str,
    open: impl FnOnce() -> Result<Platform>,
) -> Result<Vec<Device<A>>> {
    type Slot = &'static OnceLock<Result<Opened>>;
    static SLOTS: Mutex<Vec<((TypeId, &str), Slot)>> = Mutex::new(Vec::new());

    lifecycle::check_not_forked()?;
    let mut slots = SLOTS.lock();
    let slot = slots.iter().find(|(known, _)| *known == (key, name)).map(|&(_, slot)| slot).unwrap_or_else(|| {
        let slot: Slot = Box::leak(Box::default());
        slots.push(((key, name), slot));
        slot
    });
    // An adapter may be built on another, and open that in turn.
    drop(slots);
    let opened = slot.get_or_init(|| Ok(Opened { name, context: Context::new(open()?.devices())? }));
    let opened = opened.as_ref().map_err(Clone::clone)?;
    Ok(opened.context.devices().iter().map(|device| Device::new(opened, device)).collect())
}

/// The devices of a built-in adapter. They are the same ones whichever type they are asked for as.
pub(crate) fn built_in<A: Adapter>(name: &str) -> Result<Vec<Device<A>>> {
    let (name, _) = adapters::ALL[adapters::position(name)?];
    devices_of(TypeId::of::<Any>(), name, || adapters::open(name))
}

/// An adapter chosen at run time. Mixing objects of two adapters is then an error, of the kind
/// [`InvalidContext`](crate::ErrorKind::InvalidContext).
#[derive(Clone, Copy, Debug)]
pub enum Any {}

/// Asks the built-in adapters in turn, until `wanted` have answered. If none does, gives every reason.
fn ask<T>(wanted: usize, open: impl Fn(&adapters::Registration) -> Result<T>) -> Result<Vec<T>> {
    let mut reasons = String::new();
    let answer = |adapter| open(adapter).inspect_err(|reason| reasons += &format!("\n{}: {reason}", adapter.0)).ok();
    let answers: Vec<T> = adapters::ALL.iter().filter_map(answer).take(wanted).collect();
    if answers.is_empty() { Err(error!(Unavailable, "no adapter has a device{reasons}")) } else { Ok(answers) }
}

// SAFETY: its drivers are the built-in ones.
unsafe impl Adapter for Any {
    const NAME: &'static str = "any";

    fn open() -> Result<Box<dyn Driver>> {
        Ok(ask(1, |(_, open)| open())?.remove(0))
    }

    fn devices(only_best: bool) -> Result<Vec<Device>> {
        lifecycle::check_not_forked()?;
        Ok(ask(if only_best { 1 } else { usize::MAX }, |(name, _)| built_in(name))?.concat())
    }
}

macro_rules! marker {
    ($(#[$doc:meta])* $feature:literal, $name:ident, $driver:ident) => {
        $(#[$doc])*
        #[cfg(feature = $feature)]
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        #[cfg(feature = $feature)]
        // SAFETY: the conformance suite holds the built-in drivers to the contract.
        unsafe impl Adapter for $name {
            const NAME: &'static str = $driver::NAME;

            fn open() -> Result<Box<dyn Driver>> {
                $driver::open()
            }

            fn devices(_only_best: bool) -> Result<Vec<Device<Self>>> {
                built_in(Self::NAME)
            }
        }
    };
}

marker! {
    /// NVIDIA GPUs.
    "cuda", Cuda, urox_cuda
}
marker! {
    /// AMD GPUs.
    "hip", Hip, urox_hip
}
marker! {
    /// The host's cores.
    "cpu", Cpu, urox_cpu
}
