//! The map from a device's time to the host's.
//!
//! Drivers give only the distance between two events, with about 24 significant bits, and their
//! clocks drift. So a time is measured from a nearby *anchor*: an event whose host time is known.
//! Each anchor continues the line of the last and steers back towards its probe over its life, so times
//! keep their order across anchors.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::Result;

/// An anchor serves this long, which keeps a distance from it exact to 0.1 us.
pub(super) const ANCHOR_LIFE: u64 = 1_000_000_000;
/// Beyond this, a distance is coarser than half a microsecond.
const FAR: u64 = 8 * ANCHOR_LIFE;
const KEPT_ANCHORS: usize = 32;
/// No two real clocks differ by more. A steeper estimate comes from a bad probe.
const MOST_DRIFT: f64 = 200e-6;

/// A complete, timed event.
pub(crate) trait Stamp {
    fn nanos_since(&self, earlier: &Self) -> Result<i64>;
}

/// An event that completed between two readings of the host's clock.
pub(super) struct Probe<E> {
    pub(super) event: E,
    pub(super) before: u64,
    pub(super) after: u64,
}

pub(crate) struct Anchor<E> {
    event: E,
    host: u64,
    /// How far `host` may be from the truth.
    doubt: u64,
    /// Since the first anchor.
    device: i64,
    /// What the host's clock gains in a nanosecond of the device's.
    drift: f64,
    /// How far the last anchor's line was ahead of `host`. It fades out.
    lead: i64,
}

impl<E> Anchor<E> {
    fn host_after(&self, distance: i64) -> u64 {
        self.host.saturating_add_signed(distance + (distance as f64 * self.drift) as i64)
    }

    fn time_after(&self, distance: i64) -> u64 {
        let life = ANCHOR_LIFE as i64;
        self.host_after(distance).saturating_add_signed(self.lead * (life - distance.clamp(0, life)) / life)
    }
}

pub(super) struct Timeline<E>(VecDeque<Arc<Anchor<E>>>);

impl<E> Default for Timeline<E> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<E: Stamp> Timeline<E> {
    pub(super) fn latest(&self) -> Option<Arc<Anchor<E>>> {
        self.0.back().cloned()
    }

    pub(super) fn add(&mut self, Probe { event, before, after }: Probe<E>) -> Result<()> {
        // Erring late, no command seems to start before it was submitted.
        let mut anchor = Anchor { event, host: after, doubt: after - before, device: 0, drift: 0.0, lead: 0 };
        if let (Some(oldest), Some(latest)) = (self.0.front(), self.0.back()) {
            let distance = anchor.event.nanos_since(&latest.event)?;
            anchor.host = latest.host_after(distance).clamp(before, after);
            // After a long pause or a bad probe, a step is better than a wrong slope.
            let lead = latest.time_after(distance).wrapping_sub(anchor.host) as i64;
            if distance.unsigned_abs() < FAR && (lead.unsigned_abs() as f64) < ANCHOR_LIFE as f64 * MOST_DRIFT {
                anchor.lead = lead;
            }
            anchor.device = latest.device + distance;
            let baseline = (anchor.device - oldest.device).max(1) as f64;
            let gain = anchor.host.saturating_sub(oldest.host) as f64 - baseline;
            // What a slow probe can explain is no evidence of drift.
            let is_sure = (oldest.doubt.max(anchor.doubt) as f64) < baseline * MOST_DRIFT / 4.0;
            anchor.drift = if is_sure { (gain / baseline).clamp(-MOST_DRIFT, MOST_DRIFT) } else { latest.drift };
        }
        if self.0.len() == KEPT_ANCHORS {
            self.0.pop_front();
        }
        self.0.push_back(Arc::new(anchor));
        Ok(())
    }

    /// The host times of two events. `origin` is any anchor of this timeline, kept or not.
    pub(super) fn span(&self, origin: &Arc<Anchor<E>>, start: &E, end: &E) -> Result<(u64, u64)> {
        let (started, is_exact) = self.time_of(origin, start)?;
        match self.time_of(origin, end)? {
            (ended, true) if is_exact => Ok((started, ended)),
            _ => Ok((started, started.saturating_add_signed(end.nanos_since(start)?))),
        }
    }

