//! Allocating and freeing: what the cache promises, and what it refuses.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use urox_common::driver::{Address, Capabilities, MemoryKind};
use urox_common::{
    Allocation, Argument, Context, ErrorKind, Kernel, Operation, Place, Queue, QueueFlags, Result, SubmitOptions,
};

use crate::fixture::{Kernels, SharedDevice, eventually};
use crate::probe::{Call, Native};
use crate::{Fixture, Outcome};

pub(super) const MIB: usize = 1 << 20;
pub(super) static MEMORY: Kernels = crate::kernels!("memory");

pub(super) fn free(context: &Context, address: Address) -> Result<()> {
    // SAFETY: these tests submit nothing that touches a block after they have freed it.
    unsafe { context.free(address) }
}

pub(super) fn fill(t: &Fixture, queue: &Queue, address: Address, bytes: usize, value: u32) -> Result<()> {
    let fill = Operation::Fill { to: Place::Address(address), pattern: &value.to_ne_bytes(), bytes };
    t.submit(queue, &fill, SubmitOptions::default()).map(drop)
}

#[track_caller]
pub(super) fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.message().contains(words), "{:?}: {error}", error.kind());
}

pub(super) fn kinds(t: &Fixture) -> impl Iterator<Item = MemoryKind> {
    let shared = t.device.has(Capabilities::SHARED_MEMORY).then_some(MemoryKind::Shared);
    [MemoryKind::Device, MemoryKind::Host].into_iter().chain(shared)
}

/// The allocations that the core keeps on a GPU, to wait for the whole device with.
pub(super) fn tokens(t: &Fixture) -> usize {
    if t.has_implicit_waits() { 2 } else { 0 }
}

fn a_block_freed_under_a_kernel_is_not_reused(t: &Fixture) -> Outcome {
    let scribble = Kernel::new(&t.build(&t.context, &MEMORY)?, "scribble")?;
    let other = t.new_queue(QueueFlags::empty())?;
    for (bytes, duration) in [(4096, 20), (100 << 10, 20), (3 * MIB, 300)] {
        let signals = t.block_of(MemoryKind::Host, &[0_u32; 2])?;
        // SAFETY: these are two aligned words of host memory, which outlive the reference.
        let [stop, has_begun] = unsafe { &*(signals.address as *const [AtomicU32; 2]) };
        let old = t.block(MemoryKind::Device, bytes)?;
        fill(t, &other, old.address, bytes, 0).and_then(|()| other.finish())?;
        let count = (bytes as u32 / 4).to_ne_bytes();
        t.launch(
            &t.queue,
            &scribble,
            1,
            &[old.argument(), Argument::Value(&count), signals.argument()],
            SubmitOptions::default(),
        )?;
        t.queue.flush()?;
        assert!(eventually(|| has_begun.load(SeqCst) != 0));

        let old_address = old.address;
        drop(old);
        let new = t.block(MemoryKind::Device, bytes)?;
        fill(t, &other, new.address, bytes, 9)?;
        std::thread::sleep(Duration::from_millis(duration));
        assert!(!t.queue.is_idle()?, "the free or the allocation waited for the kernel");
        stop.store(1, SeqCst);
        t.context.finish()?;
        assert!(t.read::<u32>(&new)?.iter().all(|&word| word == 9));
        // On a GPU, it takes a large free on an idle device to clear the quarantine.
        drop(t.block(MemoryKind::Host, MIB)?);
        assert_eq!(t.block(MemoryKind::Device, bytes)?.address, old_address, "the block serves again afterwards");
    }
    Ok(())
}

/// On a GPU a free of 1 MiB or more waits for other libraries, by freeing and replacing one small allocation.
fn a_warm_pair_needs_no_new_memory(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    let requests = || kinds(t).flat_map(|kind| [1, 4096, 100_000, MIB, 9 * MIB].map(|bytes| (kind, bytes)));
    let round = || requests().try_for_each(|(kind, bytes)| t.block(kind, bytes).map(drop));
    round().and_then(|()| round())?;
    let before = t.probe.calls();
    round()?;
    let waits = if t.has_implicit_waits() { 2 * kinds(t).count() as u64 } else { 0 };
    let calls = t.probe.calls().since(&before);
    assert_eq!([calls.of(Call::Allocate), calls.of(Call::Free), calls.total()], [waits, waits, 2 * waits]);
    Ok(())
}

fn a_large_block_takes_few_driver_calls(t: &Fixture) -> Outcome {
    let before = t.probe.calls();
    let _block = t.block(MemoryKind::Device, 512 * MIB)?;
    assert!(t.probe.calls().since(&before).total() <= 24);
    Ok(())
}

