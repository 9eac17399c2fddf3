//! Plain allocations.

use crate::driver::status::explain;
use crate::driver::{Advice, DeviceId, Devices, IpcToken};
use crate::{Error, ErrorKind};

/// An [`IpcToken`] as C passes it, by value.
#[repr(C)]
pub struct Token(pub IpcToken);

/// A device or the host, as prefetches and advice name it.
pub fn place(driver: &impl Devices, device: Option<DeviceId>) -> i32 {
    device.map_or(-1, |device| driver.native_device(device) as i32)
}

/// The vendors' number for a piece of advice given on `device`, and the place that it is about.
pub fn advice_code(advice: Advice, device: DeviceId) -> (u32, Option<DeviceId>) {
    match advice {
        Advice::ReadMostly(true) => (1, Some(device)),
        Advice::ReadMostly(false) => (2, Some(device)),
        Advice::PreferLocation(place) => (3, place),
        Advice::ClearPreferredLocation => (4, Some(device)),
        Advice::AccessedBy(place, true) => (5, place),
        Advice::AccessedBy(place, false) => (6, place),
    }
}

/// The error of a call that pins host memory. Vendors have one code for both kinds running out.
pub fn on_host(error: Error) -> Error {
    match error.driver_code() {
        Some(super::OUT_OF_MEMORY) => explain(&error, ErrorKind::OutOfHostMemory, "host memory could not be pinned"),
        _ => error,
    }
}

/// Writes every method of [`Memory`](crate::driver::Memory) but `locate` and `set_device_heap`.
/// It also calls `self.functions()`, for the function table where no device need be current.
#[macro_export]
macro_rules! gpu_memory {
    (
        allocate: [$allocate:ident, $allocate_shared:ident, $allocate_host:ident],
        free: [$free:ident, $free_host:ident],
        usage: $usage:ident,
        advise: $advise:ident,
        register: [$register:ident, $unregister:ident],
        peer_queries: [$can_access:ident, $peer_attribute:ident(atomics = $atomics:expr)],
        peer_access: [$enable_peer:ident, $disable_peer:ident],
        ipc: [$export:ident, $import:ident, $close:ident],
    ) => {
        fn allocate(&self, device: DeviceId, kind: MemoryKind, bytes: usize) -> Result<Address> {
            const ATTACH_GLOBAL: u32 = 1;
            const PORTABLE_AND_MAPPED: u32 = 1 | 2;
            let api = self.enter(device)?;
            // SAFETY: each writes one address.
            unsafe {
                match kind {
                    MemoryKind::Device => get!(api.$allocate(bytes)),
                    MemoryKind::Shared => get!(api.$allocate_shared(bytes, ATTACH_GLOBAL)),
                    MemoryKind::Host => {
                        get!(api.$allocate_host(bytes, PORTABLE_AND_MAPPED)).map_err($crate::driver::gpu::on_host)
                    }
                }
            }
        }

        unsafe fn free(&self, device: DeviceId, kind: MemoryKind, address: Address) -> Result<()> {
            let api = self.enter(device)?;
            // SAFETY: nothing uses the memory any more.
            unsafe {
                match kind {
                    MemoryKind::Device | MemoryKind::Shared => call!(api.$free(address)),
                    MemoryKind::Host => call!(api.$free_host(address)),
                }
            }
        }

        fn memory_use(&self, device: DeviceId) -> Result<MemoryUse> {
            let (api, mut total) = (self.enter(device)?, 0);
            // SAFETY: it writes two sizes.
            let free: usize = unsafe { get!(api.$usage(&mut total)) }?;
            Ok(MemoryUse { free: free as u64, total: total as u64 })
        }

        fn advise(&self, device: DeviceId, address: Address, bytes: usize, advice: Advice) -> Result<()> {
            let (api, (code, place)) = (self.enter(device)?, $crate::driver::gpu::advice_code(advice, device));
            // SAFETY: advice changes no contents, and the driver checks the range.
            unsafe { call!(api.$advise(address, bytes, code, $crate::driver::gpu::place(self, place))) }
        }

        unsafe fn register_host(&self, device: DeviceId, address: Address, bytes: usize) -> Result<()> {
            const PORTABLE_AND_MAPPED: u32 = 1 | 2;
            let api = self.enter(device)?;
            // SAFETY: the range stays allocated while it is registered.
            unsafe { call!(api.$register(address, bytes, PORTABLE_AND_MAPPED)) }.map_err($crate::driver::gpu::on_host)
        }

        unsafe fn unregister_host(&self, device: DeviceId, address: Address) -> Result<()> {
            let api = self.enter(device)?;
            // SAFETY: the range was registered, and no command uses it any more.
            unsafe { call!(api.$unregister(address)) }
        }

        fn peer_link(&self, device: DeviceId, peer: DeviceId) -> Result<PeerLink> {
            let api = self.functions()?;
            let [device, peer] = [device, peer].map(|each| $crate::driver::gpu::place(self, Some(each)));
            // SAFETY: each writes one integer.
            unsafe {
                let access = device != peer && get!(api.$can_access(device, peer))? != 0;
                Ok(PeerLink { access, atomics: access && get!(api.$peer_attribute($atomics, device, peer))? != 0 })
            }
        }

        fn set_peer_access(&self, device: DeviceId, peer: DeviceId, enabled: bool) -> Result<()> {
            const ALREADY_ENABLED: i32 = 704;
            const NOT_ENABLED: i32 = 705;
            let peer = $crate::driver::Devices::make_current(self, peer)?;
            let api = self.enter(device)?;
            // SAFETY: `peer` is the vendor's context handle, which lives for ever.
            let (outcome, no_change) = unsafe {
                match enabled {
                    true => (call!(api.$enable_peer(peer as _, 0)), ALREADY_ENABLED),
                    false => (call!(api.$disable_peer(peer as _)), NOT_ENABLED),
                }
            };
            $crate::driver::status::Expected::none_on(outcome, no_change).map(drop)
        }

        unsafe fn export_allocation(&self, device: DeviceId, base: Address) -> Result<IpcToken> {
            let (api, mut token) = (self.enter(device)?, $crate::driver::gpu::Token([0; 64]));
            // SAFETY: it writes one token.
            unsafe { call!(api.$export(&mut token, base)) }.map(|()| token.0)
        }

        fn import_allocation(&self, device: DeviceId, token: &IpcToken) -> Result<Address> {
            const ENABLE_PEERS_ON_DEMAND: u32 = 1;
            let api = self.enter(device)?;
            // SAFETY: the driver checks the token, and writes one address.
            unsafe { get!(api.$import($crate::driver::gpu::Token(*token), ENABLE_PEERS_ON_DEMAND)) }
        }

        unsafe fn close_imported(&self, device: DeviceId, base: Address) -> Result<()> {
            let api = self.enter(device)?;
            // SAFETY: the allocation was imported, and no command uses it any more.
            unsafe { call!(api.$close(base)) }
        }
    };
}
