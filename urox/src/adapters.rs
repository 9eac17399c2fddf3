//! The built-in adapters by name, for programs that work with the untyped core.
//!
//! ```
//! for name in urox::adapters::names() {
//!     match urox::adapters::open(name) {
//!         Ok(platform) => println!("{name}: {} devices", platform.devices().len()),
//!         Err(reason) => println!("{name}: {reason}"),
//!     }
//! }
//! ```

use std::sync::OnceLock;

pub use urox_common::driver::Registration;
use urox_common::{Platform, Result, error};

/// The adapters that this build has, best first.
pub const ALL: &[Registration] = &[
    #[cfg(feature = "cuda")]
    (urox_cuda::NAME, urox_cuda::open),
    #[cfg(feature = "hip")]
    (urox_hip::NAME, urox_hip::open),
    #[cfg(feature = "cpu")]
    (urox_cpu::NAME, urox_cpu::open),
];

/// The names of [`ALL`].
pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|&(name, _)| name)
}

/// An adapter's platform, or why it has no device. Only the first call opens the driver.
pub fn open(name: &str) -> Result<Platform> {
    static OPENED: [OnceLock<Result<Platform>>; ALL.len()] = [const { OnceLock::new() }; ALL.len()];
    let index = position(name)?;
    #[allow(unsafe_code)]
    // SAFETY: the drivers are our own.
    let open = || unsafe { Platform::from_trusted_driver(ALL[index].1()?) };
    OPENED[index].get_or_init(open).clone()
}

pub(crate) fn position(name: &str) -> Result<usize> {
    let unknown =
        || error!(InvalidValue, "there is no adapter {name:?}; this build has {}", Vec::from_iter(names()).join(", "));
    names().position(|known| known == name).ok_or_else(unknown)
}
