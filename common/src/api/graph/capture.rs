//! Recording a queue's commands into a graph instead of running them.
//!
//! The core does this itself, so a recording queue's streams stay as they are, and a command that
//! cannot be recorded is refused without harm to the capture.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Graph, NativeGraph, Phase, Placement, SyncPoint, Wait, Work};
use crate::api::queue::SubmitFlags;
use crate::base::sync::Mutex;
use crate::{Buffer, Event, Operation, Queue, QueueFlags, Result, SubmitOptions, ensure, error};

/// The captures under way in the process. While there are none, a command looks no further.
static CAPTURES: AtomicUsize = AtomicUsize::new(0);

/// What a command is in a graph.
#[derive(Clone, Copy)]
pub(crate) enum Recordable<'a> {
    Marker,
    Operation(&'a Operation<'a>),
    /// Whatever the function puts on the stream that it is given.
    NativeCommand(&'a [Buffer], &'a dyn Fn(usize)),
}

/// One capture, shared by its queues and events. It has a graph until it ends.
struct Capture(Mutex<Option<Graph>>);

impl Capture {
    fn graph(&self) -> Option<Graph> {
        self.0.lock().clone()
    }

    fn end(&self) -> Option<Graph> {
        let graph = self.0.lock().take()?;
        CAPTURES.fetch_sub(1, Ordering::Relaxed);
        let mut state = graph.state.lock();
        if state.phase == Phase::Capturing {
            state.phase = Phase::Building;
        }
        drop(state);
        Some(graph)
    }
}

/// What the event of a recorded command stands for.
pub(crate) struct RecordedCommand {
    capture: Arc<Capture>,
    point: SyncPoint,
}

/// A queue's part in a capture, if it has one.
#[derive(Default)]
pub(crate) struct Recordings(Mutex<Option<Recording>>);

struct Recording {
    capture: Arc<Capture>,
    /// Whether the capture began on this queue. Others join by waiting for its events.
    is_origin: bool,
    /// What every later command follows.
    barrier: Option<SyncPoint>,
    /// The other commands that a marker must wait for.
    loose: Vec<SyncPoint>,
}

impl Recording {
    fn new(capture: Arc<Capture>, is_origin: bool) -> Self {
        Self { capture, is_origin, barrier: None, loose: Vec::new() }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if self.is_origin {
            self.capture.end();
        }
    }
}

impl Recordings {
    pub(crate) fn begin(&self, queue: &Queue, graph: &Graph) -> Result<()> {
        queue.device().check_usable()?;
        queue.context().check_owns(graph.context(), "graph")?;
        let mut recording = self.0.lock();
        let is_free = recording.as_ref().is_none_or(|recording| recording.capture.graph().is_none());
        ensure!(is_free, InvalidOperation, "the queue is already recording");

        let mut state = graph.lock()?;
        ensure!(state.commands.is_empty(), InvalidValue, "a capture needs an empty graph");
        state.check_phase(Phase::Building)?;
        let device = state.device.get_or_insert_with(|| queue.device().clone());
        ensure!(device == queue.device(), InvalidDevice, "the graph is for another device");
        state.phase = Phase::Capturing;
        CAPTURES.fetch_add(1, Ordering::Relaxed);
        *recording = Some(Recording::new(Arc::new(Capture(Mutex::new(Some(graph.clone())))), true));
        Ok(())
    }

    pub(crate) fn end(&self) -> Result<Graph> {
        let recording = self.0.lock().take_if(|recording| recording.is_origin);
        let graph = recording.and_then(|recording| recording.capture.end());
        graph.ok_or_else(|| error!(InvalidOperation, "no capture began on this queue"))
    }

    pub(crate) fn graph(&self) -> Option<Graph> {
        self.0.lock().as_ref().and_then(|recording| recording.capture.graph())
    }

    /// Whether a command that waits for these events is to be recorded.
    #[inline(always)]
    pub(crate) fn takes(&self, after: &[Event]) -> bool {
        CAPTURES.load(Ordering::Relaxed) != 0
            && (self.graph().is_some() || after.iter().any(|event| event.recorded().is_some()))
    }

    #[cold]
    pub(crate) fn record(
        &self,
        queue: &Queue,
        order: SubmitOptions<'_>,
        flags: SubmitFlags<'_>,
    ) -> Result<Option<Event>> {
        let native;
        let work = match flags.recorded_as {
            None => return Err(error!(Unsupported, "this kind of command cannot be recorded into a graph")),
            Some(Recordable::Marker) => Work::Nothing,
            Some(Recordable::Operation(operation)) => Work::Operation(operation),
            Some(Recordable::NativeCommand(buffers, work)) => {
                native = NativeGraph::capture(queue.device(), work)?;
                Work::Native(&native, buffers)
            }
        };
        ensure!(!order.blocking, Unsupported, "a command that is recorded into a graph cannot be waited for");
        let mut own = self.0.lock();
        own.take_if(|recording| recording.capture.graph().is_none());
        let recorded = || order.after.iter().filter_map(Event::recorded);
        let capture = own.as_ref().map(|own| &own.capture).or(recorded().next().map(|first| &first.capture));
        let (capture, graph) = capture
            .and_then(|capture| Some((capture.clone(), capture.graph()?)))
            .ok_or_else(|| error!(InvalidOperation, "the command belongs to a capture that has ended"))?;
        let is_one = recorded().all(|command| Arc::ptr_eq(&command.capture, &capture));
        ensure!(is_one, InvalidOperation, "an event in the wait list belongs to another capture");
        queue.context().check_owns(graph.context(), "capture")?;
        ensure!(
            graph.lock()?.device.as_ref() == Some(queue.device()),
            InvalidDevice,
            "the capture is on another device"
        );

        let mut waits = Vec::new();
        for event in order.after {
            queue.context().check_owns(event.context(), "event in the wait list")?;
            let position = event.position().filter(|position| !position.looks_complete());
            waits.extend(position.map(|position| Wait::Position(position.into_owned())));
        }
        let joins_all = flags.joins_all && order.after.is_empty();
        let mut after: Vec<_> = recorded().map(|command| command.point).collect();
        if let Some(own) = &*own {
            after.extend(own.barrier.iter().chain(own.loose.iter().filter(|_| joins_all)));
        }
        let (point, _) =
            graph.record(Phase::Capturing, work, Placement { after: &after, ..Placement::default() }, waits)?;

        let own = own.get_or_insert_with(|| Recording::new(capture.clone(), false));
        if joins_all {
            own.loose.clear();
        }
        match flags.is_barrier || !queue.flags().contains(QueueFlags::OUT_OF_ORDER) {
            true => own.barrier = Some(point),
            false => own.loose.push(point),
        }
        Ok(order.event.then(|| Event::of_recorded(queue, RecordedCommand { capture, point }, order.label)))
    }
}
