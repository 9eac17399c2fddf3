//! A driver that runs nothing, and keeps a history of what is ordered after what.
//!
//! A command ends only when something waits for it, which is the slowest that a real device may be.
//! So a missing wait shows as a command that has not ended, and a needless one as one that has.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::base::sync::{Mutex, yield_now};
use crate::driver::*;
use crate::{Result, error};

/// Names a command: the address that it prefetches or fills, or the argument of its launch.
pub(crate) type Tag = usize;

#[derive(Default)]
pub(crate) struct History(Mutex<State>);

#[derive(Default)]
struct State {
    last_handle: usize,
    streams_made: usize,
    /// For each live stream and event, the commands that come before its end.
    covers: BTreeMap<usize, BTreeSet<Tag>>,
    predecessors: BTreeMap<Tag, BTreeSet<Tag>>,
    ended: BTreeSet<Tag>,
    /// Only host memory is real, for the gates of host tasks.
    allocations: BTreeMap<Address, Vec<u32>>,
    /// The commands that wait for a word to be set.
    gates: BTreeMap<Tag, Address>,
    /// For each graph and executable: its one launch, and the last that it ran.
    graphs: BTreeMap<usize, (Tag, Option<Tag>)>,
    graphs_made: usize,
    /// Whether a stream takes a command only once it is idle.
    has_full_queues: bool,
    has_blocked_caller: bool,
}

impl History {
    pub(crate) fn has_ended(&self, tag: Tag) -> bool {
        self.0.lock().ended.contains(&tag)
    }

    pub(crate) fn was_sent(&self, tag: Tag) -> bool {
        self.0.lock().predecessors.contains_key(&tag)
    }

    pub(crate) fn is_ordered(&self, first: Tag, then: Tag) -> bool {
        self.0.lock().predecessors[&then].contains(&first)
    }

    pub(crate) fn streams_made(&self) -> usize {
        self.0.lock().streams_made
    }

    pub(crate) fn graphs_made(&self) -> usize {
        self.0.lock().graphs_made
    }

    pub(crate) fn fill_queues(&self) {
        self.0.lock().has_full_queues = true;
    }

    pub(crate) fn has_blocked_caller(&self) -> bool {
        self.0.lock().has_blocked_caller
    }

    pub(crate) fn live_objects(&self) -> usize {
        let state = self.0.lock();
        state.covers.len() + state.allocations.len() + state.graphs.len()
    }

    fn create(&self, is_stream: bool) -> usize {
        let state = &mut *self.0.lock();
        state.last_handle += 1;
        state.streams_made += usize::from(is_stream);
        state.covers.insert(state.last_handle, BTreeSet::new());
        state.last_handle
    }

    fn destroy(&self, handle: usize) -> Result<()> {
        self.0.lock().covers.remove(&handle).expect("destroyed twice");
        Ok(())
    }

    fn is_done(&self, handle: usize) -> Result<bool> {
        let state = self.0.lock();
        Ok(state.covers[&handle].is_subset(&state.ended))
    }

    fn wait(&self, handle: usize) -> Result<()> {
        let covered = self.0.lock().covers[&handle].clone();
        loop {
            let mut state = self.0.lock();
            // SAFETY: a gate is a word of host memory, which is freed only after the work that waits for it.
            let is_open = |gate| unsafe { AtomicU32::from_ptr(gate as *mut u32) }.load(Ordering::SeqCst) != 0;
            if covered.difference(&state.ended).filter_map(|tag| state.gates.get(tag)).all(|&gate| is_open(gate)) {
                state.ended.extend(covered);
                return Ok(());
            }
            drop(state);
            yield_now();
        }
    }

    fn add_graph(&self, tag: Tag) -> usize {
        let state = &mut *self.0.lock();
        state.last_handle += 1;
        state.graphs.insert(state.last_handle, (tag, None));
        state.last_handle
    }

    fn remove_graph(&self, handle: usize) -> Result<()> {
        let state = &mut *self.0.lock();
        let (_, last_run) = state.graphs.remove(&handle).expect("destroyed twice");
        assert!(last_run.is_none_or(|tag| state.ended.contains(&tag)), "destroyed while it runs");
        Ok(())
    }

