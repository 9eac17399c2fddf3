//! Contexts over two devices.

use std::ops::Range;
use std::slice;

use urox_common::driver::{Address, Capabilities, DeviceId, MemoryKind, Protection};
use urox_common::{
    Access, Allocation, Argument, Buffer, BufferOptions, Context, ErrorKind, Event, Graph, Kernel, MapAccess,
    Operation, PhysicalMemory, Place, Placement, Platform, Program, Queue, QueueFlags, Region, Status, SubmitOptions,
    clock,
};

use crate::fixture::{Gate, SUITE};
use crate::probe::Call;
use crate::{Fixture, Outcome, skip};

const WORDS: usize = 1024;
const BYTES: usize = 4 * WORDS;

/// A context of two devices, with a queue on each and the suite's kernels on both.
struct Pair<'a> {
    t: &'a Fixture,
    context: Context,
    queues: [Queue; 2],
    program: Program,
}

impl<'a> Pair<'a> {
    fn new(t: &'a Fixture, flags: QueueFlags) -> Outcome<Self> {
        let context = t.two_device_context()?;
        let queue = |side: usize| Queue::new(&context, &context.devices()[side], flags);
        Ok(Self { t, queues: [queue(0)?, queue(1)?], program: t.build(&context, &SUITE)?, context })
    }

    fn buffer(&self, values: &[u32]) -> Outcome<Buffer> {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
        let mut options = BufferOptions::default();
        options.contents = Some(&bytes);
        Ok(Buffer::new(&self.context, bytes.len(), options)?)
    }

    /// Memory of one device, which the context frees.
    fn allocate(&self, side: usize, kind: MemoryKind, bytes: usize) -> Outcome<Address> {
        Ok(self.context.allocate(self.queues[side].device(), Allocation::new(kind, bytes))?)
    }

