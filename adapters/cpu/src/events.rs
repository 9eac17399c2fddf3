//! Events. One that is not timed only remembers a position, and costs its stream nothing.

use std::sync::Arc;

use parking_lot::Mutex;
use urox_common::driver::{DeviceId, Events, RawEvent, RawStream};
use urox_common::{Result, error};

use crate::graphs::Capture;
use crate::scheduler::{Operation, Position, Stream};
use crate::{Cpu, handle, host};

/// Where an event was last recorded.
#[derive(Clone)]
pub enum Recorded {
    Never,
    At(Position),
    Captured(Arc<Capture>),
}

pub struct Event {
    timed: bool,
    latest: Mutex<Record>,
}

struct Record {
    number: u64,
    recorded: Recorded,
    nanos: Option<u64>,
}

impl Event {
    pub fn recorded(&self) -> Recorded {
        self.latest.lock().recorded.clone()
    }

    /// Notes the time, unless the event has been recorded again since.
    pub fn stamp(&self, record: u64) {
        let mut latest = self.latest.lock();
        if latest.number == record {
            latest.nanos = Some(host::nanos());
        }
    }

    fn record(self: &Arc<Self>, stream: &Arc<Stream>) {
        let capture = stream.capture.lock().clone();
        if self.timed {
            let mut latest = self.latest.lock();
            (latest.number, latest.nanos) = (latest.number + 1, None);
            let stamp = Operation::Timestamp(self.clone(), latest.number);
            drop(latest);
            if capture.is_none() {
                // SAFETY: a stamp owns all that it names.
                unsafe { stream.push(stamp, &[]) };
            }
        }
        self.latest.lock().recorded = capture.map_or_else(|| Recorded::At(stream.end()), Recorded::Captured);
    }

    fn position(&self) -> Result<Option<Position>> {
        match self.recorded() {
            Recorded::Never => Ok(None),
            Recorded::At(position) => Ok(Some(position)),
            Recorded::Captured(_) => {
                Err(error!(InvalidOperation, "the event was recorded into a graph, and never completes"))
            }
        }
    }

    fn nanos(&self) -> Result<i64> {
        let nanos = self.latest.lock().nanos.map(|nanos| nanos as i64);
        nanos.ok_or_else(|| error!(ProfilingUnavailable, "the event is not timed, or has not completed"))
    }
}

impl Events for Cpu {
    fn create_event(&self, device: DeviceId, timed: bool) -> Result<RawEvent> {
        let latest = Mutex::new(Record { number: 0, recorded: Recorded::Never, nanos: None });
        Ok(RawEvent { device, handle: handle::new(Event { timed, latest }) })
    }

    unsafe fn destroy_event(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the caller gives up a live event.
        unsafe { handle::destroy::<Event>(event.handle) };
        Ok(())
    }

    unsafe fn record_event(&self, event: RawEvent, stream: RawStream) -> Result<()> {
        // A lost device records too: its other streams may still be at work, and someone must wait for that.
        // SAFETY: the handles are live.
        unsafe { handle::borrow::<Event>(event.handle).record(&handle::borrow(stream.handle)) };
        Ok(())
    }

    unsafe fn event_is_complete(&self, event: RawEvent) -> Result<bool> {
        // SAFETY: the handle is live.
        let complete =
            unsafe { handle::borrow::<Event>(event.handle) }.position()?.is_none_or(|position| position.is_reached());
        self.device(event.device).answer_poll(complete)
    }

    unsafe fn synchronize_event(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the handle is live.
        if let Some(position) = unsafe { handle::borrow::<Event>(event.handle) }.position()? {
            position.wait();
        }
        self.device(event.device).check()
    }

    unsafe fn elapsed_nanos(&self, from: RawEvent, to: RawEvent) -> Result<i64> {
        // SAFETY: the handles are live.
        unsafe { Ok(handle::borrow::<Event>(to.handle).nanos()? - handle::borrow::<Event>(from.handle).nanos()?) }
    }
}
