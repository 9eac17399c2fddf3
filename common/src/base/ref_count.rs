//! The one reference count. C's retain and release, and Rust's clone and drop, move the same number.

use crate::base::sync::atomic::{AtomicU64, Ordering, fence};
use crate::{Result, error};

/// Counts from here up are never valid: either leaked retains overflowed, or a release underflowed.
const LIMIT: u64 = 1 << 62;

/// An atomic reference count that starts at one.
#[derive(Debug)]
pub struct RefCount(AtomicU64);

/// What a release leaves its caller to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "whoever released last must destroy the object"]
pub enum Released {
    /// Others still hold the object.
    Shared,
    /// Nobody does. Exactly one caller is told so, and sees every write of the others.
    Last,
}

impl RefCount {
    /// A count of one.
    pub fn new() -> Self {
        Self(AtomicU64::new(1))
    }

    /// The count at this moment. Having read one, the sole holder sees every write of past holders.
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    /// Adds a reference. It refuses, and changes nothing, if the count is zero or at its limit.
    #[inline]
    pub fn retain(&self) -> Result<()> {
        let before = self.0.fetch_add(1, Ordering::Relaxed);
        if before.wrapping_sub(1) < LIMIT {
            return Ok(());
        }
        self.0.fetch_sub(1, Ordering::Relaxed);
        Err(error!(InvalidOperation, "an object with {before} references cannot be retained"))
    }

    /// Drops a reference. It refuses, and changes nothing, if the count is zero.
    #[inline]
    pub fn release(&self) -> Result<Released> {
        match self.0.fetch_sub(1, Ordering::Release) {
            1 => {
                fence(Ordering::Acquire);
                Ok(Released::Last)
            }
            before if before == 0 || before > 2 * LIMIT => {
                self.0.fetch_add(1, Ordering::Relaxed);
                Err(error!(InvalidOperation, "an object was released more often than it was retained"))
            }
            _ => Ok(Released::Shared),
        }
    }
}

impl Default for RefCount {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_dead_count_stays_dead() {
        let count = RefCount::new();
        assert_eq!(count.release().unwrap(), Released::Last);
        assert!(count.release().is_err());
        assert!(count.retain().is_err());
        assert_eq!(count.get(), 0);
    }

    #[test]
    fn overflow_is_refused() {
        let count = RefCount(AtomicU64::new(LIMIT));
        count.retain().unwrap();
        assert!(count.retain().is_err());
        assert_eq!(count.get(), LIMIT + 1);
        assert_eq!(count.release().unwrap(), Released::Shared);
    }

    #[test]
    fn it_counts_past_32_bits() {
        let count = RefCount(AtomicU64::new((1 << 32) - 10));
        (0..20).for_each(|_| count.retain().unwrap());
        assert!((0..20).all(|_| count.release().unwrap() == Released::Shared));
        assert_eq!(count.get(), (1 << 32) - 10);
    }
}
