//! Stream capture, its three modes, and what spoils it.

use std::cell::Cell;
use std::collections::BTreeMap;

use crate::driver::{Call, Handle, enter};
use crate::graphs::Graph;
use crate::status::*;
use crate::streams::Step;

const GLOBAL: u32 = 0;
const RELAXED: u32 = 2;

thread_local! {
    static MODE: Cell<u32> = const { Cell::new(GLOBAL) };
}

/// How many of each stream's captured commands come before a point.
pub type Progress = BTreeMap<Handle, usize>;

pub struct Capture {
    pub context: Handle,
    origin: Handle,
    mode: u32,
    thread: libc::pid_t,
    is_invalid: bool,
    /// Each stream in it, and that stream's present end.
    members: BTreeMap<Handle, Progress>,
    steps: Vec<Step>,
}

fn this_thread() -> libc::pid_t {
    // SAFETY: it has no arguments, and cannot fail.
    unsafe { libc::gettid() }
}

impl Capture {
    pub fn has(&self, stream: Handle) -> bool {
        self.members.contains_key(&stream)
    }

    pub fn progress_of(&self, stream: Handle) -> Progress {
        self.members[&stream].clone()
    }

    pub fn add(&mut self, stream: Handle, steps: Vec<Step>) {
        *self.members.entry(stream).or_default().entry(stream).or_default() += 1;
        self.steps.extend(steps);
    }

    /// Makes a stream follow a point of this capture, and so a member of it.
    pub fn join(&mut self, stream: Handle, point: Progress) {
        let own = self.members.entry(stream).or_default();
        for (other, count) in point {
            let known = own.entry(other).or_default();
            *known = count.max(*known);
        }
    }

    fn is_joined(&self) -> bool {
        self.members.iter().all(|(stream, end)| self.members[&self.origin].get(stream) == end.get(stream))
    }
}

impl Call {
    fn find_capture(&self, stream: Handle) -> Option<(Handle, &Capture)> {
        self.captures.0.iter().find(|(_, capture)| capture.has(stream)).map(|(&handle, capture)| (handle, capture))
    }

    /// The capture that a stream is in. One that is spoilt takes nothing more.
    pub fn capture_of(&self, stream: Handle) -> Result<Option<Handle>> {
        match self.find_capture(stream) {
            Some((_, capture)) if capture.is_invalid => Err(CAPTURE_INVALIDATED),
            found => Ok(found.map(|(handle, _)| handle)),
        }
    }

    /// Spoils a capture, if it is still open, and returns the status of the call that did so.
    pub fn invalidate(&mut self, capture: Handle, status: Status) -> Status {
        if let Ok(capture) = self.captures.get(capture) {
            capture.is_invalid = true;
        }
        status
    }

    /// Spoils every capture that conflicts with this call, and fails if there is one.
    pub fn conflict_with_captures(&mut self, status: Status, conflicts: impl Fn(&Capture) -> bool) -> Result {
        let mut outcome = Ok(());
        for capture in self.captures.0.values_mut().filter(|capture| conflicts(capture)) {
            capture.is_invalid = true;
            outcome = Err(status);
        }
        outcome
    }

    /// The rule of `cuThreadExchangeStreamCaptureMode`, for a call that cuda.h names potentially unsafe.
    pub fn unsafe_in_captures(&mut self) -> Result {
        self.conflict_with_captures(CAPTURE_UNSUPPORTED, |capture| match capture.thread == this_thread() {
            true => MODE.get() != RELAXED && capture.mode != RELAXED,
            false => MODE.get() == GLOBAL && capture.mode == GLOBAL,
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuThreadExchangeStreamCaptureMode(mode: &mut u32) -> Status {
    enter(|_| require(*mode <= RELAXED, INVALID_VALUE).map(|()| *mode = MODE.replace(*mode)))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) -> Status {
    enter(|call| {
        require(mode <= RELAXED, INVALID_VALUE)?;
        require(call.resolve(stream)? == stream, CAPTURE_UNSUPPORTED)?;
        require(call.find_capture(stream).is_none(), ILLEGAL_STATE)?;
        let (context, members) = (call.streams.get(stream)?.context, [(stream, Progress::new())].into());
        let (thread, steps) = (this_thread(), Vec::new());
        call.captures.add(Capture { context, origin: stream, mode, thread, is_invalid: false, members, steps });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(stream: Handle, graph: &mut Handle) -> Status {
    *graph = 0;
    enter(|call| {
        let stream = call.resolve(stream)?;
        let (handle, capture) = call.find_capture(stream).ok_or(ILLEGAL_STATE)?;
        if capture.origin != stream {
            return Err(call.invalidate(handle, CAPTURE_UNMATCHED));
        }
        let capture = call.captures.remove(handle)?;
        require(capture.mode == RELAXED || capture.thread == this_thread(), CAPTURE_WRONG_THREAD)?;
        require(!capture.is_invalid, CAPTURE_INVALIDATED)?;
        require(capture.is_joined(), CAPTURE_UNJOINED)?;
        *graph = call.graphs.add(Graph::of(capture.steps));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(stream: Handle, out: Out<u32>) -> Status {
    enter(|call| {
        let resolved = call.resolve(stream)?;
        let is_captured = |stream: Handle| call.find_capture(stream).is_some();
        let context = call.streams.0[&resolved].context;
        let mut blocking = call.streams.0.iter().filter(|(_, it)| it.context == context && it.is_blocking);
        require(resolved == stream || !blocking.any(|(&stream, _)| is_captured(stream)), CAPTURE_IMPLICIT)?;
        out.set(call.find_capture(resolved).map_or(0, |(_, capture)| 1 + u32::from(capture.is_invalid)))
    })
}
