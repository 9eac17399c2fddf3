//! Memory that several addresses, devices or processes reach.

use urox_common::driver::{Capabilities, MemoryKind, Protection};
use urox_common::{
    Allocation, Argument, ErrorKind, Kernel, PhysicalMemory, Pool, PoolOptions, Queue, QueueFlags, SubmitOptions,
};

use super::allocation::{MIB, assert_refused, fill, free};
use crate::fixture::{Block, SUITE};
use crate::probe::Call;
use crate::{Fixture, Outcome, skip};

fn physical_memory_keeps_its_contents_from_mapping_to_mapping(t: &Fixture) -> Outcome {
    t.need(Capabilities::VIRTUAL_MEMORY)?;
    let (context, granule) = (&t.context, t.context.granule(None)?);
    let base = context.reserve_addresses(0, 3 * granule)?;
    let new_piece = || PhysicalMemory::new(context, &t.device, granule, 0);
    let pieces = [new_piece()?, new_piece()?];
    let map = |slot: usize, piece| context.map(base + slot * granule, granule, piece, 0, Protection::ReadWrite);
    map(0, &pieces[0]).and_then(|()| map(1, &pieces[1]))?;
    t.write_at(base + granule - 4, &[1_u32, 2])?;
    // SAFETY: no later command touches these addresses until they are mapped again.
    unsafe { context.unmap(base, 2 * granule) }?;
    map(2, &pieces[0]).and_then(|()| map(1, &pieces[1]))?;
    drop(pieces);
    assert_eq!([t.read_at::<u32>(base + 3 * granule - 4, 1)?, t.read_at(base + granule, 1)?], [[1], [2]]);

    // SAFETY: no later command writes there.
    unsafe { context.protect(base + granule, granule, Protection::Read) }?;
    assert_eq!(context.protection(base + 2 * granule, 8)?, Protection::ReadWrite);
    assert_eq!(context.protection(base + granule, 2 * granule)?, Protection::Read);
    // SAFETY: no later command touches them.
    unsafe { context.unmap(base + granule, 2 * granule) }?;
    Ok(context.free_addresses(base, 3 * granule)?)
}

/// It also leaves a mapping and a reservation to the context's end.
fn misuse_of_virtual_memory_is_refused(t: &Fixture) -> Outcome {
    t.need(Capabilities::VIRTUAL_MEMORY)?;
    let (context, granule) = (&t.context, t.context.granule(Some(&t.device))?);
    assert_refused(PhysicalMemory::new(context, &t.device, granule - 1, 0), ErrorKind::InvalidSize, "granules");
    assert_refused(context.reserve_addresses(0, 0), ErrorKind::InvalidSize, "granules");
    let (base, piece) =
        (context.reserve_addresses(0, 3 * granule)?, PhysicalMemory::new(context, &t.device, 2 * granule, 0)?);
    let map = |address, offset| context.map(address, 2 * granule, &piece, offset, Protection::ReadWrite);
    assert_refused(map(base + 1, 0), ErrorKind::InvalidValue, "start of a granule");
    assert_refused(map(base, granule), ErrorKind::InvalidSize, "physical memory of");
    assert_refused(map(base + 2 * granule, 0), ErrorKind::InvalidValue, "not reserved");
    map(base, 0)?;
    assert_refused(map(base + granule, 0), ErrorKind::InvalidOperation, "already mapped");
    // SAFETY: it is refused.
    assert_refused(unsafe { context.unmap(base, granule) }, ErrorKind::InvalidValue, "not whole mappings");
    assert_refused(context.protection(base, 3 * granule), ErrorKind::InvalidValue, "not mapped");
    assert_refused(context.free_addresses(base, granule), ErrorKind::InvalidValue, "whole reservation");
    assert_refused(context.free_addresses(base, 3 * granule), ErrorKind::InvalidOperation, "still mapped");
    assert_refused(free(context, base), ErrorKind::InvalidMemory, "");
    Ok(())
}

fn a_peer_reaches_present_and_future_blocks(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    t.need(Capabilities::VIRTUAL_MEMORY)?;
    let context = t.two_device_context()?;
    let (owner, guest) = (&context.devices()[0], &context.devices()[1]);
    assert_refused(owner.set_peer_access(owner, true), ErrorKind::InvalidDevice, "its own peer");
    if !guest.peer_link(owner)?.access {
        return skip("a link between two devices");
    }
    let pool = Pool::with_mapped_pages(&context, PoolOptions::default())?;
    let allocate = |bytes| {
        let before = t.probe.calls();
        let block =
            context.allocate(owner, Allocation { pool: Some(&pool), ..Allocation::new(MemoryKind::Device, bytes) });
        block.map(|block| (block, t.probe.calls().since(&before).of(Call::Protect)))
    };
    let (present, small) = (allocate(2 * MIB)?, allocate(64)?);
    let before = t.probe.calls();
    guest.set_peer_access(owner, true).and_then(|()| guest.set_peer_access(owner, true))?;
    assert_eq!(t.probe.calls().since(&before).of(Call::Protect), 1);
    let future = allocate(2 * MIB)?;
    assert_eq!((present.1, future.1), (1, 2));

    let (iota, queue) =
        (Kernel::new(&t.build(&context, &SUITE)?, "iota")?, Queue::new(&context, guest, QueueFlags::empty())?);
    for (block, _) in [present, small, future] {
        t.launch(
            &queue,
            &iota,
            3,
            &[Argument::Pointer(block), Argument::Value(&7_u32.to_ne_bytes())],
            SubmitOptions::blocking(),
        )?;
        assert_eq!(t.read_at::<u32>(block, 3)?, [7, 8, 9]);
    }
    guest.set_peer_access(owner, false)?;
    assert_eq!(allocate(2 * MIB)?.1, 1);
    Ok(())
}

