//! A queue: where commands go.

mod batching;
mod commands;
mod host_task;
mod lanes;
mod maps;
mod submission;

use std::cell::Cell;

pub use submission::Order;
pub(crate) use submission::{Manner, Submission};

use crate::api::graph::Recordings;
use crate::context::state::DeviceState;
use crate::correlation;
use crate::device::native::{NativeStream, Ownership, ended};
use crate::driver::Priority;
use crate::handle::{Handle, Object};
use crate::stream::{StreamKind, is_in_host_task};
use crate::{Context, Device, Result, ensure, lifecycle};
use host_task::HostTasks;
use lanes::Lanes;
pub(crate) use lanes::Traffic;

bitflags::bitflags! {
    /// How a queue runs its commands. The values are UR's, and bits without a name are kept.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct QueueFlags: u32 {
        /// Commands are ordered only by wait lists and barriers.
        const OUT_OF_ORDER = 1;
        /// Events have times.
        const PROFILING = 1 << 1;
        /// Other queues' work goes first.
        const LOW_PRIORITY = 1 << 5;
        /// This queue's work goes first.
        const HIGH_PRIORITY = 1 << 6;
        /// Bursts of launches may be gathered and sent together.
        const BATCHED = 1 << 7;
        /// Each command is sent within its own call.
        const IMMEDIATE = 1 << 8;
        /// Its work is ordered against the vendor's default stream.
        const USE_DEFAULT_STREAM = 1 << 9;
        /// The same, under UR's other name.
        const SYNC_WITH_DEFAULT_STREAM = 1 << 10;
    }
}

impl QueueFlags {
    fn stream_kind(self) -> Result<StreamKind> {
        for (pair, what) in [
            (Self::LOW_PRIORITY | Self::HIGH_PRIORITY, "low and high priority"),
            (Self::BATCHED | Self::IMMEDIATE, "batched and immediate submission"),
        ] {
            ensure!(!self.contains(pair), InvalidQueueFlags, "a queue cannot have both {what}");
        }
        let priority = match self {
            _ if self.contains(Self::LOW_PRIORITY) => Priority::Low,
            _ if self.contains(Self::HIGH_PRIORITY) => Priority::High,
            _ => Priority::Normal,
        };
        Ok(StreamKind {
            priority,
            joins_default: self.intersects(Self::USE_DEFAULT_STREAM | Self::SYNC_WITH_DEFAULT_STREAM),
        })
    }
}

/// Where commands for one device go. Releasing it does not wait: its work runs on.
pub type Queue = Handle<QueueObject>;

/// What a [`Queue`] points to.
pub struct QueueObject {
    lanes: Lanes,
    host_tasks: HostTasks,
    recordings: Recordings,
    context: Context,
    device: Device,
    /// The device's place in the context.
    slot: usize,
    flags: QueueFlags,
    is_batched: bool,
}

impl Object for QueueObject {
    const TAG: [u8; 4] = *b"queu";
    const NAME: &'static str = "queue";
}

