//! The one way from an operation to a stream.

use std::borrow::Cow;
use std::sync::Arc;

use super::lanes::{Dependencies, Lanes};
use super::{Queue, QueueFlags, Traffic};
use crate::api::graph::any_queue_records;
use crate::base::intake::CommandKind;
use crate::clock::{self, Anchor};
use crate::command::buffer::{Access, BufferRange};
use crate::command::operation::{Sink, Target};
use crate::correlation::Call;
use crate::driver::{Address, Capabilities, Command, RawStream};
use crate::stream::{Fence, Position, Start, Stream, Writer};
use crate::{Event, Result, ensure};

/// When a command runs, and what its caller gets back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Order<'a> {
    /// The events that it waits for.
    pub after: &'a [Event],
    /// Whether to return an event. Without one, nothing is made or recorded.
    pub event: bool,
    /// Whether to wait for its end.
    pub blocking: bool,
    /// A front end's own name for the command, which [`Event::label`] gives back.
    pub label: u32,
}

impl<'a> Order<'a> {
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
pub(crate) struct Manner<'a> {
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

impl Queue {
    /// Chooses a stream, has `body` write commands to it behind their dependencies, and makes the event.
    #[inline]
    pub(crate) fn run(
        &self,
        order: Order<'_>,
        traffic: Traffic,
        manner: Manner<'_>,
        body: impl FnOnce(&mut Submission<'_>) -> Result<()>,
    ) -> Result<Option<Event>> {
        let call = Call::begin();
        self.device.check_usable()?;
        let is_recorded = any_queue_records() && self.records(order)?;
        ensure!(!is_recorded, Unsupported, "this kind of command cannot be recorded into a graph");
        let is_timed = order.event && (manner.is_timed || self.flags.contains(QueueFlags::PROFILING));
        let timing = if is_timed { Some(self.anchor_now()?) } else { None };

        let barrier = if manner.is_barrier { self.lanes.begin_barrier() } else { None };
        let (mut dependencies, chosen);
        let (stream, after) = match &self.lanes {
            Lanes::InOrder(stream) if order.after.is_empty() && manner.also_after.is_empty() => (stream, &[][..]),
            _ => {
                dependencies = Dependencies::new();
                chosen = self.route(order.after, traffic, &manner, &mut dependencies)?;
                (&*chosen, &dependencies[..])
            }
        };

        let mut submission = Submission { queue: self, call: &call, stream, after, timing, start: None, writer: None };
        body(&mut submission)?;
        if call.traced().is_some() {
            submission.record_point(&manner)?;
        }
        let end = submission.end(order.event || order.blocking || barrier.is_some());
        submission.writer = None;
        let Some(end) = end? else { return Ok(None) };
        if let Some(barrier) = barrier {
            barrier.stand_at(end.clone(), after);
        }
        if order.blocking {
            end.wait().and_then(|()| end.outcome())?;
        }
        Ok(order.event.then(|| Event::at(self, end, order.label, is_timed)))
    }

    /// Collects a command's dependencies, chooses its stream, and readies them for that to wait on.
    #[inline(never)]
    fn route<'a>(
        &self,
        events: &'a [Event],
        traffic: Traffic,
        manner: &Manner<'a>,
        after: &mut Dependencies<'a>,
    ) -> Result<Cow<'_, Arc<Stream>>> {
        for event in events {
            self.context.check_owns(event.context(), "event in the wait list")?;
            match event.position() {
                Some(position) => after.push(position),
                None => event.check_not_recorded()?,
            }
        }
        let listed = after.len();
        manner.also_after.iter().for_each(|position| after.push(Cow::Borrowed(position)));
        if manner.joins_all && events.is_empty() {
            self.lanes.depend_on_all(after)?;
        }
        let stream = self.lanes.choose(&self.state().streams, traffic, after)?;
        after.iter().try_for_each(|position| position.prepare_for(&stream))?;
        // A wait list is a wait too: nothing may build on a launch that never ran.
        after[..listed].iter().try_for_each(|position| position.outcome())?;
        Ok(stream)
    }

    fn anchor_now(&self) -> Result<(Anchor, u64)> {
        let queued = clock::now();
        Ok((self.state().streams.clock().anchor(queued)?, queued))
    }
}

/// One API call's commands on their way to a stream. The stream is locked when the first arrives,
/// so a call that is refused before then leaves no trace.
pub(crate) struct Submission<'a> {
    queue: &'a Queue,
    call: &'a Call,
    stream: &'a Arc<Stream>,
    after: &'a [Cow<'a, Position>],
    /// The anchor and the queueing time of a timed command, until it starts.
    timing: Option<(Anchor, u64)>,
    start: Option<Start>,
    writer: Option<Writer<'a>>,
}

