//! No call waits where upstream's would not, and no host task waits for itself.

use std::sync::mpsc::channel;
use std::time::Duration;

use urox_common::driver::{Capabilities, MemoryKind};
use urox_common::{Argument, Context, ErrorKind, Kernel, Operation, Place, QueueFlags, Result, SubmitOptions};

use super::allocation::{MIB, assert_refused, kinds};
use super::{assert_same, stepped};
use crate::fixture::{Block, SUITE, SharedDevice, eventually};
use crate::probe::{Call, Native};
use crate::{Fixture, Outcome};

/// Makes queues, and gives them launches that repeat, fills and copies. It frees nothing, and returns its blocks.
pub(super) fn work_without_frees(t: &Fixture, step: &Kernel) -> Result<Vec<Block>> {
    use QueueFlags as Flags;
    let mut blocks = Vec::new();
    for flags in [Flags::IMMEDIATE, Flags::BATCHED, Flags::OUT_OF_ORDER, Flags::PROFILING] {
        let (queue, words) = (t.new_queue(flags)?, t.block(MemoryKind::Device, 3 * MIB)?);
        let fill = |pattern| Operation::Fill { to: words.at(0), pattern, bytes: words.bytes };
        t.submit(&queue, &fill(&[1, 2, 3]), SubmitOptions::blocking())?;
        let mut last = t.submit(&queue, &fill(&[0]), SubmitOptions::after(&[]))?;
        for value in 0..300_u32 {
            let arguments = [words.argument(), Argument::Value(&value.to_ne_bytes())];
            let after = last.take().filter(|_| flags != Flags::BATCHED);
            last =
                t.launch(&queue, step, 1 + value as usize / 3, &arguments, SubmitOptions::after(after.as_slice()))?;
        }
        last.expect("it was asked for").wait()?;
        assert_eq!(t.read::<u32>(&words)?[0], stepped(0..300));
        blocks.push(words);
    }
    Ok(blocks)
}

/// HIP has four hardware queues by default, and a stream that shares the held one's would wait for it.
fn rerun_with_more_hardware_queues(t: &Fixture) -> Option<Outcome> {
    let rerun = || t.run_child(t.child("spread").env("GPU_MAX_HW_QUEUES", "16")).map(drop);
    (t.adapter() == urox_hip::NAME && t.role().is_none()).then(rerun)
}

fn nothing_waits_for_a_librarys_kernel(t: &SharedDevice) -> Outcome {
    if let Some(outcome) = rerun_with_more_hardware_queues(t) {
        return outcome;
    }
    t.context.limit_launch_graphs(512);
    let (step, library) = (t.kernel("step")?, t.hold_library(None)?);
    let (waits, _blocks) = (t.probe.implicit_waits(), work_without_frees(t, &step)?);
    assert_eq!(t.probe.implicit_waits(), waits);
    assert!(t.probe.graphs_in_use() > 0 || t.need(Capabilities::BATCHING).and(t.need_no_profiler()).is_err());
    library.release();
    Ok(())
}

fn nothing_waits_for_a_kernel_of_ours(t: &SharedDevice) -> Outcome {
    if let Some(outcome) = rerun_with_more_hardware_queues(t) {
        return outcome;
    }
    t.context.limit_launch_graphs(512);
    let (program, other) = (t.build(&t.context, &SUITE)?, Context::new(t.context.devices())?);
    other.allocate(&t.device, urox_common::Allocation::new(MemoryKind::Host, 100))?;
    let (step, queue) = (Kernel::new(&program, "step")?, t.new_queue(QueueFlags::empty())?);
    let (hold, modules) = (t.hold(&queue)?, t.probe.live_of(Native::Module));
    let waits = t.probe.implicit_waits();
    drop(work_without_frees(t, &step)?);
    kinds(t).try_for_each(|kind| (0..70).try_for_each(|index| t.block(kind, 1 << (index % 20)).map(drop)))?;
    drop((step, program, other));
    t.queue.finish()?;
    assert_eq!(t.probe.implicit_waits(), waits);

    hold.release();
    queue.finish()?;
    assert_eq!((t.probe.live_of(Native::Module), t.platform.live_contexts()), (modules - 1, 1));
    Ok(())
}

