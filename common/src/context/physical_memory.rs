//! Device memory that users map themselves.
#![allow(unsafe_code)]

use crate::device::virtual_memory;
use crate::driver::RawPages;
use crate::handle::{Handle, Object};
use crate::memory::virtual_memory::check_granular;
use crate::{Context, Device, Result};

/// Device memory with no address of its own. It lives on until its last mapping goes.
pub type PhysicalMemory = Handle<PhysicalMemoryObject>;

/// What a [`PhysicalMemory`] points to.
pub struct PhysicalMemoryObject {
    pub(super) pages: RawPages,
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
