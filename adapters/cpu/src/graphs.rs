//! Graphs. A node follows its dependencies into the graph, so running nodes in that order, each
//! on all cores, keeps every edge.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use urox_common::driver::{Command, DeviceId, Graphs, Launch, Node, RawExecutable, RawGraph, RawNode, RawStream};
use urox_common::{Result, ensure, error};

use crate::devices::Device;
use crate::scheduler::{Operation, Position, Stream};
use crate::work::Work;
use crate::{Cpu, handle};

#[derive(Clone)]
pub enum Step {
    Work(Work, Vec<u8>),
    Child(Arc<Vec<Step>>),
}

impl Step {
    /// # Safety
    /// An executable that the command names is live.
    pub unsafe fn of(command: &Command<'_>) -> Result<Self> {
        if let Command::Graph(executable) = command {
            // SAFETY: the caller vouches for the handle.
            return Ok(Self::Child(unsafe { handle::borrow::<Executable>(executable.handle) }.0.lock().steps.clone()));
        }
        Work::of(command).map(|(work, bytes)| Self::Work(work, bytes.to_vec()))
    }

    /// # Safety
    /// As for [`Work::run`].
    pub unsafe fn run(&self, device: &Device) {
        // SAFETY: the caller vouches for every step.
        unsafe {
            match self {
                Self::Work(work, bytes) => work.run(bytes, device),
                Self::Child(steps) => steps.iter().for_each(|step| step.run(device)),
            }
        }
    }
}

type Graph = Mutex<Vec<Step>>;

pub struct Executable(Mutex<Runs>);

struct Runs {
    /// Shared with unfinished runs, so an update copies it first.
    steps: Arc<Vec<Step>>,
    last: Option<Position>,
}

impl Executable {
    /// # Safety
    /// As for [`Stream::push`].
    pub unsafe fn enqueue(&self, stream: &Arc<Stream>) {
        let mut runs = self.0.lock();
        if let Some(last) = runs.last.take() {
            stream.wait_for(last);
        }
        // SAFETY: the caller vouches for what the steps name.
        unsafe { stream.push(Operation::Graph(runs.steps.clone()), &[]) };
        runs.last = Some(stream.end());
    }
}

/// A graph in the making. A stream that waits for one of its events joins it.
pub struct Capture {
    steps: Graph,
    /// The first one began the capture. Empty once it has ended.
    members: Mutex<Vec<Weak<Stream>>>,
}

impl Capture {
    pub fn add(&self, step: Step) {
        self.steps.lock().push(step);
    }

    pub fn join(self: &Arc<Self>, stream: &Arc<Stream>) -> Result<()> {
        let mut members = self.members.lock();
        ensure!(!members.is_empty(), InvalidOperation, "the event belongs to a capture that has ended");
        match &mut *stream.capture.lock() {
            Some(own) => ensure!(Arc::ptr_eq(own, self), InvalidOperation, "the event belongs to another capture"),
            none => {
                *none = Some(self.clone());
                members.push(Arc::downgrade(stream));
            }
        }
        Ok(())
    }
}

impl Graphs for Cpu {
    fn create_graph(&self, device: DeviceId) -> Result<RawGraph> {
        Ok(RawGraph { device, handle: handle::new(Graph::default()) })
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()> {
        // SAFETY: the caller gives up a live graph.
        unsafe { handle::destroy::<Graph>(graph.handle) };
        Ok(())
    }

    unsafe fn add_node(&self, graph: RawGraph, _after: &[RawNode], node: &Node<'_>) -> Result<RawNode> {
        // SAFETY: the handles are live.
        unsafe {
            let step = match node {
                Node::Empty => Step::Work(Work::Nothing, Vec::new()),
                Node::Command(command) => Step::of(command)?,
                Node::Child(child) => Step::Child(Arc::new(handle::borrow::<Graph>(child.handle).lock().clone())),
                _ => return Err(error!(Unsupported, "the CPU adapter has no graph node for {node:?}")),
            };
            let steps = handle::borrow::<Graph>(graph.handle);
            let mut steps = steps.lock();
            steps.push(step);
            // Counted from 1, so that no handle is null.
            Ok(RawNode { device: graph.device, handle: steps.len() })
        }
    }

    unsafe fn instantiate(&self, graph: RawGraph) -> Result<RawExecutable> {
        // SAFETY: the handle is live.
        let steps = Arc::new(unsafe { handle::borrow::<Graph>(graph.handle) }.lock().clone());
        Ok(RawExecutable {
            device: graph.device,
            handle: handle::new(Executable(Mutex::new(Runs { steps, last: None }))),
        })
    }

    unsafe fn destroy_executable(&self, executable: RawExecutable) -> Result<()> {
        // SAFETY: the caller gives up a live executable.
        unsafe { handle::destroy::<Executable>(executable.handle) };
        Ok(())
    }

    unsafe fn update_launch(&self, executable: RawExecutable, node: RawNode, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the handle is live.
        let executable = unsafe { handle::borrow::<Executable>(executable.handle) };
        let mut runs = executable.0.lock();
        let Some(Step::Work(work @ Work::Launch { .. }, bytes)) =
            Arc::make_mut(&mut runs.steps).get_mut(node.handle.wrapping_sub(1))
        else {
            return Err(error!(InvalidValue, "the node is not a launch of this executable"));
        };
        *work = Work::of(&Command::Launch(*launch))?.0;
        launch.arguments.clone_into(bytes);
        Ok(())
    }

    unsafe fn begin_capture(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the handle is live.
        let stream = unsafe { handle::borrow::<Stream>(stream.handle) };
        let mut capture = stream.capture.lock();
        ensure!(capture.is_none(), InvalidOperation, "the stream is already being captured");
        *capture =
            Some(Arc::new(Capture { steps: Graph::default(), members: Mutex::new(vec![Arc::downgrade(&stream)]) }));
        Ok(())
    }

    unsafe fn end_capture(&self, stream: RawStream) -> Result<RawGraph> {
        // SAFETY: the handle is live.
        let (device, stream) = (stream.device, unsafe { handle::borrow::<Stream>(stream.handle) });
        let capture = stream.capture.lock().clone();
        let capture = capture.ok_or_else(|| error!(InvalidOperation, "the stream is not being captured"))?;
        let mut members = capture.members.lock();
        let began_here = members.first().is_some_and(|first| first.as_ptr() == Arc::as_ptr(&stream));
        ensure!(began_here, InvalidOperation, "a capture must end on the stream where it began");
        members.drain(..).filter_map(|member| member.upgrade()).for_each(|member| *member.capture.lock() = None);
        let steps = std::mem::take(&mut *capture.steps.lock());
        Ok(RawGraph { device, handle: handle::new(Graph::new(steps)) })
    }
}