/// The child checks that the block holds fives, and turns its last word into a six.
fn share_with_child(t: &Fixture, make: impl FnOnce() -> Outcome<Block>) -> Outcome {
    if let Some(text) = t.role() {
        let digits = (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16));
        let address = t.context.import_memory(&t.device, &digits.collect::<Result<Vec<_>, _>>()?)?;
        let found = t.context.locate(address + 4)?.expect("it is imported");
        assert_eq!((found.kind, found.base), (MemoryKind::Device, address));
        assert!(t.read_at::<u32>(address, found.bytes / 4)? == vec![5; found.bytes / 4]);
        t.write_at(address + found.bytes - 4, &[6_u32])?;
        assert_refused(free(&t.context, address), ErrorKind::InvalidMemory, "");
        // SAFETY: no later command touches it.
        return Ok(unsafe { t.context.close_imported(address) }?);
    }
    let block = make()?;
    fill(t, &t.queue, block.address, block.bytes, 5).and_then(|()| t.queue.finish())?;
    let handle = t.context.export_memory(block.address)?;
    t.run_child(&mut t.child(&handle.as_bytes().map(|byte| format!("{byte:02x}")).concat()))?;
    assert_eq!(t.read_at::<u32>(block.address + block.bytes - 8, 2)?, [5, 6]);
    Ok(())
}

fn another_process_opens_a_small_block(t: &Fixture) -> Outcome {
    t.need(Capabilities::IPC)?;
    let _first_in_its_chunk = t.block_of(MemoryKind::Device, &[1_u32; 100])?;
    share_with_child(t, || Ok(t.block(MemoryKind::Device, 400)?))
}

fn another_process_opens_a_remapped_block(t: &Fixture) -> Outcome {
    t.need_pooling()?;
    t.need(Capabilities::VIRTUAL_MEMORY | Capabilities::EXPORTABLE_PAGES)?;
    let (pool, mut kept) = (Pool::with_mapped_pages(&t.context, PoolOptions::default())?, Vec::new());
    let block = |bytes| t.allocate(Allocation { pool: Some(&pool), ..Allocation::new(MemoryKind::Device, bytes) });
    share_with_child(t, || {
        kept = [2, 2, 2, 2, 1].map(|mib| block(mib * MIB).unwrap()).into();
        drop([kept.remove(2), kept.remove(0)]);
        let before = t.probe.calls();
        let block = block(5 * MIB - 400)?;
        let calls = t.probe.calls().since(&before);
        assert_eq!((calls.of(Call::Map), calls.of(Call::CreatePages)), (2, 0), "it starts mid-page, in moved pages");
        Ok(block)
    })
}

fn a_process_opens_its_own_handle_and_no_damaged_one(t: &Fixture) -> Outcome {
    t.need(Capabilities::IPC)?;
    let (block, host) = (t.block(MemoryKind::Device, 100)?, t.block(MemoryKind::Host, 100)?);
    assert_refused(t.context.export_memory(host.address), ErrorKind::InvalidMemory, "only device memory");
    let handle = t.context.export_memory(block.address)?;
    let mut bytes = *handle.as_bytes();
    assert_eq!(t.context.import_memory(&t.device, &bytes)?, block.address);
    // SAFETY: the block stays the exporter's.
    let close = || unsafe { t.context.close_imported(block.address) };
    close()?;
    assert_refused(close(), ErrorKind::InvalidMemory, "not imported");
    assert_refused(t.context.import_memory(&t.device, &bytes[1..]), ErrorKind::InvalidValue, "128 bytes, not 127");
    bytes[70] ^= 1;
    assert_refused(t.context.import_memory(&t.device, &bytes), ErrorKind::InvalidValue, "damaged");
    Ok(())
}

tests![
    physical_memory_keeps_its_contents_from_mapping_to_mapping,
    misuse_of_virtual_memory_is_refused,
    a_peer_reaches_present_and_future_blocks,
    another_process_opens_a_small_block,
    another_process_opens_a_remapped_block,
    a_process_opens_its_own_handle_and_no_damaged_one,
];
