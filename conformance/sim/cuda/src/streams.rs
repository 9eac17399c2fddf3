//! Streams, and the commands in them.

use std::collections::VecDeque;
use std::sync::Arc;

use urox_common::driver::{
    Address, Command, DeviceId, Events, Fill, Graphs, Node, Priority, RawStream, RectCopy, Streams,
};

use crate::driver::{CPU, Call, Handle, enter};
use crate::events::Mark;
use crate::launches::Launch;
use crate::status::*;

/// A caller blocks while a stream has this many unfinished commands.
const QUEUE_LENGTH: usize = 1024;

/// A command that has passed its checks, with all that it needs to run later.
#[derive(Clone)]
pub enum Step {
    Launch(Launch),
    Copy(RectCopy),
    /// A copy from ordinary host memory, which the driver has read already.
    Upload(Address, Arc<[u8]>),
    Fill {
        address: Address,
        pattern: Vec<u8>,
        width: usize,
        rows: usize,
        pitch: usize,
    },
    WaitValue {
        address: Address,
        value: u32,
    },
}

impl Step {
    fn command(&self) -> Command<'_> {
        match *self {
            Self::Launch(ref launch) => Command::Launch(launch.on_twin()),
            Self::Copy(copy) => Command::CopyRect(copy),
            Self::Upload(to, ref bytes) => Command::Copy { to, from: bytes.as_ptr() as Address, bytes: bytes.len() },
            Self::Fill { address, ref pattern, width, rows, pitch } => {
                Command::Fill(Fill { address, pattern, width, rows, pitch })
            }
            Self::WaitValue { address, value } => Command::WaitValue { address, value },
        }
    }
}

pub struct Stream {
    pub context: Handle,
    /// Whether it orders itself against the default stream.
    pub is_blocking: bool,
    raw: RawStream,
    /// Each submission's end, and what it keeps alive until then.
    unfinished: VecDeque<(Arc<Mark>, Vec<Step>)>,
    /// A destroyed stream stays until it is idle, since its work still counts as its context's.
    is_destroyed: bool,
}

impl Stream {
    pub fn new(context: Handle, device: DeviceId, is_blocking: bool) -> Result<Self> {
        let raw = CPU.create_stream(device, Priority::Normal, false)?;
        Ok(Self { context, is_blocking, raw, unfinished: VecDeque::new(), is_destroyed: false })
    }

    /// Its present end.
    pub fn mark(&self, is_timed: bool) -> Result<Arc<Mark>> {
        let mark = Mark(CPU.create_event(self.raw.device, is_timed)?);
        // SAFETY: the mark and this value own their handles.
        unsafe { CPU.record_event(mark.0, self.raw) }?;
        Ok(Arc::new(mark))
    }

    pub fn wait_for(&self, mark: &Mark) -> Result {
        // SAFETY: the mark and this value own their handles.
        Ok(unsafe { CPU.wait_event(self.raw, mark.0) }?)
    }

    pub fn is_idle(&self) -> Result<bool> {
        // SAFETY: the stream is this value's own.
        Ok(unsafe { CPU.stream_is_idle(self.raw) }?)
    }

    fn push(&mut self, steps: Vec<Step>) -> Result {
        // SAFETY: `unfinished` keeps the twins, the driver's caller keeps the memory, and a run
        // of the CPU adapter's has its own share of the executable.
        unsafe {
            if let [step] = &steps[..] {
                CPU.enqueue(self.raw, &step.command())?;
            } else {
                // As one command, since a graph of any size takes one place in the queue.
                let graph = CPU.create_graph(self.raw.device)?;
                steps.iter().try_for_each(|it| CPU.add_node(graph, &[], &Node::Command(it.command())).map(drop))?;
                let executable = CPU.instantiate(graph)?;
                CPU.enqueue(self.raw, &Command::Graph(executable))?;
                CPU.destroy_executable(executable).and(CPU.destroy_graph(graph))?;
            }
        }
        self.unfinished.push_back((self.mark(false)?, steps));
        Ok(())
    }

    /// The command that must end before there is room for another.
    fn in_the_way(&mut self) -> Result<Option<Arc<Mark>>> {
        while self.unfinished.front().map_or(Ok(false), |(end, _)| end.is_reached())? {
            self.unfinished.pop_front();
        }
        Ok(self.unfinished.front().filter(|_| self.unfinished.len() >= QUEUE_LENGTH).map(|(end, _)| end.clone()))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is this value's own.
        _ = unsafe { CPU.destroy_stream(self.raw) };
    }
}

