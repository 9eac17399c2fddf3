//! Commands of a traced call. The tracer's own events never make a command fail.

use super::Writer;
use super::mark::PooledEvent;
use crate::Result;
use crate::base::intake::{self, CommandKind, CommandRecord, Timing};
use crate::clock;
use crate::correlation::Correlation;

/// A command that follows the last this closely starts where that one ends, which saves an event.
const BURST_NANOS: u64 = 10_000;

/// The end of a stream's last traced command.
#[derive(Clone, Copy, Default)]
pub(super) struct LastSpan {
    trace: u64,
    position: u64,
    time: u64,
}

/// Where a command's span begins.
enum SpanStart {
    Event(PooledEvent),
    /// At the end of the stream's last command, or at its submission if that is later.
    Previous,
    /// At its end: it is a point.
    End,
}

struct TimedEvents {
    start: SpanStart,
    end: PooledEvent,
}

impl Timing for TimedEvents {
    fn has_ended(&self) -> bool {
        self.end.is_complete().unwrap_or(true) && !matches!(self.end.clock().try_anchor(), Ok(None))
    }

    fn measure(&self) -> Result<(Option<u64>, u64)> {
        let (clock, end) = (self.end.clock(), &self.end);
        match &self.start {
            SpanStart::Event(start) => clock.span(&None, start, end).map(|(start, end)| (Some(start), end)),
            SpanStart::Previous => clock.time_of(&None, end).map(|end| (None, end)),
            SpanStart::End => clock.time_of(&None, end).map(|end| (Some(end), end)),
        }
    }
}

/// A command whose start is on the stream.
pub(crate) struct Begun {
    start: SpanStart,
    submitted: u64,
}

impl Writer<'_> {
    /// Appends a command, between two timed events if the call is traced.
    pub(super) fn with_record(
        &mut self,
        kind: CommandKind,
        append: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let begun = self.begin_record();
        append(self)?;
        self.end_record(begun, kind);
        Ok(())
    }

    /// Records a command that takes no time on the stream, such as a marker.
    pub(crate) fn record_point(&mut self, kind: CommandKind) {
        let begun = self
            .traced
            .filter(|_| !self.stream.is_captured())
            .map(|_| Begun { start: SpanStart::End, submitted: clock::now() });
        self.end_record(begun, kind);
    }

    /// Begins the record of what is appended from now on. `None` unless the call is traced, and its commands run.
    pub(crate) fn begin_record(&mut self) -> Option<Begun> {
        let trace = self.traced.filter(|_| !self.stream.is_captured())?.trace;
        let (last, submitted) = (self.state.traced_end, clock::now());
        let follows = (last.trace, last.position) == (trace, self.stream.submitted()) && !self.stream.is_shared();
        let start = match follows && submitted - last.time < BURST_NANOS {
            true => SpanStart::Previous,
            false => self.stamp().map_or(SpanStart::Previous, SpanStart::Event),
        };
        Some(Begun { start, submitted })
    }

    pub(crate) fn end_record(&mut self, begun: Option<Begun>, kind: CommandKind) {
        let Some((Begun { start, submitted }, Correlation { id, trace })) = begun.zip(self.traced) else { return };
        let timing = self.stamp().map(|end| Box::new(TimedEvents { start, end }) as Box<dyn Timing>);
        let (device, stream) = (self.stream.device().label, self.stream.id);
        if intake::submit(CommandRecord { id: id.get(), device, stream, kind, submitted, timing }) {
            self.state.traced_end = LastSpan { trace, position: self.stream.submitted(), time: clock::now() };
        }
    }

    fn stamp(&mut self) -> Option<PooledEvent> {
        let event = self.state.marks.events.take(true).ok()?;
        self.append(|stream| stream.native.record(&event)).ok().map(|()| event)
    }
}
