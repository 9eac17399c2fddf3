//! What we do only because the caller is Intel's SYCL runtime.

pub(crate) mod device_globals;
pub(crate) mod errors;
