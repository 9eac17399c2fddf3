//! The adapter alone, without the core, where HIP needs more care than other drivers.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "each test owns what it names, and waits")]

use std::os::fd::AsFd;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use urox_common::driver::*;
use urox_common::{ErrorKind, Result};

static HIP: LazyLock<Box<dyn Driver>> = LazyLock::new(|| urox_hip::open().unwrap());
const FIRST: DeviceId = DeviceId(0);
const SECOND: DeviceId = DeviceId(1);

const SOURCE: &str = r#"
struct Pair { char tag; double weight; };
__device__ int bias = 5;
extern "C" __global__ void scale(char step, int *out, Pair pair) {
  __shared__ int fixed[8];
  extern __shared__ int dynamic[];
  fixed[threadIdx.x] = threadIdx.x * step;
  dynamic[threadIdx.x] = pair.tag * pair.weight;
  __syncthreads();
  out[blockIdx.x * 8 + threadIdx.x] = fixed[7 - threadIdx.x] + dynamic[7 - threadIdx.x] + bias;
}"#;

fn stream(device: DeviceId) -> RawStream {
    HIP.create_stream(device, Priority::Normal, false).unwrap()
}

fn run(stream: RawStream, command: Command<'_>) -> Result<()> {
    unsafe { HIP.enqueue(stream, &command).and_then(|()| HIP.synchronize_stream(stream)) }
}

/// Runs a command as the only node of a graph.
fn replay(stream: RawStream, command: Command<'_>) -> Result<()> {
    let graphs = HIP.graphs().unwrap();
    let graph = graphs.create_graph(stream.device)?;
    unsafe { graphs.add_node(graph, &[], &Node::Command(command)) }?;
    run(stream, Command::Graph(unsafe { graphs.instantiate(graph) }?))
}

fn read<T: Clone + Default>(stream: RawStream, from: Address, count: usize) -> Vec<T> {
    let mut values = vec![T::default(); count];
    run(stream, Command::Copy { to: values.as_mut_ptr() as usize, from, bytes: size_of_val(&*values) }).unwrap();
    values
}

fn fill(address: Address, pattern: &[u8], width: usize) -> Command<'_> {
    Command::Fill(Fill { address, pattern, width, rows: 1, pitch: width })
}

fn load(device: DeviceId, source: &str) -> RawModule {
    HIP.load_module(device, &HIP.compile(device, source, &[]).unwrap().binary, &[]).unwrap().module
}

fn launch<'a>(function: RawFunction, arguments: &'a [u8]) -> Launch<'a> {
    let (groups, group_size) = ([2, 1, 1], [8, 1, 1]);
    let parameters = unsafe { HIP.function_info(function) }.unwrap().parameters.unwrap().leak();
    Launch { function, groups, group_size, local_bytes: 32, arguments, parameters, cooperative: false, cluster: None }
}

fn scale_arguments(step: u8, out: Address) -> Vec<u8> {
    [u64::from(step), out as u64, 2, 50f64.to_bits()].map(u64::to_ne_bytes).concat()
}

