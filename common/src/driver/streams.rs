//! Streams: lines of commands that run in order, beside the caller.

use super::{Command, DeviceId, RawEvent, raw_handle};
use crate::Result;

raw_handle! {
    /// A vendor's stream.
    RawStream
}

/// The capture mode that forbids no call.
pub const RELAXED_CAPTURE: u32 = 2;

/// How a stream competes with the device's other streams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Priority {
    /// The driver's lowest.
    Low,
    /// The driver's default.
    #[default]
    Normal,
    /// The driver's highest.
    High,
}

/// The streams of a driver.
#[allow(clippy::missing_safety_doc, reason = "rule 3 of the module covers these")]
pub trait Streams {
    /// Creates a stream. If `joins_default`, it orders itself against the vendor's default stream.
    fn create_stream(&self, device: DeviceId, priority: Priority, joins_default: bool) -> Result<RawStream>;

    /// Destroys a stream. Its commands still run to their end.
    unsafe fn destroy_stream(&self, stream: RawStream) -> Result<()>;

    /// Appends a command. It may block, as copies with ordinary host memory do.
    ///
    /// # Safety
    /// Everything that the command names stays valid until it has run. What it borrows (argument
    /// bytes, a pattern) is valid only during this call.
    unsafe fn enqueue(&self, stream: RawStream, command: &Command<'_>) -> Result<()>;

    /// Makes later commands of the stream wait for the event's latest record, on whichever device.
    /// Recording the event again, or destroying it, does not change that wait.
    unsafe fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()>;

    /// Whether every command so far has ended. Never blocks. On a lost device it is `false` while a
    /// command still runs, and `DeviceLost` from then on.
    unsafe fn stream_is_idle(&self, stream: RawStream) -> Result<bool>;

    /// Blocks until every command so far has ended and its writes are visible to the host.
    /// If it fails as `DeviceLost`, none of them still runs.
    unsafe fn synchronize_stream(&self, stream: RawStream) -> Result<()>;

    /// Whether the stream's commands go into a graph for now, instead of running.
    unsafe fn stream_is_capturing(&self, _stream: RawStream) -> Result<bool> {
        Ok(false)
    }

    /// Sets this thread's capture mode, by the vendors' numbers, and returns the one before. The core
    /// makes every call in [`RELAXED_CAPTURE`], in which none spoils the capture of another stream.
    fn exchange_capture_mode(&self, mode: u32) -> u32 {
        mode
    }
}
