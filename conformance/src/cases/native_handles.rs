//! The vendor's own objects, handed out and taken in. A queue that wraps a native stream stands in
//! for a vendor's library: the queue that gave the stream out cannot see its work.

use std::ptr::{null, null_mut};

use urox_abi::c;
use urox_common::driver::{Backend, Command, DeviceId, Fill, MemoryKind, Priority};
use urox_common::{Ownership, QueueFlags, SubmitOptions};

use super::stepped;
use crate::client::{Buffer, CClient, Client, Event, Kernel, Program, Queue, Work};
use crate::probe::Native;
use crate::{Fixture, Outcome};

fn wrap_stream(t: &Client, stream: usize) -> urox_common::Result<Queue> {
    Queue::wrap_native(&t.context, t.context.raw, stream)
}

fn work_on_a_native_stream_counts_as_its_queues(t: &Client) -> Outcome {
    for flags in [QueueFlags::empty(), QueueFlags::OUT_OF_ORDER, QueueFlags::BATCHED] {
        let queue = t.context.queue(flags)?;
        let library = wrap_stream(t, queue.native()?)?;
        queue.finish()?;
        let hold = t.hold(&library)?;
        assert!(!queue.is_idle()?, "{flags:?}");
        hold.blocks(|| queue.finish())?;
        let hold = t.hold(&library)?;
        hold.delays(&[&queue.after(&[], Work::Marker)?])?;
    }
    Ok(())
}

fn native_and_own_commands_keep_their_order(t: &Client) -> Outcome {
    let (step, word) = (t.kernel("step")?, t.words(1)?);
    (1..=50).try_for_each(|value| t.queue.submit(step.on(&word, value)))?;
    let library = wrap_stream(t, t.queue.native()?)?;
    (51..=150).try_for_each(|value| if value % 25 == 1 { &library } else { &t.queue }.submit(step.on(&word, value)))?;
    t.queue.finish()?;
    assert_eq!(word.peek::<u32>(), [stepped(1..=150)]);
    Ok(())
}

fn a_native_command_runs_after_its_wait_list_and_before_its_event(t: &Client) -> Outcome {
    let (step, word, queue) = (t.kernel("step")?, t.words(1)?, t.context.queue(QueueFlags::OUT_OF_ORDER)?);
    let hold = t.hold(&t.queue)?;
    let first = t.queue.after(&[], step.on(&word, 1))?;
    let submit = |stream| wrap_stream(t, stream).unwrap().submit(step.on(&word, 2)).unwrap();
    let native = queue.after(&[&first], Work::Native(&submit))?;
    hold.delays(&[&native, &t.queue.after(&[&native], step.on(&word, 3))?])?;
    assert_eq!(word.peek::<u32>(), [stepped(1..=3)]);
    Ok(())
}

fn a_wrapped_event_stands_for_its_command(t: &Client) -> Outcome {
    let other = t.context.queue(QueueFlags::empty())?;
    let hold = t.hold(&t.queue)?;
    let wrapped = Event::wrap_native(&t.context, t.context.raw, hold.event.native()?)?;
    assert_eq!(wrapped.native()?, hold.event.native()?);
    hold.delays(&[&wrapped, &other.after(&[&wrapped], Work::Marker)?])?;
    Ok(())
}

fn an_event_that_comes_back_has_its_queue_and_a_strangers_has_none(t: &Fixture) -> Outcome {
    let wrap = |context, native| {
        // SAFETY: each native event is this device's, and outlives the use of what wraps it.
        unsafe { urox_common::Event::from_native(context, &t.device, native, Ownership::Borrowed) }
    };
    let other = urox_common::Context::new(t.context.devices())?;
    for queue in [t.queue.clone(), t.new_queue(QueueFlags::OUT_OF_ORDER)?] {
        let references = queue.reference_count();
        let event = queue.marker(SubmitOptions::after(&[]))?.expect("an event was asked for");
        assert_eq!(wrap(&t.context, event.native()?)?.queue(), Some(queue.clone()));
        assert_eq!(wrap(&other, event.native()?)?.queue(), None);
        drop(event);
        assert_eq!(queue.reference_count(), references);
    }
    let stranger = t.platform.driver().create_event(t.device.id(), false)?;
    assert_eq!(wrap(&t.context, stranger.handle)?.queue(), None);
    // SAFETY: nothing uses it any more.
    Ok(unsafe { t.platform.driver().destroy_event(stranger) }?)
}

