//! Single questions: of streams, events, captures, memory and launches.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::Sheet;
use crate::card::{BLOCK_BYTES, Card, GLOBAL, GRANULE, RELAXED, Status};

pub fn ask(card: &Card, sheet: &mut Sheet) {
    for group in [busy_streams, memory, pages, launches, events, captures] {
        group(card, sheet);
        cu!(cuCtxSynchronize()).must();
    }
}

fn busy_streams(card: &Card, sheet: &mut Sheet) {
    let ordinary = vec![7_u8; BLOCK_BYTES].leak().as_mut_ptr() as usize;
    for (what, to, from, bytes) in [
        ("4 KiB from ordinary memory", card.on_device, ordinary, 4 << 10),
        ("8 MiB from ordinary memory", card.on_device, ordinary, BLOCK_BYTES),
        ("4 KiB to ordinary memory", ordinary, card.on_device, 4 << 10),
        ("8 MiB to pinned memory", card.pinned, card.on_device, BLOCK_BYTES),
        ("4 KiB within pinned memory", card.pinned, card.pinned + GRANULE, 4 << 10),
    ] {
        card.hold(card.stream);
        let copy = || cu!(cuMemcpyAsync(to, from, bytes, card.stream));
        card.ask_if_waits(sheet, &format!("a copy of {what}, on a busy stream"), copy);
    }

    let (source, mut arrived) = (AtomicUsize::new(1), 0_usize);
    card.hold(card.stream);
    cu!(cuMemcpyAsync(card.on_device, source.as_ptr(), 8, card.stream)).must();
    source.store(2, SeqCst);
    card.release();
    cu!(cuMemcpyAsync(&raw mut arrived, card.on_device, 8, card.stream)).must();
    sheet.answer("a small copy reads ordinary memory", if arrived == 1 { "in the call" } else { "in stream order" });

    for count in [500, 2000] {
        card.hold(card.stream);
        let launch_all = || (1..count).fold(card.launch(card.stream), |_, _| card.launch(card.stream));
        card.ask_if_waits(sheet, &format!("a row of {count} launches, on a busy stream"), launch_all);
    }
    for (flags, kind) in [(0, "blocking"), (1, "non-blocking")] {
        card.hold(make!(cuStreamCreate(flags)));
        card.launch(0).must();
        card.ask_if_waits(sheet, &format!("the default stream, beside a busy {kind} one"), || {
            cu!(cuStreamSynchronize(0))
        });
    }
    let doomed = make!(cuStreamCreate(1));
    card.hold(doomed);
    card.ask_if_waits(sheet, "destroying a busy stream", || cu!(cuStreamDestroy_v2(doomed)));
}

fn elapsed(from: usize, to: usize) -> Status {
    let mut milliseconds = 0_f32;
    cu!(cuEventElapsedTime(&raw mut milliseconds, from, to))
}

fn events(card: &Card, sheet: &mut Sheet) {
    let (unrecorded, untimed, done) = (make!(cuEventCreate(0)), make!(cuEventCreate(2)), card.event_on(card.stream));
    cu!(cuEventRecord(untimed, card.stream)).must();
    cu!(cuStreamSynchronize(card.stream)).must();
    sheet.answer("a query of an event that was never recorded", cu!(cuEventQuery(unrecorded)));
    sheet.answer("the time to an event that was never recorded", elapsed(done, unrecorded));
    sheet.answer("the time to an event without timing", elapsed(done, untimed));
    card.hold(card.stream);
    let pending = card.event_on(card.stream);
    sheet.answer("a query of a pending event", cu!(cuEventQuery(pending)));
    sheet.answer("the time to a pending event", elapsed(done, pending));
    card.release();

    // A second context stands in for a second device's.
    let second = make!(cuCtxCreate_v2(0, 0));
    let foreign = make!(cuStreamCreate(1));
    sheet.answer("a record on another context's stream", cu!(cuEventRecord(done, foreign)));
    sheet.answer("a wait for another context's event", cu!(cuStreamWaitEvent(foreign, done, 0)));
    sheet.answer("a launch on another context's stream", card.launch(foreign));
    sheet.answer("a launch while another context is current", card.launch(card.stream));
    sheet.answer("the time to another context's event", elapsed(done, finished(card.event_on(foreign))));
    sheet.answer("disabling peer access that was not enabled", cu!(cuCtxDisablePeerAccess(card.context)));
    cu!(cuCtxDestroy_v2(second)).must();
    cu!(cuCtxSetCurrent(card.context)).must();
}

fn finished(event: usize) -> usize {
    cu!(cuEventSynchronize(event)).must();
    event
}

