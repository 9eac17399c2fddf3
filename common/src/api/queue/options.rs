//! How a queue, and one command of it, are to run.

use crate::api::graph::Recordable;
use crate::command::operation::Engine;
use crate::driver::Priority;
use crate::stream::{Position, StreamKind};
use crate::{Event, Result, ensure};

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
    pub(super) fn stream_kind(self) -> Result<StreamKind> {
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

/// When a command runs, and what its caller gets back.
#[derive(Clone, Copy, Debug, Default)]
pub struct SubmitOptions<'a> {
    /// The events that it waits for.
    pub after: &'a [Event],
    /// Whether to return an event. Without one, nothing is made or recorded.
    pub event: bool,
    /// Whether to wait for its end.
    pub blocking: bool,
    /// A front end's own name for the command, which [`Event::label`] gives back.
    pub label: u32,
}

impl<'a> SubmitOptions<'a> {
    /// After these events, returning an event.
    pub fn after(after: &'a [Event]) -> Self {
        Self { after, event: true, ..Self::default() }
    }

    /// Waiting for the command's end.
    pub fn blocking() -> Self {
        Self { blocking: true, ..Self::default() }
    }
}

/// How a submission differs from a plain one.
#[derive(Clone, Copy, Default)]
pub(crate) struct SubmitFlags<'a> {
    pub(crate) engine: Engine,
    /// `None` if a queue that records must refuse it.
    pub(crate) recorded_as: Option<Recordable<'a>>,
    /// With an empty wait list, it waits for every earlier command of the queue.
    pub(crate) joins_all: bool,
    /// Every later command of the queue waits for it.
    pub(crate) is_barrier: bool,
    /// Its event has times, even if the queue does not profile.
    pub(crate) is_timed: bool,
    /// Positions to wait for besides the wait list.
    pub(crate) also_after: &'a [Position],
    /// The kind and size under which a trace shows it, if it is more than its commands.
    pub(crate) shown_as: Option<(&'static str, usize)>,
}