    /// Launches a kernel whose last parameter is `value`.
    fn launch(
        &self,
        side: usize,
        name: &str,
        items: usize,
        memory: &[Argument<'_>],
        value: u32,
        after: &[Event],
    ) -> Outcome<Event> {
        let (kernel, value) = (Kernel::new(&self.program, name)?, value.to_ne_bytes());
        let arguments = [memory, &[Argument::Value(&value)]].concat();
        Ok(self
            .t
            .launch(&self.queues[side], &kernel, items, &arguments, SubmitOptions::after(after))?
            .expect("an event"))
    }

    fn step(&self, side: usize, buffer: &Buffer, value: u32, after: &[Event]) -> Outcome<Event> {
        self.launch(side, "step", buffer.bytes() / 4, &[Argument::Buffer(buffer, Access::ReadWrite)], value, after)
    }

    fn submit(&self, side: usize, operation: Operation<'_>, after: &[Event]) -> Outcome<Event> {
        Ok(self.t.submit(&self.queues[side], &operation, SubmitOptions::after(after))?.expect("an event"))
    }

    fn read(&self, side: usize, from: Place<'_>, words: usize, after: &[Event]) -> Outcome<Vec<u32>> {
        let mut values = vec![0; words];
        let copy = Operation::Copy { to: Place::Address(values.as_mut_ptr() as Address), from, bytes: 4 * words };
        self.submit(side, copy, after)?.wait()?;
        Ok(values)
    }

    /// Keeps a device's queue busy until the gate is released.
    fn hold(&self, side: usize) -> Outcome<(Gate, Event)> {
        let (gate, kernel) = (Gate::new(self.t)?, Kernel::new(&self.program, "hold")?);
        let held = self.t.launch(
            &self.queues[side],
            &kernel,
            1,
            &[Argument::Pointer(gate.address())],
            SubmitOptions::after(&[]),
        )?;
        self.queues[side].flush()?;
        Ok((gate, held.expect("an event")))
    }
}

fn counting() -> Vec<u32> {
    (0..WORDS as u32).collect()
}

/// What the `step` kernel does.
fn step(words: &mut [u32], value: u32) {
    words.iter_mut().for_each(|word| *word = word.wrapping_mul(31).wrapping_add(value));
}

fn a_context_takes_only_its_own_devices(t: &Fixture) -> Outcome {
    let both = t.two_device_context()?;
    let [first, second] = both.devices() else { panic!("{} devices", both.devices().len()) };
    assert_eq!([first.id(), second.id()], [DeviceId(0), DeviceId(1)]);
    assert_ne!(first.info().uuid, second.info().uuid);
    let refusals = [
        Queue::new(&t.context, second, QueueFlags::empty()).err(),
        t.context.allocate(second, Allocation::new(MemoryKind::Device, 4)).err(),
        Program::from_source(&t.context, "")?.build(slice::from_ref(second), "").err(),
    ];
    assert_eq!(refusals.map(|refusal| refusal.map(|error| error.kind())), [Some(ErrorKind::InvalidDevice); 3]);
    Ok(())
}

fn nothing_is_created_on_an_unused_device(t: &Fixture) -> Outcome {
    // The fixture's own platform has used its first device.
    // SAFETY: whoever runs the suite vouches for the driver under the probe.
    let platform = unsafe { Platform::from_trusted_driver(Box::new(t.probe.clone())) }?;
    let Some(devices) = platform.devices().get(..2) else { return skip("a second device") };
    t.probe.take_devices_used();
    let context = Context::new(devices)?;
    // The second, since a careless default would be the first.
    let used = &context.devices()[1];
    let program = Program::from_source(&context, SUITE.source)?;
    program.build(slice::from_ref(used), "")?;
    let queue = Queue::new(&context, used, QueueFlags::PROFILING)?;
    let pair = Pair { t, queues: [queue.clone(), queue], program, context: context.clone() };

    let (buffer, mut expected) = (pair.buffer(&counting())?, counting());
    pair.step(1, &buffer, 7, &[])?.times()?;
    step(&mut expected, 7);
    for kind in [MemoryKind::Device, MemoryKind::Host] {
        let to = Place::Address(pair.allocate(1, kind, BYTES)?);
        pair.submit(1, Operation::Fill { to, pattern: &[1; 8], bytes: BYTES }, &[])?;
        pair.submit(1, Operation::Copy { to, from: Place::Buffer(&buffer, 0), bytes: BYTES }, &[])?;
        assert_eq!(pair.read(1, to, WORDS, &[])?, expected);
    }

    // These name no device.
    let mut options = BufferOptions::default();
    options.on_host = true;
    Buffer::new(&context, BYTES, options)?;
    let ordinary = expected.as_ptr() as Address;
    assert!(context.locate(ordinary)?.is_none());
    if used.has(Capabilities::HOST_REGISTRATION) {
        // SAFETY: the vector outlives its registration.
        unsafe { context.register_host(ordinary, BYTES) }.and_then(|()| context.unregister_host(ordinary))?;
    }
    if used.has(Capabilities::VIRTUAL_MEMORY) {
        let granule = context.granule(Some(used))?;
        context.free_addresses(context.reserve_addresses(0, granule)?, granule)?;
    }
    context.finish()?;
    drop((pair, buffer));
    assert_eq!(t.probe.take_devices_used(), [used.id()]);
    Ok(())
}

fn a_kernel_is_refused_where_it_was_not_built(t: &Fixture) -> Outcome {
    let context = t.two_device_context()?;
    let program = Program::from_source(&context, SUITE.source)?;
    program.build(&context.devices()[..1], "")?;
    let (kernel, queue) =
        (Kernel::new(&program, "nothing")?, Queue::new(&context, &context.devices()[1], QueueFlags::empty())?);
    assert_eq!(
        t.launch(&queue, &kernel, 1, &[], SubmitOptions::blocking()).err().map(|it| it.kind()),
        Some(ErrorKind::NotBuilt)
    );
    program.build(&context.devices()[1..], "")?;
    t.launch(&queue, &kernel, 1, &[], SubmitOptions::blocking())?;
    Ok(())
}

fn each_device_has_its_own_globals(t: &Fixture) -> Outcome {
    let pair = Pair::new(t, QueueFlags::empty())?;
    t.launch(&pair.queues[1], &Kernel::new(&pair.program, "double_table")?, 4, &[], SubmitOptions::blocking())?;
    for (side, expected) in [[10, 20, 30, 40], [20, 40, 60, 80]].into_iter().enumerate() {
        let (table, _) = pair.program.global(pair.queues[side].device(), "table")?;
        assert_eq!(pair.read(side, Place::Address(table), 4, &[])?, expected);
    }
    Ok(())
}

fn a_buffer_follows_its_commands(t: &Fixture) -> Outcome {
    for flags in [QueueFlags::empty(), QueueFlags::OUT_OF_ORDER] {
        let pair = Pair::new(t, flags)?;
        let (buffer, mut expected, mut last) = (pair.buffer(&counting())?, counting(), vec![]);
        for (value, side) in (1..).zip([1, 0, 0, 1, 0, 1, 1]) {
            last = vec![pair.step(side, &buffer, value, &last)?];
            step(&mut expected, value);
        }
        for side in [0, 1] {
            assert_eq!(pair.read(side, Place::Buffer(&buffer, 0), WORDS, &last)?, expected);
        }
    }
    Ok(())
}

fn a_buffer_that_is_only_read_moves_once(t: &Fixture) -> Outcome {
    let pair = Pair::new(t, QueueFlags::empty())?;
    let (input, outputs) = (pair.buffer(&counting())?, [pair.buffer(&[0; WORDS])?, pair.buffer(&[0; WORDS])?]);
    let mix = |side: usize| {
        let memory = [Argument::Buffer(&outputs[side], Access::ReadWrite), Argument::Buffer(&input, Access::Read)];
        pair.launch(side, "mix", WORDS, &memory, 0, &[])?.wait().map_err(crate::Stop::from)
    };
    [0, 1].into_iter().try_for_each(mix)?;
    let before = t.probe.calls();
    [0, 1].into_iter().try_for_each(mix)?;
    assert_eq!(t.probe.calls().since(&before).of(Call::Enqueue), 2, "the two launches, and no copy");
    let expected: Vec<u32> = counting().iter().map(|word| word * 32).collect();
    assert_eq!(pair.read(0, Place::Buffer(&outputs[1], 0), WORDS, &[])?, expected);
    Ok(())
}

fn sub_buffers_written_on_different_devices_merge(t: &Fixture) -> Outcome {
    let pair = Pair::new(t, QueueFlags::empty())?;
    let (whole, mut expected) = (pair.buffer(&counting())?, counting());
    // Nothing orders the two writes, and the words around them stay as they were.
    let parts = [128..384, 384..896];
    let write = |side: usize| {
        let part = &parts[side];
        pair.step(side, &whole.sub_buffer(4 * part.start, 4 * part.len(), 0)?, 5 + side as u32, &[])
    };
    let written = [write(0)?, write(1)?];
    (5..).zip(parts.clone()).for_each(|(value, part)| step(&mut expected[part], value));
    for side in [1, 0] {
        assert_eq!(pair.read(side, Place::Buffer(&whole, 0), WORDS, &written)?, expected);
    }
    Ok(())
}

fn a_map_shows_what_the_other_device_wrote(t: &Fixture) -> Outcome {
    let pair = Pair::new(t, QueueFlags::empty())?;
    let (buffer, mut expected) = (pair.buffer(&counting())?, counting());
    let written = [pair.step(0, &buffer, 3, &[])?];
    step(&mut expected, 3);

    let order = SubmitOptions { blocking: true, ..SubmitOptions::after(&written) };
    let (host, _) = pair.queues[1].map(&buffer, MapAccess::ReadWrite, 40, 80, order)?;
    // SAFETY: the map has ended, and holds these twenty words until the unmap.
    let words = unsafe { slice::from_raw_parts_mut(host as *mut u32, 20) };
    assert_eq!(words, &expected[10..30]);
    words.fill(99);
    expected[10..30].fill(99);
    let unmapped = pair.queues[0].unmap(&buffer, host, SubmitOptions::after(&[]))?.expect("an event");
    assert_eq!(pair.read(1, Place::Buffer(&buffer, 0), WORDS, &[unmapped])?, expected);
    Ok(())
}

/// Each command waits only for the earlier ones whose words it shares.
fn random_commands_on_parts_of_a_buffer_match_a_model(t: &Fixture) -> Outcome {
    const UNIT: usize = 64;
    let (pair, mut random) = (Pair::new(t, QueueFlags::OUT_OF_ORDER)?, t.random());
    let (buffer, mut model) = (pair.buffer(&counting())?, counting());
    let mut issued: Vec<(Range<usize>, Event)> = Vec::new();
    for value in 1..=150_u32 {
        let (side, first) = (random.below(2), random.below(WORDS / UNIT));
        let part = first * UNIT..(first + 1 + random.below(4)).min(WORDS / UNIT) * UNIT;
        let overlapping = issued.iter().filter(|(earlier, _)| earlier.start < part.end && part.start < earlier.end);
        let after: Vec<Event> = overlapping.map(|(_, event)| event.clone()).collect();
        let (to, bytes) = (Place::Buffer(&buffer, 4 * part.start), 4 * part.len());
        let event = match random.below(6) {
            0 => {
                assert_eq!(pair.read(side, to, part.len(), &after)?, model[part], "at command {value}");
                continue;
            }
            1 => {
                model[part.clone()].fill(value);
                pair.submit(side, Operation::Fill { to, pattern: &value.to_ne_bytes(), bytes }, &after)?
            }
            _ => {
                step(&mut model[part.clone()], value);
                pair.step(side, &buffer.sub_buffer(4 * part.start, bytes, 0)?, value, &after)?
            }
        };
        issued.push((part, event));
    }
    let all: Vec<Event> = issued.into_iter().map(|(_, event)| event).collect();
    assert_eq!(pair.read(0, Place::Buffer(&buffer, 0), WORDS, &all)?, model);
    Ok(())
}

fn either_device_copies_between_the_two(t: &Fixture) -> Outcome {
    let pair = Pair::new(t, QueueFlags::empty())?;
    for bytes in [BYTES, 8 << 20] {
        let blocks = [pair.allocate(0, MemoryKind::Device, bytes)?, pair.allocate(1, MemoryKind::Device, bytes)?];
        for (value, (from, to, copier)) in (1..).zip([(0, 1, 0), (0, 1, 1), (1, 0, 0), (1, 0, 1)]) {
            let (source, target) = (Place::Address(blocks[from]), Place::Address(blocks[to]));
            let filled = pair.submit(from, Operation::Fill { to: source, pattern: &[value], bytes }, &[])?;
            let copied = pair.submit(copier, Operation::Copy { to: target, from: source, bytes }, &[filled])?;
            let got = pair.read(to, target, bytes / 4, &[copied])?;
            assert!(got == vec![u32::from_ne_bytes([value; 4]); bytes / 4], "{bytes} bytes, case {value}");
        }
    }
    Ok(())
}

/// Has `copy` move a box, and then a row, from a block on one side to a block on the other.
fn check_copies_across(
    pair: &Pair<'_>,
    blocks: [Address; 2],
    copy: impl Fn(usize, Operation<'_>) -> Outcome,
) -> Outcome {
    for (from, to, copier) in [(0, 1, 0), (0, 1, 1), (1, 0, 0), (1, 0, 1)] {
        let (source, target) = (Place::Address(blocks[from]), Place::Address(blocks[to]));
        pair.launch(from, "iota", WORDS, &[Argument::Pointer(blocks[from])], 0, &[])?.wait()?;
        pair.submit(to, Operation::Fill { to: target, pattern: &[0], bytes: BYTES }, &[])?.wait()?;
        let region = |base, origin, row_pitch| Region { base, origin, row_pitch, slice_pitch: 4 * row_pitch };
        let (from_box, to_box) = (region(source, [8, 1, 0], 64), region(target, [4, 0, 1], 32));
        copy(copier, Operation::CopyRect { to: &to_box, from: &from_box, extent: [12, 2, 2] })?;
        copy(copier, Operation::Copy { to: target, from: Place::Address(blocks[from] + 400), bytes: 8 })?;

        let mut expected = vec![0; WORDS];
        expected[..2].copy_from_slice(&[100, 101]);
        for (x, y, z) in (0..12).map(|word| (word % 3, word / 3 % 2, word / 6)) {
            expected[1 + x + 8 * y + 32 * (1 + z)] = (2 + x + 16 * (1 + y) + 64 * z) as u32;
        }
        assert_eq!(pair.read(to, target, WORDS, &[])?, expected, "from {from}, copied by {copier}");
    }
    Ok(())
}

impl Pair<'_> {
    fn run(&self, side: usize, operation: Operation<'_>) -> Outcome {
        Ok(self.submit(side, operation, &[])?.wait()?)
    }

    /// Runs an operation as the only command of a graph.
    fn replay(&self, side: usize, operation: Operation<'_>) -> Outcome {
        let graph = Graph::new(&self.context, self.queues[side].device(), true)?;
        // SAFETY: the test's memory outlives the graph's only run.
        unsafe { graph.add(&operation, Placement::default()) }?;
        Ok(self.queues[side].run_graph(&graph.instantiate()?, SubmitOptions::blocking()).map(drop)?)
    }
}

fn boxes_and_recorded_copies_cross_between_the_two(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    t.need(Capabilities::SHARED_MEMORY)?;
    let pair = Pair::new(t, QueueFlags::empty())?;
    for (kind, bytes) in [(MemoryKind::Device, BYTES), (MemoryKind::Device, 8 << 20), (MemoryKind::Shared, BYTES)] {
        let blocks = [pair.allocate(0, kind, bytes)?, pair.allocate(1, MemoryKind::Device, bytes)?];
        check_copies_across(&pair, blocks, |side, copy| pair.run(side, copy))?;
        check_copies_across(&pair, blocks, |side, copy| pair.replay(side, copy))?;
    }
    Ok(())
}

fn copies_cross_between_the_mapped_pages_of_the_two(t: &Fixture) -> Outcome {
    t.need(Capabilities::VIRTUAL_MEMORY)?;
    let pair = Pair::new(t, QueueFlags::empty())?;
    // The context's end undoes each mapping.
    let map = |side: usize| {
        let (context, device) = (&pair.context, pair.queues[side].device());
        let granule = context.granule(Some(device))?;
        let (address, pages) =
            (context.reserve_addresses(0, granule)?, PhysicalMemory::new(context, device, granule, 0)?);
        context.map(address, granule, &pages, 0, Protection::ReadWrite).map(|()| address)
    };
    check_copies_across(&pair, [map(0)?, map(1)?], |side, copy| pair.run(side, copy))
}

fn a_kernel_reaches_a_peers_present_and_future_memory(t: &Fixture) -> Outcome {
    let pair = Pair::new(t, QueueFlags::empty())?;
    let (device, peer) = (pair.queues[0].device(), pair.queues[1].device());
    assert!(!device.peer_link(device)?.access);
    if !device.peer_link(peer)?.access {
        return skip("peer access");
    }
    let allocate = || [BYTES, 8 << 20].map(|bytes| pair.allocate(1, MemoryKind::Device, bytes));
    let present = allocate();
    device.set_peer_access(peer, true).and_then(|()| device.set_peer_access(peer, true))?;
    for block in present.into_iter().chain(allocate()) {
        let block = block?;
        assert_eq!(pair.context.locate(block + 1)?.map(|found| found.device.id()), Some(peer.id()));
        let written = pair.launch(0, "iota", WORDS, &[Argument::Pointer(block)], 0, &[])?;
        assert_eq!(pair.read(1, Place::Address(block), WORDS, &[written])?, counting());
    }
    Ok(device.set_peer_access(peer, false).and_then(|()| device.set_peer_access(peer, false))?)
}

fn a_command_waits_for_an_event_of_the_other_device(t: &Fixture) -> Outcome {
    let pair = Pair::new(t, QueueFlags::empty())?;
    let host = pair.allocate(0, MemoryKind::Host, BYTES)?;
    let memory = [Argument::Pointer(host)];
    for (first, second) in [(0, 1), (1, 0)] {
        // Loading a kernel may wait for the device, so each runs once before the hold.
        pair.launch(second, "step", WORDS, &memory, 0, &[pair.launch(first, "iota", WORDS, &memory, 1, &[])?])?
            .wait()?;
        let (gate, _) = pair.hold(first)?;
        let written = pair.launch(first, "iota", WORDS, &memory, 0, &[])?;
        let barrier = pair.queues[second].barrier(SubmitOptions::after(&[written]))?.expect("an event");
        let stepped = pair.launch(second, "step", WORDS, &memory, 9, &[])?;
        gate.wait_until_running();
        assert!(barrier.status()? != Status::Complete && stepped.status()? != Status::Complete);
        gate.release();
        let mut expected = counting();
        step(&mut expected, 9);
        assert_eq!(pair.read(first, Place::Address(host), WORDS, &[stepped])?, expected);
    }
    Ok(())
}

fn one_device_runs_while_the_other_is_busy(t: &Fixture) -> Outcome {
    let pair = Pair::new(t, QueueFlags::empty())?;
    let buffer = pair.buffer(&counting())?;
    pair.step(1, &buffer, 1, &[])?.wait()?;
    let (gate, held) = pair.hold(0)?;
    pair.step(1, &buffer, 2, &[])?.wait()?;
    assert_ne!(held.status()?, Status::Complete);
    gate.release();
    pair.context.finish()?;
    assert_eq!(held.status()?, Status::Complete);
    Ok(())
}

fn both_devices_give_times_on_the_hosts_clock(t: &Fixture) -> Outcome {
    /// A time base is read after a wait, so it is late by however long that thread took to wake.
    const SLACK: u64 = 100_000_000;
    let pair = Pair::new(t, QueueFlags::PROFILING)?;
    let (buffer, mut last) = (pair.buffer(&counting())?, vec![]);
    for side in [0, 1, 0] {
        let before = clock::now();
        last = vec![pair.step(side, &buffer, 1, &last)?];
        let (times, after) = (last[0].times()?, clock::now());
        let in_order = [before, times.queued, times.submitted, times.started, times.ended, after + SLACK];
        assert!(in_order.is_sorted(), "device {side}: {in_order:?}");
    }
    Ok(())
}

tests![
    a_context_takes_only_its_own_devices,
    nothing_is_created_on_an_unused_device,
    a_kernel_is_refused_where_it_was_not_built,
    each_device_has_its_own_globals,
    a_buffer_follows_its_commands,
    a_buffer_that_is_only_read_moves_once,
    sub_buffers_written_on_different_devices_merge,
    a_map_shows_what_the_other_device_wrote,
    random_commands_on_parts_of_a_buffer_match_a_model,
    either_device_copies_between_the_two,
    boxes_and_recorded_copies_cross_between_the_two,
    copies_cross_between_the_mapped_pages_of_the_two,
    a_kernel_reaches_a_peers_present_and_future_memory,
    a_command_waits_for_an_event_of_the_other_device,
    one_device_runs_while_the_other_is_busy,
    both_devices_give_times_on_the_hosts_clock,
];