impl<'a> Submission<'a> {
    /// The locked stream, behind the call's dependencies.
    #[inline(always)]
    pub(crate) fn writer(&mut self) -> Result<&mut Writer<'a>> {
        match self.writer {
            Some(ref mut writer) => Ok(writer),
            None if self.after.is_empty() && self.timing.is_none() => {
                Ok(self.writer.insert(self.stream.write(self.call)))
            }
            None => self.lock_behind_dependencies(),
        }
    }

    #[inline(never)]
    fn lock_behind_dependencies(&mut self) -> Result<&mut Writer<'a>> {
        let mut writer = self.write_after(&[])?;
        if let Some((anchor, queued)) = self.timing.take() {
            self.start = Some(writer.start_timing(anchor, queued)?);
        }
        Ok(self.writer.insert(writer))
    }

    /// Locks the stream for commands that prepare the call's own, such as a buffer's migration.
    /// They wait for the call's dependencies and for `more`. The stream is not locked yet.
    #[inline]
    pub(crate) fn write_after(&self, more: &[Position]) -> Result<Writer<'a>> {
        more.iter().try_for_each(|position| position.prepare_for(self.stream))?;
        let mut writer = self.stream.write(self.call);
        self.after.iter().map(AsRef::as_ref).chain(more).try_for_each(|position| writer.wait_for(position))?;
        Ok(writer)
    }

    /// Makes the call's next commands wait for more positions. It may leave the stream unlocked.
    pub(crate) fn wait_for(&mut self, positions: &[Position]) -> Result<()> {
        if positions.iter().all(|position| position.is_on(self.stream) || position.looks_complete()) {
            return Ok(());
        }
        self.writer = None;
        self.write_after(positions).map(drop)
    }

    /// The end of the call's commands so far.
    pub(crate) fn fence(&mut self) -> Result<Fence> {
        Ok(Fence::at(self.stream, self.writer()?.position()?))
    }

    /// Blocks, with the stream unlocked, until everything before the call's next command has run.
    pub(crate) fn wait_for_turn(&mut self) -> Result<()> {
        let turn = self.writer()?.attached_position()?;
        self.writer = None;
        turn.wait()
    }

    /// Has `work` append one command, which a trace shows as `what`, from any threads. The stream
    /// is unlocked meanwhile, so that a long piece of work holds up no fence.
    pub(crate) fn write_unlocked(
        &mut self,
        what: impl FnOnce() -> CommandKind,
        work: impl FnOnce(RawStream) -> Result<()>,
    ) -> Result<()> {
        let begun = self.writer()?.begin_record();
        self.writer()?.begin_unlocked()?;
        self.writer = None;
        let outcome = work(RawStream { device: self.queue.device.id(), handle: self.stream.native_handle() });
        self.writer.insert(self.stream.write(self.call)).end_unlocked().and(outcome)?;
        if begun.is_some() {
            let what = what();
            self.writer()?.end_record(begun, what);
        }
        Ok(())
    }

    /// Gives the call a device record of its own, if its commands do not say what it was.
    #[cold]
    fn record_point(&mut self, manner: &Manner<'_>) -> Result<()> {
        let what = match manner.shown_as {
            Some((kind, bytes)) => CommandKind::Sized(kind, bytes),
            None if manner.is_barrier => CommandKind::Plain("barrier"),
            None if crate::base::intake::call_has_work() => return Ok(()),
            None => CommandKind::Plain("marker"),
        };
        self.writer().map(|writer| writer.record_point(what))
    }

    #[inline(always)]
    fn end(&mut self, needs_position: bool) -> Result<Option<Position>> {
        self.writer()?;
        match self.start.take() {
            Some(start) => self.writer()?.end_timing(start).map(Some),
            None if needs_position => self.writer()?.position().map(Some),
            None => self.writer()?.seal().map(|()| None),
        }
    }
}

impl Sink for Submission<'_> {
    #[inline]
    fn target(&self) -> Target<'_> {
        Target { context: &self.queue.context, device: &self.queue.device, slot: self.queue.slot }
    }

    fn place(&mut self, range: &BufferRange, access: Access) -> Result<Address> {
        range.bring_to(self, access)
    }

    #[inline(always)]
    fn push(&mut self, command: &Command<'_>) -> Result<()> {
        match *command {
            Command::Copy { to, from, .. } => self.push_copy(command, to, from),
            Command::CopyRect(copy) => self.push_copy(command, copy.to.address, copy.from.address),
            _ => self.writer()?.enqueue(command),
        }
    }
}

impl Submission<'_> {
    /// Whether the call's next command may have to wait. It leaves the stream unlocked.
    fn follows_unfinished_work(&mut self) -> Result<bool> {
        self.writer()?;
        self.writer = None;
        Ok(!self.stream.looks_idle() || self.stream.is_shared())
    }

    fn push_copy(&mut self, command: &Command<'_>, to: Address, from: Address) -> Result<()> {
        let (queue, stream) = (self.queue, self.stream);
        // A capture takes any copy as a node, and has no work that could be waited for.
        if (queue.context.memory.holds(to) && queue.context.memory.holds(from)) || stream.is_captured() {
            return self.writer()?.enqueue(command);
        }
        queue.outwait_host_tasks(self, from)?;
        if let Command::Copy { bytes, .. } = *command
            && queue.context.memory.stage_copy(self, to, from, bytes)?
        {
            return Ok(());
        }
        if !queue.device.has(Capabilities::FAST_PAGEABLE_COPIES)
            && self.follows_unfinished_work()?
            && queue.context.memory.kind_of(&queue.device, to)?.is_none()
            && queue.context.memory.read_back(self, command)?
        {
            return Ok(());
        }
        // With ordinary host memory the driver takes long, and no free may wait for that.
        self.write_unlocked(
            || crate::device::describe::command(&queue.device, command),
            |_| stream.enqueue_unlocked(command),
        )
    }
}
