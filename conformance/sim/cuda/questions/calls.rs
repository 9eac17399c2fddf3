//! The same questions of each of many calls: does it need a context, wait, or spoil a capture?

use std::thread;
use std::time::Duration;

use urox_common::driver::DeviceId;
use urox_common::driver::gpu::PageProperties;

use crate::Sheet;
use crate::card::{Card, GLOBAL, GRANULE, PTX, RELAXED, Status, THREAD_LOCAL};

/// A call, by name: what makes the object that it takes, and the call itself.
type Call = (&'static str, fn(&Card) -> usize, fn(&Card, usize) -> Status);

/// Calls a function whose first parameter receives a result that nobody needs.
macro_rules! discard {
    ($name:ident($($argument:expr),*)) => {{
        let mut made = 0_usize;
        cu!($name(&raw mut made $(, $argument)*))
    }};
}

const PAGE: usize = 4096;

fn none(_: &Card) -> usize {
    0
}

fn host_page(_: &Card) -> usize {
    (vec![1_u8; 2 * PAGE].leak().as_mut_ptr() as usize).next_multiple_of(PAGE)
}

fn registered(card: &Card) -> usize {
    let page = host_page(card);
    cu!(cuMemHostRegister_v2(page, PAGE, 3)).must();
    page
}

fn finished_event(card: &Card) -> usize {
    let event = card.event_on(card.stream);
    cu!(cuEventSynchronize(event)).must();
    event
}

fn mapped(card: &Card) -> usize {
    let address = make!(cuMemAddressReserve(GRANULE, 0, 0, 0));
    card.map(address);
    address
}

fn granted(card: &Card) -> usize {
    let address = mapped(card);
    card.grant(address, GRANULE).must();
    address
}

fn executable(card: &Card) -> usize {
    make!(cuGraphInstantiateWithFlags(card.graph(), 0))
}

fn module(_: &Card) -> usize {
    make!(cuModuleLoadData(PTX.as_ptr()))
}

const CALLS: &[Call] = &[
    ("cuMemAlloc", none, |_, _| discard!(cuMemAlloc_v2(256))),
    ("cuMemAllocManaged", none, |_, _| discard!(cuMemAllocManaged(256, 1))),
    ("cuMemHostAlloc", none, |_, _| discard!(cuMemHostAlloc(256, 3))),
    ("cuMemFree", |_| make!(cuMemAlloc_v2(256)), |_, it| cu!(cuMemFree_v2(it))),
    ("cuMemFree of managed memory", |_| make!(cuMemAllocManaged(256, 1)), |_, it| cu!(cuMemFree_v2(it))),
    ("cuMemFreeAsync", |_| make!(cuMemAlloc_v2(256)), |card, it| cu!(cuMemFreeAsync(it, card.stream))),
    ("cuMemFreeHost", |_| make!(cuMemHostAlloc(256, 3)), |_, it| cu!(cuMemFreeHost(it))),
    ("cuMemHostRegister", host_page, |_, it| cu!(cuMemHostRegister_v2(it, PAGE, 3))),
    ("cuMemHostUnregister", registered, |_, it| cu!(cuMemHostUnregister(it))),
    ("cuMemGetInfo", host_page, |_, it| cu!(cuMemGetInfo_v2(it, it + 8))),
    ("cuMemCreate", none, |_, _| {
        let properties = PageProperties::private(DeviceId(0));
        discard!(cuMemCreate(GRANULE, &raw const properties, 0))
    }),
    ("cuMemSetAccess", mapped, |card, it| card.grant(it, GRANULE)),
    ("cuMemUnmap", granted, |_, it| cu!(cuMemUnmap(it, GRANULE))),
    ("cuMemsetD8Async", none, |card, _| cu!(cuMemsetD8Async(card.on_device, 0, 16, card.stream))),
    ("cuMemcpyAsync", none, |card, _| cu!(cuMemcpyAsync(card.on_device, card.pinned, 16, card.stream))),
    ("cuMemcpyAsync to ordinary memory", host_page, |card, it| cu!(cuMemcpyAsync(it, card.on_device, 16, card.stream))),
    ("cuModuleLoadData", none, |_, _| discard!(cuModuleLoadData(PTX.as_ptr()))),
    ("cuModuleGetFunction", module, |_, it| discard!(cuModuleGetFunction(it, c"add".as_ptr()))),
    ("cuModuleUnload", module, |_, it| cu!(cuModuleUnload(it))),
    ("cuLaunchKernel", none, |card, _| card.launch(card.stream)),
    ("cuStreamCreate", none, |_, _| discard!(cuStreamCreate(1))),
    ("cuStreamDestroy", |_| make!(cuStreamCreate(1)), |_, it| cu!(cuStreamDestroy_v2(it))),
    ("cuStreamQuery", none, |card, _| cu!(cuStreamQuery(card.stream))),
    ("cuStreamSynchronize", none, |card, _| cu!(cuStreamSynchronize(card.stream))),
    ("cuStreamIsCapturing", host_page, |card, it| cu!(cuStreamIsCapturing(card.other, it))),
    ("cuStreamWriteValue32", none, |card, _| cu!(cuStreamWriteValue32_v2(card.stream, card.pinned, 1, 0))),
    ("cuEventCreate", none, |_, _| discard!(cuEventCreate(0))),
    ("cuEventRecord", finished_event, |card, it| cu!(cuEventRecord(it, card.stream))),
    ("cuEventQuery", finished_event, |_, it| cu!(cuEventQuery(it))),
    ("cuEventSynchronize", finished_event, |_, it| cu!(cuEventSynchronize(it))),
    ("cuEventElapsedTime", finished_event, |_, it| discard!(cuEventElapsedTime(it, it))),
    ("cuGraphCreate", none, |_, _| discard!(cuGraphCreate(0))),
    ("cuGraphInstantiate", Card::graph, |_, it| discard!(cuGraphInstantiateWithFlags(it, 0))),
    ("cuGraphLaunch", executable, |card, it| cu!(cuGraphLaunch(it, card.stream))),
    ("cuGraphExecDestroy", executable, |_, it| cu!(cuGraphExecDestroy(it))),
    ("cuCtxSynchronize", none, |_, _| cu!(cuCtxSynchronize())),
];

/// Makes a call with the thread in a capture mode.
fn in_mode(mut mode: u32, call: impl FnOnce() -> Status) -> Status {
    cu!(cuThreadExchangeStreamCaptureMode(&raw mut mode)).must();
    let status = call();
    cu!(cuThreadExchangeStreamCaptureMode(&raw mut mode)).must();
    status
}

pub fn ask(card: &Card, sheet: &mut Sheet) {
    for &(name, prepare, call) in CALLS {
        let prepare = || (prepare(card), cu!(cuCtxSynchronize()).must()).0;
        // A first call may set things up, and wait for that reason alone.
        call(card, prepare()).must();

        let object = prepare();
        card.hold(card.other);
        card.ask_if_waits(sheet, &format!("{name}, beside a running kernel"), || call(card, object));

        let object = prepare();
        cu!(cuCtxSetCurrent(0)).must();
        sheet.answer(&format!("{name}, with no context"), call(card, object));
        cu!(cuCtxSetCurrent(card.context)).must();

        for (mode, mode_name) in [(GLOBAL, "global"), (RELAXED, "relaxed")] {
            let object = prepare();
            let (status, end) =
                card.capturing(card.other, GLOBAL, || card.elsewhere(|| in_mode(mode, || call(card, object))));
            sheet.answer(&format!("{name}, in {mode_name} mode beside a capture"), format!("{status}, then {end}"));
        }
    }
    capture_modes(card, sheet);
    launches_held_up(card, sheet);
}

fn capture_modes(card: &Card, sheet: &mut Sheet) {
    const MODES: [(u32, &str); 3] = [(GLOBAL, "global"), (THREAD_LOCAL, "thread-local"), (RELAXED, "relaxed")];
    for ((capture, capture_name), (caller, caller_name)) in MODES.into_iter().flat_map(|it| MODES.map(|and| (it, and)))
    {
        let allocate = || in_mode(caller, || discard!(cuMemAlloc_v2(256)));
        let (own, _) = card.capturing(card.other, capture, allocate);
        let (other, _) = card.capturing(card.other, capture, || card.elsewhere(allocate));
        let question = format!("an allocation in {caller_name} mode, during a {capture_name} capture");
        sheet.answer(&question, format!("{own} on its thread, {other} on another"));
    }
}

fn launches_held_up(card: &Card, sheet: &mut Sheet) {
    let asked =
        ["cuMemFree", "cuMemFreeHost", "cuMemHostUnregister", "cuModuleLoadData", "cuModuleUnload", "cuCtxSynchronize"];
    for &(name, prepare, call) in CALLS.iter().filter(|call| asked.contains(&call.0)) {
        let object = prepare(card);
        card.hold(card.other);
        thread::scope(|scope| {
            let (about_to_call, started) = std::sync::mpsc::channel();
            scope.spawn(move || card.enter(|| (about_to_call.send(()), call(card, object))));
            _ = started.recv();
            thread::sleep(Duration::from_millis(300));
            card.ask_if_waits(sheet, &format!("a launch, while another thread waits in {name}"), || {
                card.launch(card.stream)
            });
        });
    }
}
