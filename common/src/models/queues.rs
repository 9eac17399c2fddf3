//! Models of a queue's shared state.

use super::{check, spawn, submit};
use crate::{QueueFlags, SubmitOptions};

/// An event's native event is recycled or recorded late, so that its wait covers the wrong commands.
#[test]
fn loom_event_recycling_against_wait() {
    check(|world| {
        let queue = world.queue(QueueFlags::empty());
        let (event, history) = (submit(&queue, 1, SubmitOptions::after(&[])).unwrap(), world.history.clone());
        let waiter = spawn(move || {
            event.wait().unwrap();
            assert!(history.has_ended(1) && !history.has_ended(2));
        });
        submit(&queue, 2, SubmitOptions::after(&[]));
        let last = submit(&queue, 3, SubmitOptions::after(&[])).unwrap();
        waiter.join().unwrap();
        last.wait().unwrap();
        assert!(world.history.has_ended(3));
    });
}

/// Two threads each make the queue's next stream, and one is lost to `finish` or exceeds the limit.
#[test]
fn loom_lazy_stream_creation() {
    check(|world| {
        let queue = world.queue(QueueFlags::OUT_OF_ORDER);
        submit(&queue, 1, SubmitOptions::default());
        let shared = queue.clone();
        let other = spawn(move || drop(submit(&shared, 2, SubmitOptions::default())));
        submit(&queue, 3, SubmitOptions::default());
        other.join().unwrap();
        queue.finish().unwrap();
        assert!((1..=3).all(|tag| world.history.has_ended(tag)));
        assert_eq!(world.history.streams_made(), 2);
    });
}

/// A command slips past a barrier on a stream that another thread is just bringing up to date.
#[test]
fn loom_barrier_against_submit() {
    check(|world| {
        let queue = world.queue(QueueFlags::OUT_OF_ORDER);
        submit(&queue, 1, SubmitOptions::default());
        submit(&queue, 2, SubmitOptions::default());
        let shared = queue.clone();
        let other = spawn(move || drop(submit(&shared, 3, SubmitOptions::default())));
        queue.barrier(SubmitOptions::default()).unwrap();
        for tag in 4..=6 {
            submit(&queue, tag, SubmitOptions::default());
            assert!(world.history.is_ordered(1, tag) && world.history.is_ordered(2, tag));
        }
        other.join().unwrap();
    });
}

/// Of two barriers at once, the later replaces the earlier without having waited for it.
#[test]
fn loom_barrier_against_barrier() {
    check(|world| {
        let queue = world.queue(QueueFlags::OUT_OF_ORDER);
        let [first, second] = [1, 2].map(|tag| [submit(&queue, tag, SubmitOptions::after(&[])).unwrap()]);
        let shared = queue.clone();
        let other = spawn(move || drop(shared.barrier(SubmitOptions::after(&first)).unwrap()));
        queue.barrier(SubmitOptions::after(&second)).unwrap();
        other.join().unwrap();
        submit(&queue, 3, SubmitOptions::default());
        assert!(world.history.is_ordered(1, 3) && world.history.is_ordered(2, 3));
    });
}

/// A finish takes credit for a command that it did not wait for, so that the next one skips it.
#[test]
fn loom_finish_against_submit() {
    check(|world| {
        let queue = world.queue(QueueFlags::empty());
        submit(&queue, 1, SubmitOptions::default());
        let shared = queue.clone();
        let submitter = spawn(move || drop(submit(&shared, 2, SubmitOptions::default())));
        queue.finish().unwrap();
        assert!(world.history.has_ended(1));
        submitter.join().unwrap();
        queue.finish().unwrap();
        assert!(world.history.has_ended(2));
    });
}

/// Two queues that wait for each other's events deadlock, or wait for an event not yet recorded.
#[test]
fn loom_crossed_dependencies() {
    check(|world| {
        let [left, right] = [(); 2].map(|()| world.queue(QueueFlags::empty()));
        let [from_left, from_right] =
            [(&left, 1), (&right, 2)].map(|(queue, tag)| [submit(queue, tag, SubmitOptions::after(&[])).unwrap()]);
        let other = spawn(move || drop(submit(&left, 3, SubmitOptions::after(&from_right))));
        submit(&right, 4, SubmitOptions::after(&from_left));
        other.join().unwrap();
        assert!(world.history.is_ordered(2, 3) && world.history.is_ordered(1, 4));
        assert!(!world.history.is_ordered(3, 4) && !world.history.is_ordered(4, 3));
    });
}

/// A fence takes a stream off the busy list just as it gets work, and the next fence misses that.
#[test]
fn loom_fence_against_submit() {
    check(|world| {
        let queue = world.queue(QueueFlags::empty());
        submit(&queue, 1, SubmitOptions::blocking());
        let context = world.context.clone();
        let fencer = spawn(move || drop(context.state.fence()));
        submit(&queue, 2, SubmitOptions::default());
        fencer.join().unwrap();
        world.context.state.fence().wait().unwrap();
        assert!(world.history.has_ended(2));
    });
}