#[test]
fn a_kernel_gets_its_arguments_local_memory_and_globals_on_each_device() {
    for (device, bias) in [(FIRST, 10u8), (SECOND, 20)] {
        let (module, stream) = (load(device, SOURCE), stream(device));
        let scale = unsafe { HIP.find_function(module, c"scale") }.unwrap().unwrap();
        let info = unsafe { HIP.function_info(scale) }.unwrap();
        let layout: Vec<_> = info.parameters.unwrap().iter().map(|it| (it.offset, it.bytes)).collect();
        assert_eq!((layout, info.static_local_bytes), (vec![(0, 1), (8, 8), (16, 16)], 32));

        let (global, bytes) = unsafe { HIP.find_global(module, c"bias") }.unwrap().unwrap();
        assert_eq!((read::<i32>(stream, global, 1), bytes), (vec![5], 4));
        run(stream, fill(global, &[bias, 0, 0, 0], 4)).unwrap();
        let out = HIP.allocate(device, MemoryKind::Device, 64).unwrap();
        for (submit, step) in [(run as fn(_, Command<'_>) -> _, 3), (replay, 4)] {
            submit(stream, Command::Launch(launch(scale, &scale_arguments(step, out)))).unwrap();
            let expected: Vec<_> = (0..16).map(|i| (7 - i % 8) * i32::from(step) + 100 + i32::from(bias)).collect();
            assert_eq!(read::<i32>(stream, out, 16), expected);
        }
        assert_eq!(unsafe { HIP.find_function(module, c"absent") }.unwrap(), None);
        assert_eq!(unsafe { HIP.find_global(module, c"absent") }.unwrap(), None);
        unsafe { HIP.unload_module(module) }.unwrap();
    }
}

#[test]
fn what_would_abort_or_wrap_is_refused() {
    let (stream, memory) = (stream(FIRST), HIP.allocate(FIRST, MemoryKind::Device, 64).unwrap());
    assert_eq!(run(stream, fill(memory + 2, &[1; 4], 8)).unwrap_err().kind(), ErrorKind::Unsupported);
    let scale = unsafe { HIP.find_function(load(FIRST, SOURCE), c"scale") }.unwrap().unwrap();
    let tall = Launch { groups: [1, 1 << 22, 1], group_size: [1, 1024, 1], ..launch(scale, &[]) };
    assert_eq!(run(stream, Command::Launch(tall)).unwrap_err().kind(), ErrorKind::InvalidRange);
}

#[test]
fn a_short_argument_block_is_not_over_read() {
    let source = r#"struct Wide { int words[900]; };
        extern "C" __global__ void sum(int *out, Wide wide) { *out = 1; for (int word : wide.words) *out += word != 0; }"#;
    let sum = unsafe { HIP.find_function(load(FIRST, source), c"sum") }.unwrap().unwrap();
    let (stream, out) = (stream(FIRST), HIP.allocate(FIRST, MemoryKind::Device, 4).unwrap());
    let memory = [&out.to_ne_bytes()[..], &[0xff; 3600]].concat();
    // One argument too few, and one that is too short.
    let given = [Parameter { offset: 0, bytes: 8 }, Parameter { offset: 8, bytes: 4 }];
    for (bytes, parameters, expected) in [(8, &given[..1], 1), (12, &given[..], 2)] {
        let launch = Launch { groups: [1; 3], group_size: [1; 3], parameters, ..launch(sum, &memory[..bytes]) };
        run(stream, Command::Launch(launch)).unwrap();
        assert_eq!(read::<i32>(stream, out, 1), [expected]);
    }
}

/// HIP sets the heap up at the first launch that needs it, and only then is it larger than 8 MiB here.
#[test]
fn a_graph_sets_up_the_heap() {
    let source = r#"extern "C" __global__ void take(void **out) { *out = malloc(64 << 20); }"#;
    let take = unsafe { HIP.find_function(load(FIRST, source), c"take") }.unwrap().unwrap();
    let (stream, out) = (stream(FIRST), HIP.allocate(FIRST, MemoryKind::Device, 8).unwrap());
    let arguments = out.to_ne_bytes();
    replay(stream, Command::Launch(Launch { groups: [1; 3], group_size: [1; 3], ..launch(take, &arguments) })).unwrap();
    assert_ne!(read::<usize>(stream, out, 1), [0]);
}

#[test]
fn a_reservation_grows_by_mappings_of_any_size() {
    let (space, stream) = (HIP.virtual_memory().unwrap(), stream(FIRST));
    let page = space.granule(FIRST).unwrap();
    let (base, mut used) = (space.reserve(FIRST, 0, 32 * page).unwrap(), 0);
    for bytes in [4, 1, 9, 2].map(|pages| pages * page) {
        unsafe { space.map(base + used, bytes, space.create_pages(FIRST, bytes).unwrap(), 0) }.unwrap();
        unsafe { space.protect(FIRST, base + used, bytes, Protection::ReadWrite) }.unwrap();
        run(stream, fill(base + used, &[7], bytes)).unwrap();
        used += bytes;
    }
    assert!(read::<u8>(stream, base, used) == vec![7; used]);
}

#[test]
#[ignore = "needs oneAPI in $UROX_TOOLS"]
fn a_relocatable_code_object_is_linked_as_it_loads() {
    let clang = std::path::Path::new(&std::env::var_os("UROX_TOOLS").unwrap()).join("oneapi-2025.3/bin/compiler/clang");
    let object_of = |source: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("k.cl"), source).unwrap();
        let flags = "--target=amdgcn-amd-amdhsa -mcpu=gfx90a -mcode-object-version=5 -nogpulib -c k.cl";
        assert!(
            std::process::Command::new(&clang).current_dir(&folder).args(flags.split(' ')).status().unwrap().success()
        );
        std::fs::read(folder.path().join("k.o")).unwrap()
    };
    let module =
        HIP.load_module(FIRST, &object_of("kernel void lone(global int *out) { *out = 1; }"), &[]).unwrap().module;
    let lone = unsafe { HIP.find_function(module, c"lone") }.unwrap().unwrap();
    assert_eq!(unsafe { HIP.function_info(lone) }.unwrap().parameters.unwrap(), [Parameter { offset: 0, bytes: 8 }]);

    let incomplete = object_of("int absent(); kernel void lone(global int *out) { *out = absent(); }");
    let error = HIP.load_module(FIRST, &incomplete, &[]).unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidBinary && error.message().contains("symbol"), "{error}");
}

