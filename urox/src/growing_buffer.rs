//! Virtual memory, as an array that grows in place.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{any, fmt};

use urox_common::driver::{Address, Protection};
use urox_common::{self as raw, ErrorKind, PhysicalMemory, Result, ensure, error, log};

use crate::{Adapter, Any, Buffer, Device, Pod};

/// Address space whose beginning is mapped.
struct Reservation {
    context: &'static raw::Context,
    address: Address,
    bytes: usize,
    mapped: AtomicUsize,
}

impl Drop for Reservation {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        let unmapped = match *self.mapped.get_mut() {
            0 => Ok(()),
            // SAFETY: no buffer refers to the range any more, so no later command can name it.
            mapped => unsafe { self.context.unmap(self.address, mapped) },
        };
        if unmapped.as_ref().is_err_and(|error| error.kind() == ErrorKind::InvalidOperation) {
            // A host task cannot wait for the work that it is a part of.
            let mapped = AtomicUsize::new(*self.mapped.get_mut());
            return self.context.drop_when_idle(Self { mapped, ..*self });
        }
        if let Err(error) = unmapped.and_then(|()| self.context.free_addresses(self.address, self.bytes)) {
            log!(Debug, "a reservation could not be given back: {error}");
        }
    }
}

/// A device array that grows without moving: its address space is reserved at once, and memory is
/// mapped into that as it is needed. Commands that use it may be running meanwhile.
///
/// Dropping the last of it and its buffers waits for the adapter's work so far.
///
/// ```
/// let device = urox::Device::best()?;
/// let (queue, mut log) = (device.queue()?, device.reserve::<u64>(1 << 30)?);
/// let early = log.grow(2)?;
/// queue.write(&early, &[1, 2])?;
/// let late = log.grow(1 << 20)?;
/// assert_eq!(late.address(), early.address());
/// assert_eq!(queue.download(&late.slice(..2)?)?, [1, 2]);
/// # Ok::<(), urox::Error>(())
/// ```
pub struct GrowingBuffer<T: Pod, A: Adapter = Any> {
    reservation: Arc<Reservation>,
    grown: Buffer<T, A>,
    capacity: usize,
}

impl<A: Adapter> Device<A> {
    /// An empty array that can grow to `capacity` values. That may be far more than the device's memory.
    pub fn reserve<T: Pod>(&self, capacity: usize) -> Result<GrowingBuffer<T, A>> {
        let context = self.raw_context();
        let granule = context.granule(Some(self.as_raw()))?;
        let bytes =
            capacity.checked_mul(size_of::<T>()).and_then(|bytes| bytes.max(1).checked_next_multiple_of(granule));
        let overflow = || error!(InvalidSize, "the size of {capacity} values of {} overflows", any::type_name::<T>());
        let bytes = bytes.ok_or_else(overflow)?;
        let address = context.reserve_addresses(0, bytes)?;
        let reservation = Arc::new(Reservation { context, address, bytes, mapped: AtomicUsize::new(0) });
        Ok(GrowingBuffer { grown: Buffer::new(*self, address, 0, reservation.clone()), reservation, capacity })
    }
}

impl<T: Pod, A: Adapter> GrowingBuffer<T, A> {
    /// Makes it at least `len` long, and returns all of it. The new values are unspecified. If this
    /// fails, it is as it was.
    pub fn grow(&mut self, len: usize) -> Result<Buffer<T, A>> {
        ensure!(len <= self.capacity, InvalidSize, "{len} values are more than the {} reserved", self.capacity);
        let (device, Reservation { context, address, mapped, .. }) = (self.grown.device(), &*self.reservation);
        let needed = (len * size_of::<T>()).next_multiple_of(context.granule(Some(device.as_raw()))?);
        let present = mapped.load(Ordering::Relaxed);
        if needed > present {
            let pages = PhysicalMemory::new(context, device.as_raw(), needed - present, 0)?;
            context.map(address + present, pages.bytes(), &pages, 0, Protection::ReadWrite)?;
            mapped.store(needed, Ordering::Relaxed);
        }
        self.grown = Buffer::new(device, *address, len.max(self.grown.len()), self.reservation.clone());
        Ok(self.grown.clone())
    }

    /// All of it, as far as it has grown.
    pub fn buffer(&self) -> &Buffer<T, A> {
        &self.grown
    }

    /// The most values that it can have.
    pub fn capacity(&self) -> usize {
        self.capacity
    }
}

impl<T: Pod, A: Adapter> fmt::Debug for GrowingBuffer<T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GrowingBuffer").field("buffer", &self.grown).field("capacity", &self.capacity).finish()
    }
}
