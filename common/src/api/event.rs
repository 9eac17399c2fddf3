//! An event: the end of a command, as users hold it.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::api::callbacks;
use crate::api::graph::RecordedCommand;
use crate::api::lent_events::{self, Loan};
use crate::base::sync::Mutex;
use crate::correlation;
use crate::device::native::{NativeEvent, Ownership};
use crate::handle::{Handle, Lifetime, Object};
use crate::stream::{Position, Times};
use crate::{Context, Device, Error, Queue, Result, ensure, error, lifecycle};

/// The end of a command. It keeps its queue alive.
pub type Event = Handle<EventObject>;

/// What an [`Event`] points to.
pub struct EventObject(Origin);

enum Origin {
    Command(Signal),
    Imported { context: Context, position: Position, queue: Option<Queue> },
    Reusable { context: Context, is_timed: bool, latest: Box<Mutex<Option<Event>>> },
    Recorded { queue: Queue, command: RecordedCommand, label: u32 },
}

struct Signal {
    /// Set once its native event was given out. It drops before `position`, which owns that.
    loan: OnceLock<Loan>,
    position: Position,
    queue: Queue,
    label: u32,
    is_timed: bool,
}

impl Object for EventObject {
    const TAG: [u8; 4] = *b"evnt";
    const NAME: &'static str = "event";
    const LIFETIME: Lifetime = Lifetime::Recycled;
}

/// How far a command has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It is on its way, or running unseen.
    Submitted,
    /// It has begun. Only a timed command is ever seen so.
    Running,
    /// It has ended, and its writes are visible.
    Complete,
}

impl Event {
    #[inline]
    pub(crate) fn at(queue: &Queue, position: Position, label: u32, is_timed: bool) -> Self {
        let signal = Signal { loan: OnceLock::new(), position, queue: queue.clone(), label, is_timed };
        Self::wrap(EventObject(Origin::Command(signal)))
    }

    /// The event of a command that was captured into a graph. It only orders others of that capture.
    pub(crate) fn of_recorded(queue: &Queue, command: RecordedCommand, label: u32) -> Self {
        Self::wrap(EventObject(Origin::Recorded { queue: queue.clone(), command, label }))
    }

    pub(crate) fn recorded(&self) -> Option<&RecordedCommand> {
        if let Origin::Recorded { command, .. } = &self.0 { Some(command) } else { None }
    }

    pub(crate) fn check_not_recorded(&self) -> Result<()> {
        ensure!(self.recorded().is_none(), InvalidOperation, "the event's command was recorded into a graph, not run");
        Ok(())
    }

    /// Wraps a vendor's event. One that came from [`Event::native`] in this context keeps its queue.
    ///
    /// # Safety
    /// `native` is an event of `device`, and lives as long as the result.
    #[allow(unsafe_code)]
    pub unsafe fn from_native(context: &Context, device: &Device, native: usize, ownership: Ownership) -> Result<Self> {
        lifecycle::check_not_forked()?;
        context.state.on(device)?;
        // SAFETY: the caller vouches for the handle.
        let event = unsafe { NativeEvent::import(device, native, ownership) };
        let (position, queue) = (Position::foreign(event), lent_events::queue_of(context, native));
        Ok(Self::wrap(EventObject(Origin::Imported { context: context.clone(), position, queue })))
    }

    /// An event that [`Queue::signal`] moves from command to command. Until then it is complete.
    pub fn reusable(context: &Context, is_timed: bool) -> Self {
        Self::wrap(EventObject(Origin::Reusable { context: context.clone(), is_timed, latest: Box::default() }))
    }

    /// Its context.
    #[inline]
    pub fn context(&self) -> &Context {
        match &self.0 {
            Origin::Command(signal) => signal.queue.context(),
            Origin::Recorded { queue, .. } => queue.context(),
            Origin::Imported { context, .. } | Origin::Reusable { context, .. } => context,
        }
    }

    /// The queue of its command, if it has one.
    pub fn queue(&self) -> Option<Queue> {
        match &self.0 {
            Origin::Recorded { queue, .. } => Some(queue.clone()),
            Origin::Imported { queue, .. } => queue.clone(),
            _ => self.with_signal(|signal| signal.queue.clone()),
        }
    }

    /// The [`SubmitOptions::label`](crate::SubmitOptions::label) of its command, if it has one.
    pub fn label(&self) -> Option<u32> {
        match &self.0 {
            Origin::Recorded { label, .. } => Some(*label),
            _ => self.with_signal(|signal| signal.label),
        }
    }

