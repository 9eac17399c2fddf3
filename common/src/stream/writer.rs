//! The one way onto a stream.

use std::sync::Arc;

use super::{Position, REMEMBERED_WAITS, Start, State, Stream};
use crate::Result;
use crate::clock::{self, Anchor};
use crate::correlation::{Call, Correlation};
use crate::driver::Command;
use crate::intake::CommandKind;
use crate::sync::MutexGuard;

/// A locked stream. Everything that it appends belongs to one API call.
pub(crate) struct Writer<'a> {
    pub(super) stream: &'a Arc<Stream>,
    pub(super) state: MutexGuard<'a, State>,
    /// `None` unless the call is part of a trace.
    pub(super) traced: Option<Correlation>,
}

impl<'a> Writer<'a> {
    #[inline]
    pub(super) fn new(stream: &'a Arc<Stream>, state: MutexGuard<'a, State>, call: &Call) -> Self {
        Self { stream, state, traced: call.traced() }
    }

    /// Appends a command.
    #[inline(always)]
    pub(crate) fn enqueue(&mut self, command: &Command<'_>) -> Result<()> {
        if self.traced.is_some() {
            return self.enqueue_traced(command);
        }
        // A profiler must see each launch within its own call's range.
        if let Command::Launch(launch) = command
            && !crate::intake::is_enabled()
            && self.state.gather(self.stream, launch)?
        {
            return Ok(());
        }
        self.send(command)
    }

    #[inline(always)]
    fn send(&mut self, command: &Command<'_>) -> Result<()> {
        self.append_with(|stream, state| match command {
            Command::Launch(launch) => state.repeats.send(stream, launch, stream.submitted() + 1),
            _ => stream.native.enqueue(command),
        })
    }

    #[cold]
    fn enqueue_traced(&mut self, command: &Command<'_>) -> Result<()> {
        self.with_record(crate::describe::command(self.stream.device(), command), |writer| writer.send(command))
    }

    /// Makes later commands wait for a position, which [`Position::prepare_for`] has prepared.
    /// That is free if the position is this stream's own, complete, or already waited for.
    #[inline]
    pub(crate) fn wait_for(&mut self, position: &Position) -> Result<()> {
        if position.is_on(self.stream) || position.looks_complete() {
            return Ok(());
        }
        let slot = position.place().map(|(id, at)| (id as usize % REMEMBERED_WAITS, id, at));
        if slot.is_some_and(|(slot, id, at)| self.state.waited[slot].0 == id && self.state.waited[slot].1 >= at) {
            return Ok(());
        }
        self.with_record(CommandKind::Plain("wait"), |writer| {
            writer.append(|stream| stream.native.wait_for(position.event()))
        })?;
        if let Some((slot, id, at)) = slot {
            self.state.waited[slot] = (id, at);
        }
        Ok(())
    }

    /// Moves the position on, past work that reaches the native stream by other hands.
    pub(crate) fn advance(&mut self) -> Result<()> {
        self.append(|_| Ok(()))
    }

    /// The present position. Its native event is attached later, if ever.
    #[inline]
    pub(crate) fn position(&mut self) -> Result<Position> {
        if self.stream.is_shared() {
            // Others may have appended since our last command, and may again at any moment.
            self.advance()?;
            return self.attached_position();
        }
        self.present()
    }

    /// The present position, with its native event. It can be waited for while the lock is held.
    pub(crate) fn attached_position(&mut self) -> Result<Position> {
        self.state.send_gathered(self.stream);
        let position = self.present()?;
        position.mark.record(&self.stream.native)?;
        Ok(position)
    }

    /// The position after all work so far, for a caller that is not the stream's queue.
    pub(super) fn tail(&mut self) -> Result<Position> {
        self.state.send_gathered(self.stream);
        if self.stream.native.is_borrowed() { self.present() } else { self.position() }
    }

    /// Ends a call's commands. The owner of a borrowed stream may destroy it before we next look,
    /// so its position is attached at once.
    #[inline(always)]
    pub(crate) fn seal(&mut self) -> Result<()> {
        if self.stream.native.is_borrowed() {
            self.attached_position()?;
        }
        Ok(())
    }

    /// Notes when the commands that follow begin to run.
    pub(crate) fn start_timing(&mut self, anchor: Anchor, queued: u64) -> Result<Start> {
        self.state.send_gathered(self.stream);
        self.state.marks.close(&self.stream.native)?;
        let mark = self.state.marks.timed(anchor, queued, clock::now())?;
        if let Some(timing) = &mark.timing {
            self.append(|stream| stream.native.record(&timing.start))?;
        }
        Ok(Start(mark))
    }

    /// Notes when the commands since `start` end, and returns that position.
    pub(crate) fn end_timing(&mut self, Start(mut mark): Start) -> Result<Position> {
        self.append(|stream| mark.record(&stream.native))?;
        mark.get_mut().expect("a start is its mark's sole holder").position = self.stream.submitted();
        self.state.marks.last = Some(mark.clone());
        Ok(Position::new(self.stream, mark))
    }

    /// Takes the stream off the busy list if it is known to be idle.
    pub(super) fn unlist_if_idle(&mut self) -> bool {
        let is_idle = self.stream.looks_idle();
        if is_idle && std::mem::take(&mut self.state.is_listed) {
            self.stream.busy_list.upgrade().inspect(|list| list.remove(self.stream));
        }
        is_idle
    }

    #[inline]
    fn present(&mut self) -> Result<Position> {
        let marks = &mut self.state.marks;
        let mark = match &marks.last {
            Some(mark) => mark.clone(),
            None => {
                let mark = marks.untimed(self.stream.submitted())?;
                marks.last.insert(mark).clone()
            }
        };
        Ok(Position::new(self.stream, mark))
    }

    #[inline(always)]
    pub(super) fn append(&mut self, call: impl FnOnce(&Stream) -> Result<()>) -> Result<()> {
        self.append_with(|stream, _| call(stream))
    }

    #[inline(always)]
    fn append_with(&mut self, call: impl FnOnce(&Stream, &mut State) -> Result<()>) -> Result<()> {
        let stream = self.stream;
        self.state.send_gathered(stream);
        self.state.marks.close(&stream.native)?;
        if !self.state.is_listed {
            self.list();
        }
        // A call that failed may still have queued a part, so the position moves either way. It
        // moves afterwards, so that whoever reads it and then waits for the stream covers the call.
        let result = call(stream, &mut self.state);
        stream.move_on();
        result
    }

    #[cold]
    fn list(&mut self) {
        self.state.is_listed = true;
        self.stream.busy_list.upgrade().inspect(|list| list.insert(self.stream));
    }
}