    fn set_launch(&self, handle: usize, launch: &Launch<'_>) -> Result<()> {
        self.0.lock().graphs.get_mut(&handle).expect("used after it was destroyed").0 = launch.arguments[0].into();
        Ok(())
    }

    fn change(&self, handle: usize, by: usize, change: impl FnOnce(&mut BTreeSet<Tag>, BTreeSet<Tag>)) -> Result<()> {
        let covers = &mut self.0.lock().covers;
        let other = covers[&by].clone();
        change(covers.get_mut(&handle).expect("used after it was destroyed"), other);
        Ok(())
    }

    fn append(&self, stream: usize, tag: Tag) -> Result<()> {
        let mut guard = self.0.lock();
        if guard.has_full_queues {
            guard.has_blocked_caller = true;
            drop(guard);
            self.wait(stream)?;
            guard = self.0.lock();
        }
        let state = &mut *guard;
        let covered = state.covers.get_mut(&stream).expect("used after it was destroyed");
        assert!(state.predecessors.insert(tag, &*covered | &state.ended).is_none(), "sent twice");
        covered.insert(tag);
        Ok(())
    }
}

pub(crate) struct Mock(pub(crate) Arc<History>);

impl Driver for Mock {
    fn graphs(&self) -> Option<&dyn Graphs> {
        Some(self)
    }
}

impl Devices for Mock {
    fn platform_info(&self) -> PlatformInfo {
        PlatformInfo::default()
    }

    fn device_count(&self) -> u32 {
        1
    }

    fn device_info(&self, _: DeviceId) -> Result<DeviceInfo> {
        Ok(DeviceInfo {
            memory_bytes: 1 << 30,
            capabilities: Capabilities::BATCHING | Capabilities::WAIT_VALUE | Capabilities::FAST_PAGEABLE_COPIES,
            ..DeviceInfo::default()
        })
    }
}

impl Streams for Mock {
    fn create_stream(&self, device: DeviceId, _: Priority, _: bool) -> Result<RawStream> {
        Ok(RawStream { device, handle: self.0.create(true) })
    }

    unsafe fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        self.0.destroy(stream.handle)
    }

    unsafe fn enqueue(&self, stream: RawStream, command: &Command<'_>) -> Result<()> {
        match *command {
            Command::Prefetch { address, .. } | Command::Fill(Fill { address, .. }) => {
                self.0.append(stream.handle, address)
            }
            Command::Launch(launch) => self.0.append(stream.handle, launch.arguments[0].into()),
            Command::WaitValue { address, .. } => {
                let mut state = self.0.0.lock();
                let tag = usize::MAX - state.gates.len();
                state.gates.insert(tag, address);
                drop(state);
                self.0.append(stream.handle, tag)
            }
            Command::Graph(executable) => {
                let mut state = self.0.0.lock();
                let (tag, last_run) = state.graphs.get_mut(&executable.handle).expect("used after it was destroyed");
                let tag = *last_run.insert(*tag);
                drop(state);
                self.0.append(stream.handle, tag)
            }
            _ => Err(error!(Unsupported, "the mock has no tag for {command:?}")),
        }
    }

    unsafe fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        self.0.change(stream.handle, event.handle, |covered, more| covered.extend(more))
    }

    unsafe fn stream_is_idle(&self, stream: RawStream) -> Result<bool> {
        self.0.is_done(stream.handle)
    }

    unsafe fn synchronize_stream(&self, stream: RawStream) -> Result<()> {
        self.0.wait(stream.handle)
    }
}

impl Events for Mock {
    fn create_event(&self, device: DeviceId, _: bool) -> Result<RawEvent> {
        Ok(RawEvent { device, handle: self.0.create(false) })
    }

    unsafe fn destroy_event(&self, event: RawEvent) -> Result<()> {
        self.0.destroy(event.handle)
    }

    unsafe fn record_event(&self, event: RawEvent, stream: RawStream) -> Result<()> {
        self.0.change(event.handle, stream.handle, |covered, now| *covered = now)
    }

    unsafe fn event_is_complete(&self, event: RawEvent) -> Result<bool> {
        self.0.is_done(event.handle)
    }

