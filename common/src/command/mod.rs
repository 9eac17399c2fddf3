//! Operations, the kernels and buffers that they name, and their way to a stream.

pub(crate) mod buffer;
pub(crate) mod kernel;
pub(crate) mod operation;
pub(crate) mod submission;
mod transfer;
