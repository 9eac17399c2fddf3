//! What every layer uses, and that knows no device.

pub mod correlation;
pub(crate) mod error;
pub mod handle;
pub(crate) mod intake;
pub mod lifecycle;
pub mod log;
pub(crate) mod ref_count;
pub mod settings;
pub(crate) mod sync;
pub(crate) mod thread_pool;
pub(crate) mod time;
pub(crate) mod worker;
