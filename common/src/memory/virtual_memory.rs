//! Address space and physical memory that users manage themselves.
#![allow(unsafe_code)]

use std::collections::BTreeMap;

use super::MOST_BYTES;
use super::storage::virtual_memory;
use crate::driver::{Address, Protection, RawPages};
use crate::handle::{Handle, Object};
use crate::{Context, Device, Result, ensure, error, lifecycle};

/// Device memory with no address of its own. It lives on until its last mapping goes.
pub type PhysicalMemory = Handle<PhysicalMemoryObject>;

/// What a [`PhysicalMemory`] points to.
pub struct PhysicalMemoryObject {
    pages: RawPages,
    bytes: usize,
    label: u32,
    device: Device,
    context: Context,
}

impl Object for PhysicalMemoryObject {
    const TAG: [u8; 4] = *b"phys";
    const NAME: &'static str = "physical memory";
}

impl PhysicalMemory {
    /// Creates a multiple of the device's granule. `label` is a front end's own note.
    pub fn new(context: &Context, device: &Device, bytes: usize, label: u32) -> Result<Self> {
        check_granular(context.granule(Some(device))?, 0, bytes)?;
        let pages = device.call_with_room(|driver| virtual_memory(driver)?.create_pages(device.id(), bytes));
        Ok(Self::wrap(PhysicalMemoryObject {
            pages: pages?,
            bytes,
            label,
            device: device.clone(),
            context: context.clone(),
        }))
    }

    /// Its context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The note that it was made with.
    pub fn label(&self) -> u32 {
        self.label
    }
}

impl Drop for PhysicalMemoryObject {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and drivers keep them for the mappings that remain.
        self.device.clean_up_virtual(|memory| unsafe { memory.destroy_pages(self.pages) });
    }
}

#[derive(Clone)]
struct Mapping {
    bytes: usize,
    device: Device,
    protection: Protection,
}

/// What users have reserved and mapped in a context.
#[derive(Default)]
pub(super) struct AddressSpace {
    reservations: BTreeMap<Address, (usize, Device)>,
    mappings: BTreeMap<Address, Mapping>,
}

impl AddressSpace {
    pub fn is_reserved(&self, address: Address) -> bool {
        self.reserved_until(address).is_some()
    }

    fn reserved_until(&self, address: Address) -> Option<Address> {
        let (start, (bytes, _)) = self.reservations.range(..=address).next_back()?;
        Some(start + bytes).filter(|&end| end > address)
    }

    fn is_mapped_within(&self, address: Address, bytes: usize) -> bool {
        self.mappings.range(..address + bytes).next_back().is_some_and(|(start, last)| start + last.bytes > address)
    }

    /// The mappings that make up a range exactly.
    fn whole_mappings(&self, address: Address, bytes: usize) -> Result<Vec<(Address, Mapping)>> {
        let end = address.saturating_add(bytes);
        let found: Vec<_> =
            self.mappings.range(address..end).map(|(&start, mapping)| (start, mapping.clone())).collect();
        let reached =
            found.iter().try_fold(address, |at, (start, mapping)| (at == *start).then_some(at + mapping.bytes));
        ensure!(
            bytes > 0 && reached == Some(end),
            InvalidValue,
            "the {bytes} bytes at {address:#x} are not whole mappings"
        );
        Ok(found)
    }

    pub fn for_each_mapping(
        &self,
        device: &Device,
        visit: impl Fn(Address, usize, Protection) -> Result<()>,
    ) -> Result<()> {
        let mut own = self.mappings.iter().filter(|(_, mapping)| mapping.device == *device);
        own.try_for_each(|(&address, mapping)| visit(address, mapping.bytes, mapping.protection))
    }
}

impl Drop for AddressSpace {
    fn drop(&mut self) {
        for (&address, Mapping { bytes, device, .. }) in &self.mappings {
            // SAFETY: it is one mapping of ours, and the context's work has ended.
            device.clean_up_virtual(|memory| unsafe { memory.unmap(device.id(), address, *bytes) });
        }
        for (&address, (bytes, device)) in &self.reservations {
            // SAFETY: it is one reservation of ours.
            device.clean_up_virtual(|memory| unsafe { memory.unreserve(device.id(), address, *bytes) });
        }
    }
}

fn check_granular(granule: usize, address: Address, bytes: usize) -> Result<()> {
    let is_whole = (1..=MOST_BYTES).contains(&bytes) && bytes.is_multiple_of(granule);
    ensure!(is_whole, InvalidSize, "{bytes} bytes are not a whole number of granules of {granule}");
    let is_aligned = address.is_multiple_of(granule) && address.checked_add(bytes).is_some();
    ensure!(is_aligned, InvalidValue, "{address:#x} is not the start of a granule of {granule} bytes");
    Ok(())
}

impl Context {
    /// The unit of addresses and sizes in virtual memory, on one device or on all of the context's.
    pub fn granule(&self, device: Option<&Device>) -> Result<usize> {
        match device {
            Some(device) => self.runtime.slot(device).and_then(|_| device.granule()),
            None => self.devices().iter().try_fold(1, |largest, device| Ok(device.granule()?.max(largest))),
        }
    }

