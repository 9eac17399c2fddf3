//! Freeing against submitting.
#![allow(unsafe_code)]

use super::{World, check, spawn, submit};
use crate::driver::{Address, MemoryKind};
use crate::{Allocation, QueueFlags, SubmitOptions};

const USE: usize = 1;
const OTHER: usize = 2;
const NEXT_USE: usize = 3;

fn block() -> Allocation<'static> {
    Allocation::new(MemoryKind::Device, 1 << 20)
}

fn allocate(world: &World) -> Address {
    world.context.state.allocate(&world.context.devices()[0], block().kind, block().bytes).unwrap()
}

/// Catches a stream that leaves the busy list just as it gets work, so that a later free misses it.
#[test]
fn loom_a_free_covers_a_submit_that_raced_another_free() {
    check(|world| {
        let (queue, used, unrelated) = (world.queue(QueueFlags::empty()), allocate(&world), allocate(&world));
        submit(&queue, OTHER, SubmitOptions::blocking());
        let context = world.context.clone();
        let other_free = spawn(move || context.state.free(unrelated).unwrap());
        submit(&queue, USE, SubmitOptions::default());
        world.context.state.free(used).unwrap();
        other_free.join().unwrap();
        assert!(![allocate(&world), allocate(&world)].contains(&used) && !world.history.has_ended(USE));
        queue.finish().unwrap();
        assert!([allocate(&world), allocate(&world)].contains(&used));
    });
}

/// Catches a block that is recycled by a finish which did not cover its last use.
#[test]
fn loom_a_finish_recycles_only_what_it_waited_for() {
    check(|world| {
        let (queue, used) = (world.queue(QueueFlags::empty()), allocate(&world));
        submit(&queue, OTHER, SubmitOptions::default());
        let same_queue = queue.clone();
        let finish = spawn(move || same_queue.finish().unwrap());
        submit(&queue, USE, SubmitOptions::default());
        world.context.state.free(used).unwrap();
        let next = allocate(&world);
        assert!(next != used || world.history.has_ended(USE));
        finish.join().unwrap();
    });
}

/// Catches a block that its queue takes back while another thread recycles it, and so has two owners.
#[test]
fn loom_a_block_freed_in_order_gets_one_owner() {
    check(|world| {
        let (queue, used) = (world.queue(QueueFlags::empty()), allocate(&world));
        submit(&queue, USE, SubmitOptions::default());
        // SAFETY: its one use is an earlier command of the queue.
        unsafe { queue.free(used, SubmitOptions::default()) }.unwrap();
        let same_queue = queue.clone();
        let rival = spawn(move || {
            same_queue.finish().unwrap();
            same_queue.context().allocate(same_queue.device(), block()).unwrap()
        });
        let (ours, _) = queue.allocate(block(), SubmitOptions::default()).unwrap();
        submit(&queue, NEXT_USE, SubmitOptions::default());
        assert_ne!(ours, rival.join().unwrap());
        assert!(world.history.is_ordered(USE, NEXT_USE));
    });
}
