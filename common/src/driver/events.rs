//! Native events: points in a stream.

use super::{DeviceId, RawStream, raw_handle};
use crate::Result;

raw_handle! {
    /// A vendor's event.
    RawEvent
}

/// The events of a driver. An event that was never recorded counts as complete.
#[allow(clippy::missing_safety_doc, reason = "rule 3 of the module covers these")]
pub trait Events {
    /// Creates an event. Only a `timed` one notes when it completes.
    fn create_event(&self, device: DeviceId, timed: bool) -> Result<RawEvent>;

    /// Destroys an event, complete or not.
    unsafe fn destroy_event(&self, event: RawEvent) -> Result<()>;

    /// Moves the event to the present end of a stream of its own device, even if its last record
    /// is unfinished. It fails as `DeviceLost` only if none of the stream's work still runs.
    unsafe fn record_event(&self, event: RawEvent, stream: RawStream) -> Result<()>;

    /// Whether the latest record has completed. Never blocks. On a lost device it is `false` while
    /// work before the record still runs, and `DeviceLost` from then on.
    unsafe fn event_is_complete(&self, event: RawEvent) -> Result<bool>;

    /// Blocks until the latest record has completed and earlier writes are visible to the host.
    /// If it fails as `DeviceLost`, no work before the record still runs.
    unsafe fn synchronize_event(&self, event: RawEvent) -> Result<()>;

    /// Nanoseconds from one complete, timed event to another of the same device; negative if `to`
    /// came first. Vendors measure in `f32` milliseconds, so only about 24 bits are significant.
    unsafe fn elapsed_nanos(&self, from: RawEvent, to: RawEvent) -> Result<i64>;
}
