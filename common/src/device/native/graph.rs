//! Owners of the driver's graphs and executables.

use crate::device::native::NativeStream;
use crate::driver::{Driver, Graphs, Launch, Node, Parameter, Priority, RawExecutable, RawGraph, RawNode};
use crate::{Device, Result, error};

fn graphs_of(driver: &'static dyn Driver) -> Result<&'static dyn Graphs> {
    driver.graphs().ok_or_else(|| error!(Unsupported, "this adapter does not support graphs"))
}

fn call<T>(device: &Device, call: impl Fn(&dyn Graphs) -> Result<T>) -> Result<T> {
    device.call_with_room(|driver| call(graphs_of(driver)?))
}

pub(crate) struct NativeGraph {
    device: Device,
    raw: RawGraph,
}

impl NativeGraph {
    pub(crate) fn new(device: &Device) -> Result<Self> {
        Ok(Self { device: device.clone(), raw: call(device, |graphs| graphs.create_graph(device.id()))? })
    }

    /// The graph of what `work` puts on the vendor's stream that it is given. None of that runs.
    pub(crate) fn capture(device: &Device, work: &dyn Fn(usize)) -> Result<Self> {
        let stream = NativeStream::new(device, Priority::Normal, false)?;
        // SAFETY: the stream is alive.
        call(device, |graphs| unsafe { graphs.begin_capture(stream.raw()) })?;
        work(stream.raw().handle);
        // SAFETY: as above.
        let raw = device.call(|driver| unsafe { graphs_of(driver)?.end_capture(stream.raw()) })?;
        Ok(Self { device: device.clone(), raw })
    }

    pub(crate) fn raw(&self) -> RawGraph {
        self.raw
    }

    /// `after` are distinct nodes of this graph.
    pub(crate) fn add(&mut self, after: &[RawNode], node: &Node<'_>) -> Result<RawNode> {
        // SAFETY: the graph is alive and ours alone, and so are its nodes. What the node names was
        // vouched for by the caller of an `unsafe` method of `Graph` or `Queue`.
        call(&self.device, |graphs| unsafe { graphs.add_node(self.raw, after, node) })
    }

    pub(crate) fn instantiate(&mut self) -> Result<NativeExecutable> {
        // SAFETY: the graph is alive and ours alone.
        let raw = call(&self.device, |graphs| unsafe { graphs.instantiate(self.raw) })?;
        Ok(NativeExecutable { device: self.device.clone(), raw })
    }
}

impl Drop for NativeGraph {
    fn drop(&mut self) {
        // SAFETY: this is the handle's last use.
        self.device.clean_up(|driver| unsafe { graphs_of(driver)?.destroy_graph(self.raw) });
    }
}

/// Its holder drops it only when no run of it is unfinished.
pub(crate) struct NativeExecutable {
    device: Device,
    raw: RawExecutable,
}

impl NativeExecutable {
    pub(crate) fn raw(&self) -> RawExecutable {
        self.raw
    }

    /// `node` is a launch of the graph that this was made from, which is still alive.
    #[inline]
    pub(crate) fn update(&mut self, node: RawNode, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the executable is alive and ours alone, and the launch is vouched for as in `add`.
        call(&self.device, |graphs| unsafe { graphs.update_launch(self.raw, node, launch) })
    }
}

impl Drop for NativeExecutable {
    fn drop(&mut self) {
        // SAFETY: this is the handle's last use, and its runs have ended.
        self.device.clean_up(|driver| unsafe { graphs_of(driver)?.destroy_executable(self.raw) });
    }
}

/// A launch that outlives its call.
pub(crate) struct OwnedLaunch {
    /// Everything but the arguments and parameters.
    shape: Launch<'static>,
    arguments: Vec<u8>,
    parameters: Vec<Parameter>,
}

impl OwnedLaunch {
    pub(crate) fn new(launch: &Launch<'_>) -> Self {
        Self { shape: shape_of(launch), arguments: launch.arguments.to_vec(), parameters: launch.parameters.to_vec() }
    }

    /// Becomes a copy of `launch`, in the memory that it has.
    #[inline]
    pub(crate) fn set(&mut self, launch: &Launch<'_>) {
        self.shape = shape_of(launch);
        launch.arguments.clone_into(&mut self.arguments);
        launch.parameters.clone_into(&mut self.parameters);
    }

    #[inline]
    pub(crate) fn get(&self) -> Launch<'_> {
        Launch { arguments: &self.arguments, parameters: &self.parameters, ..self.shape }
    }
}

#[inline]
fn shape_of(launch: &Launch<'_>) -> Launch<'static> {
    let Launch { function, groups, group_size, local_bytes, cooperative, cluster, .. } = *launch;
    Launch { function, groups, group_size, local_bytes, cooperative, cluster, arguments: &[], parameters: &[] }
}