fn captures(card: &Card, sheet: &mut Sheet) {
    let (stream, outside) = (card.stream, finished(card.event_on(card.other)));
    let (executable, ordinary) = (make!(cuGraphInstantiateWithFlags(card.graph(), 0)), [0_u8; 16]);
    let fork = || {
        let side = make!(cuStreamCreate(1));
        cu!(cuStreamWaitEvent(side, card.event_on(stream), 0)).must();
        card.launch(side).must();
        side
    };
    let (memory, context, earlier) = (card.on_device, card.context, finished(card.event_on(stream)));
    let cases: [(&str, &dyn Fn() -> Status); 14] = [
        ("a query of the stream", &|| cu!(cuStreamQuery(stream))),
        ("a wait for the stream", &|| cu!(cuStreamSynchronize(stream))),
        ("a launch after a query", &|| (cu!(cuStreamQuery(stream)), card.launch(stream)).1),
        ("a query of its event", &|| cu!(cuEventQuery(card.event_on(stream)))),
        ("a query of an earlier event", &|| cu!(cuEventQuery(earlier))),
        ("a wait for an earlier event", &|| cu!(cuStreamWaitEvent(stream, earlier, 0))),
        ("a wait for an event outside", &|| cu!(cuStreamWaitEvent(stream, outside, 0))),
        ("a second beginning", &|| cu!(cuStreamBeginCapture_v2(stream, RELAXED))),
        ("a launch of a graph", &|| cu!(cuGraphLaunch(executable, stream))),
        ("a copy from ordinary memory", &|| cu!(cuMemcpyAsync(memory, ordinary.as_ptr(), 16, stream))),
        ("a copy between contexts", &|| cu!(cuMemcpyPeerAsync(memory, context, memory + 16, context, 16, stream))),
        ("a launch on the default stream", &|| card.launch(0)),
        ("a fork that is not joined", &|| card.launch(fork())),
        ("a fork that is joined", &|| cu!(cuStreamWaitEvent(stream, card.event_on(fork()), 0))),
    ];
    for (what, call) in cases {
        let (status, end) = card.capturing(stream, RELAXED, call);
        sheet.answer(&format!("in a relaxed capture, {what}"), format!("{status}, then {end}"));
    }

    let (event, _) = card.capturing(stream, RELAXED, || card.event_on(stream));
    sheet.answer("a query of an event of an ended capture", cu!(cuEventQuery(event)));
    sheet.answer("a wait for an event of an ended capture", cu!(cuStreamWaitEvent(card.other, event, 0)));
    let (status, end) = card.capturing(make!(cuStreamCreate(0)), RELAXED, || card.launch(0));
    sheet.answer("the default stream, while a blocking one is captured", format!("{status}, then {end}"));
    sheet.answer("a capture of the default stream", cu!(cuStreamBeginCapture_v2(1, RELAXED)));
    let end = |stream: usize| {
        let mut graph = 0_usize;
        cu!(cuStreamEndCapture(stream, &raw mut graph))
    };
    sheet.answer("an end with no capture", end(stream));
    for (mode, name) in [(RELAXED, "relaxed"), (GLOBAL, "global")] {
        let stream = make!(cuStreamCreate(1));
        let (status, own) = card.capturing(stream, mode, || card.elsewhere(|| end(stream)));
        sheet.answer(&format!("an end of a {name} capture on another thread"), format!("{status}, then {own}"));
    }
}

/// What the driver says of an address. The start of its range is given from `base`.
fn attributes(base: usize, offset: usize) -> String {
    const TYPE_MANAGED_START_SIZE: [u32; 4] = [2, 8, 11, 12];
    let mut answers = [0_usize; 4];
    let slots = answers.each_mut().map(std::ptr::from_mut);
    let status = cu!(cuPointerGetAttributes(4, TYPE_MANAGED_START_SIZE.as_ptr(), slots.as_ptr(), base + offset));
    match (status.1, answers) {
        (0, [0, ..] | [.., 0]) => "unknown".into(),
        (0, [kind, managed, start, bytes]) => {
            format!("type {kind}, managed {managed}, {bytes} bytes from {}", start.wrapping_sub(base))
        }
        _ => status.to_string(),
    }
}

