//! Large copies with ordinary host memory, staged through small chunks so that each has many pieces.

use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_getcpu, sched_setaffinity};
use urox_common::driver::{Address, Capabilities, MemoryKind};
use urox_common::{Argument, ErrorKind, Graph, Operation, Place, Placement, Queue, QueueFlags, Result, SubmitOptions};

use super::allocation::assert_refused;
use crate::fixture::eventually;
use crate::probe::{Call, Native};
use crate::{Fixture, Outcome, skip};

const CHUNK: usize = 8 << 10;
const THREADS: usize = 3;
/// Enough for the first copy to earn all its pinned memory, and no multiple of a chunk.
const WORDS: usize = 100_003;
const BYTES: usize = 4 * WORDS;
const PIECES: u64 = BYTES.div_ceil(CHUNK) as u64;

fn stage(t: &Fixture) -> Outcome {
    if std::thread::available_parallelism()?.get() < 2 {
        return skip("a second CPU");
    }
    let mut staging = t.context.staging()?;
    (staging.threads, staging.chunk_bytes, staging.threshold) = (THREADS, CHUNK, 4 * CHUNK);
    Ok(t.context.set_staging(staging)?)
}

fn words(first: u32) -> Vec<u32> {
    (first..).take(WORDS).collect()
}

fn copy(t: &Fixture, queue: &Queue, to: Address, from: Address, bytes: usize) -> Result<()> {
    let copy = Operation::Copy { to: Place::Address(to), from: Place::Address(from), bytes };
    t.submit(queue, &copy, SubmitOptions::default()).map(drop)
}

/// How many commands the driver is given for a copy.
fn pieces(t: &Fixture, to: Address, from: Address, bytes: usize) -> Result<u64> {
    let before = t.probe.calls();
    copy(t, &t.queue, to, from, bytes).and_then(|()| t.queue.finish())?;
    Ok(t.probe.calls().since(&before).of(Call::Enqueue))
}

fn every_byte_arrives_and_no_other(t: &Fixture) -> Outcome {
    stage(t)?;
    let block = t.block(MemoryKind::Device, BYTES)?;
    let (allocations, mut events) = (t.probe.live_of(Native::Allocation), None);
    let source: Vec<u8> = (0..BYTES).map(|index| (index % 251) as u8).collect();
    for bytes in [BYTES - 8, 4 * CHUNK, 4 * CHUNK + 1, 7 * CHUNK - 1] {
        t.write_at(block.address, &vec![255_u8; BYTES])?;
        assert!(pieces(t, block.address + 3, source.as_ptr() as Address + 1, bytes)? >= 4);
        let mut back = vec![254; bytes + 4];
        assert!(pieces(t, back.as_mut_ptr() as Address + 1, block.address + 2, bytes + 2)? >= 4);
        assert!(back == [&[254, 255], &source[1..=bytes], &[255, 254]].concat());
        // Each thread's buffer has events of its own.
        assert_eq!(*events.get_or_insert(t.probe.live_of(Native::Event)), t.probe.live_of(Native::Event));
    }
    assert!(t.probe.live_of(Native::Allocation) <= allocations + THREADS, "staging memory is bounded");
    Ok(())
}

fn copies_keep_the_queues_order(t: &Fixture) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    stage(t)?;
    let (add, block, mut host) = (t.kernel("add")?, t.block_of(MemoryKind::Device, &words(0))?, words(0));
    let address = host.as_mut_ptr() as Address;
    for _ in 0..2 {
        let slow_change = move || {
            std::thread::sleep(std::time::Duration::from_millis(10));
            // SAFETY: the vector outlives the queue's work, and only that touches it meanwhile.
            unsafe { std::slice::from_raw_parts_mut(address as *mut u32, WORDS) }
                .iter_mut()
                .for_each(|word| *word += 10);
        };
        t.queue.host_task(slow_change, SubmitOptions::default())?;
        copy(t, &t.queue, block.address, address, BYTES)?;
        t.launch(
            &t.queue,
            &add,
            WORDS,
            &[block.argument(), Argument::Value(&1_u32.to_ne_bytes())],
            SubmitOptions::default(),
        )?;
        copy(t, &t.queue, address, block.address, BYTES)?;
    }
    t.queue.finish()?;
    assert!(host == words(22));
    Ok(())
}

