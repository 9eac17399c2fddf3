//! Pools: limits, remapping, statistics, and allocation in a queue's order.

use urox_common::driver::{Address, Capabilities, MemoryKind};
use urox_common::{Allocation, Argument, Context, ErrorKind, Pool, PoolOptions, QueueFlags, Result, SubmitOptions};

use super::allocation::{MIB, assert_refused, fill, free, tokens};
use crate::probe::{Call, Native};
use crate::{Fixture, Outcome};

fn from(pool: &Pool, bytes: usize) -> Allocation<'_> {
    Allocation { pool: Some(pool), ..Allocation::new(MemoryKind::Device, bytes) }
}

/// A pool that gives nothing back by itself.
fn limited(t: &Fixture, bytes: usize) -> Result<Pool> {
    Pool::new(&t.context, limit(bytes))
}

fn limit(bytes: usize) -> PoolOptions {
    PoolOptions { limit: Some(bytes), release_threshold: Some(bytes), ..PoolOptions::default() }
}

/// Fills a pool of mapped pages with blocks that each hold their index, and frees every second one.
fn riddled(t: &Fixture, count: usize, bytes: usize) -> Result<(Pool, Vec<(Address, u32)>)> {
    let pool = Pool::with_mapped_pages(&t.context, limit(count * bytes))?;
    let blocks = (0..count as u32).map(|index| Ok((t.context.allocate(&t.device, from(&pool, bytes))?, index)));
    let (freed, kept): (Vec<(Address, u32)>, Vec<_>) =
        blocks.collect::<Result<Vec<_>>>()?.iter().partition(|block| block.1 % 2 == 0);
    freed.iter().try_for_each(|block| free(&t.context, block.0))?;
    kept.iter().try_for_each(|&(address, index)| t.write_at(address, &[index]))?;
    Ok((pool, kept))
}

fn assert_intact(t: &Fixture, kept: &[(Address, u32)]) -> Outcome {
    kept.iter().try_for_each(|&(address, index)| t.read_at::<u32>(address, 1).map(|read| assert_eq!(read, [index])))?;
    Ok(())
}

fn growing_blocks_fit_under_a_cap_in_turn(t: &Fixture) -> Outcome {
    if t.device.info().memory_bytes < 2 << 30 {
        return crate::skip("2 GiB of device memory");
    }
    [Pool::new, Pool::with_mapped_pages].into_iter().try_for_each(|new| grow_in(t, &new(&t.context, limit(1 << 30))?))
}

fn grow_in(t: &Fixture, pool: &Pool) -> Outcome {
    for hundreds in 1..=9_u32 {
        let bytes = hundreds as usize * 100 * MIB;
        let address = t.context.allocate(&t.device, from(pool, bytes))?;
        t.write_at(address + bytes - 4, &[hundreds])?;
        assert_eq!(t.read_at::<u32>(address + bytes - 4, 1)?, [hundreds]);
        free(&t.context, address)?;
    }
    assert!(pool.usage()?.reserved_peak <= 1 << 30);
    let too_much = t.context.allocate(&t.device, from(pool, 1025 * MIB));
    assert_refused(too_much, ErrorKind::OutOfDeviceMemory, "limited to 1073741824");
    Ok(())
}

fn scattered_free_pages_serve_one_block_without_growth(t: &Fixture) -> Outcome {
    t.need(Capabilities::VIRTUAL_MEMORY)?;
    let (pool, kept) = riddled(t, 12, 2 * MIB)?;
    let (before, bytes) = (t.probe.calls(), 11 * MIB);
    let large = t.context.allocate(&t.device, from(&pool, bytes))?;
    assert_eq!((t.probe.calls().since(&before).of(Call::CreatePages), pool.usage()?.reserved_peak), (0, 24 * MIB));

    // A fill, a kernel and a copy each cross from one moved page into the next.
    fill(t, &t.queue, large, bytes, 5)?;
    let seam = large + 2 * MIB - 512;
    let arguments = [Argument::Pointer(seam), Argument::Value(&1_u32.to_ne_bytes())];
    t.launch(&t.queue, &t.kernel("add")?, 256, &arguments, SubmitOptions::default())?;
    assert_eq!(t.read_at::<u32>(seam, 256)?, [6; 256]);
    assert_eq!(t.read_at::<u32>(large + bytes - 2 * MIB, MIB / 2)?, vec![5; MIB / 2]);
    assert_intact(t, &kept)
}

fn the_third_of_five_mappings_fails_and_plain_memory_takes_over(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    t.need(Capabilities::VIRTUAL_MEMORY)?;
    let (pool, kept) = riddled(t, 10, 2 * MIB)?;
    t.probe.fail_nth(3, Some(Call::Map), ErrorKind::Driver);
    let block = t.context.allocate(&t.device, from(&pool, 10 * MIB))?;
    let found = t.probe.inner().locate(t.device.id(), block)?.map(|found| (found.base, found.bytes));
    assert_eq!((t.probe.end_fault(), found), (Some(Call::Map), Some((block, 10 * MIB))));
    assert_eq!((pool.usage()?.reserved_peak, t.probe.live_of(Native::Mapping)), (20 * MIB, 5));
    fill(t, &t.queue, block, 10 * MIB, 99)?;
    assert_intact(t, &kept)
}

