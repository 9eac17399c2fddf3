//! Virtual memory. A piece of physical memory is part of a memory file.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use parking_lot::Mutex;
use urox_common::driver::{Address, AllocationInfo, DeviceId, MemoryKind, Protection, RawPages, VirtualMemory};
use urox_common::{Result, ensure, error};

use crate::arena::Arena;
use crate::devices::MemoryPermit;
use crate::mapping::{self, Mapping, READ_WRITE};
use crate::{Cpu, handle};

/// A GPU's, so that pools behave alike everywhere.
const GRANULE: usize = 2 << 20;

struct Pages {
    backing: Backing,
    /// Where they lie in the file.
    range: Range<u64>,
    _permit: Option<MemoryPermit>,
}

enum Backing {
    Arena(Arc<Arena>),
    /// Pages that were imported, or made where the system allows no arena.
    File(File),
}

impl Pages {
    fn file(&self) -> &File {
        match &self.backing {
            Backing::Arena(arena) => &arena.file,
            Backing::File(file) => file,
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if let Backing::Arena(arena) = &self.backing {
            arena.release_piece(self.range.clone());
        }
    }
}

struct Mapped {
    info: AllocationInfo,
    /// A bit for each device. They share one address space, so each gets what any may.
    readers: u64,
    writers: u64,
    _pages: Arc<Pages>,
}

#[derive(Default)]
pub struct Mappings {
    reserved: Mutex<BTreeMap<Address, Mapping>>,
    mapped: Mutex<BTreeMap<Address, Mapped>>,
}

impl Mappings {
    pub fn locate(&self, address: Address) -> Option<AllocationInfo> {
        overlapping(&self.mapped.lock(), address, 1)
    }
}

fn overlapping(mapped: &BTreeMap<Address, Mapped>, address: Address, bytes: usize) -> Option<AllocationInfo> {
    let (_, last) = mapped.range(..address.saturating_add(bytes)).next_back()?;
    (last.info.base + last.info.bytes > address).then_some(last.info)
}

impl VirtualMemory for Cpu {
    fn granule(&self, _device: DeviceId) -> Result<usize> {
        Ok(GRANULE)
    }

    fn reserve(&self, _device: DeviceId, hint: Address, bytes: usize) -> Result<Address> {
        let hinted =
            if hint == 0 { None } else { Mapping::space(hint, bytes).ok().filter(|space| space.address == hint) };
        let space = hinted.map_or_else(|| Mapping::aligned_space(bytes, GRANULE), Ok).map_err(|cause| {
            error!(OutOfDeviceMemory, "{bytes} bytes of address space could not be reserved: {cause}")
        })?;
        let address = space.address;
        self.mappings.reserved.lock().insert(address, space);
        Ok(address)
    }

    unsafe fn unreserve(&self, _device: DeviceId, address: Address, bytes: usize) -> Result<()> {
        let mut reserved = self.mappings.reserved.lock();
        let whole = reserved.get(&address).is_some_and(|space| space.bytes == bytes);
        ensure!(whole, InvalidValue, "{bytes} bytes at {address:#x} are not one whole reservation");
        let in_use = overlapping(&self.mappings.mapped.lock(), address, bytes).is_some();
        ensure!(!in_use, InvalidValue, "the reservation at {address:#x} still has memory mapped");
        reserved.remove(&address);
        Ok(())
    }

    fn create_pages(&self, device: DeviceId, bytes: usize) -> Result<RawPages> {
        self.device(device).check()?;
        let permit = self.device(device).take_memory(bytes)?;
        let bytes = bytes as u64;
        let made = match self.allocations.arena() {
            Ok(arena) => arena.add_piece(bytes).map(|range| (Backing::Arena(arena.clone()), range)),
            Err(_) => mapping::memory_file(c"urox-pages", bytes).map(|file| (Backing::File(file), 0..bytes)),
        };
        let (backing, range) = made.map_err(|cause| {
            error!(OutOfDeviceMemory, "{bytes} bytes of physical memory could not be made: {cause}")
        })?;
        Ok(RawPages { device, handle: handle::new(Pages { backing, range, _permit: Some(permit) }) })
    }

    unsafe fn destroy_pages(&self, pages: RawPages) -> Result<()> {
        // SAFETY: the caller gives up live pages.
        unsafe { handle::destroy::<Pages>(pages.handle) };
        Ok(())
    }

