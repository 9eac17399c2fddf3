//! A buffer: bytes that follow their commands from device to device.

mod mapping;
mod storage;
mod validity;

use std::ops::Range;
use std::sync::{Arc, Weak};

pub use mapping::MapAccess;
use mapping::Mapping;

use crate::command::operation::Sink;
use crate::command::submission::Submission;
use crate::correlation;
use crate::device::native::Ownership;
use crate::driver::Address;
use crate::handle::{Handle, Object};
use crate::{Context, Device, Result, ensure, error, lifecycle};
use storage::BufferStorage;

/// What a command does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads, so copies on other devices stay valid.
    Read,
    /// It may write.
    ReadWrite,
}

/// Where a buffer's bytes live, and what they are at first.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct BufferOptions<'a> {
    /// Its first contents, as long as the buffer. They are copied before the call returns.
    pub contents: Option<&'a [u8]>,
    /// Whether it lives in pinned host memory, where a map needs no copy.
    pub on_host: bool,
    /// A front end's own flags, which [`Buffer::label`] gives back.
    pub label: u32,
}

/// Bytes that follow their commands from device to device, or a part of such bytes.
pub type Buffer = Handle<BufferObject>;

/// What a [`Buffer`] points to.
pub struct BufferObject {
    whole: BufferRange,
    parent: Option<Buffer>,
    label: u32,
}

impl Object for BufferObject {
    const TAG: [u8; 4] = *b"buff";
    const NAME: &'static str = "buffer";
}

impl Buffer {
    /// A buffer of `bytes`.
    pub fn new(context: &Context, bytes: usize, options: BufferOptions<'_>) -> Result<Self> {
        correlation::call("Buffer::new", || Self::create(context, bytes, options, None))
    }

    /// A buffer that takes its contents from host memory at its first use, and whose maps appear in
    /// that memory.
    ///
    /// # Safety
    /// The `bytes` at `host` are valid for reads and writes until the buffer's work has ended.
    #[allow(unsafe_code)]
    pub unsafe fn over_host_memory(context: &Context, host: Address, bytes: usize, label: u32) -> Result<Self> {
        ensure!(host != 0, InvalidValue, "the buffer's host pointer is null");
        ensure!(isize::try_from(bytes).is_ok(), InvalidBufferSize, "a buffer cannot have {bytes} bytes");
        Self::create(context, bytes, BufferOptions { label, ..BufferOptions::default() }, Some(host))
    }

    /// Wraps device memory that was allocated outside urox. If that is borrowed and another device has
    /// written the buffer, the last release waits for the context's work and copies the bytes back.
    ///
    /// # Safety
    /// The `bytes` at `address` are memory of `device`, and stay so until the buffer's work has ended.
    #[allow(unsafe_code)]
    pub unsafe fn from_native(
        context: &Context,
        device: &Device,
        address: Address,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Self> {
        ensure!(address != 0 && bytes > 0, InvalidValue, "native memory needs an address and a size");
        Ok(Self::over(BufferStorage::import(context, device, address, bytes, ownership)?, 0))
    }

    fn create(context: &Context, bytes: usize, options: BufferOptions<'_>, mirror: Option<Address>) -> Result<Self> {
        lifecycle::check_not_forked()?;
        ensure!(bytes > 0, InvalidBufferSize, "a buffer cannot be empty");
        let given = options.contents.map_or(bytes, <[u8]>::len);
        ensure!(given == bytes, InvalidBufferSize, "a buffer of {bytes} bytes was given {given} bytes of contents");
        Ok(Self::over(BufferStorage::new(context, bytes, options, mirror)?, options.label))
    }

    fn over(storage: BufferStorage, label: u32) -> Self {
        let whole = BufferRange { bytes: 0..storage.bytes, storage: Arc::new(storage) };
        Self::wrap(BufferObject { whole, parent: None, label })
    }

    /// A part of this buffer, which shares its bytes and keeps it alive.
    pub fn sub_buffer(&self, offset: usize, bytes: usize, label: u32) -> Result<Self> {
        ensure!(bytes > 0, InvalidBufferSize, "a sub-buffer cannot be empty");
        let whole = self.range(offset, bytes).map_err(|cause| error!(InvalidBufferSize, "{cause}"))?;
        Ok(Self::wrap(BufferObject { whole, parent: Some(self.clone()), label }))
    }

    /// Its context.
    pub fn context(&self) -> &Context {
        &self.whole.storage.context
    }

    /// Its length.
    pub fn bytes(&self) -> usize {
        self.whole.bytes.len()
    }

    /// The buffer that it is a part of.
    pub fn parent(&self) -> Option<&Buffer> {
        self.parent.as_ref()
    }

    /// The label that it was made with.
    pub fn label(&self) -> u32 {
        self.label
    }

    /// Its address on a device. The bytes there are current once a command on that device has used
    /// the buffer, and always in a context of one device.
    pub fn address_on(&self, device: &Device) -> Result<Address> {
        device.check_usable()?;
        self.context().state.on(device)?;
        self.whole.address_on(device)
    }

    pub(crate) fn whole(&self) -> BufferRange {
        self.whole.clone()
    }

    pub(crate) fn range(&self, offset: usize, bytes: usize) -> Result<BufferRange> {
        let length = self.bytes();
        let fits = offset.checked_add(bytes).is_some_and(|end| end <= length);
        ensure!(fits, InvalidSize, "{bytes} bytes at offset {offset} reach past the end of a buffer of {length}");
        let start = self.whole.bytes.start + offset;
        Ok(BufferRange { storage: self.whole.storage.clone(), bytes: start..start + bytes })
    }
}

/// Some bytes of a buffer, which it keeps allocated.
#[derive(Clone)]
pub(crate) struct BufferRange {
    storage: Arc<BufferStorage>,
    bytes: Range<usize>,
}

impl BufferRange {
    pub(crate) fn context(&self) -> &Context {
        &self.storage.context
    }

    /// Its address on a device of the context, current or not.
    pub(crate) fn address_on(&self, device: &Device) -> Result<Address> {
        Ok(self.storage.base_on(device)? + self.bytes.start)
    }

    /// Its address on the submission's device, having queued whatever makes it current there.
    pub(crate) fn bring_to(&self, submission: &Submission<'_>, access: Access) -> Result<Address> {
        let target = submission.target();
        target.context.check_owns(self.context(), "buffer")?;
        let address = self.address_on(target.device)?;
        self.storage.migrate(submission, self.bytes.clone(), access)?;
        Ok(address)
    }

    pub(crate) fn downgrade(&self) -> WeakRange {
        WeakRange { storage: Arc::downgrade(&self.storage), bytes: self.bytes.clone() }
    }
}

/// Some bytes of a buffer, which it does not keep allocated.
#[derive(Clone)]
pub(crate) struct WeakRange {
    storage: Weak<BufferStorage>,
    bytes: Range<usize>,
}

impl WeakRange {
    pub(crate) fn upgrade(&self) -> Option<BufferRange> {
        Some(BufferRange { storage: self.storage.upgrade()?, bytes: self.bytes.clone() })
    }
}