fn remapping_does_not_wait_for_running_work(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    t.need(Capabilities::VIRTUAL_MEMORY)?;
    let (pool, kept) = riddled(t, 6, 2 * MIB)?;
    let hold = t.hold(&t.queue)?;
    let large = t.context.allocate(&t.device, from(&pool, 6 * MIB))?;
    hold.release();
    fill(t, &t.queue, large, 6 * MIB, 99)?;
    t.queue.finish()?;
    assert_eq!(t.probe.live_of(Native::Mapping), 6);
    assert_intact(t, &kept)
}

fn a_full_pool_waits_for_a_pending_free(t: &Fixture) -> Outcome {
    let pool = limited(t, 4 * MIB)?;
    let first = t.context.allocate(&t.device, from(&pool, 4 * MIB))?;
    let hold = t.hold(&t.queue)?;
    free(&t.context, first)?;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            hold.release();
        });
        t.context.allocate(&t.device, from(&pool, 4 * MIB)).map(|_| assert!(hold.is_released()))
    })?;
    Ok(())
}

fn statistics_follow_use_trimming_and_the_threshold(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    let pool = limited(t, 64 * MIB)?;
    let in_mib =
        || pool.usage().map(|it| [it.used, it.used_peak, it.reserved, it.reserved_peak].map(|bytes| bytes / MIB));
    let blocks = [(); 8].map(|()| t.context.allocate(&t.device, from(&pool, 2 * MIB)).unwrap());
    assert_eq!(t.context.locate(blocks[0])?.map(|found| found.pool), Some(pool.as_raw()));
    blocks[1..].iter().try_for_each(|&block| free(&t.context, block))?;
    assert_eq!(in_mib()?, [2, 16, 16, 16]);
    pool.trim(11 * MIB)?;
    assert_eq!(in_mib()?, [2, 16, 12, 16]);
    pool.set_release_threshold(4 * MIB)?;
    pool.reset_used_peak()?;
    assert_eq!(in_mib()?, [2, 2, 6, 16]);
    pool.trim(0).and_then(|()| pool.reset_reserved_peak())?;
    assert_eq!((in_mib()?, pool.limit()?, pool.release_threshold()?), ([2; 4], Some(64 * MIB), 4 * MIB));
    Ok(())
}

fn memory_over_the_threshold_goes_back_when_the_queue_finishes(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    let pool = Pool::new(&t.context, PoolOptions { release_threshold: Some(0), ..PoolOptions::default() })?;
    let blocks = [100, 4 * MIB].map(|bytes| t.context.allocate(&t.device, from(&pool, bytes)).unwrap());
    let hold = t.hold(&t.queue)?;
    blocks.iter().try_for_each(|&block| free(&t.context, block))?;
    assert_eq!(pool.usage()?.reserved, 6 * MIB);
    hold.release();
    t.queue.finish()?;
    assert_eq!(pool.usage()?.reserved, 0);
    Ok(())
}

fn options_shape_what_the_driver_is_asked_for(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    let options = PoolOptions { largest_pooled: Some(1024), smallest_allocation: 5 * MIB, ..PoolOptions::default() };
    let pool = Pool::new(&t.context, options)?;
    for bytes in [1024, 1025] {
        let block = t.context.allocate(&t.device, from(&pool, bytes))?;
        assert_eq!(pool.usage()?.reserved, 6 * MIB + if bytes > 1024 { bytes } else { 0 });
        free(&t.context, block)?;
    }
    assert_eq!(pool.usage()?.reserved, 6 * MIB);
    Ok(())
}

fn a_zeroed_pool_gives_zeroes_every_time(t: &Fixture) -> Outcome {
    let pool = Pool::new(&t.context, PoolOptions { zeroed: true, ..PoolOptions::default() })?;
    for is_ordered in [false, false, true, true] {
        let block = match is_ordered {
            true => t.queue.allocate(from(&pool, 1000), SubmitOptions::default())?.0,
            false => t.context.allocate(&t.device, from(&pool, 1000))?,
        };
        assert_eq!(t.read_at::<u32>(block, 250)?, [0; 250]);
        t.write_at(block, &[7_u32; 250])?;
        free(&t.context, block)?;
    }
    Ok(())
}

fn blocks_outlive_their_pool(t: &Fixture) -> Outcome {
    let pool = Pool::with_mapped_pages(&t.context, limit(64 * MIB))?;
    let blocks = [100, 4 * MIB].map(|bytes| t.context.allocate(&t.device, from(&pool, bytes)).unwrap());
    let stranger = Context::new(t.context.devices())?.allocate(&t.device, from(&pool, 1));
    assert_refused(stranger, ErrorKind::InvalidContext, "another context");
    drop(pool);
    for block in blocks {
        t.write_at(block, &[4_u32])?;
        assert_eq!(t.read_at::<u32>(block, 1)?, [4]);
        assert!(t.context.locate(block)?.is_some_and(|found| found.pool.is_null()));
        free(&t.context, block)?;
    }
    let live = [Native::Allocation, Native::Pages, Native::Reservation].map(|sort| t.probe.live_of(sort));
    assert_eq!(live, [tokens(t), 0, 0]);
    Ok(())
}