thread_local! {
    /// The queue whose native command is running on this thread, and the stream that it was given.
    static NATIVE_COMMAND: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

impl Queue {
    /// A queue for one of the context's devices.
    pub fn new(context: &Context, device: &Device, flags: QueueFlags) -> Result<Self> {
        correlation::call("Queue::new", || {
            let (slot, kind) = (context.runtime.slot(device)?, flags.stream_kind()?);
            device.make_current()?;
            let lanes = match flags.contains(QueueFlags::OUT_OF_ORDER) {
                true => Lanes::out_of_order(kind),
                false => Lanes::InOrder(context.runtime.state(slot).streams.take(kind)?),
            };
            Ok(Self::with_lanes(context, slot, flags, lanes))
        })
    }

    /// A queue whose commands all go to a vendor's stream.
    ///
    /// # Safety
    /// `native` is a stream of `device`, and lives as long as the queue is used.
    #[allow(unsafe_code)]
    pub unsafe fn from_native(
        context: &Context,
        device: &Device,
        native: usize,
        flags: QueueFlags,
        ownership: Ownership,
    ) -> Result<Self> {
        let (slot, _) = (context.runtime.slot(device)?, flags.stream_kind()?);
        device.check_usable()?;
        // SAFETY: the caller vouches for the handle.
        let stream =
            context.runtime.state(slot).streams.import(unsafe { NativeStream::import(device, native, ownership) })?;
        Ok(Self::with_lanes(context, slot, flags, Lanes::InOrder(stream)))
    }

    fn with_lanes(context: &Context, slot: usize, flags: QueueFlags, lanes: Lanes) -> Self {
        let device = context.devices()[slot].clone();
        device.note_use();
        Self::wrap(QueueObject {
            is_batched: batching::begin(&lanes, flags, context.runtime.state(slot).streams.activity()),
            lanes,
            host_tasks: HostTasks::new(),
            recordings: Recordings::default(),
            context: context.clone(),
            device,
            slot,
            flags,
        })
    }

    /// Its context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The flags that it was made with.
    pub fn flags(&self) -> QueueFlags {
        self.flags
    }

    /// Makes sure that every command so far has reached the driver.
    pub fn flush(&self) -> Result<()> {
        correlation::call("Queue::flush", || {
            self.device.check_usable()?;
            self.lanes.streams().iter().try_for_each(|stream| stream.flush())?;
            self.report_failure()
        })
    }

    /// Waits for every command so far.
    pub fn finish(&self) -> Result<()> {
        correlation::call("Queue::finish", || {
            self.finish_streams()?;
            self.context.runtime.collect();
            self.context.memory.note_wait();
            self.device.make_current()?;
            self.report_failure()
        })
    }

    /// Whether every command so far has ended. It never blocks.
    pub fn is_idle(&self) -> Result<bool> {
        correlation::call("Queue::is_idle", || {
            lifecycle::check_not_forked()?;
            for stream in self.lanes.streams() {
                if !ended(stream.is_idle())? {
                    return self.report_failure().map(|()| false);
                }
            }
            self.device.check_usable().and(self.report_failure()).map(|()| true)
        })
    }

    /// A vendor's stream of this queue, valid while the queue lives. Work put on it counts as the
    /// queue's. Within a native command it is that command's stream.
    pub fn native(&self) -> Result<usize> {
        if let Some((_, stream)) = NATIVE_COMMAND.get().filter(|&(queue, _)| queue == self.as_raw().addr()) {
            return Ok(stream);
        }
        self.device.make_current()?;
        self.lanes.for_others(&self.state().streams)?.expose()
    }

    pub(crate) fn recordings(&self) -> &Recordings {
        &self.recordings
    }

    /// Runs `work` as a native command on `stream`.
    fn lend_stream(&self, stream: usize, work: &dyn Fn(usize)) {
        struct Restore(Option<(usize, usize)>);
        impl Drop for Restore {
            fn drop(&mut self) {
                NATIVE_COMMAND.set(self.0);
            }
        }
        let _restore = Restore(NATIVE_COMMAND.replace(Some((self.as_raw().addr(), stream))));
        work(stream);
    }
}

impl QueueObject {
    fn state(&self) -> &DeviceState {
        self.context.runtime.state(self.slot)
    }

    /// Waits for every stream, even if one fails: on a lost device the others may still be running.
    fn finish_streams(&self) -> Result<()> {
        lifecycle::check_not_forked()?;
        self.lanes.streams().iter().map(|stream| stream.finish()).fold(Ok(()), Result::and)
    }
}

impl Drop for QueueObject {
    fn drop(&mut self) {
        if self.context.runtime.releases_wait()
            && !self.lanes.is_borrowed()
            && !lifecycle::is_exiting()
            && !is_in_host_task()
        {
            _ = self.finish_streams();
        }
        self.end_batching();
        self.host_tasks.free_gates(&self.context.memory);
        self.lanes.streams().into_iter().for_each(|stream| self.state().streams.give_back(stream));
    }
}
