//! Device times on the host's clock.

mod timeline;

use std::sync::Arc;
use std::time::Duration;

use crate::base::sync::Mutex;
pub use crate::base::time::now;
use crate::device::native::{NativeEvent, NativeStream};
use crate::driver::Priority;
use crate::{Device, Result};
use timeline::{Probe, Stamp, Timeline};

/// A probe that comes back this fast is good enough.
const SHARP_NANOS: u64 = 20_000;
const PROBES: usize = 4;
/// Streams may share a hardware queue, so a probe can be stuck behind work that waits for us.
const PROBE_TIMEOUT_NANOS: u64 = 10_000_000;

/// A point near which events keep their resolution for as long as it is held.
pub(crate) type Anchor = Option<Arc<timeline::Anchor<NativeEvent>>>;

impl Stamp for NativeEvent {
    fn nanos_since(&self, earlier: &Self) -> Result<i64> {
        NativeEvent::nanos_since(self, earlier)
    }
}

/// One device's time base.
pub(crate) struct Clock {
    device: Device,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    timeline: Timeline<NativeEvent>,
    stream: Option<NativeStream>,
    /// When an anchor is next tried for.
    due: u64,
}

impl Clock {
    pub(crate) fn new(device: &Device) -> Self {
        Self { device: device.clone(), state: Mutex::default() }
    }

    /// An anchor for events around `time`, which is the present. It never waits for long, so it may
    /// be an old one, or none.
    pub(crate) fn anchor(&self, time: u64) -> Result<Anchor> {
        let mut state = self.state.lock();
        if time >= state.due {
            if let Some(probe) = self.sharpest_probe(&mut state)? {
                state.timeline.add(probe)?;
            }
            state.due = now() + timeline::ANCHOR_LIFE;
        }
        Ok(state.timeline.latest())
    }

    /// The same, but with no anchor yet it tries again at once.
    pub(crate) fn try_anchor(&self) -> Result<Anchor> {
        let has_one = self.state.lock().timeline.latest().is_some();
        self.anchor(if has_one { now() } else { u64::MAX })
    }

    /// When two complete, timed events completed. `near` was taken as they were recorded, or since.
    pub(crate) fn span(&self, near: &Anchor, start: &NativeEvent, end: &NativeEvent) -> Result<(u64, u64)> {
        let near = self.origin(near)?;
        self.state.lock().timeline.span(&near, start, end)
    }

    /// The same, for one event.
    pub(crate) fn time_of(&self, near: &Anchor, event: &NativeEvent) -> Result<u64> {
        let near = self.origin(near)?;
        self.state.lock().timeline.time_of(&near, event).map(|(time, _)| time)
    }

    fn origin(&self, near: &Anchor) -> Result<Arc<timeline::Anchor<NativeEvent>>> {
        loop {
            // The events may have run long after `near`, and then need a fresh anchor.
            let latest = self.try_anchor()?;
            if let Some(anchor) = near.clone().or(latest) {
                return Ok(anchor);
            }
        }
    }

    fn sharpest_probe(&self, state: &mut State) -> Result<Option<Probe<NativeEvent>>> {
        let stream = match &mut state.stream {
            Some(stream) => stream,
            none => none.insert(NativeStream::new(&self.device, Priority::High, false)?),
        };
        let mut best: Option<Probe<NativeEvent>> = None;
        for _ in 0..PROBES {
            let event = NativeEvent::new(&self.device, true)?;
            let before = now();
            stream.record(&event)?;
            while !event.is_complete()? {
                match now() - before {
                    ..SHARP_NANOS => std::hint::spin_loop(),
                    waited @ SHARP_NANOS..PROBE_TIMEOUT_NANOS => std::thread::sleep(Duration::from_nanos(waited / 4)),
                    _ => return Ok(best),
                }
            }
            let after = now();
            if best.as_ref().is_none_or(|best| after - before < best.after - best.before) {
                best = Some(Probe { event, before, after });
            }
            if after - before < SHARP_NANOS {
                break;
            }
        }
        Ok(best)
    }
}
