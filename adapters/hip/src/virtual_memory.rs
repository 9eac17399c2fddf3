//! Address space and physical pages.

use std::os::fd::{AsRawFd, BorrowedFd};

use urox_common::driver::gpu::{Access, DESCRIPTOR, PageProperties};
use urox_common::driver::status::explain;
use urox_common::driver::{Address, DeviceId, Protection, RawPages, VirtualMemory};
use urox_common::{Result, call, get};

use crate::Hip;
use crate::error::INVALID_VALUE;

impl Hip {
    fn shareable_pages(&self, device: DeviceId) -> PageProperties {
        PageProperties { shared_as: DESCRIPTOR, ..PageProperties::private(device) }
    }

    /// The start of the mapping that ends at `address`, if it has that access already.
    fn mapping_before(&self, address: Address, access: Access) -> Option<Address> {
        let (hip, (start, _)) = (&self.api, self.api.range_around(address - 1)?);
        // SAFETY: it reads the location, and writes one integer.
        let has_it = || unsafe { get!(hip.hipMemGetAccess(&access.location, start)) }.ok() == Some(access.flags.into());
        (self.mapped.lock().contains(&start) && has_it()).then_some(start)
    }
}

impl VirtualMemory for Hip {
    urox_common::gpu_virtual_memory! {
        granule: hipMemGetAllocationGranularity,
        reserve: [hipMemAddressReserve, hipMemAddressFree],
        pages: [hipMemCreate, hipMemRelease],
        map: [hipMemMap, hipMemUnmap] tracked in mapped,
        export: hipMemExportToShareableHandle,
    }

    /// ROCm 7.0 to 7.2 take only a length that the reservation's first mappings add up to, wherever
    /// the range starts. So a refused range is widened over earlier mappings that it does not change.
    unsafe fn protect(&self, device: DeviceId, address: Address, bytes: usize, to: Protection) -> Result<()> {
        let (hip, access, mut start) = (self.enter(device)?, Access::new(device, to), address);
        loop {
            // SAFETY: it reads one description, and the range is mapped.
            match unsafe { call!(hip.hipMemSetAccess(start, address - start + bytes, &access, 1)) } {
                Err(error) if error.driver_code() == Some(INVALID_VALUE) && self.version.0 == 7 => {
                    let cause = "ROCm 7.0 to 7.2 can set the access to mappings of different sizes only from the \
                        start of their reservation on";
                    start = self.mapping_before(start, access).ok_or_else(|| explain(&error, error.kind(), cause))?;
                }
                outcome => return outcome,
            }
        }
    }

    fn import_pages(&self, device: DeviceId, descriptor: BorrowedFd<'_>, _bytes: usize) -> Result<RawPages> {
        let (hip, descriptor) = (self.enter(device)?, descriptor.as_raw_fd());
        // HIP took the descriptor's address until 7.1, and takes its value since.
        let argument = if self.version >= (7, 1) { descriptor as usize } else { &raw const descriptor as usize };
        // SAFETY: the descriptor outlives the call, and stays the caller's.
        Ok(RawPages { device, handle: unsafe { get!(hip.hipMemImportFromShareableHandle(argument, DESCRIPTOR)) }? })
    }
}
