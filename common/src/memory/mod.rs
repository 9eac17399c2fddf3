//! The parts of a context's memory: the allocator, virtual memory, sharing between processes, and
//! staged copies. They know fences, and nothing of queues.
//!
//! A freed block is reused or unmapped only after the work that could touch it.

pub(crate) mod ipc;
pub(crate) mod policy;
pub(crate) mod quarantine;
pub(crate) mod registered;
pub(crate) mod staging;
pub(crate) mod storage;
pub(crate) mod tuning;
pub(crate) mod virtual_memory;

/// No address space holds more, and sums of such sizes cannot overflow.
pub(crate) const MOST_BYTES: usize = 1 << 56;
