//! Where commands go.
#![allow(unsafe_code)]

use std::fmt;

use smallvec::SmallVec;
use urox_common::{self as raw, Operation, Place, Result, SubmitOptions, ensure};

use crate::arguments::List;
use crate::{Adapter, Any, Arguments, Buffer, Device, Event, Grid, Kernel, Pod, QueueFlags};

/// A line of commands for one device, which run in order, beside the caller.
///
/// Clones are the same queue, and any thread may use one. Dropping it does not wait: its work runs on.
pub struct Queue<A: Adapter = Any> {
    raw: raw::Queue,
    device: Device<A>,
    /// What each command given through this handle waits for.
    after: SmallVec<[raw::Event; 4]>,
}

impl<A: Adapter> Device<A> {
    /// A new in-order queue.
    pub fn queue(&self) -> Result<Queue<A>> {
        self.queue_with(QueueFlags::empty())
    }

    /// A new queue that is out of order, times its commands, or has a priority.
    pub fn queue_with(&self, flags: QueueFlags) -> Result<Queue<A>> {
        Ok(Queue::new(*self, raw::Queue::new(self.raw_context(), self.as_raw(), flags)?))
    }
}

impl<A: Adapter> Queue<A> {
    pub(crate) fn new(device: Device<A>, raw: raw::Queue) -> Self {
        Self { raw, device, after: SmallVec::new() }
    }

    /// Its device.
    pub fn device(&self) -> Device<A> {
        self.device
    }

    /// The same queue, through a handle whose commands also wait for these events. They may be of
    /// any queue or device of the adapter.
    ///
    /// ```
    /// let device = urox::Device::best()?;
    /// let (producer, consumer, buffer) = (device.queue()?, device.queue()?, device.allocate(2)?);
    /// let filled = producer.fill(&buffer, 7_u8)?;
    /// assert_eq!(consumer.after([&filled]).download(&buffer)?, [7, 7]);
    /// # Ok::<(), urox::Error>(())
    /// ```
    #[must_use = "only commands given through the result wait"]
    pub fn after<'e>(&self, events: impl IntoIterator<Item = &'e Event<A>>) -> Self {
        let mut queue = self.clone();
        queue.after.extend(events.into_iter().map(|event| event.as_raw().clone()));
        queue
    }

    /// Runs a kernel. The number and sizes of the arguments are checked, except on NVIDIA drivers
    /// older than 550.
    ///
    /// # Safety
    /// The arguments have the types of the kernel's parameters, and over this grid the kernel touches
    /// only memory that it may: within its buffers, and no [`HostBuffer`](crate::HostBuffer) that the
    /// host uses meanwhile, unless both only read. Dropping a buffer or the kernel meanwhile is fine.
    #[inline]
    pub unsafe fn launch(
        &self,
        kernel: &Kernel<A>,
        grid: impl Into<Grid>,
        arguments: impl Arguments<A>,
    ) -> Result<Event<A>> {
        // SAFETY: the caller vouches for the kernel.
        Event::of(unsafe { self.submit_launch(kernel, grid.into(), &arguments, self.order()) }?)
    }

    /// Like [`launch`](Self::launch), without the cost of an event.
    ///
    /// # Safety
    /// As for `launch`.
    #[inline]
    pub unsafe fn launch_without_event(
        &self,
        kernel: &Kernel<A>,
        grid: impl Into<Grid>,
        arguments: impl Arguments<A>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.submit_launch(kernel, grid.into(), &arguments, SubmitOptions { event: false, ..self.order() }) }
            .map(drop)
    }

    #[inline]
    unsafe fn submit_launch(
        &self,
        kernel: &Kernel<A>,
        grid: Grid,
        arguments: &impl Arguments<A>,
        order: SubmitOptions<'_>,
    ) -> Result<Option<raw::Event>> {
        let mut list = List::new(self.device);
        arguments.add_all(&mut list)?;
        // SAFETY: the caller vouches for the kernel, and buffers are freed only behind it.
        unsafe { self.raw.submit(&Operation::Launch(&grid.launch(kernel.as_raw(), &list.values)), order) }
    }

    /// Sets every value of a buffer of this queue's device.
    pub fn fill<T: Pod>(&self, buffer: &Buffer<T, A>, value: T) -> Result<Event<A>> {
        // SAFETY: the operation stays within a buffer that the device can reach, which is freed only behind it.
        Event::of(unsafe { self.raw.submit(&fill_operation(self.device, buffer, &value)?, self.order()) }?)
    }

    /// Copies between buffers of one length, on any devices of the adapter. They must not overlap.
    pub fn copy<T: Pod>(&self, to: &Buffer<T, A>, from: &Buffer<T, A>) -> Result<Event<A>> {
        // SAFETY: the operation stays within two buffers, which are freed only behind it.
        Event::of(unsafe { self.raw.submit(&copy_operation(self.device, to, from)?, self.order()) }?)
    }

    /// A new buffer of zeros. It waits for them.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T, A>> {
        let buffer = self.device.allocate(len)?;
        self.fill(&buffer.cast::<u8>()?, 0)?.wait()?;
        Ok(buffer)
    }

    /// Runs `work` on a thread of urox's own, as a command: after earlier ones, and before later
    /// ones, for which it must not wait.
    ///
    /// ```
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// urox::Device::best()?.queue()?.host_task(move || sender.send("ran").unwrap())?.wait()?;
    /// assert_eq!(receiver.try_recv(), Ok("ran"));
    /// # Ok::<(), urox::Error>(())
    /// ```
    pub fn host_task(&self, work: impl FnOnce() + Send + 'static) -> Result<Event<A>> {
        Event::of(self.raw.host_task(work, self.order())?)
    }

    /// An event for the end of every command so far. Through [`after`](Self::after) on an
    /// out-of-order queue, it is for the end of those events alone.
    pub fn marker(&self) -> Result<Event<A>> {
        Event::of(self.raw.marker(self.order())?)
    }

    /// A [`marker`](Self::marker) that every later command waits for, even if the queue is out of order.
    pub fn barrier(&self) -> Result<Event<A>> {
        Event::of(self.raw.barrier(self.order())?)
    }

    /// Makes sure that every command so far has reached the driver.
    pub fn flush(&self) -> Result<()> {
        self.raw.flush()
    }

    /// Waits for every command so far.
    pub fn finish(&self) -> Result<()> {
        self.raw.finish()
    }

    /// Whether every command so far has ended. It never blocks.
    pub fn is_idle(&self) -> Result<bool> {
        self.raw.is_idle()
    }

    /// The core's queue.
    pub fn as_raw(&self) -> &raw::Queue {
        &self.raw
    }

    #[inline]
    pub(crate) fn order(&self) -> SubmitOptions<'_> {
        SubmitOptions::after(&self.after)
    }
}

