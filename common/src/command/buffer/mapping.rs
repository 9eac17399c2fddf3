//! The record of a buffer's open maps.

use std::ops::Range;

use super::{Buffer, BufferRange};
use crate::driver::{Address, MemoryKind};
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
    pub(crate) range: Range<usize>,
    pub(crate) access: MapAccess,
    /// False if the host works on the buffer's own bytes.
    pub(crate) is_copy: bool,
    is_staged: bool,
}

impl Mapping {
    /// The pinned memory that was allocated for it.
    pub(super) fn staging(&self) -> Option<Address> {
        self.is_staged.then_some(self.host)
    }
}

impl BufferRange {
    /// Finds host memory for a map of this range.
    pub(crate) fn open_mapping(&self, device: &Device, access: MapAccess) -> Result<Mapping> {
        let storage = &self.storage;
        let standing = storage.on_host().or(storage.mirror);
        let host = match standing {
            Some(base) => base + self.bytes.start,
            None => storage.context.memory.allocate(device, MemoryKind::Host, self.bytes.len().max(1))?,
        };
        let is_copy = storage.on_host().is_none();
        Ok(Mapping { host, range: self.bytes.clone(), access, is_copy, is_staged: standing.is_none() })
    }
}

impl Buffer {
    pub(crate) fn keep_mapping(&self, mapping: Mapping) -> Address {
        let host = mapping.host;
        self.whole.storage.mappings.lock().push(mapping);
        host
    }

    /// The latest open map at that address.
    pub(crate) fn take_mapping(&self, host: Address) -> Result<Mapping> {
        let mut mappings = self.whole.storage.mappings.lock();
        let index = mappings.iter().rposition(|mapping| mapping.host == host);
        index
            .map(|index| mappings.remove(index))
            .ok_or_else(|| error!(InvalidMemory, "the buffer is not mapped at {host:#x}"))
    }

    pub(crate) fn mapped_range(&self, mapping: &Mapping) -> BufferRange {
        BufferRange { storage: self.whole.storage.clone(), bytes: mapping.range.clone() }
    }

    pub(crate) fn close_mapping(&self, mapping: Mapping) {
        if let Some(address) = mapping.staging() {
            self.whole.storage.free(address);
        }
    }
}