fn pointers_inside_a_block_find_it(t: &Fixture) -> Outcome {
    for kind in kinds(t) {
        for (bytes, alignment) in [(1, 0), (1000, 64), (1000, 4096), (70_001, 0), (5 * MIB + 1, 0), (MIB, 4 * MIB)] {
            let base = t.context.allocate(&t.device, Allocation { alignment, ..Allocation::new(kind, bytes) })?;
            assert_eq!(base % alignment.max(256), 0);
            let before = t.probe.calls();
            for address in [base, base + bytes / 2, base + bytes - 1] {
                let found = t.context.locate(address)?.expect("it is allocated");
                assert_eq!((found.kind, &found.device, found.base, found.bytes), (kind, &t.device, base, bytes));
            }
            assert_eq!(t.probe.calls().since(&before).total(), 0);
            // A driver may round a block of its own up.
            let next = t.context.locate(base + bytes)?.filter(|_| t.need_pooling().is_ok());
            assert!(next.is_none_or(|next| next.base == base + bytes));
            free(&t.context, base)?;
            assert_eq!(t.context.locate(base)?, None);
        }
    }
    assert_eq!(t.context.locate([0_u8; 8].as_ptr() as Address)?, None);
    Ok(())
}

fn the_vendors_own_memory_is_found_and_freed(t: &Fixture) -> Outcome {
    let base = t.platform.driver().allocate(t.device.id(), MemoryKind::Device, 4096)?;
    let found = t.context.locate(base + 100)?.expect("the driver knows it");
    assert_eq!((found.kind, found.base, found.bytes), (MemoryKind::Device, base, 4096));
    assert_refused(free(&t.context, base + 100), ErrorKind::InvalidMemory, "inside the allocation");
    free(&t.context, base)?;
    assert_eq!(t.probe.live_of(Native::Allocation), 0);
    assert_refused(free(&t.context, base), ErrorKind::InvalidMemory, "not allocated");
    Ok(())
}

fn another_contexts_block_is_found_and_freed(t: &Fixture) -> Outcome {
    let other = Context::new(t.context.devices())?;
    let [first, second] = [100, 200].map(|bytes| other.allocate(&t.device, Allocation::new(MemoryKind::Device, bytes)));
    let (first, second) = (first?, second?);
    assert_eq!(t.context.locate(second + 5)?.map(|found| (found.base, found.bytes)), Some((second, 200)));
    free(&t.context, first)?;
    assert_refused(free(&t.context, first), ErrorKind::InvalidMemory, "freed already");
    t.write_at(second, &[5_u32])?;
    assert_eq!(t.read_at::<u32>(second, 1)?, [5]);
    Ok(())
}

fn bad_requests_are_refused(t: &Fixture) -> Outcome {
    let allocate = |bytes, alignment| {
        t.context.allocate(&t.device, Allocation { alignment, ..Allocation::new(MemoryKind::Device, bytes) })
    };
    assert_refused(allocate(0, 0), ErrorKind::InvalidSize, "at least one byte");
    assert_refused(allocate(usize::MAX, 0), ErrorKind::InvalidSize, "address space");
    assert_refused(allocate(2 * t.device.info().memory_bytes as usize, 0), ErrorKind::OutOfDeviceMemory, "do not fit");
    assert_refused(allocate(8, 3), ErrorKind::InvalidValue, "power of two");
    assert_refused(allocate(8, 1 << 63), ErrorKind::InvalidValue, "more than 2 GiB");
    assert_refused(free(&t.context, [0_u8; 8].as_ptr() as Address), ErrorKind::InvalidMemory, "not allocated");
    for bytes in [1000, 3 * MIB] {
        let block = allocate(bytes, 0)?;
        assert_refused(fill(t, &t.queue, block + 4, bytes, 0), ErrorKind::InvalidSize, "past the end");
        assert_refused(free(&t.context, block + 4), ErrorKind::InvalidMemory, "4 bytes into");
        free(&t.context, block)?;
        assert_refused(free(&t.context, block), ErrorKind::InvalidMemory, "freed already");
    }
    Ok(())
}

