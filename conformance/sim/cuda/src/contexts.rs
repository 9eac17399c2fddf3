//! Contexts: which is current, their faults, their peers, and waits for all their work.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use cudarc::driver::sys::CUlimit;
use urox_common::driver::{DeviceId, Memory};

use crate::devices::{are_peers, device};
use crate::driver::{CPU, Call, Handle, enter};
use crate::events::Mark;
use crate::status::*;
use crate::streams::Stream;

thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(0) };
}

pub struct Context {
    pub device: DeviceId,
    pub default_stream: Handle,
    /// The devices whose plain allocations it may touch.
    pub peers: BTreeSet<usize>,
    /// What every call gets, once a kernel has been given memory that it may not touch.
    pub fault: Option<Status>,
    /// The work that a call is waiting for while it keeps other threads from launching.
    pub held_up_by: Vec<Arc<Mark>>,
    pub instantiations: u32,
    retains: usize,
}

impl Call {
    /// A context, unless it has had a fault.
    pub fn context(&mut self, handle: Handle) -> Result<&mut Context> {
        require(handle != 0, INVALID_CONTEXT)?;
        let default_stream = self.contexts.get(handle).or(Err(CONTEXT_IS_DESTROYED))?.default_stream;
        // The CPU adapter refuses this for ever once a kernel has trapped.
        self.streams.get(default_stream)?.is_idle()?;
        let context = self.contexts.get(handle)?;
        context.fault.map_or(Ok(context), Err)
    }

    /// The calling thread's context, and its device.
    pub fn current(&mut self) -> Result<(Handle, DeviceId)> {
        Ok((CURRENT.get(), self.context(CURRENT.get())?.device))
    }

    fn ends_of_streams(&mut self, context: Handle) -> Result<Vec<Arc<Mark>>> {
        self.streams.0.values().filter(|stream| stream.context == context).map(|stream| stream.mark(false)).collect()
    }

    /// Waits for every stream of a context.
    pub fn drain(&mut self, context: Handle) -> Result {
        let ends = self.ends_of_streams(context)?;
        self.wait_for(&ends)?;
        self.release_freed()
    }

    /// Waits for every stream of a context, and makes other threads' launches wait too.
    pub fn stall(&mut self, context: Handle) -> Result {
        let ends = self.ends_of_streams(context)?;
        self.context(context)?.held_up_by.clone_from(&ends);
        self.wait_for(&ends)
    }

    fn new_context(&mut self, device: DeviceId) -> Result<Handle> {
        let (peers, held_up_by) = Default::default();
        let context =
            Context { device, default_stream: 0, peers, fault: None, held_up_by, instantiations: 0, retains: 0 };
        let handle = self.contexts.add(context);
        self.contexts.get(handle)?.default_stream = self.streams.add(Stream::new(handle, device, true)?);
        Ok(handle)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(out: Out<Handle>, ordinal: i32) -> Status {
    enter(|call| {
        let device = device(ordinal)?;
        let handle = call.primary[device.index()].map_or_else(|| call.new_context(device), Ok)?;
        call.primary[device.index()] = Some(handle);
        call.contexts.get(handle)?.retains += 1;
        out.set(handle)
    })
}

/// The last release leaves the context's objects alive, which a real driver's does not.
#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(ordinal: i32) -> Status {
    enter(|call| {
        let handle = call.primary[device(ordinal)?.index()].ok_or(INVALID_CONTEXT)?;
        let context = call.contexts.get(handle)?;
        context.retains = context.retains.checked_sub(1).ok_or(INVALID_CONTEXT)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxGetState(ordinal: i32, flags: Out<u32>, is_active: Out<i32>) -> Status {
    enter(|call| {
        let primary = call.primary[device(ordinal)?.index()];
        flags.set(0)?;
        is_active.set(primary.is_some_and(|handle| call.contexts.0[&handle].retains > 0).into())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxCreate_v2(out: Out<Handle>, _flags: u32, ordinal: i32) -> Status {
    enter(|call| {
        CURRENT.set(call.new_context(device(ordinal)?)?);
        out.set(CURRENT.get())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxDestroy_v2(handle: Handle) -> Status {
    enter(|call| {
        require(!call.primary.contains(&Some(handle)), INVALID_CONTEXT)?;
        call.stall(handle)?;
        if CURRENT.get() == handle {
            CURRENT.set(0);
        }
        call.contexts.remove(handle).map(drop)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(out: Out<Handle>) -> Status {
    enter(|_| out.set(CURRENT.get()))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(handle: Handle) -> Status {
    enter(|call| {
        require(handle == 0 || call.contexts.get(handle).is_ok(), INVALID_CONTEXT).map(|()| CURRENT.set(handle))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(out: Out<u32>) -> Status {
    enter(|call| out.set(call.current()?.1.0))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Status {
    enter(|call| {
        let (context, _) = call.current()?;
        call.conflict_with_captures(CAPTURE_UNSUPPORTED, |capture| capture.context == context)?;
        call.drain(context)?;
        call.current().map(drop)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetLimit(limit: u32, value: usize) -> Status {
    enter(|call| match call.current()? {
        (_, device) if limit == CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE as u32 => Ok(CPU.set_device_heap(device, value)?),
        _ => Err(not_simulated(format_args!("limit {limit}"))),
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetStreamPriorityRange(lowest: Out<i32>, highest: Out<i32>) -> Status {
    // Either may be null.
    enter(|call| call.current().map(|_| _ = (lowest.set(0), highest.set(-5))))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxEnablePeerAccess(peer: Handle, flags: u32) -> Status {
    enter(|call| {
        let ((context, device), other) = (call.current()?, call.context(peer)?.device);
        require(flags == 0, INVALID_VALUE)?;
        require(are_peers(device, other), PEERS_UNSUPPORTED)?;
        require(call.context(context)?.peers.insert(other.index()), PEERS_ALREADY_ENABLED)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxDisablePeerAccess(peer: Handle) -> Status {
    enter(|call| {
        let ((context, _), other) = (call.current()?, call.context(peer)?.device);
        require(call.context(context)?.peers.remove(&other.index()), PEERS_NOT_ENABLED)
    })
}
