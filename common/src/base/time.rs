//! The host's clock.

/// Nanoseconds on the host's monotonic clock.
#[cfg(not(loom))]
#[inline]
pub fn now() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

// All of a model's threads run on one real thread.
#[cfg(loom)]
std::thread_local!(static MODEL_TIME: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });

/// In a model, time passes only while a thread pauses.
#[cfg(loom)]
pub fn now() -> u64 {
    MODEL_TIME.get()
}

#[cfg(loom)]
pub(crate) fn reset() {
    MODEL_TIME.set(0);
}

#[cfg(loom)]
pub(crate) fn pass(time: std::time::Duration) {
    MODEL_TIME.set(now() + time.as_nanos() as u64);
}