fn running_out_empties_the_cache_of_every_context(t: &SharedDevice) -> Outcome {
    t.need_pooling()?;
    let other = Context::new(t.context.devices())?;
    free(&other, other.allocate(&t.device, Allocation::new(MemoryKind::Device, 8 * MIB))?)?;
    let cache = other.default_pool(&t.device)?;
    assert_eq!(cache.usage()?.reserved, 8 * MIB);
    // The device has room for what is allocated now, and no more.
    t.probe.limit_memory(usize::MAX);
    t.probe.limit_memory(usize::MAX - t.probe.free_memory().expect("there is a limit"));
    let block = t.block_of(MemoryKind::Device, &vec![3_u32; MIB])?;
    assert_eq!(cache.usage()?.reserved, 0);
    assert!(t.read::<u32>(&block)? == vec![3; MIB]);
    Ok(())
}

fn threads_never_get_each_others_blocks(t: &Fixture) -> Outcome {
    let churn = |mark: u32| -> Result<()> {
        let queue = t.new_queue(QueueFlags::empty())?;
        for step in 0..40 {
            let bytes = [512, 40_000, 300_000][(step + mark as usize) % 3];
            let (kept, dropped) = (t.block(MemoryKind::Device, bytes)?, t.block(MemoryKind::Device, bytes)?);
            fill(t, &queue, kept.address, bytes, mark)?;
            fill(t, &queue, dropped.address, bytes, 0)?;
            drop(dropped);
            queue.finish()?;
            assert_eq!(t.read_at::<u32>(kept.address + bytes - 512, 128)?, [mark; 128]);
        }
        Ok(())
    };
    let outcomes =
        std::thread::scope(|scope| [1, 2, 3, 4].map(|mark| scope.spawn(move || churn(mark))).map(|it| it.join()));
    Ok(outcomes.into_iter().try_for_each(|outcome| outcome.expect("a thread failed"))?)
}

fn keeping_nothing_makes_every_block_the_drivers_own(t: &Fixture) -> Outcome {
    if t.role().is_none() {
        return t.run_child(t.child("unpooled").env("UROX_POOL_KEEP", "0")).map(drop);
    }
    for bytes in [100, 3 * MIB] {
        let block = t.block(MemoryKind::Device, bytes)?;
        let address = block.address;
        let found = t.probe.inner().locate(t.device.id(), address)?.expect("the driver knows it");
        assert_eq!((found.base, found.bytes), (address, bytes));
        drop(block);
        assert_eq!(t.probe.live_of(Native::Allocation), tokens(t));
    }
    Ok(())
}

fn settings_are_followed_or_named(t: &Fixture) -> Outcome {
    t.need(Capabilities::VIRTUAL_MEMORY)?;
    if t.role().is_none() {
        let settings = [("UROX_POOL_PAGE_SIZE", " 4 mb"), ("UROX_POOL_PAGES", "3"), ("UROX_POOL_KEEP", "lots")];
        let said = t.run_child(t.child("tuned").envs(settings).env("UROX_LOG", "warn"))?.stderr;
        assert_eq!(String::from_utf8_lossy(&said).matches("UROX_POOL_KEEP=\"lots\" is ignored").count(), 1);
        return Ok(());
    }
    assert_eq!((t.context.default_pool(&t.device)?.usage()?.reserved, t.probe.live_of(Native::Pages)), (12 * MIB, 3));
    let before = t.probe.calls();
    let _block = t.block(MemoryKind::Device, 11 * MIB)?;
    assert_eq!(t.probe.calls().since(&before).made(), []);
    Ok(())
}

fn hints_end_with_their_block(t: &Fixture) -> Outcome {
    t.need(Capabilities::SHARED_MEMORY | Capabilities::CONCURRENT_SHARED_ACCESS)?;
    let hints_on_free = |advice: &[_]| -> Result<u64> {
        let block = t.block(MemoryKind::Shared, MIB)?;
        t.context.advise(block.address + 4096, 4096, advice)?;
        let before = t.probe.calls();
        drop(block);
        Ok(t.probe.calls().since(&before).of(Call::Advise))
    };
    assert!(hints_on_free(&[urox_common::driver::Advice::ReadMostly(true)])? > 0);
    assert_eq!(hints_on_free(&[])?, 0);
    Ok(())
}

tests![
    a_block_freed_under_a_kernel_is_not_reused,
    a_warm_pair_needs_no_new_memory,
    a_large_block_takes_few_driver_calls,
    pointers_inside_a_block_find_it,
    the_vendors_own_memory_is_found_and_freed,
    another_contexts_block_is_found_and_freed,
    bad_requests_are_refused,
    running_out_empties_the_cache_of_every_context,
    threads_never_get_each_others_blocks,
    keeping_nothing_makes_every_block_the_drivers_own,
    settings_are_followed_or_named,
    hints_end_with_their_block,
];
