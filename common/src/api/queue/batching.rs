//! Which queues gather their launches.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::{Lanes, Queue, QueueFlags, QueueObject};
use crate::driver::Capabilities;
use crate::stream::{Activity, BatchCounts, Purpose, Stream};
use crate::{Result, error, lifecycle, settings};

/// Whether a queue batches if its flags do not say.
static BY_DEFAULT: LazyLock<bool> = LazyLock::new(|| settings::read("UROX_SUBMIT", parse_mode).unwrap_or(false));

fn parse_mode(text: &str) -> Result<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "batched" => Ok(true),
        "direct" => Ok(false),
        _ => Err(error!(InvalidValue, "expected direct or batched")),
    }
}

/// Turns batching on if a new queue is to have it, and says whether it did.
pub(super) fn begin(lanes: &Lanes, flags: QueueFlags, activity: &Activity) -> bool {
    let Lanes::InOrder(stream) = lanes else { return false };
    // Times belong to single launches, and the default stream's users expect to see all earlier work.
    let stays_direct = QueueFlags::IMMEDIATE
        | QueueFlags::PROFILING
        | QueueFlags::USE_DEFAULT_STREAM
        | QueueFlags::SYNC_WITH_DEFAULT_STREAM;
    let is_batched = (flags.contains(QueueFlags::BATCHED) || *BY_DEFAULT)
        && !flags.intersects(stays_direct)
        && !stream.is_shared()
        && stream.device().has(Capabilities::BATCHING);
    if is_batched {
        stream.set_batching(true);
        activity.order_graphs(Purpose::Batches);
    }
    is_batched
}

impl Queue {
    /// Lets a queue that batches hold launches for longer than 70 microseconds, which suits a
    /// caller that is slow between launches. A pause of half as long ends a burst.
    pub fn set_batch_delay(&self, delay: Duration) {
        let nanos = u64::try_from(delay.as_nanos()).unwrap_or(u64::MAX);
        if let Some(stream) = self.batched_stream() {
            stream.set_batch_delay(nanos);
        }
    }

    /// What batched submission has done on this queue. All zero if it submits directly.
    pub fn batch_counts(&self) -> Result<BatchCounts> {
        lifecycle::check_not_forked()?;
        Ok(self.batched_stream().map(|stream| stream.batch_counts()).unwrap_or_default())
    }
}

impl QueueObject {
    /// Fails, once, if the driver refused a gathered launch.
    pub(super) fn report_failure(&self) -> Result<()> {
        self.batched_stream().map_or(Ok(()), |stream| stream.report_failure())
    }

    pub(super) fn end_batching(&self) {
        if let Some(stream) = self.batched_stream() {
            stream.set_batching(false);
        }
    }

    fn batched_stream(&self) -> Option<&Arc<Stream>> {
        match &self.lanes {
            Lanes::InOrder(stream) if self.is_batched => Some(stream),
            _ => None,
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::parse_mode;

    #[test]
    fn a_mode_is_read_as_people_type_it() {
        assert!(parse_mode(" Batched ").unwrap() && !parse_mode("DIRECT").unwrap());
        assert_eq!(parse_mode("fast").unwrap_err().message(), "expected direct or batched");
    }
}
