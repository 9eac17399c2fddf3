//! Failing driver calls, a lost device and memory that runs out. No fault is provoked on a card.

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use urox_common::driver::{Address, Backend, Capabilities, MemoryKind};
use urox_common::{
    Access, Allocation, Argument, Arguments, Buffer, BufferOptions, ErrorKind, Graph, Kernel, KernelLaunch, MapAccess,
    NdRange, Operation, Place, Placement, QueueFlags, Result, SubmitOptions,
};

use crate::client::{Backing, Client, Code, Work, peek};
use crate::fixture::{SUITE, eventually};
use crate::probe::Call;
use crate::{Case, Fixture, Outcome, Stop, skip};

const WORDS: usize = 16;
static ONES: [u32; WORDS] = [1; WORDS];

/// Uses every sort of object, and checks its answer unless a call fails.
fn workload(t: &Fixture) -> Result<()> {
    let bytes = size_of_val(&ONES);
    let program = t.build(&t.context, &SUITE)?;
    let (add, mix) = (Kernel::new(&program, "add")?, Kernel::new(&program, "mix")?);
    let (spread, batched) =
        (t.new_queue(QueueFlags::OUT_OF_ORDER | QueueFlags::PROFILING)?, t.new_queue(QueueFlags::BATCHED)?);
    let (block, mut options) = (t.block(MemoryKind::Device, bytes)?, BufferOptions::default());
    options.contents = Some(&[0; 4 * WORDS]);
    let buffer = Buffer::new(&t.context, bytes, options)?;

    let upload = Operation::Copy { to: block.at(0), from: Place::Address(ONES.as_ptr() as Address), bytes };
    let fill = Operation::Fill { to: Place::Buffer(&buffer, 0), pattern: &[2, 0, 0, 0, 3, 0, 0, 0], bytes };
    let ready =
        [t.submit(&spread, &upload, SubmitOptions::after(&[]))?, t.submit(&spread, &fill, SubmitOptions::after(&[]))?]
            .map(Option::unwrap);
    let one = 1_u32.to_ne_bytes();
    let add_one = [block.argument(), Argument::Value(&one)];
    batched.barrier(SubmitOptions { after: &ready, ..SubmitOptions::default() })?;
    (0..6).try_for_each(|_| t.launch(&batched, &add, WORDS, &add_one, SubmitOptions::default()).map(drop))?;
    let launch = KernelLaunch::new(&add, NdRange::linear(WORDS), Arguments::List(&add_one));
    if t.platform.driver().graphs().is_some() {
        let graph = Graph::new(&t.context, &t.device, true)?;
        // SAFETY: the block is freed behind the graph's only run.
        unsafe { graph.add(&Operation::Launch(&launch), Placement::default()) }?;
        batched.run_graph(&graph.instantiate()?, SubmitOptions::default())?;
    } else {
        t.submit(&batched, &Operation::Launch(&launch), SubmitOptions::default())?;
    }
    if t.device.has(Capabilities::WAIT_VALUE) {
        batched.host_task(|| {}, SubmitOptions::default())?;
    }
    let (scratch, _) = batched.allocate(Allocation::new(MemoryKind::Device, 3 << 20), SubmitOptions::default())?;
    // SAFETY: nothing uses it.
    let added = unsafe { batched.free(scratch, SubmitOptions::after(&[])) }?;

    let arguments = [Argument::Buffer(&buffer, Access::ReadWrite), block.argument(), Argument::Value(&one)];
    let mixed = t.launch(&spread, &mix, WORDS, &arguments, SubmitOptions::after(added.as_slice()))?.unwrap();
    mixed.when_complete(|_| {})?;
    spread.barrier(SubmitOptions::default())?;
    let (mapped, _) = spread.map(&buffer, MapAccess::Read, 0, bytes, SubmitOptions::blocking())?;
    assert_eq!(peek::<u32>(mapped, WORDS), [2 * 31 + 9, 3 * 31 + 9].repeat(WORDS / 2));
    spread.unmap(&buffer, mapped, SubmitOptions::default())?;
    mixed.times()?;
    spread.finish()
}

/// Fails each driver call of the workload in turn. Calls are counted by method, since the number of
/// polls varies and would shift the rest. A GPU takes long to set up a context, so without `--soak`
/// it gets every eighth, starting at one that the seed picks.
fn sweep(t: &Case, kind: ErrorKind, check: impl Fn(&Fixture, Result<()>) -> Outcome) -> Outcome {
    const MOST_POLLS: u64 = 24;
    let (mut stride, mut made) = (1, Vec::new());
    Fixture::with(t, |t| {
        stride = if t.platform.info().backend == Backend::Cpu || t.soak().is_some() { 1 } else { 8 };
        let before = t.probe.calls();
        workload(t)?;
        made = t.probe.calls().since(&before).made();
        Ok(())
    })?;
    let turns = |&(call, count): &(Call, u64)| {
        (1..=if call == Call::EventIsComplete { count.min(MOST_POLLS) } else { count }).map(move |n| (call, n))
    };
    let (mut tried, mut struck) = (0, 0);
    for (call, n) in made.iter().flat_map(turns).skip((t.seed % stride) as usize).step_by(stride as usize) {
        tried += 1;
        let outcome = Fixture::with(t, |t| {
            eprintln!("{call:?} {n}");
            t.probe.fail_nth(n, Some(call), kind);
            let outcome = workload(t);
            let has_struck = t.probe.end_fault().is_some();
            struck += usize::from(has_struck);
            if has_struck { check(t, outcome) } else { Ok(outcome?) }
        });
        outcome.map_err(|stop| Stop::Fail(format!("when {call:?} failed at its call {n}: {stop:?}")))?;
    }
    println!("{struck} of {tried} planned failures struck, among {} methods", made.len());
    assert!(2 * struck > tried);
    Ok(())
}