    /// How far its command has come. It never blocks.
    pub fn status(&self) -> Result<Status> {
        correlation::call("Event::status", || {
            let Some(position) = self.position() else { return self.check_not_recorded().map(|()| Status::Complete) };
            Ok(match position.is_complete()? {
                true => position.outcome().map(|()| Status::Complete)?,
                false if position.has_started()? => Status::Running,
                false => Status::Submitted,
            })
        })
    }

    /// Blocks until its command has ended.
    pub fn wait(&self) -> Result<()> {
        correlation::call("Event::wait", || {
            self.position()
                .map_or_else(|| self.check_not_recorded(), |position| position.wait().and_then(|()| position.outcome()))
        })
    }

    /// Blocks until all have ended, and returns the first failure.
    pub fn wait_all(events: &[Event]) -> Result<()> {
        correlation::call("Event::wait_all", || {
            // The latest is likely to end last, which makes the others free.
            let mut outcome = Ok(());
            for event in events.iter().rev() {
                outcome = event.wait().and(outcome);
            }
            outcome
        })
    }

    /// Waits for its command, and returns its times. Its queue must profile.
    pub fn times(&self) -> Result<Times> {
        correlation::call("Event::times", || self.timed_position()?.times())
    }

    /// When its command was queued and submitted, without waiting. Its queue must profile.
    pub fn host_times(&self) -> Result<(u64, u64)> {
        self.timed_position()?.host_times().ok_or_else(untimed)
    }

    /// The vendor's event, which lives as long as this one.
    pub fn native(&self) -> Result<usize> {
        lifecycle::check_not_forked()?;
        let position =
            self.position().ok_or_else(|| error!(InvalidOperation, "the event has not been signalled yet"))?;
        let native = position.attach()?.raw().handle;
        self.with_signal(|signal| {
            // Another thread may have moved a reusable event on.
            if signal.position.place() == position.place() {
                signal.loan.get_or_init(|| Loan::new(&signal.queue, native));
            }
        });
        Ok(native)
    }

    /// Calls `callback` once the command has ended or failed: here if it already has, and otherwise
    /// on a thread of urox's own, where it should not block for long.
    pub fn when_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        lifecycle::check_not_forked()?;
        let Some(position) = self.position() else {
            self.check_not_recorded()?;
            callback(Ok(()));
            return Ok(());
        };
        callbacks::register(position.into_owned(), self.context().clone(), Box::new(callback))
    }

    /// `None` for a reusable event that has not been signalled, and for a recorded command's.
    #[inline]
    pub(crate) fn position(&self) -> Option<Cow<'_, Position>> {
        match &self.0 {
            Origin::Command(Signal { position, .. }) | Origin::Imported { position, .. } => {
                Some(Cow::Borrowed(position))
            }
            Origin::Recorded { .. } => None,
            Origin::Reusable { .. } => self.with_signal(|signal| Cow::Owned(signal.position.clone())),
        }
    }

    /// Moves a reusable event to the command that `submit` makes, which is told whether to time it.
    pub(crate) fn move_to(&self, submit: impl FnOnce(bool) -> Result<Option<Event>>) -> Result<()> {
        let Origin::Reusable { is_timed, latest, .. } = &self.0 else {
            return Err(error!(InvalidValue, "only a reusable event can be signalled"));
        };
        let signal = submit(*is_timed)?;
        // The old one may be the last holder of its queue, so it drops outside the lock.
        let _old = std::mem::replace(&mut *latest.lock(), signal);
        Ok(())
    }

    fn timed_position(&self) -> Result<Position> {
        lifecycle::check_not_forked()?;
        self.with_signal(|signal| signal.is_timed.then(|| signal.position.clone())).flatten().ok_or_else(untimed)
    }

    fn with_signal<T>(&self, read: impl FnOnce(&Signal) -> T) -> Option<T> {
        match &self.0 {
            Origin::Command(signal) => Some(read(signal)),
            Origin::Imported { .. } | Origin::Recorded { .. } => None,
            Origin::Reusable { latest, .. } => match latest.lock().as_deref() {
                Some(EventObject(Origin::Command(signal))) => Some(read(signal)),
                _ => None,
            },
        }
    }
}

fn untimed() -> Error {
    error!(ProfilingUnavailable, "the event has no times, since its queue does not profile")
}
