//! Models of the replay cache. In a model, a launch has its graph the first time that it comes.

use std::sync::atomic::Ordering;

use super::{check, launch, spawn};
use crate::{QueueFlags, SubmitOptions};

/// Two streams both take the budget's last graph.
#[test]
fn loom_two_streams_against_one_permit() {
    check(|world| {
        world.context.limit_launch_graphs(1);
        let [left, right] = [(); 2].map(|()| world.queue(QueueFlags::empty()));
        let other = spawn(move || drop(launch(&left, 1, SubmitOptions::default())));
        launch(&right, 2, SubmitOptions::default());
        other.join().unwrap();
        assert!(world.history.was_sent(1) && world.history.was_sent(2));
        assert_eq!(world.history.graphs_made(), 1);
    });
}

/// An unload makes a graph stale, and it is destroyed while it runs, or runs again.
#[test]
fn loom_replay_against_unload() {
    check(|world| {
        world.context.limit_launch_graphs(8);
        let queue = world.queue(QueueFlags::empty());
        launch(&queue, 1, SubmitOptions::default());
        let shared = queue.clone();
        let other = spawn(move || {
            shared.finish().unwrap();
            shared.device().module_unloads.fetch_add(1, Ordering::SeqCst);
        });
        launch(&queue, 2, SubmitOptions::default());
        other.join().unwrap();
        launch(&queue, 3, SubmitOptions::default());
        assert!(world.history.is_ordered(1, 2) && world.history.is_ordered(2, 3));
        assert_eq!(world.history.graphs_made(), 2);
    });
}