    /// Reserves address space, at `hint` if that is not zero and is free.
    pub fn reserve_addresses(&self, hint: Address, bytes: usize) -> Result<Address> {
        let device = self.any_device();
        check_granular(device.granule()?, hint, bytes)?;
        let address = device.call_virtual(|memory| memory.reserve(device.id(), hint, bytes))?;
        self.memory.address_space.lock().reservations.insert(address, (bytes, device.clone()));
        Ok(address)
    }

    /// Gives back one whole reservation, in which nothing is mapped.
    pub fn free_addresses(&self, address: Address, bytes: usize) -> Result<()> {
        lifecycle::check_not_forked()?;
        let (device, mut space) = (self.any_device(), self.memory.address_space.lock());
        let is_whole = space.reservations.get(&address).is_some_and(|reservation| reservation.0 == bytes);
        ensure!(is_whole, InvalidValue, "the {bytes} bytes at {address:#x} are not one whole reservation");
        ensure!(!space.is_mapped_within(address, bytes), InvalidOperation, "memory is still mapped at {address:#x}");
        // SAFETY: it is one reservation of ours, with nothing mapped.
        device.call_virtual(|memory| unsafe { memory.unreserve(device.id(), address, bytes) })?;
        space.reservations.remove(&address);
        Ok(())
    }

    /// Maps `bytes` of physical memory, from `offset`, into reserved space. CUDA and HIP map it only whole.
    pub fn map(
        &self,
        address: Address,
        bytes: usize,
        physical: &PhysicalMemory,
        offset: usize,
        protection: Protection,
    ) -> Result<()> {
        self.check_owns(&physical.context, "physical memory")?;
        let (device, granule, all) = (&physical.device, physical.device.granule()?, physical.bytes);
        check_granular(granule, address, bytes)?;
        let fits = offset.is_multiple_of(granule) && offset.saturating_add(bytes) <= all;
        ensure!(fits, InvalidSize, "{bytes} bytes from {offset} are not whole granules of a physical memory of {all}");
        let mut space = self.memory.address_space.lock();
        let mut reached = address;
        while reached < address + bytes {
            reached =
                space.reserved_until(reached).ok_or_else(|| error!(InvalidValue, "{reached:#x} is not reserved"))?;
        }
        ensure!(!space.is_mapped_within(address, bytes), InvalidOperation, "memory is already mapped at {address:#x}");
        // SAFETY: the pages are alive, and the range is reserved and unmapped.
        device.call_virtual(|memory| unsafe { memory.map(address, bytes, physical.pages, offset) })?;
        if protection != Protection::None {
            // SAFETY: the mapping was just made, so no command can touch it yet.
            unsafe { device.protect(address, bytes, protection) }.inspect_err(|_| {
                // SAFETY: as above.
                device.clean_up_virtual(|memory| unsafe { memory.unmap(device.id(), address, bytes) });
            })?;
        }
        space.mappings.insert(address, Mapping { bytes, device: device.clone(), protection });
        Ok(())
    }

    /// Undoes the mappings that make up a range, after waiting for all work so far.
    ///
    /// # Safety
    /// Later commands do not touch the range.
    pub unsafe fn unmap(&self, address: Address, bytes: usize) -> Result<()> {
        self.runtime.drain()?;
        let mut space = self.memory.address_space.lock();
        for (start, Mapping { bytes, device, .. }) in space.whole_mappings(address, bytes)? {
            // SAFETY: it is one mapping of ours, and the work that could touch it has ended.
            device.call_virtual(|memory| unsafe { memory.unmap(device.id(), start, bytes) })?;
            space.mappings.remove(&start);
        }
        Ok(())
    }

    /// Sets what may be done with the mappings that make up a range. Taking access away first waits
    /// for all work so far.
    ///
    /// # Safety
    /// Later commands do nothing that it forbids.
    pub unsafe fn protect(&self, address: Address, bytes: usize, protection: Protection) -> Result<()> {
        lifecycle::check_not_forked()?;
        if protection != Protection::ReadWrite {
            self.runtime.drain()?;
        }
        let mut space = self.memory.address_space.lock();
        for (start, mapping) in space.whole_mappings(address, bytes)? {
            // SAFETY: it is one mapping of ours.
            unsafe { mapping.device.protect(start, mapping.bytes, protection)? };
            space.mappings.insert(start, Mapping { protection, ..mapping });
        }
        Ok(())
    }

    /// What may be done with every byte of a mapped range.
    pub fn protection(&self, address: Address, bytes: usize) -> Result<Protection> {
        lifecycle::check_not_forked()?;
        let space = self.memory.address_space.lock();
        let (mut reached, mut least) = (address, Protection::ReadWrite);
        while reached < address.saturating_add(bytes.max(1)) {
            let around =
                space.mappings.range(..=reached).next_back().filter(|(start, found)| *start + found.bytes > reached);
            let (start, mapping) = around.ok_or_else(|| error!(InvalidValue, "{reached:#x} is not mapped"))?;
            if least != Protection::None && mapping.protection != Protection::ReadWrite {
                least = mapping.protection;
            }
            reached = start + mapping.bytes;
        }
        Ok(least)
    }
}
