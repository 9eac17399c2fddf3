//! The locks and atomics of shared state. Under `cfg(loom)` they are loom's, so the code that ships
//! is the code that the models check.

use std::time::Duration;

#[cfg(not(loom))]
pub(crate) use {
    parking_lot::{Mutex, MutexGuard},
    std::sync::atomic,
    std::thread::yield_now,
};

#[cfg(loom)]
pub(crate) use {
    loom::sync::{MutexGuard, atomic},
    loom::thread::yield_now,
};

/// The lock of a `static`, where loom cannot put its own. A model must take no other lock under it.
pub(crate) type StaticMutex<T> = parking_lot::Mutex<T>;

/// loom's mutex, with parking_lot's signatures.
#[cfg(loom)]
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

#[cfg(loom)]
impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

/// A condition variable that takes and returns the guard, as loom's does.
#[cfg(not(loom))]
pub(crate) struct Condvar(parking_lot::Condvar);

#[cfg(not(loom))]
impl Condvar {
    pub(crate) fn new() -> Self {
        Self(parking_lot::Condvar::new())
    }

    pub(crate) fn wait<'a, T>(&self, mut guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.0.wait(&mut guard);
        guard
    }

    /// Also returns whether the time ran out.
    pub(crate) fn wait_for<'a, T>(&self, mut guard: MutexGuard<'a, T>, time: Duration) -> (MutexGuard<'a, T>, bool) {
        let timed_out = self.0.wait_for(&mut guard, time).timed_out();
        (guard, timed_out)
    }

    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }

    /// A wait that is meant to run out, as between two polls.
    pub(crate) fn pause<'a, T>(&self, guard: MutexGuard<'a, T>, time: Duration) -> MutexGuard<'a, T> {
        self.wait_for(guard, time).0
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// In a model no time runs out, so a missed wake-up shows as a deadlock. A wait of zero just returns.
#[cfg(loom)]
pub(crate) struct Condvar(loom::sync::Condvar);

#[cfg(loom)]
impl Condvar {
    pub(crate) fn new() -> Self {
        Self(loom::sync::Condvar::new())
    }

    pub(crate) fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.0.wait(guard).unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub(crate) fn wait_for<'a, T>(&self, guard: MutexGuard<'a, T>, time: Duration) -> (MutexGuard<'a, T>, bool) {
        if time.is_zero() { (guard, true) } else { (self.wait(guard), false) }
    }

    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }

    pub(crate) fn pause<'a, T>(&self, guard: MutexGuard<'a, T>, time: Duration) -> MutexGuard<'a, T> {
        crate::base::time::pass(time);
        guard
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Declares a value that is made at its first use. In a model, each run makes its own.
macro_rules! lazy {
    ($(#[$attribute:meta])* static $name:ident: $type:ty = $value:expr;) => {
        #[cfg(not(loom))]
        $(#[$attribute])*
        static $name: std::sync::LazyLock<$type> = std::sync::LazyLock::new(|| $value);
        #[cfg(loom)]
        loom::lazy_static!(static ref $name: $type = $value;);
    };
}
pub(crate) use lazy;

/// Asks until the answer is yes, ever more slowly. False if `timeout` ran out first.
pub(crate) fn poll(timeout: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let start = std::time::Instant::now();
    while !is_done() {
        if start.elapsed() >= timeout {
            return false;
        }
        match cfg!(loom) {
            true => yield_now(),
            false => std::thread::sleep((start.elapsed() / 16).min(Duration::from_millis(1))),
        }
    }
    true
}
