//! Address space and physical pages.

use crate::driver::{DeviceId, Protection};

/// The handle type of pages that are shared as file descriptors.
pub const DESCRIPTOR: u32 = 1;
const PINNED: u32 = 1;
const ON_DEVICE: u32 = 1;

/// What physical memory is asked for, in the vendors' layout.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PageProperties {
    /// Always pinned.
    pub kind: u32,
    /// Zero, or [`DESCRIPTOR`].
    pub shared_as: u32,
    /// The kind of place, and the device.
    pub location: [u32; 2],
    /// For Windows.
    pub metadata: usize,
    /// Zero, for none.
    pub compression: u8,
    /// Whether network cards may reach it.
    pub for_network_cards: bool,
    /// Zeros.
    pub reserved: [u8; 6],
}

impl PageProperties {
    /// Pages on a device, which nothing outside the process can reach.
    pub fn private(device: DeviceId) -> Self {
        Self {
            kind: PINNED,
            shared_as: 0,
            location: [ON_DEVICE, device.0],
            metadata: 0,
            compression: 0,
            for_network_cards: false,
            reserved: [0; 6],
        }
    }
}

/// What one device may do with a range, in the vendors' layout.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Access {
    /// The kind of place, and the device.
    pub location: [u32; 2],
    /// One bit for reading and one for writing.
    pub flags: u32,
}

impl Access {
    /// Gives a device that protection.
    pub fn new(device: DeviceId, protection: Protection) -> Self {
        let flags = match protection {
            Protection::None => 0,
            Protection::Read => 1,
            Protection::ReadWrite => 3,
        };
        Self { location: [ON_DEVICE, device.0], flags }
    }
}

/// Writes every method of [`VirtualMemory`](crate::driver::VirtualMemory) but `import_pages`.
/// It also calls `self.shareable_pages(device)`, for the [`PageProperties`] to try first.
/// With `tracked in`, that field is a locked set of the mapped addresses, and no other is unmapped.
/// Without `protect`, it leaves that method to the adapter too.
#[macro_export]
macro_rules! gpu_virtual_memory {
    (
        granule: $granule:ident,
        reserve: [$reserve:ident, $unreserve:ident],
        pages: [$create:ident, $release:ident],
        map: [$map:ident, $unmap:ident] $(tracked in $mapped:ident)?,
        $(protect: $protect:ident,)?
        export: $export:ident,
    ) => {
        fn granule(&self, device: DeviceId) -> Result<usize> {
            const MINIMUM: u32 = 0;
            let api = self.enter(device)?;
            // SAFETY: it reads the properties and writes one size.
            unsafe { get!(api.$granule(&PageProperties::private(device), MINIMUM)) }
        }

        fn reserve(&self, device: DeviceId, hint: Address, bytes: usize) -> Result<Address> {
            let api = self.enter(device)?;
            // SAFETY: it writes one address, and takes only space that is free.
            unsafe { get!(api.$reserve(bytes, 0, hint, 0)) }
        }

        unsafe fn unreserve(&self, device: DeviceId, address: Address, bytes: usize) -> Result<()> {
            let api = self.enter(device)?;
            // SAFETY: it is a whole reservation with nothing mapped.
            unsafe { call!(api.$unreserve(address, bytes)) }
        }

        fn create_pages(&self, device: DeviceId, bytes: usize) -> Result<RawPages> {
            let api = self.enter(device)?;
            // SAFETY: it reads the properties and writes one handle.
            let create = |properties: PageProperties| unsafe { get!(api.$create(bytes, &properties, 0)) };
            let handle = match create(self.shareable_pages(device)) {
                // A container may forbid the sharing that the device offers.
                Err(error) if error.driver_code() != Some($crate::driver::gpu::OUT_OF_MEMORY) => {
                    create(PageProperties::private(device))
                }
                outcome => outcome,
            }?;
            Ok(RawPages { device, handle })
        }

        unsafe fn destroy_pages(&self, pages: RawPages) -> Result<()> {
            let api = self.enter(pages.device)?;
            // SAFETY: the pages are alive.
            unsafe { call!(api.$release(pages.handle)) }
        }

        unsafe fn map(&self, address: Address, bytes: usize, pages: RawPages, offset: usize) -> Result<()> {
            $crate::ensure!(
                offset == 0,
                Unsupported,
                "physical memory maps only from its start, not from offset {offset}"
            );
            let api = self.enter(pages.device)?;
            // SAFETY: the pages are alive, and the range is reserved and unmapped.
            unsafe { call!(api.$map(address, bytes, 0, pages.handle, 0)) }?;
            $(self.$mapped.lock().insert(address);)?
            Ok(())
        }

        unsafe fn unmap(&self, device: DeviceId, address: Address, bytes: usize) -> Result<()> {
            let api = self.enter(device)?;
            $($crate::ensure!(self.$mapped.lock().remove(&address), InvalidValue, "nothing is mapped at {address:#x}");)?
            // SAFETY: no unfinished command touches the range.
            unsafe { call!(api.$unmap(address, bytes)) }
        }

        $(unsafe fn protect(&self, device: DeviceId, address: Address, bytes: usize, to: Protection) -> Result<()> {
            let api = self.enter(device)?;
            // SAFETY: it reads one description, and the range is mapped.
            unsafe { call!(api.$protect(address, bytes, &$crate::driver::gpu::Access::new(device, to), 1)) }
        })?

        unsafe fn export_pages(&self, pages: RawPages) -> Result<::std::os::fd::OwnedFd> {
            let api = self.enter(pages.device)?;
            // SAFETY: the pages are alive, and the descriptor that it writes is new and ours to close.
            unsafe {
                get!(api.$export(pages.handle, DESCRIPTOR, 0)).map(|raw| ::std::os::fd::FromRawFd::from_raw_fd(raw))
            }
        }
    };
}
