//! The cache as a guest: it is bounded, goes back by itself, and gives way to any call.

use urox_common::driver::MemoryKind;
use urox_common::{ErrorKind, Operation, QueueFlags, Result, SubmitOptions};

use super::allocation::{MIB, assert_refused, fill};
use crate::fixture::{SUITE, SharedDevice, eventually};
use crate::probe::Call;
use crate::{Fixture, Outcome};

/// What a default pool keeps when it is at rest.
const RESTING: usize = 32 * MIB;

fn reserved(t: &Fixture) -> usize {
    t.context.default_pool(&t.device).and_then(|pool| pool.usage()).unwrap().reserved
}

fn run_ahead(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    let (pool, hold) = (t.context.default_pool(&t.device)?, t.hold(&t.queue)?);
    let bound = pool.release_threshold()?;
    let bytes = (bound / 8).max(MIB).next_multiple_of(2 * MIB);
    std::thread::scope(|scope| {
        scope.spawn(|| (eventually(|| reserved(t) > bound), hold.linger(), hold.release()));
        (0..40).try_for_each(|_| fill(t, &t.queue, t.block(MemoryKind::Device, bytes)?.address, 4, 1))
    })?;
    assert!(pool.usage()?.reserved_peak <= bound + 2 * bytes);
    Ok(())
}

fn running_ahead_of_the_device_takes_bounded_memory(t: &Fixture) -> Outcome {
    run_ahead(t)
}

fn running_ahead_of_a_shared_device_takes_bounded_memory(t: &SharedDevice) -> Outcome {
    run_ahead(t)
}

fn a_cache_that_has_grown_goes_back_with_no_call(t: &SharedDevice) -> Outcome {
    t.need_pooling()?;
    if t.device.info().memory_bytes < 2 << 30 {
        return crate::skip("2 GiB of device memory");
    }
    let step = || t.block(MemoryKind::Device, 40 * MIB).map(drop);
    step()?;
    assert_eq!(reserved(t), 0, "one use is no reason to keep a large block");
    assert!(eventually(|| step().is_ok() && reserved(t) > RESTING));
    assert!(eventually(|| reserved(t) <= RESTING));
    Ok(())
}

fn blocks_freed_under_a_kernel_go_back_with_no_call(t: &SharedDevice) -> Outcome {
    t.need_pooling()?;
    let blocks = [t.block(MemoryKind::Device, 48 * MIB)?, t.block(MemoryKind::Device, 48 * MIB)?];
    let hold = t.hold(&t.queue)?;
    drop(blocks);
    assert_eq!(reserved(t), 96 * MIB);
    hold.release();
    assert!(eventually(|| reserved(t) <= RESTING));
    Ok(())
}

fn any_call_that_lacks_memory_gets_the_cache(t: &SharedDevice) -> Outcome {
    t.need_pooling()?;
    let nothing = t.kernel("nothing")?;
    let calls: [(Call, &dyn Fn() -> Result<()>); 4] = [
        (Call::CreateStream, &|| t.new_queue(QueueFlags::HIGH_PRIORITY).map(drop)),
        (Call::CreateEvent, &|| t.queue.timestamp(SubmitOptions::after(&[])).and_then(|_| t.queue.finish())),
        (Call::LoadModule, &|| t.build(&t.context, &SUITE).map(drop)),
        (Call::Enqueue, &|| t.launch(&t.queue, &nothing, 1, &[], SubmitOptions::blocking()).map(drop)),
    ];
    t.probe.limit_memory(64 * MIB);
    // A large block is cached at once. Small ones stay in quarantine.
    for ((needy, call), bytes) in
        calls.into_iter().zip([16 * MIB, 16 * MIB, 16 * MIB, 600_000]).chain([(calls[3], 16 * MIB)])
    {
        drop(t.block(MemoryKind::Device, bytes)?);
        assert!(reserved(t) >= bytes);
        t.probe.need_memory(needy, 64 * MIB - 1000);
        call()?;
        assert_eq!(reserved(t), 0, "{needy:?}");
    }
    Ok(())
}

fn what_is_called_free_can_be_had_in_one_block(t: &SharedDevice) -> Outcome {
    t.need_pooling()?;
    t.probe.limit_memory(128 * MIB);
    let blocks = (0..24).map(|index| t.block(MemoryKind::Device, [300_000, 2 * MIB, 3 * MIB][index % 3]));
    let _kept: Vec<_> = blocks.collect::<Result<Vec<_>>>()?.into_iter().step_by(2).collect();
    // Where giving memory back waits for the device, as on HIP, a mere question leaves the cache alone.
    if !t.platform.driver().can_free_without_waiting(t.device.id(), MemoryKind::Device) {
        assert_eq!(Some(t.device.memory_use()?.free as usize), t.probe.free_memory());
        t.context.default_pool(&t.device)?.trim(0)?;
    }
    let free = t.device.memory_use()?.free as usize;
    assert_eq!(Some(free), t.probe.free_memory(), "another library can have it too");
    assert!(free > 100 * MIB);
    t.block(MemoryKind::Device, free / (2 * MIB) * (2 * MIB))?;
    Ok(())
}

fn a_request_waits_for_pending_frees_only_if_they_would_help(t: &SharedDevice) -> Outcome {
    t.need_pooling()?;
    t.probe.limit_memory(64 * MIB);
    let (pending, _live) = (t.block(MemoryKind::Device, 20 * MIB)?, t.block(MemoryKind::Device, 20 * MIB)?);
    let hold = t.hold(&t.queue)?;
    let last_use = Operation::Fill { to: pending.at(0), pattern: &[1], bytes: 1 };
    t.submit(&t.queue, &last_use, SubmitOptions::default())?;
    drop(pending);
    assert_refused(t.block(MemoryKind::Device, 50 * MIB).map(drop), ErrorKind::OutOfDeviceMemory, "do not fit");
    hold.blocks(|| t.block(MemoryKind::Device, 40 * MIB))?;
    Ok(())
}

tests![
    running_ahead_of_the_device_takes_bounded_memory,
    running_ahead_of_a_shared_device_takes_bounded_memory,
    a_cache_that_has_grown_goes_back_with_no_call,
    blocks_freed_under_a_kernel_go_back_with_no_call,
    any_call_that_lacks_memory_gets_the_cache,
    what_is_called_free_can_be_had_in_one_block,
    a_request_waits_for_pending_frees_only_if_they_would_help,
];
