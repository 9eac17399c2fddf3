//! Models of batched submission, with the timer's own thread. No row here is long enough for a graph.

use super::{World, check_up_to, join_threads, launch, spawn};
use crate::{Event, Queue, QueueFlags, SubmitOptions};

/// A queue that has sent launch 1 and gathered launch 2, and that one's event.
fn gathering(world: &World) -> (Queue, Event) {
    let queue = world.queue(QueueFlags::BATCHED);
    launch(&queue, 1, SubmitOptions::default());
    let event = launch(&queue, 2, SubmitOptions::after(&[])).unwrap();
    (queue, event)
}

/// The timer stops watching a stream, or its thread ends, just as a launch is gathered, which then is never sent.
#[test]
fn loom_timer_against_submit() {
    check_up_to(3, |world| {
        let (queue, _) = gathering(&world);
        for tag in 3..=5 {
            loom::thread::yield_now();
            launch(&queue, tag, SubmitOptions::default());
        }
        join_threads();
        assert!(queue.batch_counts().unwrap().gathered > 0);
        assert!((1..5).all(|tag| world.history.was_sent(tag + 1) && world.history.is_ordered(tag, tag + 1)));
    });
}

/// The timer and a release both send a launch or neither does, or the timer outlives the stream.
#[test]
fn loom_timer_against_release() {
    check_up_to(3, |world| {
        let ((queue, _), World { context, history }) = (gathering(&world), world);
        loom::thread::yield_now();
        drop(queue);
        assert!(history.was_sent(2));
        drop(context);
        assert!(history.has_ended(2));
    });
}

/// A finish takes credit for a launch that the timer has taken and not yet sent.
#[test]
fn loom_timer_against_finish() {
    check_up_to(3, |world| {
        let (queue, _) = gathering(&world);
        loom::thread::yield_now();
        queue.finish().unwrap();
        assert!(world.history.has_ended(2));
    });
}

/// A gathered launch's event is recorded before that launch is sent, or after a later one.
#[test]
fn loom_gathered_event_against_submit() {
    check_up_to(1, |world| {
        let ((queue, event), history) = (gathering(&world), world.history.clone());
        let waiter = spawn(move || {
            event.wait().unwrap();
            assert!(history.has_ended(2) && !history.has_ended(3));
        });
        launch(&queue, 3, SubmitOptions::default());
        launch(&queue, 4, SubmitOptions::default());
        waiter.join().unwrap();
    });
}

/// A posted batch is overtaken, or its last launch's event is recorded before it is sent.
#[test]
fn loom_posted_batch_against_submit() {
    check_up_to(3, |world| {
        let (queue, _) = gathering(&world);
        launch(&queue, 3, SubmitOptions::default());
        let event = launch(&queue, 4, SubmitOptions::after(&[])).unwrap();
        launch(&queue, 5, SubmitOptions::default());
        event.wait().unwrap();
        assert!(world.history.has_ended(4) && !world.history.has_ended(5));
        queue.finish().unwrap();
        assert!((1..5).all(|tag| world.history.is_ordered(tag, tag + 1)));
    });
}
