//! Address space that users manage themselves.
#![allow(unsafe_code)]

use std::collections::BTreeMap;

use super::MOST_BYTES;
use crate::driver::{Address, Protection, RawPages};
use crate::{Device, Result, ensure, error};

#[derive(Clone)]
struct Mapping {
    bytes: usize,
    device: Device,
    protection: Protection,
}

/// What users have reserved and mapped in a context.
#[derive(Default)]
pub(crate) struct AddressSpace {
    reservations: BTreeMap<Address, (usize, Device)>,
    mappings: BTreeMap<Address, Mapping>,
}

impl AddressSpace {
    pub fn reserve(&mut self, device: &Device, hint: Address, bytes: usize) -> Result<Address> {
        check_granular(device.granule()?, hint, bytes)?;
        let address = device.call_virtual(|memory| memory.reserve(device.id(), hint, bytes))?;
        self.reservations.insert(address, (bytes, device.clone()));
        Ok(address)
    }

    pub fn unreserve(&mut self, address: Address, bytes: usize) -> Result<()> {
        let Some((_, device)) = self.reservations.get(&address).filter(|reservation| reservation.0 == bytes) else {
            return Err(error!(InvalidValue, "the {bytes} bytes at {address:#x} are not one whole reservation"));
        };
        ensure!(!self.is_mapped_within(address, bytes), InvalidOperation, "memory is still mapped at {address:#x}");
        // SAFETY: it is one reservation of ours, with nothing mapped.
        device.call_virtual(|memory| unsafe { memory.unreserve(device.id(), address, bytes) })?;
        self.reservations.remove(&address);
        Ok(())
    }

    /// Maps a part of live pages, which are on `device` and have `all` bytes.
    pub fn map(
        &mut self,
        address: Address,
        bytes: usize,
        (device, pages, all): (&Device, RawPages, usize),
        offset: usize,
        protection: Protection,
    ) -> Result<()> {
        let granule = device.granule()?;
        check_granular(granule, address, bytes)?;
        let fits = offset.is_multiple_of(granule) && offset.saturating_add(bytes) <= all;
        ensure!(fits, InvalidSize, "{bytes} bytes from {offset} are not whole granules of a physical memory of {all}");
        let mut reached = address;
        while reached < address + bytes {
            reached =
                self.reserved_until(reached).ok_or_else(|| error!(InvalidValue, "{reached:#x} is not reserved"))?;
        }
        ensure!(!self.is_mapped_within(address, bytes), InvalidOperation, "memory is already mapped at {address:#x}");
        // SAFETY: the pages are alive, and the range is reserved and unmapped.
        device.call_virtual(|memory| unsafe { memory.map(address, bytes, pages, offset) })?;
        if protection != Protection::None {
            // SAFETY: the mapping was just made, so no command can touch it yet.
            unsafe { device.protect(address, bytes, protection) }.inspect_err(|_| {
                // SAFETY: as above.
                device.clean_up_virtual(|memory| unsafe { memory.unmap(device.id(), address, bytes) });
            })?;
        }
        self.mappings.insert(address, Mapping { bytes, device: device.clone(), protection });
        Ok(())
    }

    /// # Safety
    /// No unfinished or later command touches the range.
    pub unsafe fn unmap(&mut self, address: Address, bytes: usize) -> Result<()> {
        for (start, Mapping { bytes, device, .. }) in self.whole_mappings(address, bytes)? {
            // SAFETY: it is one mapping of ours, and the caller vouches for the work.
            device.call_virtual(|memory| unsafe { memory.unmap(device.id(), start, bytes) })?;
            self.mappings.remove(&start);
        }
        Ok(())
    }

    pub fn protect(&mut self, address: Address, bytes: usize, protection: Protection) -> Result<()> {
        for (start, mapping) in self.whole_mappings(address, bytes)? {
            // SAFETY: it is one mapping of ours.
            unsafe { mapping.device.protect(start, mapping.bytes, protection)? };
            self.mappings.insert(start, Mapping { protection, ..mapping });
        }
        Ok(())
    }

    pub fn protection(&self, address: Address, bytes: usize) -> Result<Protection> {
        let (mut reached, mut least) = (address, Protection::ReadWrite);
        while reached < address.saturating_add(bytes.max(1)) {
            let around =
                self.mappings.range(..=reached).next_back().filter(|(start, found)| *start + found.bytes > reached);
            let (start, mapping) = around.ok_or_else(|| error!(InvalidValue, "{reached:#x} is not mapped"))?;
            if least != Protection::None && mapping.protection != Protection::ReadWrite {
                least = mapping.protection;
            }
            reached = start + mapping.bytes;
        }
        Ok(least)
    }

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

pub(crate) fn check_granular(granule: usize, address: Address, bytes: usize) -> Result<()> {
    let is_whole = (1..=MOST_BYTES).contains(&bytes) && bytes.is_multiple_of(granule);
    ensure!(is_whole, InvalidSize, "{bytes} bytes are not a whole number of granules of {granule}");
    let is_aligned = address.is_multiple_of(granule) && address.checked_add(bytes).is_some();
    ensure!(is_aligned, InvalidValue, "{address:#x} is not the start of a granule of {granule} bytes");
    Ok(())
}