fn a_fill_loads_no_module(t: &SharedDevice) -> Outcome {
    let (block, mut random) = (t.block(MemoryKind::Device, MIB)?, t.random());
    for (length, repeats, rows) in [(1, 9, 1), (3, 1, 1), (3, 1000, 1), (8, 77, 1), (300, 5, 1), (5, 7, 9), (16, 3, 2)]
    {
        let (pattern, width, pitch) = (random.bytes(length), length * repeats, length * repeats + 11);
        let mut wanted = vec![0xee_u8; 1 + rows * pitch];
        t.write_at(block.address, &wanted)?;
        let fill = match rows {
            1 => Operation::Fill { to: Place::Address(block.address + 1), pattern: &pattern, bytes: width },
            _ => Operation::FillRows { to: block.at(1), pattern: &pattern, width, rows, pitch },
        };
        t.submit(&t.queue, &fill, SubmitOptions::default())?;
        wanted[1..].chunks_mut(pitch).for_each(|row| row[..width].copy_from_slice(&pattern.repeat(repeats)));
        assert_same(&t.read_at::<u8>(block.address, wanted.len())?, &wanted, (length, repeats, rows));
    }
    assert_eq!(t.probe.implicit_waits(), 0);
    Ok(())
}

/// The launcher blocks in the driver with the stream's lock held, behind the task's gate.
fn free_past_a_full_queue(t: &Fixture) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    let (queue, nothing) = (t.new_queue(QueueFlags::IMMEDIATE)?, t.kernel("nothing")?);
    let (blocks, probe) = ([t.block(MemoryKind::Device, 64)?, t.block(MemoryKind::Device, 4 * MIB)?], t.probe.clone());
    let (context, (sender, receiver)) = (t.context.clone(), channel());
    let task = move || {
        let was_blocked = eventually(|| probe.blocked_callers() == 1);
        drop(blocks);
        context.drop_when_idle(());
        _ = sender.send(was_blocked);
    };
    queue.host_task(task, SubmitOptions::default())?;
    t.probe.limit_queues(8);
    (0..20).try_for_each(|_| t.launch(&queue, &nothing, 1, &[], SubmitOptions::default()).map(drop))?;
    assert!(receiver.recv()?);
    Ok(queue.finish()?)
}

fn a_host_task_frees_while_its_queue_is_full(t: &SharedDevice) -> Outcome {
    free_past_a_full_queue(t)?;
    t.context.make_releases_wait();
    free_past_a_full_queue(t)
}

fn a_host_task_launches_a_kernel_for_the_first_time(t: &SharedDevice) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    t.context.limit_launch_graphs(8);
    let (program, words) = (t.build(&t.context, &SUITE)?, t.block_of(MemoryKind::Device, &[0_u32; 3])?);
    let (other, address, (sender, receiver)) = (t.new_queue(QueueFlags::empty())?, words.address, channel());
    let work = move || -> Result<()> {
        let add = Kernel::new(&program, "add")?;
        let arguments = [Argument::Pointer(address), Argument::Value(&[1, 0, 0, 0])];
        let range = urox_common::NdRange::linear(3);
        let launch = urox_common::KernelLaunch::new(&add, range, urox_common::Arguments::List(&arguments));
        let fill =
            Operation::Fill { to: Place::Address(address), pattern: &[5, 0, 0, 0, 6, 0, 0, 0, 7, 0, 0, 0], bytes: 12 };
        // SAFETY: the block outlives the task, and suits the kernel.
        let submit = |operation| unsafe { other.submit(operation, SubmitOptions::blocking()) }.map(drop);
        let launch = Operation::Launch(&launch);
        submit(&fill).and_then(|()| (0..10).try_for_each(|_| submit(&launch)))
    };
    t.queue.host_task(move || _ = sender.send(work()), SubmitOptions::blocking())?;
    receiver.recv()??;
    assert_eq!(t.read::<u32>(&words)?, [15, 16, 17]);
    Ok(())
}