/// The failure is reported or worked around, and the same context then gives the right answer.
fn sweep_passing_failures(t: &Case, kind: ErrorKind) -> Outcome {
    sweep(t, kind, |t, outcome| {
        assert!(outcome.as_ref().err().is_none_or(|error| error.message().contains("simulated")), "{outcome:?}");
        Ok(workload(t)?)
    })
}

fn any_driver_call_may_fail(t: &Case) -> Outcome {
    sweep_passing_failures(t, ErrorKind::Driver)
}

fn any_driver_call_may_run_out_of_memory(t: &Case) -> Outcome {
    sweep_passing_failures(t, ErrorKind::OutOfDeviceMemory)
}

fn any_driver_call_may_lose_the_device(t: &Case) -> Outcome {
    sweep(t, ErrorKind::DeviceLost, |t, outcome| {
        assert!(outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::DeviceLost), "{outcome:?}");
        assert_eq!(workload(t).map_err(|error| error.kind()), Err(ErrorKind::DeviceLost));
        Ok(())
    })
}

fn a_lost_device_ends_every_wait_and_is_logged_once(t: &Client) -> Outcome {
    let is_harmless = t.backend() == Backend::Cpu || t.info().name == "Simulated NVIDIA GPU";
    if t.probe().is_none() && !is_harmless {
        return skip("a device whose fault is harmless");
    }
    t.need(Capabilities::WAIT_VALUE)?;
    if t.role().is_none() {
        let log = String::from_utf8(t.run_child(t.child("loses").env_remove("UROX_LOG"))?.stderr)?;
        // The suite has its own copy of urox beside the library's, and on CUDA the two share a real fault.
        let copies = 1 + usize::from(t.probe().is_none() && t.backend() == Backend::Cuda);
        assert!(log.lines().count() == copies && log.lines().all(|line| line.contains("is lost")), "{log}");
        return Ok(());
    }
    let (add, word, buffer) = (t.kernel("add")?, t.words(1)?, t.context.buffer_of(&[0; 4])?);
    let (other, (sender, called)) = (t.context.queue(QueueFlags::OUT_OF_ORDER)?, channel());
    let source = Code::Source(r#"extern "C" __global__ void fault() { __trap(); }"#);
    let fault = t.probe().is_none().then(|| t.context.program(source)?.built()?.kernel("fault")).transpose()?;

    let hold = t.hold(&t.queue)?;
    fault.iter().try_for_each(|fault| t.queue.submit(fault.over(&[1])))?;
    let polled = t.queue.after(&[], add.on(&word, 1))?;
    let awaited = other.after(&[&polled], Work::HostTask(Arc::new(|| {})))?;
    awaited.when_complete(move || sender.send(()).unwrap())?;
    std::thread::scope(|scope| {
        scope.spawn(|| (hold.linger(), hold.release()));
        t.probe().inspect(|probe| probe.lose_device());
        assert!(eventually(|| polled.status().is_err()));
    });
    called.recv_timeout(Duration::from_secs(10))?;

    refused!(polled.status(), DeviceLost);
    refused!(awaited.wait(), DeviceLost);
    refused!(other.finish(), DeviceLost);
    refused!(t.queue.is_idle(), DeviceLost);
    refused!(t.queue.submit(add.on(&word, 1)), DeviceLost);
    refused!(t.queue.read::<u8>(buffer.at(0), 4), DeviceLost);
    refused!(t.context.queue(QueueFlags::empty()), DeviceLost);
    refused!(t.context.allocate(MemoryKind::Device, 4, 0), DeviceLost);
    Ok(())
}

fn running_out_of_device_memory_is_reported_as_that(t: &Client) -> Outcome {
    let (kept, all) = (t.block_of(MemoryKind::Device, &[7_u32])?, t.info().memory_bytes as usize);
    refused!(t.context.allocate(MemoryKind::Device, all, 0), OutOfDeviceMemory);
    refused!(t.context.buffer(all, Backing::Device), OutOfDeviceMemory);
    let next = t.block_of(MemoryKind::Device, &vec![8_u32; 1 << 20])?;
    assert_eq!((t.read::<u32>(&kept)?[0], t.read::<u32>(&next)?[0]), (7, 8));
    Ok(())
}

tests![
    any_driver_call_may_fail,
    any_driver_call_may_run_out_of_memory,
    any_driver_call_may_lose_the_device,
    a_lost_device_ends_every_wait_and_is_logged_once,
    running_out_of_device_memory_is_reported_as_that,
];