fn a_wrapped_module_function_and_allocation_work_and_are_not_destroyed(t: &Client) -> Outcome {
    let (add, block) = (t.kernel("add")?, t.block_of(MemoryKind::Device, &[1_u32; 16])?);
    {
        let program = Program::wrap_native(&t.context, t.context.raw, t.program()?.native()?)?;
        let kernel = Kernel::wrap_native(&t.context, program.raw, add.native()?)?;
        let buffer = Buffer::wrap_native(&t.context, t.context.raw, block.address)?;
        t.queue.run(kernel.over(&[16]).with(&buffer).with(2_u32))?;
    }
    t.queue.submit(add.on(&block, 4))?;
    assert_eq!(t.read::<u32>(&block)?, [7; 16]);
    Ok(())
}

fn a_vendors_stream_is_destroyed_only_if_it_was_handed_over(t: &Fixture) -> Outcome {
    let (driver, block) = (t.platform.driver(), t.block(MemoryKind::Device, 4)?);
    for (value, ownership) in [(1, Ownership::Borrowed), (2, Ownership::Owned)] {
        let (before, stream) =
            (t.probe.live_of(Native::Stream), driver.create_stream(t.device.id(), Priority::Normal, false)?);
        let fill = Command::Fill(Fill { address: block.address, pattern: &[value], width: 4, rows: 1, pitch: 4 });
        let context = urox_common::Context::new(t.context.devices())?;
        // SAFETY: the stream is this device's, and is destroyed only after its queue is gone.
        unsafe {
            let queue =
                urox_common::Queue::from_native(&context, &t.device, stream.handle, QueueFlags::empty(), ownership)?;
            queue.native_command(&[], &|_| driver.enqueue(stream, &fill).unwrap(), SubmitOptions::default())?;
            drop(queue);
            if ownership == Ownership::Borrowed {
                assert_eq!(t.probe.live_of(Native::Stream), before + 1);
                driver.destroy_stream(stream)?;
            }
        }
        drop(context);
        assert_eq!((t.probe.live_of(Native::Stream), t.read::<u8>(&block)?), (before, vec![value; 4]));
    }
    Ok(())
}

/// A context costs memory on its GPU, which may be another rank's.
fn wrapping_a_context_makes_none_on_other_devices(t: &CClient) -> Outcome {
    if t.role().is_none() {
        return t.run_child(&mut t.child("wraps")).map(drop);
    }
    let wrap = |native| {
        let (adapter, mut made) = (t.library.adapter, c::ContextHandle(null_mut()));
        let code =
            ur!(urContextCreateWithNativeHandle(c::NativeHandle(native), adapter, 0, null(), null(), &raw mut made));
        t.library.check(code).and_then(|()| t.library.check(ur!(urContextRelease(made))))
    };
    wrap(t.context.native()?)?;
    refused!(wrap(0x5eed), Unsupported);
    let driver = t.adapter.driver()?;
    assert_eq!(driver.existing_context(DeviceId(0))?, Some(t.context.native()?));
    // Only CUDA has contexts that are more than a number.
    for other in (1..driver.device_count()).filter(|_| t.backend() == Backend::Cuda) {
        assert_eq!(driver.existing_context(DeviceId(other))?, None);
    }
    Ok(())
}

tests![
    wrapping_a_context_makes_none_on_other_devices,
    work_on_a_native_stream_counts_as_its_queues,
    native_and_own_commands_keep_their_order,
    a_native_command_runs_after_its_wait_list_and_before_its_event,
    a_wrapped_event_stands_for_its_command,
    an_event_that_comes_back_has_its_queue_and_a_strangers_has_none,
    a_wrapped_module_function_and_allocation_work_and_are_not_destroyed,
    a_vendors_stream_is_destroyed_only_if_it_was_handed_over,
];