    unsafe fn synchronize_event(&self, event: RawEvent) -> Result<()> {
        self.0.wait(event.handle)
    }

    unsafe fn elapsed_nanos(&self, _: RawEvent, _: RawEvent) -> Result<i64> {
        Ok(0)
    }
}

impl Memory for Mock {
    fn allocate(&self, _: DeviceId, kind: MemoryKind, bytes: usize) -> Result<Address> {
        let state = &mut *self.0.0.lock();
        state.last_handle += 1;
        let mut words = vec![0; if kind == MemoryKind::Host { bytes / 4 + 128 } else { 0 }];
        let address = if words.is_empty() {
            state.last_handle << 32
        } else {
            (words.as_mut_ptr() as Address).next_multiple_of(512)
        };
        state.allocations.insert(address, words);
        Ok(address)
    }

    unsafe fn free(&self, _: DeviceId, _: MemoryKind, address: Address) -> Result<()> {
        self.0.0.lock().allocations.remove(&address).expect("freed twice");
        Ok(())
    }

    fn memory_use(&self, _: DeviceId) -> Result<MemoryUse> {
        Ok(MemoryUse { free: 1 << 30, total: 1 << 30 })
    }

    fn locate(&self, _: DeviceId, _: Address) -> Result<Option<AllocationInfo>> {
        Ok(None)
    }
}

impl Graphs for Mock {
    fn create_graph(&self, device: DeviceId) -> Result<RawGraph> {
        Ok(RawGraph { device, handle: self.0.add_graph(0) })
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()> {
        self.0.remove_graph(graph.handle)
    }

    unsafe fn add_node(&self, graph: RawGraph, after: &[RawNode], node: &Node<'_>) -> Result<RawNode> {
        let (Node::Command(Command::Launch(launch)), []) = (node, after) else { return no_code() };
        self.0.set_launch(graph.handle, launch).map(|()| RawNode { device: graph.device, handle: 0 })
    }

    unsafe fn instantiate(&self, graph: RawGraph) -> Result<RawExecutable> {
        let mut state = self.0.0.lock();
        state.graphs_made += 1;
        let (tag, _) = state.graphs[&graph.handle];
        drop(state);
        Ok(RawExecutable { device: graph.device, handle: self.0.add_graph(tag) })
    }

    unsafe fn destroy_executable(&self, executable: RawExecutable) -> Result<()> {
        self.0.remove_graph(executable.handle)
    }

    unsafe fn update_launch(&self, executable: RawExecutable, _: RawNode, launch: &Launch<'_>) -> Result<()> {
        self.0.set_launch(executable.handle, launch)
    }

    unsafe fn begin_capture(&self, _: RawStream) -> Result<()> {
        no_code()
    }

    unsafe fn end_capture(&self, _: RawStream) -> Result<RawGraph> {
        no_code()
    }
}

fn no_code<T>() -> Result<T> {
    Err(error!(Unsupported, "the mock has no device code"))
}

impl Modules for Mock {
    fn compiler_identity(&self, _: DeviceId) -> Result<String> {
        no_code()
    }

    fn compile(&self, _: DeviceId, _: &str, _: &[&str]) -> Result<Compiled> {
        no_code()
    }

    fn load_module(&self, _: DeviceId, _: &[u8], _: &[&str]) -> Result<Loaded> {
        no_code()
    }

    unsafe fn unload_module(&self, _: RawModule) -> Result<()> {
        no_code()
    }

    unsafe fn find_function(&self, _: RawModule, _: &CStr) -> Result<Option<RawFunction>> {
        no_code()
    }

    unsafe fn find_global(&self, _: RawModule, _: &CStr) -> Result<Option<(Address, usize)>> {
        no_code()
    }

    unsafe fn function_info(&self, _: RawFunction) -> Result<FunctionInfo> {
        no_code()
    }

    unsafe fn resident_groups(&self, _: RawFunction, _: u32, _: u32) -> Result<u32> {
        no_code()
    }

    fn fill_kernels(&self, _: DeviceId) -> Option<&'static [u8]> {
        None
    }
}