fn only_large_copies_with_unknown_memory_are_staged(t: &Fixture) -> Outcome {
    t.need(Capabilities::HOST_REGISTRATION)?;
    stage(t)?;
    let (block, pinned, host) = (t.block(MemoryKind::Device, BYTES)?, t.block(MemoryKind::Host, BYTES)?, words(0));
    let address = host.as_ptr() as Address;
    assert_eq!(pieces(t, block.address, address, BYTES)?, PIECES);
    assert_eq!(pieces(t, block.address, address, 4 * CHUNK - 1)?, 1);
    assert_eq!(pieces(t, pinned.address, address, BYTES)?, 1);
    assert_eq!(pieces(t, block.address, pinned.address, BYTES)?, 1);

    // SAFETY: the vector outlives the registration.
    let register = |offset| unsafe { t.context.register_host(address + offset, BYTES - offset) };
    register(0)?;
    assert_refused(register(4096), ErrorKind::InvalidValue, "overlap");
    assert_eq!(t.context.locate(address + 8)?.map(|found| found.kind), Some(MemoryKind::Host));
    assert_eq!(pieces(t, block.address, address, BYTES)?, 1);
    assert_refused(super::allocation::free(&t.context, address), ErrorKind::InvalidMemory, "");
    t.context.unregister_host(address)?;
    assert_refused(t.context.unregister_host(address), ErrorKind::InvalidValue, "no registered range");
    assert!(t.read::<u32>(&block)? == host);
    Ok(())
}

fn a_graph_reads_the_memory_at_each_run(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    stage(t)?;
    let (block, mut host) = (t.block(MemoryKind::Device, BYTES)?, words(0));
    let graph = Graph::new(&t.context, &t.device, true)?;
    let upload = Operation::Copy { to: block.at(0), from: Place::Address(host.as_mut_ptr() as Address), bytes: BYTES };
    // SAFETY: both ranges outlive the graph's one run.
    unsafe { graph.add(&upload, Placement::default()) }?;
    let executable = graph.instantiate()?;
    host.copy_from_slice(&words(5));
    t.queue.run_graph(&executable, SubmitOptions::blocking())?;
    assert!(t.read::<u32>(&block)? == words(5));
    Ok(())
}

fn a_waiting_copy_holds_up_no_free_and_no_other_copy(t: &Fixture) -> Outcome {
    stage(t)?;
    let (first, second) = (t.block_of(MemoryKind::Device, &words(0))?, t.block(MemoryKind::Device, BYTES)?);
    let (other, spare, source) = (t.new_queue(QueueFlags::empty())?, t.block(MemoryKind::Device, 8)?, words(1));
    let (hold, address) = (t.hold(&other)?, first.address);
    std::thread::scope(|scope| -> Outcome {
        let waiting = scope.spawn(|| copy(t, &other, address, source.as_ptr() as Address, BYTES));
        std::thread::sleep(std::time::Duration::from_millis(10));
        drop(spare);
        assert_eq!(pieces(t, second.address, source.as_ptr() as Address, BYTES)?, PIECES);
        hold.release();
        Ok(waiting.join().expect("the copy does not panic")?)
    })?;
    other.finish()?;
    assert!(t.read::<u32>(&first)? == source && t.read::<u32>(&second)? == source);
    Ok(())
}

/// A GPU's driver would block in such a copy until the earlier kernel has ended, with its locks held.
/// After enough of them, small ones take another way.
fn a_copy_to_the_host_that_blocks_holds_up_nothing_else(t: &Fixture) -> Outcome {
    let (small, large) = (t.block_of(MemoryKind::Device, &[8_u32])?, t.block_of(MemoryKind::Device, &words(0))?);
    let add = t.kernel("add")?;
    let mut count = 8;
    for (source, earlier_copies) in [(&small, 0), (&small, 100), (&large, 0)] {
        for _ in 0..earlier_copies {
            t.launch(
                &t.queue,
                &add,
                1,
                &[small.argument(), Argument::Value(&1_u32.to_ne_bytes())],
                SubmitOptions::default(),
            )?;
            count += 1;
            assert_eq!(t.read::<u32>(&small)?, [count]);
        }
        let (spare, hold) = (t.block(MemoryKind::Device, 8)?, t.hold(&t.queue)?);
        let read = std::thread::scope(|scope| -> Result<_> {
            let waiting = scope.spawn(|| t.read::<u32>(source));
            std::thread::sleep(std::time::Duration::from_millis(10));
            drop(spare);
            let other = t.new_queue(QueueFlags::HIGH_PRIORITY | QueueFlags::PROFILING)?;
            let _made_meanwhile =
                (other.marker(SubmitOptions::after(&[]))?, t.queue.marker(SubmitOptions::after(&[]))?);
            hold.release();
            waiting.join().expect("the copy does not panic")
        })?;
        assert!(read == if source.bytes == 4 { vec![count] } else { words(0) });
    }
    Ok(())
}