#[test]
fn an_event_can_be_polled_while_another_thread_waits_for_it() {
    let (stream, address) = (stream(SECOND), HIP.allocate(SECOND, MemoryKind::Host, 4).unwrap());
    let (gate, event) = (unsafe { AtomicU32::from_ptr(address as _) }, HIP.create_event(SECOND, false).unwrap());
    gate.store(0, Ordering::SeqCst);
    unsafe { HIP.enqueue(stream, &Command::WaitValue { address, value: 1 }) }.unwrap();
    unsafe { HIP.record_event(event, stream) }.unwrap();
    let waiter = thread::spawn(move || unsafe { HIP.synchronize_event(event) });
    for _ in 0..20 {
        thread::sleep(std::time::Duration::from_millis(1));
        assert!(!unsafe { HIP.event_is_complete(event) }.unwrap());
    }
    gate.store(1, Ordering::SeqCst);
    waiter.join().unwrap().unwrap();
}

#[test]
fn commands_cross_from_one_mapping_into_the_next() {
    let (space, stream) = (HIP.virtual_memory().unwrap(), stream(FIRST));
    let page = space.granule(FIRST).unwrap();
    let base = space.reserve(FIRST, 0, 8 * page).unwrap();
    for index in 0..8 {
        unsafe { space.map(base + index * page, page, space.create_pages(FIRST, page).unwrap(), 0) }.unwrap();
    }
    unsafe { space.protect(FIRST, base, 8 * page, Protection::ReadWrite) }.unwrap();

    for submit in [run as fn(_, Command<'_>) -> _, replay] {
        let mut model = [1, 2, 3, 4].repeat(2 * page);
        submit(stream, fill(base, &[1, 2, 3, 4], 8 * page)).unwrap();
        let ramp: Vec<u8> = (0..3 * page).map(|i| (i % 251) as u8).collect();
        submit(stream, Command::Copy { to: base + 5, from: ramp.as_ptr() as usize, bytes: ramp.len() }).unwrap();
        model[5..][..ramp.len()].copy_from_slice(&ramp);
        submit(stream, Command::Copy { to: base + 4 * page - 7, from: base + 9, bytes: 2 * page }).unwrap();
        model.copy_within(9..9 + 2 * page, 4 * page - 7);

        let pitch = page / 4 + 3;
        let side = |address| Pitched { address, row_pitch: pitch, slice_pitch: 4 * pitch };
        let (to, from, extent) = (side(base + 5 * page + 1), side(base + 100), [pitch - 2, 3, 2]);
        submit(stream, Command::CopyRect(RectCopy { to, from, extent })).unwrap();
        for row in [0, 1, 2, 4, 5, 6].map(|row| row * pitch) {
            model.copy_within(100 + row..100 + row + extent[0], 5 * page + 1 + row);
        }
        assert!(read::<u8>(stream, base, 8 * page) == model);
    }
}

#[test]
fn a_second_unmap_is_refused() {
    let space = HIP.virtual_memory().unwrap();
    let page = space.granule(FIRST).unwrap();
    let base = space.reserve(FIRST, 0, page).unwrap();
    unsafe { space.map(base, page, space.create_pages(FIRST, page).unwrap(), 0) }.unwrap();
    let unmap = || unsafe { space.unmap(FIRST, base, page) }.map_err(|error| error.kind());
    assert_eq!([unmap(), unmap()], [Ok(()), Err(ErrorKind::InvalidValue)]);
}

#[test]
fn a_box_lands_at_its_offset_between_any_kinds_of_memory() {
    let stream = stream(FIRST);
    let mut ordinary = [[0u8; 256]; 2];
    let places = |ordinary: &mut [u8; 256]| {
        let kinds = [
            (FIRST, MemoryKind::Device),
            (SECOND, MemoryKind::Device),
            (FIRST, MemoryKind::Host),
            (FIRST, MemoryKind::Shared),
        ];
        let allocated = kinds.map(|(device, kind)| HIP.allocate(device, kind, 256).unwrap());
        [&allocated[..], &[ordinary.as_mut_ptr() as usize]].concat()
    };
    let [sources, targets] = ordinary.each_mut().map(places);
    let (ramp, zeros): (Vec<u8>, _) = ((0..=255).collect(), [0u8; 256]);
    let mut expected = zeros;
    for (x, y, z) in (0..20).map(|i| (i % 5, i / 5 % 2, i / 10)) {
        expected[9 + x + 8 * y + 24 * z] = (3 + x + 16 * y + 64 * z) as u8;
    }
    for (way, submit) in [("stream", run as fn(_, Command<'_>) -> _), ("graph", replay)] {
        for ((i, &source), (j, &target)) in
            sources.iter().enumerate().flat_map(|s| targets.iter().enumerate().map(move |t| (s, t)))
        {
            run(stream, Command::Copy { to: source, from: ramp.as_ptr() as usize, bytes: 256 }).unwrap();
            run(stream, Command::Copy { to: target, from: zeros.as_ptr() as usize, bytes: 256 }).unwrap();
            let from = Pitched { address: source + 3, row_pitch: 16, slice_pitch: 64 };
            let to = Pitched { address: target + 9, row_pitch: 8, slice_pitch: 24 };
            submit(stream, Command::CopyRect(RectCopy { to, from, extent: [5, 2, 2] })).unwrap();
            assert_eq!(read::<u8>(stream, target, 256), expected, "{way}: kind {i} to kind {j}");
        }
    }
}

/// Under HIP 7.2, about one such box in ten ended after its graph.
#[test]
fn a_graph_ends_only_after_its_box_from_another_device() {
    let (stream, there) = (stream(FIRST), HIP.allocate(SECOND, MemoryKind::Device, 64).unwrap());
    let (host, filler) = (HIP.allocate(FIRST, MemoryKind::Host, 64).unwrap(), self::stream(SECOND));
    let side = |address| Pitched { address, row_pitch: 16, slice_pitch: 64 };
    for value in 1..=200 {
        run(filler, fill(there, &[value], 64)).unwrap();
        replay(stream, Command::CopyRect(RectCopy { to: side(host), from: side(there), extent: [4, 2, 1] })).unwrap();
        assert_eq!(unsafe { ((host + 16) as *const u8).read_volatile() }, value);
    }
}

#[test]
fn each_kind_of_memory_is_located_from_within() {
    for kind in [MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared] {
        let base = HIP.allocate(SECOND, kind, 8192).unwrap();
        assert_eq!(
            HIP.locate(FIRST, base + 100).unwrap(),
            Some(AllocationInfo { kind, device: SECOND, base, bytes: 8192 })
        );
        unsafe { HIP.free(SECOND, kind, base) }.unwrap();
    }
    let ordinary = vec![0u8; 10_000];
    let base = ordinary.as_ptr() as usize;
    assert_eq!(HIP.locate(FIRST, base).unwrap(), None);
    unsafe { HIP.register_host(FIRST, base, 10_000) }.unwrap();
    let found = HIP.locate(FIRST, base + 5000).unwrap();
    assert_eq!(found, Some(AllocationInfo { kind: MemoryKind::Host, device: FIRST, base, bytes: 10_000 }));
    unsafe { HIP.unregister_host(FIRST, base) }.unwrap();
}

#[test]
fn exported_pages_show_the_same_bytes() {
    let (space, stream) = (HIP.virtual_memory().unwrap(), stream(FIRST));
    let page = space.granule(FIRST).unwrap();
    let pages = space.create_pages(FIRST, page).unwrap();
    let imported = space.import_pages(FIRST, unsafe { space.export_pages(pages) }.unwrap().as_fd(), page).unwrap();
    let [here, there] = [pages, imported].map(|pages| unsafe {
        let address = space.reserve(FIRST, 0, page).unwrap();
        space
            .map(address, page, pages, 0)
            .and_then(|()| space.protect(FIRST, address, page, Protection::ReadWrite))
            .unwrap();
        address
    });
    run(stream, fill(here, &[7], page)).unwrap();
    assert_eq!(read::<u8>(stream, there, page), vec![7; page]);
}

#[test]
fn programs_link_or_say_why_not() {
    let compile = |source| HIP.compile(FIRST, source, &["-rdc=true"]).unwrap().binary;
    let caller = compile(r#"__device__ int answer(); extern "C" __global__ void ask(int *out) { *out = answer(); }"#);
    let callee = compile("__device__ int answer() { return 42; }");
    let linked = HIP.link(FIRST, &[&caller, &callee], &[]).unwrap().binary;
    let ask =
        unsafe { HIP.find_function(HIP.load_module(FIRST, &linked, &[]).unwrap().module, c"ask") }.unwrap().unwrap();
    let (stream, out) = (stream(FIRST), HIP.allocate(FIRST, MemoryKind::Device, 4).unwrap());
    run(stream, Command::Launch(launch(ask, &out.to_ne_bytes()))).unwrap();
    assert_eq!(read::<i32>(stream, out, 1), [42]);
    for images in [&[&caller[..]][..], &[&caller[..caller.len() / 2]], &[&linked, &callee]] {
        assert_eq!(HIP.link(FIRST, images, &[]).unwrap_err().kind(), ErrorKind::LinkFailed);
    }
}

#[test]
fn the_ready_built_fill_kernels_load() {
    let module = HIP.load_module(SECOND, HIP.fill_kernels(SECOND).unwrap(), &[]).unwrap().module;
    assert_eq!(unsafe { HIP.function_names(module) }.unwrap(), ["urox_fill", "urox_fill_rows"]);
}

#[test]
fn a_failure_is_not_left_for_the_programs_own_hip_code() {
    LazyLock::force(&HIP);
    let loaded = |name: &std::ffi::CStr| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD) };
    let library = [c"libamdhip64.so.7", c"libamdhip64.so.6"].map(loaded).into_iter().find(|it| !it.is_null()).unwrap();
    let peek: extern "C" fn() -> i32 =
        unsafe { std::mem::transmute(libc::dlsym(library, c"hipPeekAtLastError".as_ptr())) };
    let refusal = HIP.allocate(FIRST, MemoryKind::Device, 1 << 50).unwrap_err();
    assert_eq!((refusal.kind(), peek()), (ErrorKind::OutOfDeviceMemory, 0));
}
