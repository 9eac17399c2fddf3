//! What other libraries see of our blocks and calls.

use urox_common::driver::{Capabilities, MemoryKind};
use urox_common::{Allocation, Context, Queue, QueueFlags, Result, Status, SubmitOptions};

use super::allocation::{MIB, fill, kinds};
use crate::fixture::{SharedDevice, eventually};
use crate::probe::Call;
use crate::{Outcome, Probe, skip};

fn blocks_are_plain_allocations_at_the_vendors_alignment(t: &SharedDevice) -> Outcome {
    t.need_pooling()?;
    let sizes = [1, 300, 513, 40_000, 256 << 10, (256 << 10) + 1, 3 * MIB + 1, 64 * MIB];
    let blocks = sizes.iter().chain(&sizes).map(|&bytes| t.block(MemoryKind::Device, bytes));
    for block in blocks.collect::<Result<Vec<_>>>()? {
        let found = t.probe.inner().locate(t.device.id(), block.address)?.expect("the driver knows it");
        assert!(found.kind == MemoryKind::Device && block.address + block.bytes <= found.base + found.bytes);
        assert!((block.address - found.base).is_multiple_of(512));
        assert!(block.bytes <= 256 << 10 || block.address == found.base, "it shares its allocation");
    }
    assert_eq!([Call::Reserve, Call::CreatePages, Call::Map].map(|call| t.probe.calls().of(call)), [0; 3]);
    Ok(())
}

fn no_block_is_reused_under_a_librarys_work(t: &SharedDevice) -> Outcome {
    for (kind, bytes) in kinds(t).flat_map(|kind| [(kind, 4096), (kind, 100_000), (kind, 3 * MIB)]) {
        let old = t.block(kind, bytes)?;
        let library = t.hold_library(Some(old.address))?;
        let new = std::thread::scope(|scope| {
            scope.spawn(|| ((0..10).for_each(|_| library.linger()), library.release()));
            drop(old);
            let new = [t.block(kind, bytes)?, t.block(kind, bytes)?];
            new.iter().try_for_each(|block| fill(t, &t.queue, block.address, bytes, 9))?;
            t.queue.finish().map(|()| new)
        })?;
        t.probe.drain();
        assert!(
            new.iter().all(|block| t.read::<u32>(block).unwrap().iter().all(|&word| word == 9)),
            "{kind:?} {bytes}"
        );
    }
    Ok(())
}

fn no_block_is_reused_under_another_contexts_work(t: &SharedDevice) -> Outcome {
    let other = Context::new(t.context.devices())?;
    let allocate = || other.allocate(&t.device, Allocation::new(MemoryKind::Device, 2 * MIB));
    let (old, hold) = (allocate()?, t.hold(&t.queue)?);
    super::allocation::free(&other, old)?;
    assert_ne!(allocate()?, old);
    hold.release();
    Ok(())
}

fn a_call_that_needs_no_driver_still_makes_its_device_current(t: &SharedDevice) -> Outcome {
    let (_warm, done) =
        (t.block(MemoryKind::Device, 64)?, t.queue.marker(SubmitOptions::after(&[]))?.expect("it was asked"));
    drop(t.new_queue(QueueFlags::empty())?);
    t.queue.finish()?;
    let calls: [(&str, &(dyn Fn() -> Result<()> + Sync)); 6] = [
        ("allocate", &|| t.context.allocate(&t.device, Allocation::new(MemoryKind::Device, 64)).map(drop)),
        ("queue", &|| Queue::new(&t.context, &t.device, QueueFlags::empty()).map(drop)),
        ("finish", &|| t.queue.finish()),
        ("wait", &|| done.wait()),
        ("barrier", &|| t.queue.barrier(SubmitOptions::default()).map(drop)),
        ("native", &|| t.queue.native().map(drop)),
    ];
    for (name, call) in calls {
        let on_new_thread = || call().map(|()| Probe::has_current_device());
        assert!(std::thread::scope(|scope| scope.spawn(on_new_thread).join()).expect("it ran")?, "{name}");
    }
    Ok(())
}

/// CUDA prints a kernel's `printf` at a wait, and not at a poll.
fn a_wait_reaches_the_driver_even_after_a_poll(t: &SharedDevice) -> Outcome {
    let nothing = t.kernel("nothing")?;
    for by_event in [true, false] {
        let event = t.launch(&t.queue, &nothing, 1, &[], SubmitOptions::after(&[]))?.expect("it was asked for");
        assert!(eventually(|| event.status().unwrap() == Status::Complete));
        let before = t.probe.calls();
        if by_event { event.wait() } else { t.queue.finish() }?;
        let calls = t.probe.calls().since(&before);
        assert_eq!(calls.of(Call::SynchronizeEvent) + calls.of(Call::SynchronizeStream), 1);
    }
    Ok(())
}

fn a_queues_release_waits_only_where_upstreams_is_expected(t: &SharedDevice) -> Outcome {
    let queue = t.new_queue(QueueFlags::empty())?;
    let gate = t.hold(&queue)?.into_gate();
    drop(queue);
    gate.release();

    t.context.make_releases_wait();
    for flags in [QueueFlags::empty(), QueueFlags::OUT_OF_ORDER] {
        let queue = t.new_queue(flags)?;
        t.hold(&queue)?.into_gate().blocks(|| drop(queue));
    }
    Ok(())
}

fn independent_commands_get_streams_of_their_own(t: &SharedDevice) -> Outcome {
    let (queue, nothing) = (t.new_queue(QueueFlags::OUT_OF_ORDER)?, t.kernel("nothing")?);
    let hold = t.hold(&queue)?;
    (0..200).try_for_each(|_| t.launch(&queue, &nothing, 1, &[], SubmitOptions::blocking()).map(drop))?;
    let before = t.probe.calls();
    let more = (0..33).map(|_| t.hold(&queue)).collect::<Result<Vec<_>>>()?;
    assert_eq!(t.probe.calls().since(&before).of(Call::CreateStream), 32);
    drop(more);
    hold.release();
    Ok(queue.finish()?)
}

fn cuda_launch_blocking_turns_gathering_and_graphs_off(t: &SharedDevice) -> Outcome {
    if t.adapter() != urox_cuda::NAME {
        return skip("CUDA");
    }
    if t.role().is_none() {
        return t.run_child(t.child("blocking").env("CUDA_LAUNCH_BLOCKING", "1")).map(drop);
    }
    let (queue, nothing) = (t.new_queue(QueueFlags::BATCHED)?, t.kernel("nothing")?);
    (0..100).try_for_each(|_| t.launch(&queue, &nothing, 1, &[], SubmitOptions::default()).map(drop))?;
    assert!(!t.device.has(Capabilities::BATCHING));
    assert_eq!((t.probe.calls().of(Call::Enqueue), t.probe.graphs_in_use()), (100, 0));
    Ok(())
}

tests![
    blocks_are_plain_allocations_at_the_vendors_alignment,
    no_block_is_reused_under_a_librarys_work,
    no_block_is_reused_under_another_contexts_work,
    a_call_that_needs_no_driver_still_makes_its_device_current,
    a_wait_reaches_the_driver_even_after_a_poll,
    a_queues_release_waits_only_where_upstreams_is_expected,
    independent_commands_get_streams_of_their_own,
    cuda_launch_blocking_turns_gathering_and_graphs_off,
];