fn a_default_pool_may_outlive_its_context(t: &Fixture) -> Outcome {
    let pool = Context::new(t.context.devices())?.default_pool(&t.device)?;
    assert_refused(pool.usage(), ErrorKind::InvalidContext, "was released");
    assert_eq!(t.context.default_pool(&t.device)?, t.context.default_pool(&t.device)?);
    Ok(())
}

fn the_current_pool_serves_a_queue_until_it_is_released(t: &Fixture) -> Outcome {
    let (pool, default) = (limited(t, 64 * MIB)?, t.context.default_pool(&t.device)?);
    let source = || -> Result<_> {
        let (block, _) = t.queue.allocate(Allocation::new(MemoryKind::Device, 100), SubmitOptions::default())?;
        Ok([t.context.locate(block)?.expect("it is allocated").pool, t.context.current_pool(&t.device)?])
    };
    t.context.set_current_pool(&t.device, &pool)?;
    assert_eq!(source()?, [pool.as_raw(); 2]);
    drop(pool);
    assert_eq!(source()?, [default.as_raw(); 2]);
    Ok(())
}

fn a_queue_reuses_what_it_freed_without_waiting(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    let (iota, mix, sums) = (t.kernel("iota")?, t.kernel("mix")?, t.block_of(MemoryKind::Device, &[0_u32; 64])?);
    let (scratch, other) = (Allocation::new(MemoryKind::Device, MIB), t.new_queue(QueueFlags::empty())?);
    let (hold, mut addresses) = (t.hold(&t.queue)?, Vec::new());
    for step in 0..10_u32 {
        let (block, _) = t.queue.allocate(scratch, SubmitOptions::default())?;
        let (pointer, value) = (Argument::Pointer(block), Argument::Value(&step.to_ne_bytes()));
        t.launch(&t.queue, &iota, 64, &[pointer, value], SubmitOptions::default())?;
        t.launch(&t.queue, &mix, 64, &[sums.argument(), pointer, value], SubmitOptions::default())?;
        // SAFETY: both uses are earlier commands of this queue.
        unsafe { t.queue.free(block, SubmitOptions::default()) }?;
        addresses.push(block);
    }
    assert_eq!(addresses, [addresses[0]; 10]);
    assert_ne!(other.allocate(scratch, SubmitOptions::default())?.0, addresses[0]);
    assert_ne!(t.block(MemoryKind::Device, MIB)?.address, addresses[0]);
    // SAFETY: it is refused.
    assert_refused(
        unsafe { t.queue.free(addresses[0], SubmitOptions::default()) },
        ErrorKind::InvalidMemory,
        "freed already",
    );
    hold.release();
    let expected = |item: u32| (0..10_u32).fold(0_u32, |sum, step| sum.wrapping_mul(31).wrapping_add(2 * step + item));
    assert_eq!(t.read::<u32>(&sums)?, (0..64).map(expected).collect::<Vec<_>>());
    Ok(())
}

fn an_unordered_queue_hands_a_block_on_only_behind_its_free(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    let (queue, scratch) = (t.new_queue(QueueFlags::OUT_OF_ORDER)?, Allocation::new(MemoryKind::Device, 4096));
    let (first, _) = queue.allocate(scratch, SubmitOptions::default())?;
    let hold = t.hold(&t.queue)?;
    // SAFETY: nothing uses the block.
    unsafe { queue.free(first, SubmitOptions::after(std::slice::from_ref(hold.event()))) }?;
    let (second, ready) = queue.allocate(scratch, SubmitOptions::after(&[]))?;
    let ready = ready.expect("an event was asked for");
    std::thread::sleep(std::time::Duration::from_millis(10));
    assert_eq!((second, ready.status()?), (first, urox_common::Status::Submitted));
    hold.release();
    Ok(ready.wait()?)
}

tests![
    growing_blocks_fit_under_a_cap_in_turn,
    scattered_free_pages_serve_one_block_without_growth,
    the_third_of_five_mappings_fails_and_plain_memory_takes_over,
    remapping_does_not_wait_for_running_work,
    a_full_pool_waits_for_a_pending_free,
    statistics_follow_use_trimming_and_the_threshold,
    memory_over_the_threshold_goes_back_when_the_queue_finishes,
    options_shape_what_the_driver_is_asked_for,
    a_zeroed_pool_gives_zeroes_every_time,
    blocks_outlive_their_pool,
    a_default_pool_may_outlive_its_context,
    the_current_pool_serves_a_queue_until_it_is_released,
    a_queue_reuses_what_it_freed_without_waiting,
    an_unordered_queue_hands_a_block_on_only_behind_its_free,
];