fn memory(card: &Card, sheet: &mut Sheet) {
    let (stream, mut spare) = (card.stream, [0_usize; 8]);
    let ordinary = (vec![1_u8; 16 << 10].leak().as_mut_ptr() as usize).next_multiple_of(4096);
    let managed = make!(cuMemAllocManaged(GRANULE, 1));
    for (kind, base) in
        [("device", card.on_device), ("pinned", card.pinned), ("managed", managed), ("ordinary", ordinary)]
    {
        sheet.answer(&format!("an address in {kind} memory"), attributes(base, 100));
    }
    sheet.answer("an allocation of nothing", cu!(cuMemAlloc_v2(spare.as_mut_ptr(), 0)));
    sheet.answer("an allocation of a PiB", cu!(cuMemAlloc_v2(spare.as_mut_ptr(), 1_usize << 50)));
    sheet.answer("a free inside an allocation", cu!(cuMemFree_v2(card.on_device + 256)));
    sheet.answer("a misaligned memset", cu!(cuMemsetD32Async(card.on_device + 2, 0, 4, stream)));
    sheet.answer("a prefetch of device memory", cu!(cuMemPrefetchAsync(card.on_device, 16, 0, stream)));
    sheet.answer("advice on device memory", cu!(cuMemAdvise(card.on_device, 16, 1, 0)));
    sheet.answer("unregistering ordinary memory", cu!(cuMemHostUnregister(ordinary)));
    cu!(cuMemHostRegister_v2(ordinary, 8192, 3)).must();
    sheet.answer("an address in registered memory", attributes(ordinary, 100));
    sheet.answer("registering a part again", cu!(cuMemHostRegister_v2(ordinary + 4096, 4096, 3)));
    sheet.answer("registering pinned memory", cu!(cuMemHostRegister_v2(card.pinned, 4096, 3)));
    sheet.answer("an IPC handle of managed memory", cu!(cuIpcGetMemHandle(spare.as_mut_ptr(), managed)));
}

fn pages(card: &Card, sheet: &mut Sheet) {
    let (base, mut token) = (make!(cuMemAddressReserve(4 * GRANULE, 0, 0, 0)), [0_usize; 8]);
    sheet.answer(
        "mapping a part of some pages",
        cu!(cuMemMap(base + 3 * GRANULE, GRANULE, 0, card.pages(2 * GRANULE), 0)),
    );
    card.map(base);
    card.map(base + GRANULE);
    sheet.answer("mapping over a mapping", cu!(cuMemMap(base, GRANULE, 0, card.pages(GRANULE), 0)));
    sheet.answer("access to more than is mapped", card.grant(base, 3 * GRANULE));
    sheet.answer("access to two mappings at once", card.grant(base, 2 * GRANULE));
    sheet.answer("an address in a second mapping", attributes(base, GRANULE + 100));
    sheet.answer("an address that is only reserved", attributes(base, 2 * GRANULE));
    sheet.answer("a memset across two mappings", cu!(cuMemsetD8Async(base + 16, 0, GRANULE, card.stream)));
    sheet.answer("a copy across two mappings", cu!(cuMemcpyAsync(base + 16, card.pinned, GRANULE, card.stream)));
    sheet.answer("an IPC handle of mapped pages", cu!(cuIpcGetMemHandle(token.as_mut_ptr(), base)));
    cu!(cuStreamSynchronize(card.stream)).must();
    sheet.answer("unmapping two mappings at once", cu!(cuMemUnmap(base, 2 * GRANULE)));
}

fn launches(card: &Card, sheet: &mut Sheet) {
    let launch = |grid: [u32; 2], block: [u32; 2], shared: u32| {
        cu!(cuLaunchKernel(card.nothing, grid[0], grid[1], 1, block[0], block[1], 1, shared, card.stream))
    };
    sheet.answer("a launch of no blocks", launch([0, 1], [1, 1], 0));
    sheet.answer("a launch of 65,536 rows of blocks", launch([1, 65_536], [1, 1], 0));
    sheet.answer("a launch of 2,048 threads a block", launch([1, 1], [1024, 2], 0));
    sheet.answer("a launch with 64 KiB of shared memory", launch([1, 1], [1, 1], 64 << 10));
    sheet.answer("allowing 1 MiB of shared memory", cu!(cuFuncSetAttribute(card.nothing, 8, 1 << 20)));
    cu!(cuFuncSetAttribute(card.nothing, 8, 64 << 10)).must();
    sheet.answer("a launch with 64 KiB of shared memory, once allowed", launch([1, 1], [1, 1], 64 << 10));

    let mut found = 0_usize;
    for (what, name) in [("an unknown name", c"absent"), ("an empty name", c""), ("a variable's name", c"table")] {
        sheet.answer(
            &format!("a kernel by {what}"),
            cu!(cuModuleGetFunction(&raw mut found, card.module, name.as_ptr())),
        );
    }
    for (what, ptx) in [
        ("a syntax error", c".version 8.0\n.target sm_50\n.address_size 64\nnonsense"),
        ("a future version", c".version 99.0\n.target sm_50\n.address_size 64\n"),
    ] {
        sheet.answer(&format!("PTX with {what}"), cu!(cuModuleLoadData(&raw mut found, ptx.as_ptr())));
    }
}