fn a_host_task_is_refused_what_would_wait_for_it(t: &SharedDevice) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    let (context, (sender, receiver)) = (t.context.clone(), channel());
    let binaries = [(t.device.clone(), SUITE.image(&t.device)?)];
    // SAFETY: a compiler made the image.
    let program = unsafe { urox_common::Program::from_trusted_binaries(&context, &binaries, Default::default()) }?;
    let work = move || [context.finish(), program.build(context.devices(), "")];
    t.queue.host_task(move || _ = sender.send(work()), SubmitOptions::blocking())?;
    receiver.recv()?.into_iter().for_each(|outcome| assert_refused(outcome, ErrorKind::InvalidOperation, "host task"));
    Ok(())
}

/// Loading a module would wait for the task's gate, and hold up the launch that the task is making.
fn a_build_lets_a_pending_host_task_end_first(t: &SharedDevice) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    let (other, block) = (t.new_queue(QueueFlags::empty())?, t.block(MemoryKind::Device, 4)?);
    SUITE.image(&t.device)?;
    let address = block.address;
    let task = move || {
        std::thread::sleep(Duration::from_millis(30));
        let fill = Operation::Fill { to: Place::Address(address), pattern: &[1], bytes: 4 };
        // SAFETY: the block outlives the task.
        _ = unsafe { other.submit(&fill, SubmitOptions::blocking()) };
    };
    t.queue.host_task(task, SubmitOptions::default())?;
    t.build(&t.context, &SUITE)?;
    assert_eq!(t.read::<u32>(&block)?, [0x0101_0101]);
    Ok(())
}

fn a_refused_host_task_may_free_as_it_drops(t: &Fixture) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    for call in [Call::RecordEvent, Call::Enqueue] {
        t.queue.host_task(|| (), SubmitOptions::blocking())?;
        let (block, queue) = (t.block(MemoryKind::Device, 2 * MIB)?, t.queue.clone());
        struct Submits(urox_common::Queue);
        impl Drop for Submits {
            fn drop(&mut self) {
                self.0.marker(SubmitOptions::blocking()).unwrap();
            }
        }
        let held = (block, Submits(queue));
        t.submit(&t.queue, &Operation::Fill { to: held.0.at(0), pattern: &[1], bytes: 1 }, SubmitOptions::default())?;
        t.probe.fail_nth(1, Some(call), ErrorKind::Driver);
        assert_refused(t.queue.host_task(move || drop(held), SubmitOptions::default()), ErrorKind::Driver, "simulated");
    }
    Ok(())
}

fn a_failed_wait_skips_no_host_task(t: &Fixture) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    let (hold, (sender, receiver)) = (t.hold(&t.queue)?, channel());
    t.probe.fail_nth(1, Some(Call::SynchronizeEvent), ErrorKind::Driver);
    t.queue.host_task(move || _ = sender.send(()), SubmitOptions::default())?;
    hold.blocks(|| receiver.recv())?;
    assert_eq!(t.probe.end_fault(), Some(Call::SynchronizeEvent));
    Ok(())
}

tests![
    nothing_waits_for_a_librarys_kernel,
    nothing_waits_for_a_kernel_of_ours,
    a_fill_loads_no_module,
    a_host_task_frees_while_its_queue_is_full,
    a_host_task_launches_a_kernel_for_the_first_time,
    a_host_task_is_refused_what_would_wait_for_it,
    a_build_lets_a_pending_host_task_end_first,
    a_refused_host_task_may_free_as_it_drops,
    a_failed_wait_skips_no_host_task,
];