pub(crate) fn fill_operation<'a, T: Pod, A: Adapter>(
    on: Device<A>,
    buffer: &Buffer<T, A>,
    value: &'a T,
) -> Result<Operation<'a>> {
    on.check_adapter(buffer.device(), "buffer")?;
    ensure!(on == buffer.device(), InvalidDevice, "{} cannot fill a buffer of {}", on.name(), buffer.device().name());
    // A type with no size has no pattern, and its buffers no bytes.
    let pattern = if size_of::<T>() == 0 { &[0] } else { bytemuck::bytes_of(value) };
    Ok(Operation::Fill { to: Place::Address(buffer.address()), pattern, bytes: buffer.bytes() })
}

pub(crate) fn copy_operation<T: Pod, A: Adapter>(
    on: Device<A>,
    to: &Buffer<T, A>,
    from: &Buffer<T, A>,
) -> Result<Operation<'static>> {
    on.check_adapter(to.device(), "buffer")?;
    on.check_adapter(from.device(), "buffer")?;
    ensure!(to.len() == from.len(), InvalidSize, "{} values cannot be copied into {}", from.len(), to.len());
    Ok(Operation::Copy { to: Place::Address(to.address()), from: Place::Address(from.address()), bytes: to.bytes() })
}

impl<A: Adapter> Clone for Queue<A> {
    fn clone(&self) -> Self {
        Self { raw: self.raw.clone(), device: self.device, after: self.after.clone() }
    }
}

impl<A: Adapter> fmt::Debug for Queue<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue(on {}, {:?})", self.device.name(), self.raw.flags())
    }
}
