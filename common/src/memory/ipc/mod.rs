//! Device memory shared between processes.
//!
//! A handle opens what lies under a block, and says where the block starts in that: a plain
//! allocation by the driver's own token, or mapped pages by their file descriptors.
#![allow(unsafe_code)]

mod descriptors;
mod ticket;

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::sync::OnceLock;

use descriptors::{Offer, Secret};
use ticket::{Route, TICKET_BYTES, Ticket};

use super::MOST_BYTES;
use super::policy::Backing;
use crate::driver::{Address, AllocationInfo, Capabilities, MemoryKind, Protection, RawPages};
use crate::{Device, Result, ensure, error};

/// Lets other processes of the same user open a block of device memory, until it is dropped.
#[derive(Debug)]
pub struct IpcHandle {
    bytes: [u8; TICKET_BYTES],
    _offer: Option<Offer>,
}

impl IpcHandle {
    /// The length of every handle.
    pub const BYTES: usize = TICKET_BYTES;

    /// What to send to the other process, for [`import_memory`](crate::Context::import_memory).
    pub fn as_bytes(&self) -> &[u8; Self::BYTES] {
        &self.bytes
    }

    /// A handle to the `bytes` at `address`, which lie in a live block.
    pub(crate) fn new(device: &Device, address: Address, bytes: usize, backing: Backing) -> Result<Self> {
        let (base, route, offer) = match backing {
            Backing::Plain(base) => {
                device.require(Capabilities::IPC, "sharing memory between processes")?;
                // SAFETY: it is the base of a live allocation.
                let token = device.call(|driver| unsafe { driver.export_allocation(device.id(), base) })?;
                (base, Route::Plain(token), None)
            }
            Backing::Pages(mut extents) => {
                device.require(Capabilities::EXPORTABLE_PAGES, "sharing mapped pages between processes")?;
                extents.retain(|&(start, bytes, _)| start + bytes > address);
                let export = |&(_, bytes, pages): &(Address, usize, RawPages)| {
                    // SAFETY: pages under a live block are neither moved nor destroyed.
                    Ok((device.call_virtual(|memory| unsafe { memory.export_pages(pages) })?, bytes))
                };
                let offer = Offer::new(extents.iter().map(export).collect::<Result<_>>()?)?;
                (extents[0].0, Route::Pages { server: offer.server, secret: offer.secret }, Some(offer))
            }
        };
        let ticket = Ticket { exporter: this_process()?, address, offset: address - base, bytes, route };
        Ok(IpcHandle { bytes: ticket.encode(), _offer: offer })
    }
}

fn this_process() -> Result<Secret> {
    static NAME: OnceLock<Secret> = OnceLock::new();
    let fresh = descriptors::random().map_err(|reason| error!(Io, "the system gave no random bytes: {reason}"))?;
    Ok(*NAME.get_or_init(|| fresh))
}

/// Another process's memory, open in this one until it is dropped.
pub(crate) struct Import {
    device: Device,
    bytes: usize,
    /// The base of a plain allocation.
    plain: Option<Address>,
    pages: Vec<(RawPages, usize)>,
    reservation: Option<(Address, usize)>,
    mappings: Vec<(Address, usize)>,
}

impl Import {
    /// Opens a handle. `is_live` says whether a block of this process is still allocated.
    pub fn new(
        device: &Device,
        handle: &[u8],
        is_live: impl FnOnce(Address) -> Result<bool>,
    ) -> Result<(Address, Self)> {
        let ticket = Ticket::decode(handle)?;
        let (pages, mappings) = Default::default();
        let mut import =
            Self { device: device.clone(), bytes: ticket.bytes, plain: None, pages, reservation: None, mappings };
        // Drivers refuse a process its own tokens, and it needs none.
        if ticket.exporter == this_process()? {
            ensure!(is_live(ticket.address)?, InvalidMemory, "the exported memory has been freed");
            return Ok((ticket.address, import));
        }
        Ok((import.open(&ticket)?.saturating_add(ticket.offset), import))
    }

    /// Opens the memory under a block, and returns where that starts.
    fn open(&mut self, ticket: &Ticket) -> Result<Address> {
        let (device, id) = (&self.device, self.device.id());
        let (server, secret) = match &ticket.route {
            Route::Plain(token) => {
                device.require(Capabilities::IPC, "sharing memory between processes")?;
                return Ok(*self.plain.insert(device.call(|driver| driver.import_allocation(id, token))?));
            }
            Route::Pages { server, secret } => (server, secret),
        };
        descriptors::fetch(server, secret, |(descriptor, bytes)| {
            let pages = device.call_virtual(|memory| memory.import_pages(id, descriptor.as_fd(), bytes))?;
            self.pages.push((pages, bytes));
            Ok(())
        })?;
        let total = self.pages.iter().fold(0, |total: usize, (_, bytes)| total.saturating_add(*bytes));
        let holds_block = (ticket.offset + ticket.bytes..=MOST_BYTES).contains(&total);
        ensure!(holds_block, InvalidValue, "the exported pages do not hold the block");
        let base = device.call_virtual(|memory| memory.reserve(id, 0, total))?;
        self.reservation = Some((base, total));
        let mut at = base;
        for &(pages, bytes) in &self.pages {
            // SAFETY: the pages are alive, and this part of our reservation is unmapped.
            device.call_virtual(|memory| unsafe { memory.map(at, bytes, pages, 0) })?;
            self.mappings.push((at, bytes));
            at += bytes;
        }
        // SAFETY: those mappings fill the range.
        unsafe { device.protect(base, total, Protection::ReadWrite) }.map(|()| base)
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        let (device, id) = (&self.device, self.device.id());
        // SAFETY: each of these is ours, and an import is dropped only when no work can touch it.
        unsafe {
            if let Some(base) = self.plain {
                device.clean_up(|driver| driver.close_imported(id, base));
            }
            for &(address, bytes) in &self.mappings {
                device.clean_up_virtual(|memory| memory.unmap(id, address, bytes));
            }
            for &(pages, _) in &self.pages {
                device.clean_up_virtual(|memory| memory.destroy_pages(pages));
            }
            if let Some((address, bytes)) = self.reservation {
                device.clean_up_virtual(|memory| memory.unreserve(id, address, bytes));
            }
        }
    }
}

/// A context's imports, by the address of their block. One block may be open several times.
#[derive(Default)]
pub(crate) struct Imports(BTreeMap<Address, Vec<Import>>);

impl Imports {
    pub fn find(&self, address: Address) -> Option<AllocationInfo> {
        let (&base, imports) = self.0.range(..=address).next_back()?;
        let import = imports.first().filter(|import| address - base < import.bytes)?;
        Some(AllocationInfo { kind: MemoryKind::Device, device: import.device.id(), base, bytes: import.bytes })
    }

    pub fn for_each_mapping(
        &self,
        device: &Device,
        visit: impl Fn(Address, usize, Protection) -> Result<()>,
    ) -> Result<()> {
        let own = self.0.values().flatten().filter(|import| import.device == *device);
        own.flat_map(|import| &import.mappings).try_for_each(|&(at, bytes)| visit(at, bytes, Protection::ReadWrite))
    }

    pub fn insert(&mut self, address: Address, import: Import) {
        self.0.entry(address).or_default().push(import);
    }

    pub fn take(&mut self, address: Address) -> Option<Import> {
        let import = self.0.get_mut(&address)?.pop();
        self.0.retain(|_, imports| !imports.is_empty());
        import
    }
}
