//! Events.

/// Writes every method of [`Events`](crate::driver::Events) but `synchronize_event`.
#[macro_export]
macro_rules! gpu_events {
    (create: $create:ident, destroy: $destroy:ident, record: $record:ident, query: $query:ident, elapsed: $elapsed:ident,) => {
        fn create_event(&self, device: DeviceId, timed: bool) -> Result<RawEvent> {
            const DISABLE_TIMING: u32 = 2;
            let api = self.enter(device)?;
            // SAFETY: it writes one handle.
            Ok(RawEvent { device, handle: unsafe { get!(api.$create(if timed { 0 } else { DISABLE_TIMING })) }? })
        }

        unsafe fn destroy_event(&self, event: RawEvent) -> Result<()> {
            let api = self.enter(event.device)?;
            // SAFETY: the event is alive.
            unsafe { call!(api.$destroy(event.handle)) }
        }

        unsafe fn record_event(&self, event: RawEvent, stream: RawStream) -> Result<()> {
            let api = self.enter(stream.device)?;
            // SAFETY: the event and the stream are alive.
            unsafe { call!(api.$record(event.handle, stream.handle)) }
        }

        unsafe fn event_is_complete(&self, event: RawEvent) -> Result<bool> {
            let api = self.enter(event.device)?;
            // SAFETY: the event is alive.
            $crate::driver::gpu::ready(api, stringify!($query), unsafe { (api.$query)(event.handle) })
        }

        unsafe fn elapsed_nanos(&self, from: RawEvent, to: RawEvent) -> Result<i64> {
            let api = self.enter(from.device)?;
            // SAFETY: both events are alive.
            let milliseconds: f32 = unsafe { get!(api.$elapsed(from.handle, to.handle)) }?;
            Ok((f64::from(milliseconds) * 1e6).round() as i64)
        }
    };
}
