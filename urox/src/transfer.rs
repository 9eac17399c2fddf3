//! Copies between the host and a device that wait, or that own their host memory.
#![allow(unsafe_code)]

use std::ops::DerefMut;
use std::pin::Pin;
use std::time::Duration;
use std::{fmt, mem};

use urox_common::{self as raw, Error, ErrorKind, Operation, Place, Result, SubmitOptions, ensure, error, log};

use crate::{Adapter, Any, Buffer, Event, HostBuffer, Pod, Queue};

/// The host's side of a copy.
pub(crate) enum Host<'a, T> {
    Source(&'a [T]),
    Destination(&'a mut [T]),
}

/// How many waits and polls may fail in a row before a driver counts as lost.
const MOST_FAILED_WAITS: u32 = 1000;

/// Waits for a queue's work after a failure, which does not show that a copy on it has ended. Returns
/// whether the device said so. If not, the device is lost or out of reach.
#[cold]
pub(crate) fn drain(queue: &raw::Queue) -> bool {
    let mut failures = 0;
    while let Err(error) = queue.finish() {
        // A wait that reports a loss has seen the work end, and the other two have no work.
        if matches!(error.kind(), ErrorKind::DeviceLost | ErrorKind::Forked | ErrorKind::ShutDown) {
            return false;
        }
        match queue.is_idle() {
            Ok(true) => break,
            Ok(false) => failures = 0,
            Err(_) => failures += 1,
        }
        if failures == MOST_FAILED_WAITS {
            log!(Error, "a copy with host memory could not be waited for: {error}");
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}

impl<A: Adapter> Queue<A> {
    /// Starts a copy. After an error, none is running.
    ///
    /// # Safety
    /// The host's side stays borrowed, as it is here, until the copy has ended.
    pub(crate) unsafe fn exchange<T: Pod>(
        &self,
        buffer: &Buffer<T, A>,
        host: Host<'_, T>,
        order: SubmitOptions<'_>,
    ) -> Result<Option<raw::Event>> {
        self.device().check_adapter(buffer.device(), "buffer")?;
        let device = (buffer.address(), buffer.len());
        let ((to, room), (from, count)) = match host {
            Host::Source(values) => (device, (values.as_ptr() as usize, values.len())),
            Host::Destination(values) => ((values.as_mut_ptr() as usize, values.len()), device),
        };
        ensure!(room == count, InvalidSize, "{count} values cannot be copied into {room}");
        let copy = Operation::Copy { to: Place::Address(to), from: Place::Address(from), bytes: buffer.bytes() };
        // SAFETY: both sides have that length, any bytes are a `T`, and the buffer is freed only behind the copy.
        let submitted = unsafe { self.as_raw().submit(&copy, order) };
        // The driver may have taken the copy, and then failed to mark its end.
        submitted.inspect_err(|_| _ = drain(self.as_raw()))
    }

    fn exchange_now<T: Pod>(&self, buffer: &Buffer<T, A>, host: Host<'_, T>) -> Result<()> {
        // SAFETY: the copy ends within the call.
        unsafe { self.exchange(buffer, host, SubmitOptions { event: false, blocking: true, ..self.order() }) }.map(drop)
    }

    /// Copies values into a buffer of their length, and waits.
    pub fn write<T: Pod>(&self, to: &Buffer<T, A>, from: &[T]) -> Result<()> {
        self.exchange_now(to, Host::Source(from))
    }

    /// Copies a buffer into a slice of its length, and waits.
    pub fn read<T: Pod>(&self, from: &Buffer<T, A>, to: &mut [T]) -> Result<()> {
        self.exchange_now(from, Host::Destination(to))
    }

    /// A new buffer with these values. It waits for them to arrive.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T, A>> {
        let buffer = self.device().allocate(values.len())?;
        self.write(&buffer, values).map(|()| buffer)
    }

    /// A buffer's values. It waits for them.
    pub fn download<T: Pod>(&self, buffer: &Buffer<T, A>) -> Result<Vec<T>> {
        let no_room = |()| error!(OutOfHostMemory, "the host has no room for {} bytes", buffer.bytes());
        let mut values = bytemuck::try_zeroed_vec(buffer.len()).map_err(no_room)?;
        self.read(buffer, &mut values).map(|()| values)
    }

    /// Starts to copy host memory into a buffer. The [`Transfer`] gives the memory back.
    pub fn write_owned<T: Pod, H: HostMemory<T>>(
        &self,
        to: &Buffer<T, A>,
        from: H,
    ) -> Result<Transfer<H, A>, Refused<H>> {
        // SAFETY: the transfer hides the memory, which does not move with it, until the copy has ended.
        Transfer::new(unsafe { self.exchange(to, Host::Source(&from), self.order()) }, from)
    }

    /// Starts to copy a buffer into host memory. The [`Transfer`] gives the memory back.
    pub fn read_owned<T: Pod, H: HostMemory<T>>(
        &self,
        from: &Buffer<T, A>,
        mut to: H,
    ) -> Result<Transfer<H, A>, Refused<H>> {
        // SAFETY: the transfer hides the memory, which does not move with it, until the copy has ended.
        Transfer::new(unsafe { self.exchange(from, Host::Destination(&mut to), self.order()) }, to)
    }
}

/// Host memory that a [`Transfer`] can own: a `Vec` or a [`HostBuffer`].
///
/// # Safety
/// It owns the values that it derefs to, and they stay where they are when it is moved or leaked.
pub unsafe trait HostMemory<T>: DerefMut<Target = [T]> + Send + 'static {}

// SAFETY: its values are on the heap.
unsafe impl<T: Pod + Send> HostMemory<T> for Vec<T> {}
// SAFETY: its values are in an allocation of the driver's.
unsafe impl<T: Pod + Send, A: Adapter> HostMemory<T> for HostBuffer<T, A> {}

/// A running copy that owns its host memory. Wait for it or await it to get the memory back; dropping
/// it waits too.
///
/// ```
/// # pollster::block_on(async {
/// let device = urox::Device::best()?;
/// let (queue, buffer) = (device.queue()?, device.allocate::<u8>(3)?);
/// let sending = queue.write_owned(&buffer, vec![1, 2, 3])?;
/// let received = queue.read_owned(&buffer, device.pinned(3)?)?.await?;
/// assert_eq!(*received, *sending.await?);
/// # Ok::<(), urox::Error>(()) }).unwrap();
/// ```
///
/// Meanwhile the memory is out of reach:
///
/// ```compile_fail,E0382
/// # use urox::*;
/// fn peek(queue: &Queue, buffer: &Buffer<u8>, values: Vec<u8>) -> u8 {
///     let transfer = queue.read_owned(buffer, values);
///     values[0]
/// }
/// ```
#[must_use = "dropping a transfer waits for it"]
pub struct Transfer<H, A: Adapter = Any> {
    event: Event<A>,
    /// Until the copy is known to have ended.
    memory: Option<H>,
}

impl<H, A: Adapter> Transfer<H, A> {
    fn new(submitted: Result<Option<raw::Event>>, memory: H) -> Result<Self, Refused<H>> {
        match submitted.and_then(Event::of) {
            Ok(event) => Ok(Self { event, memory: Some(memory) }),
            Err(error) => Err(Refused { error, memory }),
        }
    }

    /// The end of the copy, for other commands to wait for.
    pub fn event(&self) -> &Event<A> {
        &self.event
    }

    /// Blocks until the copy has ended, and gives the memory back. After a failure the memory is
    /// dropped once the queue has drained, or leaked if the device is lost.
    pub fn wait(mut self) -> Result<H> {
        self.settle(self.event.wait())
    }

    fn settle(&mut self, outcome: Result<()>) -> Result<H> {
        let memory = self.memory.take().ok_or_else(|| error!(InvalidOperation, "the transfer has already ended"))?;
        match outcome {
            Ok(()) => Ok(memory),
            Err(error) => {
                if !self.event.as_raw().queue().is_some_and(|queue| drain(&queue)) {
                    mem::forget(memory);
                }
                Err(error)
            }
        }
    }
}

impl<H, A: Adapter> Drop for Transfer<H, A> {
    fn drop(&mut self) {
        if self.memory.is_some() {
            _ = self.settle(self.event.wait());
        }
    }
}

impl<H: Send + 'static, A: Adapter> IntoFuture for Transfer<H, A> {
    type Output = Result<H>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<H>> + Send>>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            let outcome = self.event.clone().await;
            self.settle(outcome)
        })
    }
}

impl<H, A: Adapter> fmt::Debug for Transfer<H, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transfer").field(&self.event).finish()
    }
}

/// The error of a call that takes memory by value, with that memory. `?` turns it into an [`Error`].
#[non_exhaustive]
pub struct Refused<H> {
    /// Why the call failed.
    pub error: Error,
    /// What it was given.
    pub memory: H,
}

impl<H> From<Refused<H>> for Error {
    fn from(refused: Refused<H>) -> Self {
        refused.error
    }
}

impl<H> fmt::Debug for Refused<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl<H> fmt::Display for Refused<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<H> std::error::Error for Refused<H> {}