    unsafe fn map(&self, address: Address, bytes: usize, pages: RawPages, offset: usize) -> Result<()> {
        let info = AllocationInfo { kind: MemoryKind::Device, device: pages.device, base: address, bytes };
        // SAFETY: the handle is live.
        let pages = unsafe { handle::borrow::<Pages>(pages.handle) };
        let start = pages.range.start.saturating_add(offset as u64);
        let fits = start.saturating_add(bytes as u64) <= pages.range.end;
        ensure!(fits, InvalidSize, "the mapping reaches past its physical memory");
        let (reserved, mut mapped) = (self.mappings.reserved.lock(), self.mappings.mapped.lock());
        // Neighbouring reservations may share a mapping.
        let mut covered = address;
        while covered < address.saturating_add(bytes) {
            let end = reserved.range(..=covered).next_back().map_or(0, |(base, space)| base + space.bytes);
            ensure!(end > covered, InvalidValue, "{covered:#x} is not in reserved space");
            covered = end;
        }
        ensure!(
            overlapping(&mapped, address, bytes).is_none(),
            InvalidValue,
            "the range at {address:#x} is already mapped"
        );
        // SAFETY: the range is reserved, and nothing is mapped there.
        unsafe { mapping::replace(address, bytes, libc::PROT_NONE, Some((pages.file(), start))) }
            .map_err(|cause| error!(OutOfDeviceMemory, "{bytes} bytes could not be mapped at {address:#x}: {cause}"))?;
        mapped.insert(address, Mapped { info, readers: 0, writers: 0, _pages: Arc::clone(&pages) });
        Ok(())
    }

    unsafe fn unmap(&self, _device: DeviceId, address: Address, bytes: usize) -> Result<()> {
        let mut mapped = self.mappings.mapped.lock();
        let whole = mapped.get(&address).is_some_and(|found| found.info.bytes == bytes);
        ensure!(whole, InvalidValue, "{bytes} bytes at {address:#x} are not one whole mapping");
        // SAFETY: the range is ours, and the caller says that nothing touches it.
        unsafe { mapping::replace(address, bytes, libc::PROT_NONE, None) }
            .map_err(|cause| error!(Driver, "{address:#x} could not be unmapped: {cause}"))?;
        mapped.remove(&address);
        Ok(())
    }

    unsafe fn protect(&self, device: DeviceId, address: Address, bytes: usize, protection: Protection) -> Result<()> {
        let mut mapped = self.mappings.mapped.lock();
        let range = address..address.saturating_add(bytes);
        let end = mapped
            .range(range.clone())
            .try_fold(address, |at, (&base, next)| (at == base).then_some(at + next.info.bytes));
        ensure!(end == Some(range.end), InvalidValue, "{bytes} bytes at {address:#x} are not made of whole mappings");
        let set = |devices: u64, allowed: bool| devices & !(1 << device.0) | u64::from(allowed) << device.0;
        for (&base, part) in mapped.range_mut(range) {
            part.readers = set(part.readers, protection != Protection::None);
            part.writers = set(part.writers, protection == Protection::ReadWrite);
            let access = match (part.readers, part.writers) {
                (0, _) => libc::PROT_NONE,
                (_, 0) => libc::PROT_READ,
                _ => READ_WRITE,
            };
            // SAFETY: the range is a mapping of ours.
            let changed = unsafe { libc::mprotect(base as _, part.info.bytes, access) } == 0;
            ensure!(changed, Driver, "access to {base:#x} could not be set: {}", std::io::Error::last_os_error());
        }
        Ok(())
    }

    unsafe fn export_pages(&self, pages: RawPages) -> Result<OwnedFd> {
        // SAFETY: the handle is live.
        let pages = unsafe { handle::borrow::<Pages>(pages.handle) };
        let file = match &pages.backing {
            Backing::Arena(arena) => arena.export_piece(&pages.range),
            Backing::File(file) => file.try_clone(),
        };
        file.map(OwnedFd::from).map_err(|cause| error!(OutOfResources, "the pages could not be exported: {cause}"))
    }

    fn import_pages(&self, device: DeviceId, descriptor: BorrowedFd<'_>, bytes: usize) -> Result<RawPages> {
        let refused = |cause| error!(InvalidValue, "the pages could not be imported: {cause}");
        let file = File::from(descriptor.try_clone_to_owned().map_err(refused)?);
        let start = Arena::start_of_export(&file).map_err(refused)?;
        let length = file.metadata().map_err(refused)?.len().saturating_sub(start);
        ensure!(bytes as u64 <= length, InvalidSize, "the descriptor holds {length} bytes, not {bytes}");
        let pages = Pages { backing: Backing::File(file), range: start..start + bytes as u64, _permit: None };
        Ok(RawPages { device, handle: handle::new(pages) })
    }
}
