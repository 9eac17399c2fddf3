//! Correlation ids, which tie an API call to each command that it causes.
//!
//! Only a trace or a profiler can see an id, so without one a call draws none and costs one load.

use std::cell::Cell;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::base::intake;
pub use crate::base::intake::Outcome;
use crate::{Result, lifecycle};

/// Threads take ids in blocks, so that they share no cache line on the hot path.
const BLOCK: u64 = 4096;

static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static CURRENT: Cell<Option<Correlation>> = const { Cell::new(None) };
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
}

/// Names one API call, uniquely within the process. It cannot be zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CorrelationId(NonZeroU64);

impl CorrelationId {
    fn draw() -> Self {
        let mut last = LAST_ID.get();
        if last.is_multiple_of(BLOCK) {
            last = NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed);
        }
        LAST_ID.set(last + 1);
        Self(NonZeroU64::MIN.saturating_add(last))
    }

    /// The number.
    pub fn get(self) -> u64 {
        self.0.get()
    }
}

/// What the commands of an observed call are recorded under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Correlation {
    pub(crate) id: CorrelationId,
    /// The trace that the call is part of, or zero if only a profiler observes.
    pub(crate) trace: u64,
}

/// An API call under way on this thread. A call made within another shares its id and its record.
#[derive(Debug)]
pub struct Call {
    /// `None` if nothing observes it.
    correlation: Option<Correlation>,
    /// How it ends, if it is observed and not within another.
    outcome: Option<Outcome>,
    on_this_thread: PhantomData<*const ()>,
}

/// Runs `body` as the API call of that name: it is traced, and refused in a forked child.
#[inline(always)]
pub fn call<T>(name: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut call = Call::named(name);
    lifecycle::check_not_forked()
        .and_then(|()| body())
        .inspect_err(|error| call.set_outcome(Outcome::Failed(error.kind())))
}

impl Call {
    /// Joins the call under way, or begins one of urox's own.
    #[inline]
    pub fn begin() -> Self {
        Self::new(None)
    }

    /// Begins a user's call, or joins the one under way. The name is an identifier or a path.
    #[inline]
    pub fn named(name: &'static str) -> Self {
        Self::new(Some(name))
    }

    #[inline]
    fn new(name: Option<&'static str>) -> Self {
        match intake::is_enabled() {
            true => Self::observed(name),
            false => Self { correlation: None, outcome: None, on_this_thread: PhantomData },
        }
    }

    #[cold]
    fn observed(name: Option<&'static str>) -> Self {
        let outer = CURRENT.get();
        let correlation = outer.or_else(|| {
            let id = CorrelationId::draw();
            Some(Correlation { id, trace: intake::begin_call(id.get(), name) })
        });
        CURRENT.set(correlation);
        Self { correlation, outcome: outer.is_none().then_some(Outcome::Success), on_this_thread: PhantomData }
    }

    /// Says how the call ends, if not well.
    pub fn set_outcome(&mut self, outcome: Outcome) {
        self.outcome = self.outcome.and(Some(outcome));
    }

    /// `None` unless the call is part of a trace.
    #[inline]
    pub(crate) fn traced(&self) -> Option<Correlation> {
        self.correlation.filter(|correlation| correlation.trace != 0)
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        fn end(outcome: Outcome) {
            CURRENT.set(None);
            intake::end_call(outcome);
        }
        if let Some(outcome) = self.outcome {
            end(outcome);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn inner_calls_share_the_outer_id() {
        let outer = Call::observed(None);
        let correlation = outer.correlation;
        assert_eq!(Call::observed(None).correlation, correlation);
        drop(outer);
        assert_ne!(Call::observed(None).correlation, correlation);
    }

    #[test]
    fn ids_are_unique_across_threads_and_past_32_bits() {
        NEXT_BLOCK.fetch_max((1 << 32) - BLOCK, Ordering::Relaxed);
        let take = || (0..3 * BLOCK).map(|_| CorrelationId::draw()).collect::<Vec<_>>();
        let threads: Vec<_> = (0..4).map(|_| std::thread::spawn(take)).collect();
        let ids: std::collections::BTreeSet<_> =
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect();
        assert_eq!(ids.len() as u64, 12 * BLOCK);
        assert!(ids.last().unwrap().get() > 1 << 32);
    }
}
