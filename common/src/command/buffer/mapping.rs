//! The record of a buffer's open maps.

use std::ops::Range;

use super::{Access, BufferRange};
use crate::command::operation::Sink;
use crate::driver::{Address, Command, MemoryKind};
use crate::{Device, Result, error};

/// What the host does with a mapped range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapAccess {
    /// It only reads, so nothing is written back.
    Read,
    /// It may read and write.
    ReadWrite,
    /// It writes all of it, so nothing is fetched.
    Overwrite,
}

/// One open map.
pub(crate) struct Mapping {
    pub(crate) host: Address,
    /// Within the storage, not within a sub-buffer.
    range: Range<usize>,
    access: MapAccess,
    /// False if the host works on the buffer's own bytes.
    is_copy: bool,
    is_pinned: bool,
}

impl Mapping {
    /// The pinned memory that was allocated for it.
    pub(super) fn pinned(&self) -> Option<Address> {
        self.is_pinned.then_some(self.host)
    }

    /// Copies the bytes to the host, if they are needed there.
    pub(crate) fn fetch(&self, range: &BufferRange, sink: &mut impl Sink) -> Result<()> {
        if self.access == MapAccess::Overwrite || !self.is_copy || self.range.is_empty() {
            return Ok(());
        }
        let from = sink.address_of(range, Access::Read)?;
        sink.push(&Command::Copy { to: self.host, from, bytes: self.range.len() })
    }

    /// Copies them back into the buffer, if the host may have changed them.
    pub(crate) fn write_back(&self, buffer: &BufferRange, sink: &mut impl Sink) -> Result<()> {
        if self.access == MapAccess::Read || !self.is_copy || self.range.is_empty() {
            return Ok(());
        }
        let to = sink.address_of(
            &BufferRange { storage: buffer.storage.clone(), bytes: self.range.clone() },
            Access::ReadWrite,
        )?;
        sink.push(&Command::Copy { to, from: self.host, bytes: self.range.len() })
    }
}

impl BufferRange {
    /// Finds host memory for a map of this range.
    pub(crate) fn open_mapping(&self, device: &Device, access: MapAccess) -> Result<Mapping> {
        let storage = &self.storage;
        let standing = storage.on_host().or(storage.mirror);
        let host = match standing {
            Some(base) => base + self.bytes.start,
            None => storage.context.state.allocate(device, MemoryKind::Host, self.bytes.len().max(1))?,
        };
        let is_copy = storage.on_host().is_none();
        Ok(Mapping { host, range: self.bytes.clone(), access, is_copy, is_pinned: standing.is_none() })
    }

    /// The latest open map at that address.
    pub(crate) fn take_mapping(&self, host: Address) -> Result<Mapping> {
        let mut mappings = self.storage.mappings.lock();
        let index = mappings.iter().rposition(|mapping| mapping.host == host);
        Ok(mappings.remove(index.ok_or_else(|| error!(InvalidMemory, "the buffer is not mapped at {host:#x}"))?))
    }

    /// Records a map as open, or frees its memory.
    pub(crate) fn settle_mapping(&self, mapping: Mapping, is_open: bool) {
        if is_open {
            self.storage.mappings.lock().push(mapping);
        } else if let Some(address) = mapping.pinned() {
            self.storage.free(address);
        }
    }
}