impl Call {
    /// The stream that a caller's handle means, unless its context has had a fault.
    pub fn resolve(&mut self, handle: Handle) -> Result<Handle> {
        const LEGACY: Handle = 1;
        if matches!(handle, 0 | LEGACY) {
            let (context, _) = self.current()?;
            return Ok(self.context(context)?.default_stream);
        }
        let Stream { context, is_destroyed, .. } = *self.streams.get(handle)?;
        require(!is_destroyed, INVALID_HANDLE)?;
        self.context(context).map(|_| handle)
    }

    /// Makes the default stream follow every blocking one, or a blocking one follow the default.
    pub fn order_with_default_stream(&mut self, handle: Handle) -> Result<&mut Stream> {
        let Stream { context, is_blocking, .. } = *self.streams.get(handle)?;
        let default = self.context(context)?.default_stream;
        let streams = &self.streams.0;
        let mut earlier = Vec::from_iter(is_blocking.then_some(default));
        if handle == default {
            earlier.extend(streams.iter().filter(|(_, it)| it.context == context && it.is_blocking).map(|it| it.0));
            self.conflict_with_captures(CAPTURE_IMPLICIT, |capture| earlier.iter().any(|&it| capture.has(it)))?;
        }
        for other in earlier {
            self.streams.0[&handle].wait_for(&*self.streams.0[&other].mark(false)?)?;
        }
        self.streams.get(handle)
    }

    /// Puts steps into a resolved stream as one command, or into its capture.
    pub fn submit(&mut self, stream: Handle, steps: Vec<Step>) -> Result {
        if let Some(capture) = self.capture_of(stream)? {
            self.captures.get(capture)?.add(stream, steps);
            return Ok(());
        }
        let context = self.streams.get(stream)?.context;
        let mut obstacles = self.context(context)?.held_up_by.clone();
        obstacles.extend(self.streams.get(stream)?.in_the_way()?);
        self.wait_for(&obstacles)?;
        if steps.iter().any(|step| matches!(step, Step::Launch(launch) if !self.may_run(context, launch))) {
            self.context(context)?.fault = Some(ILLEGAL_ADDRESS);
            return Ok(());
        }
        self.order_with_default_stream(stream)?.push(steps)
    }

    /// Waits for a resolved stream.
    pub fn finish(&mut self, stream: Handle) -> Result {
        let end = self.order_with_default_stream(stream)?.mark(false)?;
        self.wait_for(&[end])?;
        self.release_freed()
    }

    /// Resolves a stream for a call that asks about its completion.
    fn resolve_uncaptured(&mut self, stream: Handle) -> Result<Handle> {
        let stream = self.resolve(stream)?;
        if let Some(capture) = self.capture_of(stream)? {
            return Err(self.invalidate(capture, CAPTURE_UNSUPPORTED));
        }
        self.unsafe_in_captures().map(|()| stream)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(out: Out<Handle>, flags: u32) -> Status {
    const NON_BLOCKING: u32 = 1;
    enter(|call| {
        let (context, device) = call.current()?;
        require(flags <= NON_BLOCKING, INVALID_VALUE)?;
        out.set(call.streams.add(Stream::new(context, device, flags != NON_BLOCKING)?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreateWithPriority(out: Out<Handle>, flags: u32, _priority: i32) -> Status {
    cuStreamCreate(out, flags)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    enter(|call| {
        call.resolve(stream)?;
        call.streams.get(stream)?.is_destroyed = true;
        call.streams.0.retain(|_, stream| !stream.is_destroyed || stream.is_idle() != Ok(true));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCtx(stream: Handle, out: Out<Handle>) -> Status {
    enter(|call| call.resolve(stream).and_then(|stream| out.set(call.streams.get(stream)?.context)))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(stream: Handle) -> Status {
    enter(|call| call.resolve_uncaptured(stream).and_then(|it| require(call.streams.get(it)?.is_idle()?, NOT_READY)))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    enter(|call| call.resolve_uncaptured(stream).and_then(|stream| call.finish(stream)))
}

/// Submits a step that reads or writes one word.
fn on_word(stream: Handle, address: Address, step: Step) -> Status {
    enter(|call| {
        let stream = call.resolve(stream)?;
        require(address.is_multiple_of(4) && call.range_of(address, 4)?.is_some(), INVALID_VALUE)?;
        call.submit(stream, vec![step])
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitValue32_v2(stream: Handle, address: Address, value: u32, flags: u32) -> Status {
    const EQUAL: u32 = 1;
    if flags != EQUAL {
        return not_simulated("a wait for anything but an equal value");
    }
    on_word(stream, address, Step::WaitValue { address, value })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWriteValue32_v2(stream: Handle, address: Address, value: u32, _flags: u32) -> Status {
    on_word(stream, address, Step::Fill { address, pattern: value.to_ne_bytes().into(), width: 4, rows: 1, pitch: 4 })
}
