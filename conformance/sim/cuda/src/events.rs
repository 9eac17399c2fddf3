//! Events.

use std::sync::Arc;

use urox_common::driver::{Events, RawEvent};

use crate::capture::Progress;
use crate::driver::{CPU, Call, Handle, enter};
use crate::status::*;

/// A point in a stream: an event of the CPU adapter that is recorded once.
pub struct Mark(pub RawEvent);

impl Mark {
    pub fn is_reached(&self) -> Result<bool> {
        // SAFETY: the event is this value's own.
        Ok(unsafe { CPU.event_is_complete(self.0) }?)
    }

    pub fn wait(&self) -> Result {
        // SAFETY: the event is this value's own.
        Ok(unsafe { CPU.synchronize_event(self.0) }?)
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        // SAFETY: the event is this value's own.
        _ = unsafe { CPU.destroy_event(self.0) };
    }
}

pub struct Event {
    context: Handle,
    is_timed: bool,
    record: Record,
}

#[derive(Clone)]
enum Record {
    Never,
    At(Arc<Mark>),
    Captured(Handle, Progress),
}

impl Call {
    /// Where an event was last recorded, for a call that asks about its completion.
    fn mark_of(&mut self, event: Handle) -> Result<Option<Arc<Mark>>> {
        let Event { context, ref record, .. } = *self.events.get(event)?;
        let record = record.clone();
        self.context(context)?;
        match record {
            Record::Never => Ok(None),
            Record::At(mark) => Ok(Some(mark)),
            Record::Captured(capture, _) if self.captures.get(capture).is_err() => Err(INVALID_VALUE),
            Record::Captured(capture, _) => Err(self.invalidate(capture, CAPTURED_EVENT)),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(out: Out<Handle>, flags: u32) -> Status {
    const DISABLE_TIMING: u32 = 2;
    enter(|call| {
        let event = Event { context: call.current()?.0, is_timed: flags & DISABLE_TIMING == 0, record: Record::Never };
        out.set(call.events.add(event))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    enter(|call| call.events.remove(event).and_then(|event| call.context(event.context).map(drop)))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    enter(|call| {
        let (stream, Event { context, is_timed, .. }) = (call.resolve(stream)?, &*call.events.get(event)?);
        let (context, is_timed) = (*context, *is_timed);
        require(call.streams.get(stream)?.context == context, INVALID_HANDLE)?;
        call.events.get(event)?.record = match call.capture_of(stream)? {
            Some(capture) => Record::Captured(capture, call.captures.get(capture)?.progress_of(stream)),
            None => call.order_with_default_stream(stream)?.mark(is_timed).map(Record::At)?,
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Status {
    enter(|call| {
        require(flags == 0, INVALID_VALUE)?;
        let stream = call.resolve(stream)?;
        match (call.events.get(event)?.record.clone(), call.capture_of(stream)?) {
            (Record::Never, _) => Ok(()),
            (Record::At(mark), None) => call.streams.get(stream)?.wait_for(&mark),
            (Record::At(_), Some(own)) => Err(call.invalidate(own, CAPTURE_ISOLATION)),
            (Record::Captured(other, _), Some(own)) if own != other => Err(call.invalidate(own, CAPTURE_MERGE)),
            (Record::Captured(capture, progress), _) => {
                call.captures.get(capture).or(Err(INVALID_VALUE))?.join(stream, progress);
                Ok(())
            }
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Status {
    enter(|call| {
        let mark = call.mark_of(event)?;
        call.unsafe_in_captures()?;
        mark.map_or(Ok(()), |mark| require(mark.is_reached()?, NOT_READY))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    enter(|call| {
        let mark = call.mark_of(event)?;
        call.unsafe_in_captures()?;
        call.wait_for(mark.as_slice())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(out: Out<f32>, from: Handle, to: Handle) -> Status {
    enter(|call| {
        let context = call.events.get(from)?.context;
        let mut mark = |event| {
            let mark = call.mark_of(event)?.ok_or(INVALID_HANDLE)?;
            let event = call.events.get(event)?;
            require(event.is_timed && event.context == context, INVALID_HANDLE).map(|()| mark)
        };
        let (from, to) = (mark(from)?, mark(to)?);
        require(from.is_reached()? && to.is_reached()?, NOT_READY)?;
        // SAFETY: the marks own their events.
        out.set((unsafe { CPU.elapsed_nanos(from.0, to.0) }? as f64 / 1e6) as f32)
    })
}
