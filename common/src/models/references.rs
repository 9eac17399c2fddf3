//! Models of counting and of teardown.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use loom::cell::UnsafeCell;

use super::{World, check, check_up_to, join_threads, spawn, submit};
use crate::{QueueFlags, RefCount, Released, SubmitOptions};

/// Two callers are told that they were last, or the last one misses another's writes.
#[test]
fn loom_retain_against_release() {
    struct Shared(RefCount, [UnsafeCell<u32>; 2]);
    // SAFETY: each holder writes its own cell, and only the last one reads both. loom checks that.
    unsafe impl Sync for Shared {}

    fn release(shared: &Shared) -> u32 {
        // SAFETY: as for `Sync`.
        let read = |cell: &UnsafeCell<u32>| cell.with(|value| unsafe { *value });
        if shared.0.release().unwrap() == Released::Last { shared.1.iter().map(read).sum() } else { 0 }
    }

    loom::model(|| {
        let shared = Arc::new(Shared(RefCount::new(), [UnsafeCell::new(0), UnsafeCell::new(0)]));
        shared.0.retain().unwrap();
        let holders = [0, 1].map(|index| {
            let shared = shared.clone();
            spawn(move || {
                shared.0.retain().unwrap();
                // SAFETY: as for `Sync`.
                shared.1[index].with_mut(|value| unsafe { *value = 1 });
                release(&shared) + release(&shared)
            })
        });
        assert_eq!(holders.map(|holder| holder.join().unwrap()).iter().sum::<u32>(), 2);
    });
}

/// A context goes before its work has ended, or a native object is destroyed twice or never.
#[test]
fn loom_teardown_in_any_order() {
    check(|world| {
        let queue = world.queue(QueueFlags::empty());
        let event = submit(&queue, 1, SubmitOptions::after(&[]));
        let World { context, history } = world;
        let others = [spawn(move || drop(event)), spawn(move || drop(context))];
        submit(&queue, 2, SubmitOptions::default());
        drop(queue);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert!(history.has_ended(1) && history.has_ended(2));
    });
}

/// A callback runs early, twice or never: because its event and queue were released under it, or
/// because it came just as the thread ended.
#[test]
fn loom_callback_against_release() {
    check_up_to(2, |world| {
        let (queue, calls) = (world.queue(QueueFlags::empty()), Arc::new(AtomicUsize::new(0)));
        for tag in 1..=2 {
            let (counted, history) = (calls.clone(), world.history.clone());
            let callback = move |outcome: crate::Result<()>| {
                counted.fetch_add(if outcome.is_ok() && history.has_ended(tag) { 1 } else { 100 }, Ordering::Relaxed);
            };
            submit(&queue, tag, SubmitOptions::after(&[])).unwrap().when_complete(callback).unwrap();
            queue.finish().unwrap();
        }
        drop((queue, world));
        join_threads();
        assert_eq!(calls.load(Ordering::Relaxed), 2);
    });
}
