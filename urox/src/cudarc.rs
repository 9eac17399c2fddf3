//! Lending memory and streams to and from the `cudarc` crate, and so to cuBLAS and its kin.
//!
//! Both use a device's primary context, so nothing is copied. The example `cudarc` shows each way.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtrMut, DriverError};
use parking_lot::Mutex;
use urox_common::{self as raw, Error, ErrorKind, Ownership, Result, ensure, error};

use crate::{Buffer, Cuda, Device, Event, Pod, Queue, QueueFlags, Refused};

fn failed(error: DriverError) -> Error {
    Error::from_driver(ErrorKind::Driver, error.0 as i32, format!("cudarc failed: {error}"))
}

impl Device<Cuda> {
    /// The device of one of cudarc's contexts, which must be the primary one, as `CudaContext::new` gives.
    pub fn from_cudarc(context: &CudaContext) -> Result<Self> {
        ensure!(context.is_primary(), InvalidContext, "urox shares only a device's primary context with cudarc");
        let ordinal = context.ordinal();
        Self::all()?.get(ordinal).copied().ok_or_else(|| error!(InvalidDevice, "there is no device cuda:{ordinal}"))
    }

    /// cudarc's context for this device.
    pub fn to_cudarc(&self) -> Result<Arc<CudaContext>> {
        static CONTEXTS: OnceLock<Vec<OnceLock<Arc<CudaContext>>>> = OnceLock::new();
        let slots = CONTEXTS.get_or_init(|| self.raw_context().devices().iter().map(|_| OnceLock::new()).collect());
        let ordinal = self.as_raw().id().index();
        if let Some(context) = slots[ordinal].get() {
            return Ok(context.clone());
        }
        let context = CudaContext::new(ordinal).map_err(failed)?;
        Ok(slots[ordinal].get_or_init(|| context).clone())
    }
}

impl Queue<Cuda> {
    /// A queue whose commands go to one of cudarc's streams, in order with cudarc's own.
    ///
    /// # Safety
    /// The stream outlives the queue and its events, and is not the per-thread one.
    pub unsafe fn from_cudarc(stream: &CudaStream) -> Result<Self> {
        let (device, native) = (Device::from_cudarc(stream.context())?, stream.cu_stream() as usize);
        let (context, flags) = (device.raw_context(), QueueFlags::empty());
        // SAFETY: the stream is of that device, and the caller keeps it alive.
        let raw = unsafe { raw::Queue::from_native(context, device.as_raw(), native, flags, Ownership::Borrowed) }?;
        Ok(Self::new(device, raw))
    }

    /// Calls `work` now, with a stream of this queue. What it puts there is one command of the
    /// queue, whose event is returned beside its result.
    ///
    /// # Safety
    /// Neither the stream nor a lent slice is kept, swapped out or used on another stream.
    pub unsafe fn with_cudarc<R>(&self, work: impl FnOnce(&Loan) -> R) -> Result<(R, Event<Cuda>)> {
        let context = self.device().to_cudarc()?;
        let (work, outcome) = (Mutex::new(Some(work)), Mutex::new(None));
        // A buffer that `work` drops is freed behind the commands so far, and this is not yet one of them.
        let lent = Mutex::new(Vec::new());
        let call = |native: usize| {
            // SAFETY: the stream is of this context, and the caller does not keep it past this call.
            let loan = Loan { stream: unsafe { context.wrap_borrowed_stream(native as _) }, owners: Mutex::default() };
            *outcome.lock() = work.lock().take().map(|work| work(&loan));
            *lent.lock() = loan.owners.into_inner();
        };
        let event = Event::of(self.as_raw().native_command(&[], &call, self.order())?)?;
        Ok((outcome.into_inner().ok_or_else(|| error!(InvalidOperation, "the native command was not run"))?, event))
    }
}

/// What [`Queue::with_cudarc`] lends.
pub struct Loan {
    stream: Arc<CudaStream>,
    owners: Mutex<Vec<crate::buffer::Owner>>,
}

impl Loan {
    /// The queue's stream.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// A buffer, as cudarc's calls take it.
    pub fn slice<T: Pod>(&self, buffer: &Buffer<T, Cuda>) -> impl DerefMut<Target = CudaSlice<T>> {
        self.owners.lock().push(buffer.owner.clone());
        // SAFETY: the memory holds that many values, and outlives the slice, which never frees it.
        Borrowed(ManuallyDrop::new(unsafe { self.stream.upgrade_device_ptr(buffer.address() as u64, buffer.len()) }))
    }
}

struct Borrowed<T>(ManuallyDrop<CudaSlice<T>>);

impl<T> Deref for Borrowed<T> {
    type Target = CudaSlice<T>;

    fn deref(&self) -> &CudaSlice<T> {
        &self.0
    }
}

impl<T> DerefMut for Borrowed<T> {
    fn deref_mut(&mut self) -> &mut CudaSlice<T> {
        &mut self.0
    }
}

impl<T> Drop for Borrowed<T> {
    fn drop(&mut self) {
        // SAFETY: it is taken once, here. `leak` drops cudarc's events and leaves the memory alone.
        unsafe { ManuallyDrop::take(&mut self.0) }.leak();
    }
}

/// A slice of cudarc's, which frees it with no regard to our queues, and so gets it only behind their work.
struct Adopted<T: Send + 'static> {
    context: &'static raw::Context,
    slice: Option<CudaSlice<T>>,
}

impl<T: Send + 'static> Drop for Adopted<T> {
    fn drop(&mut self) {
        self.slice.take().into_iter().for_each(|slice| self.context.drop_when_idle(slice));
    }
}

impl<T: Pod + Send + Sync> Buffer<T, Cuda> {
    /// Takes over a slice of cudarc's, after waiting for cudarc's work on it.
    pub fn from_cudarc(mut slice: CudaSlice<T>) -> Result<Self, Refused<CudaSlice<T>>> {
        let stream = slice.stream().clone();
        // This makes the slice's own stream wait for whatever other streams do with it.
        let address = slice.device_ptr_mut(&stream).0 as usize;
        match stream.synchronize().map_err(failed).and_then(|()| Device::from_cudarc(stream.context())) {
            Ok(device) => {
                let (len, context) = (slice.len(), device.raw_context());
                Ok(Self::new(device, address, len, Arc::new(Adopted { context, slice: Some(slice) })))
            }
            Err(error) => Err(Refused { error, memory: slice }),
        }
    }

    /// Gives back the slice that [`from_cudarc`](Self::from_cudarc) took, after waiting for the
    /// adapter's work so far. It is refused while a clone, a slice or a graph shares the memory.
    pub fn into_cudarc(mut self) -> Result<CudaSlice<T>, Refused<Self>> {
        let adopted = Arc::get_mut(&mut self.owner).and_then(|owner| owner.downcast_mut::<Adopted<T>>());
        let slice = adopted.map(|adopted| adopted.context.finish().map(|()| adopted.slice.take())).transpose();
        let not_adopted = || error!(InvalidOperation, "the buffer's memory is shared, or did not come from cudarc");
        slice.and_then(|slice| slice.flatten().ok_or_else(not_adopted)).map_err(|error| Refused { error, memory: self })
    }
}