fn a_failure_is_reported_and_the_next_copy_works(t: &Fixture) -> Outcome {
    stage(t)?;
    let block = t.block(MemoryKind::Device, BYTES)?;
    t.probe.fail_nth(1, Some(Call::Allocate), ErrorKind::Driver);
    let source = words(0);
    assert_eq!(pieces(t, block.address, source.as_ptr() as Address, BYTES)?, 1, "the driver copies instead");
    for (first, call) in (1..).zip([Call::Enqueue, Call::RecordEvent, Call::SynchronizeEvent]) {
        t.probe.fail_nth(9, Some(call), ErrorKind::Driver);
        assert_refused(t.write_at(block.address, &source), ErrorKind::Driver, "simulated");
        t.write_at(block.address, &words(first))?;
        t.probe.fail_nth(9, Some(call), ErrorKind::Driver);
        assert_refused(t.read::<u32>(&block).map(drop), ErrorKind::Driver, "simulated");
        assert!(t.read::<u32>(&block)? == words(first));
    }
    Ok(())
}

/// The ids of the threads that help with copies.
fn helpers() -> Outcome<Vec<Pid>> {
    let mut helpers = Vec::new();
    for task in std::fs::read_dir("/proc/self/task")? {
        let task = task?;
        if std::fs::read_to_string(task.path().join("comm")).is_ok_and(|name| name == "urox-copy\n") {
            helpers.extend(Pid::from_raw(task.file_name().to_string_lossy().parse()?));
        }
    }
    Ok(helpers)
}

fn a_copy_heeds_the_cpus_that_its_thread_has_then(t: &Fixture) -> Outcome {
    if t.role().is_none() {
        return t.run_child(&mut t.child("binds")).map(drop);
    }
    stage(t)?;
    let (block, mut host) = (t.block(MemoryKind::Device, BYTES)?, words(0));
    let (address, all, mut one) = (host.as_mut_ptr() as Address, sched_getaffinity(None)?, CpuSet::new());
    one.set(sched_getcpu());
    let both_ways =
        || -> Result<_> { Ok([pieces(t, block.address, address, BYTES)?, pieces(t, address, block.address, BYTES)?]) };
    for (cpus, wanted) in [(one, 1), (all, PIECES), (one, 1), (all, PIECES)] {
        sched_setaffinity(None, &cpus)?;
        assert_eq!(both_ways()?, [wanted; 2]);
    }

    // As if a bound thread had started them.
    assert!(eventually(|| helpers().is_ok_and(|helpers| helpers.len() == THREADS - 1)));
    let helpers = helpers()?;
    helpers.iter().try_for_each(|&helper| sched_setaffinity(Some(helper), &one))?;
    let have_moved = || helpers.iter().all(|&helper| sched_getaffinity(Some(helper)) == Ok(all));
    assert!(eventually(|| both_ways().is_ok() && have_moved()));
    assert!(host == words(0));
    Ok(())
}

/// Freeing pinned memory would wait for the whole device.
fn new_settings_free_nothing_and_reuse_what_is_pinned(t: &Fixture) -> Outcome {
    stage(t)?;
    let (block, source) = (t.block_of(MemoryKind::Device, &words(0))?, words(1));
    let (mut staging, before) = (t.context.staging()?, t.probe.calls());
    for (threads, chunk_bytes) in [(0, CHUNK), (2, CHUNK / 2), (2, 2 * CHUNK), (THREADS, CHUNK), (2, 2 * CHUNK - 8)] {
        (staging.threads, staging.chunk_bytes) = (threads, chunk_bytes);
        t.context.set_staging(staging)?;
        let wanted = if threads == 0 { 1 } else { BYTES.div_ceil(chunk_bytes) as u64 };
        assert_eq!(pieces(t, block.address, source.as_ptr() as Address, BYTES)?, wanted);
    }
    let calls = t.probe.calls().since(&before);
    // There are two new buffers, with two events each.
    assert_eq!((calls.of(Call::CreateEvent), calls.of(Call::Free)), (4, 0));
    assert!(t.read::<u32>(&block)? == source);
    Ok(())
}

tests![
    a_copy_heeds_the_cpus_that_its_thread_has_then,
    new_settings_free_nothing_and_reuse_what_is_pinned,
    every_byte_arrives_and_no_other,
    copies_keep_the_queues_order,
    only_large_copies_with_unknown_memory_are_staged,
    a_graph_reads_the_memory_at_each_run,
    a_waiting_copy_holds_up_no_free_and_no_other_copy,
    a_copy_to_the_host_that_blocks_holds_up_nothing_else,
    a_failure_is_reported_and_the_next_copy_works,
];
