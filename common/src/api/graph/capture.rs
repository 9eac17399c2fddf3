//! Recording a queue's commands into a graph instead of running them.
//!
//! The core does this itself, so a recording queue's streams stay as they are, and a command that
//! cannot be recorded is refused without harm to the capture.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Graph, NativeGraph, Phase, Placement, SyncPoint, Wait, Work};
use crate::api::queue::Manner;
use crate::base::sync::Mutex;
use crate::{Buffer, Event, Operation, Order, Queue, QueueFlags, Result, ensure, error, lifecycle};

/// The captures under way in the process. While there are none, a command looks no further.
static CAPTURES: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub(crate) fn any_queue_records() -> bool {
    CAPTURES.load(Ordering::Relaxed) != 0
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

impl Queue {
    /// Records this queue's commands into an empty graph from now on, instead of running them.
    /// Another queue joins in by waiting for the event of a recorded command.
    ///
    /// # Safety
    /// What [`submit`](Self::submit) asks of each command that is recorded holds for all its runs.
    #[allow(unsafe_code)]
    pub unsafe fn begin_capture(&self, graph: &Graph) -> Result<()> {
        self.device().check_usable()?;
        self.context().check_owns(graph.context(), "graph")?;
        let slot = self.context().runtime.slot(self.device())?;
        let mut recording = self.recordings().0.lock();
        let is_free = recording.as_ref().is_none_or(|recording| recording.capture.graph().is_none());
        ensure!(is_free, InvalidOperation, "the queue is already recording");

        let mut state = graph.lock()?;
        ensure!(state.commands.is_empty(), InvalidValue, "a capture needs an empty graph");
        state.check_phase(Phase::Building)?;
        ensure!(*state.slot.get_or_insert(slot) == slot, InvalidDevice, "the graph is for another device");
        state.phase = Phase::Capturing;
        CAPTURES.fetch_add(1, Ordering::Relaxed);
        *recording = Some(Recording::new(Arc::new(Capture(Mutex::new(Some(graph.clone())))), true));
        Ok(())
    }

    /// Ends the capture that began on this queue, for every queue in it.
    pub fn end_capture(&self) -> Result<Graph> {
        lifecycle::check_not_forked()?;
        let recording = self.recordings().0.lock().take_if(|recording| recording.is_origin);
        let graph = recording.and_then(|recording| recording.capture.end());
        graph.ok_or_else(|| error!(InvalidOperation, "no capture began on this queue"))
    }

    /// The graph that it is recording into.
    pub fn capturing(&self) -> Result<Option<Graph>> {
        lifecycle::check_not_forked()?;
        Ok(self.recordings().0.lock().as_ref().and_then(|recording| recording.capture.graph()))
    }

    /// Whether a command with this order is to be recorded.
    #[cold]
    pub(crate) fn records(&self, order: Order<'_>) -> Result<bool> {
        Ok(self.capturing()?.is_some() || order.after.iter().any(|event| event.recorded().is_some()))
    }

    /// Records an operation, or without one a marker.
    #[cold]
    pub(crate) fn record(
        &self,
        operation: Option<&Operation<'_>>,
        order: Order<'_>,
        manner: Manner<'_>,
    ) -> Result<Option<Event>> {
        self.record_work(operation.map_or(Work::Nothing, Work::Operation), order, manner)
    }

    /// Records what `work` puts on the stream that it is given.
    #[cold]
    pub(crate) fn record_native(
        &self,
        buffers: &[Buffer],
        work: &dyn Fn(usize),
        order: Order<'_>,
    ) -> Result<Option<Event>> {
        let native = NativeGraph::capture(self.device(), work)?;
        self.record_work(Work::Native(&native, buffers), order, Manner::default())
    }

    fn record_work(&self, work: Work<'_>, order: Order<'_>, manner: Manner<'_>) -> Result<Option<Event>> {
        ensure!(!order.blocking, Unsupported, "a command that is recorded into a graph cannot be waited for");
        let mut own = self.recordings().0.lock();
        own.take_if(|recording| recording.capture.graph().is_none());
        let recorded = || order.after.iter().filter_map(Event::recorded);
        let capture = own.as_ref().map(|own| &own.capture).or(recorded().next().map(|first| &first.capture));
        let (capture, graph) = capture
            .and_then(|capture| Some((capture.clone(), capture.graph()?)))
            .ok_or_else(|| error!(InvalidOperation, "the command belongs to a capture that has ended"))?;
        let is_one = recorded().all(|command| Arc::ptr_eq(&command.capture, &capture));
        ensure!(is_one, InvalidOperation, "an event in the wait list belongs to another capture");
        self.context().check_owns(graph.context(), "capture")?;
        let slot = self.context().runtime.slot(self.device())?;
        ensure!(graph.lock()?.slot == Some(slot), InvalidDevice, "the capture is on another device");

        let mut waits = Vec::new();
        for event in order.after {
            self.context().check_owns(event.context(), "event in the wait list")?;
            let position = event.position().filter(|position| !position.looks_complete());
            waits.extend(position.map(|position| Wait::Position(position.into_owned())));
        }
        let joins_all = manner.joins_all && order.after.is_empty();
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
        match manner.is_barrier || !self.flags().contains(QueueFlags::OUT_OF_ORDER) {
            true => own.barrier = Some(point),
            false => own.loose.push(point),
        }
        Ok(order.event.then(|| Event::of_recorded(self, RecordedCommand { capture, point }, order.label)))
    }
}
