//! Typed device memory.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;
use std::{any, fmt};

use urox_common::driver::{Address, MemoryKind};
use urox_common::{self as raw, Result, ensure, error, log};

use crate::{Adapter, Any, Device, Pod};

/// Every allocation is aligned to this.
const ALIGNMENT: usize = 256;

/// Whatever keeps some memory alive. Dropping it must not free the memory under unfinished work.
pub(crate) type Owner = Arc<dyn any::Any + Send + Sync>;

/// An allocation of the core's, which frees it behind the work so far.
pub(crate) struct Allocation {
    context: &'static raw::Context,
    /// Zero if it is empty.
    pub(crate) address: Address,
}

impl Allocation {
    /// Room for `len` values, from `allocate`, which is given their size in bytes unless that is zero.
    pub(crate) fn of<T>(
        context: &'static raw::Context,
        len: usize,
        allocate: impl FnOnce(usize) -> Result<Address>,
    ) -> Result<Self> {
        let name = any::type_name::<T>();
        ensure!(align_of::<T>() <= ALIGNMENT, InvalidValue, "{name} needs an alignment above {ALIGNMENT}");
        let bytes = len.checked_mul(size_of::<T>()).filter(|&bytes| isize::try_from(bytes).is_ok());
        let bytes = bytes.ok_or_else(|| error!(InvalidSize, "the size of {len} values of {name} overflows"))?;
        Ok(Self { context, address: if bytes == 0 { 0 } else { allocate(bytes)? } })
    }

    pub(crate) fn new<T>(device: Device<impl Adapter>, kind: MemoryKind, len: usize) -> Result<Self> {
        let context = device.raw_context();
        Self::of::<T>(context, len, |bytes| context.allocate(device.as_raw(), raw::Allocation::new(kind, bytes)))
    }
}

impl Drop for Allocation {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        if self.address != 0 {
            // SAFETY: no buffer refers to it any more, so no later command can name it.
            _ = unsafe { self.context.free(self.address) }.inspect_err(|error| log!(Debug, "a free failed: {error}"));
        }
    }
}

/// An array in a device's memory.
///
/// Clones and [slices](Self::slice) share the memory. It is freed when the last of them is dropped
/// and the commands that were submitted until then have ended; dropping does not wait for those.
///
/// ```
/// let queue = urox::Device::best()?.queue()?;
/// let numbers = queue.upload(&[1, 2, 3, 4])?;
/// queue.fill(&numbers.slice(2..)?, 9)?;
/// assert_eq!(queue.download(&numbers)?, [1, 2, 9, 9]);
/// # Ok::<(), urox::Error>(())
/// ```
pub struct Buffer<T: Pod, A: Adapter = Any> {
    device: Device<A>,
    address: Address,
    len: usize,
    pub(crate) owner: Owner,
    element: PhantomData<fn() -> T>,
}

impl<A: Adapter> Device<A> {
    /// A buffer of `len` unspecified values. It comes from a cache, so this is cheap.
    pub fn allocate<T: Pod>(&self, len: usize) -> Result<Buffer<T, A>> {
        Ok(Buffer::owning(*self, Allocation::new::<T>(*self, MemoryKind::Device, len)?, len))
    }
}

impl<T: Pod, A: Adapter> Buffer<T, A> {
    /// `owner` keeps `len` values at `address` alive.
    pub(crate) fn new(device: Device<A>, address: Address, len: usize, owner: Owner) -> Self {
        Self { device, address, len, owner, element: PhantomData }
    }

    pub(crate) fn owning(device: Device<A>, allocation: Allocation, len: usize) -> Self {
        Self::new(device, allocation.address, len, Arc::new(allocation))
    }

    /// Views memory that something else allocated. Dropping the buffer does not free it.
    ///
    /// # Safety
    /// `address` is aligned for `T`, and `device` may read and write `len` values there until the
    /// commands that are given this buffer have ended.
    #[allow(unsafe_code)]
    pub unsafe fn from_address(device: Device<A>, address: usize, len: usize) -> Self {
        Self::new(device, address, len, Arc::new(()))
    }

    /// The device that holds it.
    pub fn device(&self) -> Device<A> {
        self.device
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its size in bytes.
    pub fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// Its address, as kernels and the vendor's libraries take it.
    pub fn address(&self) -> usize {
        self.address
    }

    /// A part of it, which shares its memory.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&before) => before as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len as u128,
        };
        ensure!(
            start <= end && end <= self.len as u128,
            InvalidSize,
            "{start}..{end} is not within {} values",
            self.len
        );
        let address = self.address + start as usize * size_of::<T>();
        Ok(Self::new(self.device, address, (end - start) as usize, self.owner.clone()))
    }

    /// The same memory as values of another type, if they fit it exactly and it is aligned for them.
    ///
    /// ```
    /// let queue = urox::Device::best()?.queue()?;
    /// let bits = queue.upload(&[1.0_f32])?.cast::<u32>()?;
    /// assert_eq!(queue.download(&bits)?, [0x3f80_0000]);
    /// # Ok::<(), urox::Error>(())
    /// ```
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U, A>> {
        let (bytes, name) = (self.bytes(), any::type_name::<U>());
        ensure!(
            bytes.checked_rem(size_of::<U>()) == Some(0),
            InvalidSize,
            "{bytes} bytes are not a whole number of {name}"
        );
        ensure!(
            self.address.is_multiple_of(align_of::<U>()),
            InvalidValue,
            "{:#x} is not aligned for {name}",
            self.address
        );
        Ok(Buffer::new(self.device, self.address, bytes / size_of::<U>(), self.owner.clone()))
    }
}

impl<T: Pod, A: Adapter> Clone for Buffer<T, A> {
    fn clone(&self) -> Self {
        Self::new(self.device, self.address, self.len, self.owner.clone())
    }
}

impl<T: Pod, A: Adapter> fmt::Debug for Buffer<T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer([{}; {}] at {:#x} on {})", any::type_name::<T>(), self.len, self.address, self.device.name())
    }
}