    /// An event's host time, and whether an anchor was near enough to make it exact.
    pub(super) fn time_of(&self, origin: &Arc<Anchor<E>>, event: &E) -> Result<(u64, bool)> {
        let from_origin = event.nanos_since(&origin.event)?;
        let device = origin.device + from_origin;
        let later = self.0.partition_point(|anchor| anchor.device <= device);
        let (previous, next) = (later.checked_sub(1).map_or(origin, |index| &self.0[index]), self.0.get(later));
        let gap = |anchor: &Anchor<E>| anchor.device.abs_diff(device);
        let anchor = next.filter(|next| gap(previous) > FAR.max(gap(next))).unwrap_or(previous);
        let distance = match Arc::ptr_eq(anchor, origin) || from_origin.unsigned_abs() < 2 * ANCHOR_LIFE {
            true => device - anchor.device,
            false => event.nanos_since(&anchor.event)?,
        };
        let time = anchor.time_after(distance);
        let bound =
            next.filter(|next| distance < next.device - anchor.device).map_or(u64::MAX, |next| next.time_after(0));
        Ok((time.min(bound), distance.unsigned_abs() <= FAR))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;
    const DAY: u64 = 86_400 * SECOND;

    /// An event at a host time, on a device that runs 30 ppm fast and measures in `f32` milliseconds.
    struct At(u64);

    impl Stamp for At {
        fn nanos_since(&self, earlier: &Self) -> Result<i64> {
            let millis = ((self.0 as i64 - earlier.0 as i64) as f64 * (1.0 + 30e-6) / 1e6) as f32;
            Ok((f64::from(millis) * 1e6) as i64)
        }
    }

    fn anchor(timeline: &mut Timeline<At>, time: u64) -> Arc<Anchor<At>> {
        let jitter = time / SECOND * 7919 % 3000;
        timeline.add(Probe { event: At(time), before: time - 3000, after: time + 2000 + jitter }).unwrap();
        timeline.latest().unwrap()
    }

    fn assert_times_a_short_kernel(timeline: &Timeline<At>, origin: &Arc<Anchor<At>>, start: u64) -> u64 {
        let (started, ended) = timeline.span(origin, &At(start), &At(start + 20_000)).unwrap();
        assert!((ended - started).abs_diff(20_000) < 2000, "{} ns at {start}", ended - started);
        started
    }

    #[test]
    fn a_busy_day_keeps_resolution_order_and_the_hosts_time() {
        let (mut timeline, mut last_end) = (Timeline::default(), 0);
        for time in (SECOND..DAY).step_by(SECOND as usize) {
            let origin = anchor(&mut timeline, time);
            assert!(assert_times_a_short_kernel(&timeline, &origin, time + 1000) >= last_end);
            let started = assert_times_a_short_kernel(&timeline, &origin, time + SECOND - 40_000);
            last_end = started + 20_000;
            assert!(started.abs_diff(time + SECOND - 40_000) < if time < 60 * SECOND { 40_000 } else { 7000 });
        }
    }

    #[test]
    fn an_idle_day_changes_nothing() {
        let mut timeline = Timeline::default();
        let morning = anchor(&mut timeline, SECOND);
        let night = anchor(&mut timeline, DAY);
        // Submitted now; run long ago and asked about now; submitted long ago and run just now.
        for (origin, start) in [(&night, DAY + 9000), (&morning, SECOND + 9000), (&morning, DAY - 50_000)] {
            assert!(assert_times_a_short_kernel(&timeline, origin, start).abs_diff(start) < 7000);
        }
        // Far from every anchor, only the length stays exact.
        assert_times_a_short_kernel(&timeline, &morning, DAY / 2);
    }

    #[test]
    fn an_event_outlives_the_anchors_around_it() {
        let mut timeline = Timeline::default();
        let first = anchor(&mut timeline, SECOND);
        (2..1000).for_each(|second| _ = anchor(&mut timeline, second * SECOND));
        assert!(assert_times_a_short_kernel(&timeline, &first, SECOND + 9000).abs_diff(SECOND + 9000) < 7000);
    }
}
