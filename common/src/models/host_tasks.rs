//! Models of host tasks, with their own thread.

use super::{check_up_to, spawn, submit};
use crate::driver::MemoryKind;
use crate::{QueueFlags, SubmitOptions};

/// A task arrives just as the thread ends, and is never run; or it runs out of its turn.
#[test]
fn loom_host_task_against_its_threads_end() {
    check_up_to(2, |world| {
        let queue = world.queue(QueueFlags::empty());
        let (sender, receiver) = std::sync::mpsc::channel();
        for tag in 1..=2 {
            submit(&queue, tag, SubmitOptions::default());
            let (history, sender) = (world.history.clone(), sender.clone());
            let work = move || _ = sender.send([history.has_ended(tag), history.has_ended(tag + 1)]);
            queue.host_task(work, SubmitOptions::default()).unwrap();
        }
        queue.finish().unwrap();
        assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [[true, false]; 2]);
    });
}

/// A task's free waits for the stream's lock, whose holder is blocked in the driver behind that task's gate.
#[test]
fn loom_host_task_frees_against_a_full_queue() {
    check_up_to(2, |world| {
        let (queue, context) = (world.queue(QueueFlags::empty()), world.context.clone());
        let block = context.state.allocate(queue.device(), MemoryKind::Device, 1 << 20).unwrap();
        let history = world.history.clone();
        let work = move || {
            crate::base::sync::poll(std::time::Duration::MAX, || history.has_blocked_caller());
            context.state.free(block).unwrap();
        };
        queue.host_task(work, SubmitOptions::default()).unwrap();
        world.history.fill_queues();
        spawn(move || drop(submit(&queue, 1, SubmitOptions::blocking()))).join().unwrap();
        assert!(world.history.has_ended(1));
    });
}
