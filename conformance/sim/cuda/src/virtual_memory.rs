//! Address space and physical pages. These calls need no context.

use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, OwnedFd};

use urox_common::driver::gpu::{Access, DESCRIPTOR, PageProperties};
use urox_common::driver::{Address, DeviceId, Protection, RawPages, VirtualMemory};
use urox_sim_twins::array;

use crate::devices::{DEVICES, are_peers, device};
use crate::driver::{CPU, Call, Handle, enter};
use crate::memory::Kind;
use crate::status::*;

const GRANULE: usize = 2 << 20;
/// Address space belongs to no device, though the CPU adapter asks for one.
const ANY: DeviceId = DeviceId(0);

pub enum Pages {
    /// With their size.
    Own(RawPages, usize),
    /// The CPU adapter's descriptor tells neither size nor device. So such pages are opened when they
    /// are mapped, and count as those of the device that was current at the import.
    Imported(OwnedFd, DeviceId),
}

impl Drop for Pages {
    fn drop(&mut self) {
        if let Self::Own(pages, _) = *self {
            // SAFETY: the pages are this value's own.
            _ = unsafe { CPU.destroy_pages(pages) };
        }
    }
}

impl Call {
    pub fn reservation_at(&self, address: Address) -> Option<(Address, usize)> {
        let (&base, &bytes) = self.reservations.range(..=address).next_back()?;
        (address - base < bytes).then_some((base, bytes))
    }

    /// The mappings that make up a range, with no gap and no part left over.
    fn mappings(&self, address: Address, bytes: usize) -> Result<Vec<Address>> {
        let (mut bases, mut next) = (Vec::new(), address);
        while next < address.saturating_add(bytes) {
            bases.push(next);
            next += self.ranges.get(&next).filter(|it| matches!(it.kind, Kind::Mapped(_))).ok_or(INVALID_VALUE)?.bytes;
        }
        require(bytes > 0 && next - address == bytes, INVALID_VALUE).map(|()| bases)
    }
}

fn whole_granules(address: Address, bytes: usize) -> Result {
    require(bytes > 0 && (address | bytes).is_multiple_of(GRANULE), INVALID_VALUE)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetAllocationGranularity(out: Out<usize>, _: &PageProperties, _option: u32) -> Status {
    enter(|_| out.set(GRANULE))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAddressReserve(out: Out<Address>, bytes: usize, _alignment: usize, hint: Address) -> Status {
    enter(|call| {
        whole_granules(hint, bytes)?;
        let address = CPU.reserve(ANY, hint, bytes)?;
        call.reservations.insert(address, bytes);
        out.set(address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAddressFree(address: Address, bytes: usize) -> Status {
    enter(|call| {
        // SAFETY: the CPU adapter refuses anything but a whole, empty reservation.
        unsafe { CPU.unreserve(ANY, address, bytes) }?;
        call.reservations.remove(&address);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemCreate(out: Out<Handle>, bytes: usize, properties: &PageProperties) -> Status {
    enter(|call| {
        whole_granules(0, bytes)?;
        out.set(call.pages.add(Pages::Own(CPU.create_pages(device(properties.location[1] as i32)?, bytes)?, bytes)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemRelease(pages: Handle) -> Status {
    enter(|call| call.pages.remove(pages).map(drop).or(Err(INVALID_VALUE)))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemMap(address: Address, bytes: usize, offset: usize, pages: Handle) -> Status {
    enter(|call| {
        whole_granules(address, bytes)?;
        let map = |pages: &Pages| match *pages {
            Pages::Own(pages, size) if offset == 0 && bytes == size => {
                // SAFETY: the pages are live, and the CPU adapter refuses space that is not reserved and free.
                Ok(unsafe { CPU.map(address, bytes, pages, 0) }.map(|()| pages.device)?)
            }
            _ => Err(NOT_SUPPORTED),
        };
        let device = match call.pages.get(pages).or(Err(INVALID_VALUE))? {
            Pages::Imported(file, device) => map(&Pages::Own(CPU.import_pages(*device, file.as_fd(), bytes)?, bytes)),
            own => map(own),
        }?;
        call.add_range(address, bytes, device, Kind::Mapped([false; DEVICES]));
        Ok(())
    })
}

/// It waits for nothing, so work that still uses the range ends the process.
#[unsafe(no_mangle)]
extern "C" fn cuMemUnmap(address: Address, bytes: usize) -> Status {
    enter(|call| {
        for base in call.mappings(address, bytes)? {
            let range = call.ranges.remove(&base).ok_or(INVALID_VALUE)?;
            // SAFETY: it is one mapping, and the caller's work on it has ended.
            unsafe { CPU.unmap(range.device, base, range.bytes) }?;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemSetAccess(address: Address, bytes: usize, grants: *const Access, count: usize) -> Status {
    enter(|call| {
        for base in call.mappings(address, bytes)? {
            let range = call.ranges.get_mut(&base).ok_or(INVALID_VALUE)?;
            // SAFETY: the caller passes that many.
            for grant in unsafe { array(grants, count) } {
                let user = device(grant.location[1] as i32)?;
                let protection = match grant.flags {
                    0 => Protection::None,
                    1 => Protection::Read,
                    _ => Protection::ReadWrite,
                };
                require(user == range.device || are_peers(user, range.device), INVALID_DEVICE)?;
                // SAFETY: it is one mapping.
                unsafe { CPU.protect(user, base, range.bytes, protection) }?;
                if let Kind::Mapped(access) = &mut range.kind {
                    access[user.index()] = protection != Protection::None;
                }
            }
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemExportToShareableHandle(out: Out<i32>, pages: Handle, kind: u32) -> Status {
    enter(|call| {
        require(kind == DESCRIPTOR, NOT_SUPPORTED)?;
        let Pages::Own(pages, _) = *call.pages.get(pages)? else { return Err(INVALID_VALUE) };
        // SAFETY: the table's pages are live.
        out.set(unsafe { CPU.export_pages(pages) }?.into_raw_fd())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemImportFromShareableHandle(out: Out<Handle>, descriptor: usize, kind: u32) -> Status {
    enter(|call| {
        require(kind == DESCRIPTOR, NOT_SUPPORTED)?;
        // SAFETY: the caller keeps the descriptor open during the call.
        let file = unsafe { BorrowedFd::borrow_raw(descriptor as i32) }.try_clone_to_owned().or(Err(INVALID_VALUE))?;
        let (_, device) = call.current()?;
        out.set(call.pages.add(Pages::Imported(file, device)))
    })
}
