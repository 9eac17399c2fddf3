//! Each macro, as an outside adapter calls it.

use std::collections::HashSet;

use urox::raw::driver::gpu::{Access, DESCRIPTOR, PageProperties, Token};
use urox::raw::driver::status::Statuses;
use urox::raw::driver::*;
use urox::raw::{self, ErrorKind, Result, call, ensure, error, get, log};

raw::function_table! {
    struct Api;
    required {
        fn on_handle(usize);
        fn on_handles(usize, usize);
        fn create(*mut usize, u32);
        fn priorities(*mut i32, *mut i32);
        fn create_stream(*mut usize, u32, i32);
        fn wait(usize, usize, u32);
        fn elapsed(*mut f32, usize, usize);
        fn instantiate(*mut usize, usize, u64);
        fn with_flags(usize, u32);
        fn end_capture(usize, *mut usize);
        fn allocate(*mut usize, usize);
        fn allocate_with_flags(*mut usize, usize, u32);
        fn usage(*mut usize, *mut usize);
        fn advise(usize, usize, u32, i32);
        fn can_access(*mut i32, i32, i32);
        fn peer_attribute(*mut i32, u32, i32, i32);
        fn export(*mut Token, usize);
        fn import(*mut usize, Token, u32);
        fn granule(*mut usize, *const PageProperties, u32);
        fn reserve(*mut usize, usize, usize, usize, u64);
        fn create_pages(*mut usize, usize, *const PageProperties, u64);
        fn map(usize, usize, usize, usize, u64);
        fn protect(usize, usize, *const Access, usize);
        fn export_pages(*mut i32, usize, u32, u64);
    }
    optional {
        fn recent(usize);
    }
}

impl Statuses for Api {
    const KINDS: &[(ErrorKind, &[i32])] = &[];

    fn describe(&self, _: i32) -> [Option<String>; 2] {
        [None, None]
    }
}

struct Gpu {
    api: Api,
    mapped: parking_lot::Mutex<HashSet<Address>>,
}

impl Devices for Gpu {
    fn platform_info(&self) -> PlatformInfo {
        PlatformInfo::default()
    }
    fn device_count(&self) -> u32 {
        0
    }
    fn device_info(&self, _: DeviceId) -> Result<DeviceInfo> {
        Ok(DeviceInfo::default())
    }
}

impl Gpu {
    fn functions(&self) -> Result<&Api> {
        Ok(&self.api)
    }
    fn enter(&self, _: DeviceId) -> Result<&Api> {
        self.functions()
    }
    fn shareable_pages(&self, device: DeviceId) -> PageProperties {
        PageProperties::private(device)
    }

    raw::gpu_streams! {
        priorities: priorities,
        create: create_stream,
        destroy: on_handle,
        wait: wait,
        query: on_handle,
        synchronize: on_handle,
    }
    raw::gpu_events! {
        create: create,
        destroy: on_handle,
        record: on_handles,
        query: on_handle,
        elapsed: elapsed,
    }
    raw::gpu_graphs! {
        create: create,
        destroy: on_handle,
        instantiate: instantiate,
        destroy_executable: on_handle,
        begin_capture: with_flags,
        end_capture: end_capture,
    }
    raw::gpu_memory! {
        allocate: [allocate, allocate_with_flags, allocate_with_flags],
        free: [on_handle, on_handle],
        usage: usage,
        advise: advise,
        register: [wait, on_handle],
        peer_queries: [can_access, peer_attribute(atomics = 3)],
        peer_access: [with_flags, on_handle],
        ipc: [export, import, on_handle],
    }
    raw::gpu_virtual_memory! {
        granule: granule,
        reserve: [reserve, on_handles],
        pages: [create_pages, on_handle],
        map: [map, on_handles] tracked in mapped,
        protect: protect,
        export: export_pages,
    }
}

#[test]
fn errors_are_made_from_a_kind_and_a_format() {
    let even = |number: u32| -> Result<()> {
        log!(Debug, "checking {number}");
        ensure!(number % 2 == 0, InvalidValue, "{number} is odd");
        Err(error!(Unsupported, "{} is even", number))
    };
    let outcome = |number| even(number).map_err(|error| (error.kind(), error.message().to_owned()));
    assert_eq!(outcome(1), Err((ErrorKind::InvalidValue, "1 is odd".into())));
    assert_eq!(outcome(2), Err((ErrorKind::Unsupported, "2 is even".into())));
}
