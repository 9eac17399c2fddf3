//! A kernel cache that the release wrote still serves a compiler that has not changed.

#[path = "../examples/own_adapter/heap.rs"]
mod heap;

use std::ffi::CStr;
use std::path::Path;
use std::sync::Mutex;
use std::{env, fs};

use heap::Heap;
use urox::raw::driver::*;
use urox::{Adapter, Device, Result};

static COMPILED: Mutex<Vec<String>> = Mutex::new(Vec::new());
static LOADED: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// The heap, with a compiler that turns source into upper case.
#[derive(Default)]
struct Shouter(Heap);

macro_rules! forward {
    ($([$($safety:tt)?] $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $($($safety)? fn $name(&self, $($argument: $type),*) -> $result {
            $($safety)? { self.0.$name($($argument),*) }
        })*
    };
}

impl Devices for Shouter {
    forward! {
        [] platform_info() -> PlatformInfo;
        [] device_count() -> u32;
        [] device_info(device: DeviceId) -> Result<DeviceInfo>;
    }
}

impl Memory for Shouter {
    forward! {
        [] allocate(device: DeviceId, kind: MemoryKind, bytes: usize) -> Result<Address>;
        [unsafe] free(device: DeviceId, kind: MemoryKind, address: Address) -> Result<()>;
        [] memory_use(device: DeviceId) -> Result<MemoryUse>;
        [] locate(device: DeviceId, address: Address) -> Result<Option<AllocationInfo>>;
    }
}

impl Streams for Shouter {
    forward! {
        [] create_stream(device: DeviceId, priority: Priority, joins_default: bool) -> Result<RawStream>;
        [unsafe] destroy_stream(stream: RawStream) -> Result<()>;
        [unsafe] enqueue(stream: RawStream, command: &Command<'_>) -> Result<()>;
        [unsafe] wait_event(stream: RawStream, event: RawEvent) -> Result<()>;
        [unsafe] stream_is_idle(stream: RawStream) -> Result<bool>;
        [unsafe] synchronize_stream(stream: RawStream) -> Result<()>;
    }
}

impl Events for Shouter {
    forward! {
        [] create_event(device: DeviceId, timed: bool) -> Result<RawEvent>;
        [unsafe] destroy_event(event: RawEvent) -> Result<()>;
        [unsafe] record_event(event: RawEvent, stream: RawStream) -> Result<()>;
        [unsafe] event_is_complete(event: RawEvent) -> Result<bool>;
        [unsafe] synchronize_event(event: RawEvent) -> Result<()>;
        [unsafe] elapsed_nanos(from: RawEvent, to: RawEvent) -> Result<i64>;
    }
}

impl Modules for Shouter {
    fn compiler_identity(&self, _: DeviceId) -> Result<String> {
        Ok("shouter 1".into())
    }
    fn compile(&self, _: DeviceId, source: &str, _: &[&str]) -> Result<Compiled> {
        COMPILED.lock().unwrap().push(source.into());
        Ok(Compiled { binary: source.to_uppercase().into(), log: "it was quiet".into() })
    }
    fn load_module(&self, device: DeviceId, image: &[u8], _: &[&str]) -> Result<Loaded> {
        LOADED.lock().unwrap().push(image.into());
        Ok(Loaded { module: RawModule { device, handle: 1 }, log: String::new() })
    }
    unsafe fn unload_module(&self, _: RawModule) -> Result<()> {
        Ok(())
    }
    forward! {
        [unsafe] find_function(module: RawModule, name: &CStr) -> Result<Option<RawFunction>>;
        [unsafe] find_global(module: RawModule, name: &CStr) -> Result<Option<(Address, usize)>>;
        [unsafe] function_info(function: RawFunction) -> Result<FunctionInfo>;
        [unsafe] resident_groups(function: RawFunction, items: u32, local_bytes: u32) -> Result<u32>;
        [] fill_kernels(device: DeviceId) -> Option<&'static [u8]>;
    }
}

impl Driver for Shouter {}

// SAFETY: its memory and commands are the heap's.
unsafe impl Adapter for Shouter {
    const NAME: &'static str = "shouter";

    fn open() -> Result<Box<dyn Driver>> {
        Ok(Box::new(Self::default()))
    }
}

#[test]
fn a_stored_entry_is_loaded_with_no_compilation() {
    let cache = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("stored/cache")).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), cache.path().join(entry.file_name())).unwrap();
    }
    // SAFETY: this is the file's only test, and it has started no thread.
    unsafe { env::set_var("UROX_CACHE_DIR", cache.path()) };
    let device = Device::<Shouter>::first().unwrap();
    for source in ["stored", "new"] {
        device.compile_with(source, "-DLOUD=1").unwrap();
    }
    assert_eq!(*COMPILED.lock().unwrap(), ["new"]);
    assert_eq!(*LOADED.lock().unwrap(), [&b"STORED"[..], b"NEW"]);
}
