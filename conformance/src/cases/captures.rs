//! Other libraries' stream captures, in the probe's model of the global mode.

use std::sync::mpsc::channel;

use urox_common::driver::{Capabilities, MemoryKind, RawStream};
use urox_common::{Argument, Ownership, Queue, QueueFlags, Status, SubmitOptions};

use super::allocation::{MIB, kinds};
use super::progress::work_without_frees;
use crate::fixture::{SUITE, SharedDevice, eventually};
use crate::{Outcome, Probe};

fn a_capture_survives_all_our_calls_and_threads(t: &SharedDevice) -> Outcome {
    t.probe.begin_library_capture(t.probe.library_stream()?);
    t.context.limit_launch_graphs(8);
    drop(t.build(&t.context, &SUITE)?);
    drop(work_without_frees(t, &t.kernel("step")?)?);
    kinds(t).try_for_each(|kind| t.block(kind, 2 * MIB).map(drop))?;

    // The threads of staged copies, callbacks, host tasks and the trimmer.
    let mut staging = t.context.staging()?;
    staging.threshold = 1;
    t.context.set_staging(staging)?;
    let large = t.block_of(MemoryKind::Device, &vec![3_u32; 10 * MIB])?;
    assert!(t.read::<u32>(&large)? == vec![3; 10 * MIB]);
    let (hold, (sender, receiver)) = (t.hold(&t.queue)?, channel());
    hold.event().when_complete(move |outcome| _ = sender.send(outcome))?;
    if t.device.has(Capabilities::WAIT_VALUE) {
        t.queue.host_task(|| (), SubmitOptions::default())?;
    }
    drop(large);
    hold.blocks(|| receiver.recv())??;
    let pool = t.context.default_pool(&t.device)?;
    assert!(eventually(|| pool.usage().unwrap().reserved < 40 * MIB));
    t.device.memory_use()?;

    assert_eq!(t.probe.end_library_capture().spoiled_by, []);
    assert!(Probe::has_default_capture_mode());
    Ok(())
}

/// Captures launches on `queue` while other calls go on, and then uses everything again.
fn capture_through(t: &SharedDevice, queue: &Queue, stream: RawStream) -> Outcome {
    t.context.limit_launch_graphs(8);
    let (add, word) = (t.kernel("add")?, t.block_of(MemoryKind::Device, &[0_u32])?);
    let add_one = |queue, order| t.launch(queue, &add, 1, &[word.argument(), Argument::Value(&[1, 0, 0, 0])], order);
    let earlier = add_one(queue, SubmitOptions::after(&[]))?.expect("it was asked for");
    let forked = t.new_queue(QueueFlags::empty())?;

    t.probe.begin_library_capture(stream);
    (0..9).try_for_each(|_| add_one(queue, SubmitOptions::default()).map(drop))?;
    let fork = add_one(queue, SubmitOptions::after(&[]))?;
    let join = add_one(&forked, SubmitOptions::after(fork.as_slice()))?;
    let last = queue.marker(SubmitOptions::after(join.as_slice()))?.expect("it was asked for");
    earlier.wait()?;
    for bytes in [64, 2 * MIB] {
        drop(t.block(MemoryKind::Device, bytes)?);
    }
    t.context.drop_when_idle(());
    t.queue.finish().and_then(|()| t.context.finish())?;
    let capture = t.probe.end_library_capture();
    assert_eq!((capture.commands, capture.spoiled_by), (11, vec![]));

    assert_eq!(last.wait().and_then(|()| last.status())?, Status::Complete);
    for queue in [queue, &forked] {
        add_one(queue, SubmitOptions::default()).and_then(|_| queue.finish())?;
    }
    assert_eq!(t.read::<u32>(&word)?, [3]);
    let freed = t.block(MemoryKind::Device, 4 * MIB)?.address;
    assert!(t.block(MemoryKind::Device, 4 * MIB)?.address == freed || t.need_pooling().is_err());
    Ok(())
}

fn a_queues_own_stream_can_be_captured(t: &SharedDevice) -> Outcome {
    [QueueFlags::IMMEDIATE, QueueFlags::BATCHED].into_iter().try_for_each(|flags| {
        let queue = t.new_queue(flags)?;
        capture_through(t, &queue, RawStream { device: t.device.id(), handle: queue.native()? })
    })
}

fn a_borrowed_stream_can_be_captured(t: &SharedDevice) -> Outcome {
    let stream = t.probe.library_stream()?;
    // SAFETY: a library's stream is never destroyed.
    let queue =
        unsafe { Queue::from_native(&t.context, &t.device, stream.handle, QueueFlags::empty(), Ownership::Borrowed) }?;
    capture_through(t, &queue, stream)
}

tests![
    a_capture_survives_all_our_calls_and_threads,
    a_queues_own_stream_can_be_captured,
    a_borrowed_stream_can_be_captured
];
