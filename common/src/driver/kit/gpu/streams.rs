//! Streams.

use crate::driver::Fill;
use crate::{Result, ensure};

/// The element size and value of the memset that does a fill. A misaligned one is refused here,
/// since a vendor's library may abort on it.
pub fn memset_value(fill: &Fill<'_>) -> Result<(usize, u32)> {
    let size = fill.pattern.len();
    ensure!(
        fill.rows == 1 && matches!(size, 1 | 2 | 4) && fill.address.is_multiple_of(size),
        Unsupported,
        "a memset takes one row of aligned 1, 2 or 4-byte values"
    );
    let mut value = [0; 4];
    value[..size].copy_from_slice(fill.pattern);
    Ok((size, u32::from_le_bytes(value)))
}

/// Writes every method of [`Streams`](crate::driver::Streams) but `enqueue`. Without `synchronize`,
/// it leaves `synchronize_stream` to the adapter too.
#[macro_export]
macro_rules! gpu_streams {
    (
        priorities: $priorities:ident,
        create: $create:ident,
        destroy: $destroy:ident,
        wait: $wait:ident,
        query: $query:ident,
        $(synchronize: $synchronize:ident,)?
    ) => {
        fn create_stream(&self, device: DeviceId, priority: Priority, joins_default: bool) -> Result<RawStream> {
            const NON_BLOCKING: u32 = 1;
            let (api, mut lowest, mut highest) = (self.enter(device)?, 0, 0);
            if priority != Priority::Normal {
                // SAFETY: it writes two integers.
                unsafe { call!(api.$priorities(&mut lowest, &mut highest)) }?;
            }
            let level = if priority == Priority::High { highest } else { lowest };
            // SAFETY: it writes one handle.
            let handle = unsafe { get!(api.$create(if joins_default { 0 } else { NON_BLOCKING }, level)) }?;
            Ok(RawStream { device, handle })
        }

        unsafe fn destroy_stream(&self, stream: RawStream) -> Result<()> {
            let api = self.enter(stream.device)?;
            // SAFETY: the stream is alive.
            unsafe { call!(api.$destroy(stream.handle)) }
        }

        unsafe fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
            let api = self.enter(stream.device)?;
            // SAFETY: the stream and the event are alive.
            unsafe { call!(api.$wait(stream.handle, event.handle, 0)) }
        }

        unsafe fn stream_is_idle(&self, stream: RawStream) -> Result<bool> {
            let api = self.enter(stream.device)?;
            // SAFETY: the stream is alive.
            $crate::driver::gpu::ready(api, stringify!($query), unsafe { (api.$query)(stream.handle) })
        }

        $(unsafe fn synchronize_stream(&self, stream: RawStream) -> Result<()> {
            let api = self.enter(stream.device)?;
            // SAFETY: the stream is alive.
            unsafe { call!(api.$synchronize(stream.handle)) }
        })?
    };
}

/// Writes the methods of [`Streams`](crate::driver::Streams) that keep clear of other libraries'
/// captures. It also calls `self.functions()`.
#[doc(hidden)]
#[macro_export]
macro_rules! gpu_captures {
    (is_capturing: $is_capturing:ident, exchange_mode: $exchange_mode:ident,) => {
        unsafe fn stream_is_capturing(&self, stream: RawStream) -> Result<bool> {
            let (api, mut status) = (self.enter(stream.device)?, 0);
            // SAFETY: the stream is alive, and it writes one integer.
            unsafe { call!(api.$is_capturing(stream.handle, &mut status)) }.map(|()| status != 0)
        }

        #[inline]
        fn exchange_capture_mode(&self, mut mode: u32) -> u32 {
            if let Ok(api) = self.functions() {
                // SAFETY: it swaps one integer with the thread's own. A failure leaves both as they were.
                _ = unsafe { call!(api.$exchange_mode(&mut mode)) };
            }
            mode
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misaligned_memset_is_refused() {
        let fill = |address| Fill { address, pattern: &[1, 2, 3, 4], width: 8, rows: 1, pitch: 8 };
        assert_eq!(memset_value(&fill(0x1000)).unwrap(), (4, 0x0403_0201));
        assert_eq!(memset_value(&fill(0x1002)).unwrap_err().kind(), crate::ErrorKind::Unsupported);
    }
}
