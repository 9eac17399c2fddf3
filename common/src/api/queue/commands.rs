//! The commands that a queue takes.

use super::{Manner, Order, Queue, Traffic};
use crate::api::graph::any_queue_records;
use crate::base::intake::CommandKind;
use crate::command::buffer::Access;
use crate::command::operation::{Operation, Sink};
use crate::correlation;
use crate::{Event, KernelLaunch, Result};

impl Queue {
    /// Submits an operation. If it is refused, nothing was submitted.
    ///
    /// # Safety
    /// Every address that the operation names is valid for the access made, and free of data
    /// races, until the operation has ended. Freeing a urox allocation sooner is fine, since that
    /// waits by itself. A kernel must be sound to run with its arguments over its range.
    #[allow(unsafe_code)]
    #[inline(always)]
    pub unsafe fn submit(&self, operation: &Operation<'_>, order: Order<'_>) -> Result<Option<Event>> {
        correlation::call("Queue::submit", || match *operation {
            _ if any_queue_records() && self.records(order)? => self.record(Some(operation), order, Manner::default()),
            Operation::Launch(launch) => self.run_launch(launch, order),
            _ => self.run_other(operation, order),
        })
    }

    /// Launches are most of all commands, so `run` is compiled for them alone.
    fn run_launch(&self, launch: &KernelLaunch<'_>, order: Order<'_>) -> Result<Option<Event>> {
        self.run(order, Traffic::Compute, Manner::default(), |submission| launch.lower(submission))
    }

    fn run_other(&self, operation: &Operation<'_>, order: Order<'_>) -> Result<Option<Event>> {
        self.run(order, operation.traffic(), Manner::default(), |submission| operation.lower(submission))
    }

    /// A command that does nothing but wait: for the wait list, or if that is empty for every
    /// earlier command.
    pub fn marker(&self, order: Order<'_>) -> Result<Option<Event>> {
        correlation::call("Queue::marker", || self.only_wait(order, Manner { joins_all: true, ..Manner::default() }))
    }

    /// A [`marker`](Self::marker) that every later command waits for.
    pub fn barrier(&self, order: Order<'_>) -> Result<Option<Event>> {
        correlation::call("Queue::barrier", || {
            self.only_wait(order, Manner { joins_all: true, is_barrier: true, ..Manner::default() })
        })
    }

    fn only_wait(&self, order: Order<'_>, manner: Manner<'_>) -> Result<Option<Event>> {
        if any_queue_records() && self.records(order)? {
            return self.record(None, order, manner);
        }
        // It may need no driver call, which would have done this.
        self.device.make_current()?;
        self.run(order, Traffic::Compute, manner, |_| Ok(()))
    }

    /// A [`marker`](Self::marker) whose event has times, whether or not the queue profiles.
    pub fn timestamp(&self, order: Order<'_>) -> Result<Option<Event>> {
        correlation::call("Queue::timestamp", || {
            self.run(order, Traffic::Compute, Manner { joins_all: true, is_timed: true, ..Manner::default() }, |_| {
                Ok(())
            })
        })
    }

    /// A [`barrier`](Self::barrier), to whose end a reusable event moves.
    pub fn signal(&self, event: &Event, order: Order<'_>) -> Result<()> {
        correlation::call("Queue::signal", || {
            self.context.check_owns(event.context(), "event")?;
            event.move_to(|is_timed| {
                let manner = Manner { joins_all: true, is_barrier: true, is_timed, ..Manner::default() };
                self.run(Order { event: true, ..order }, Traffic::Compute, manner, |_| Ok(()))
            })
        })
    }

    /// Calls `work` now, on this thread, with a vendor's stream whose device is current. What it
    /// puts there is one command of this queue. `buffers` are brought to the device first.
    pub fn native_command(
        &self,
        buffers: &[crate::Buffer],
        work: &dyn Fn(usize),
        order: Order<'_>,
    ) -> Result<Option<Event>> {
        correlation::call("Queue::native_command", || {
            if any_queue_records() && self.records(order)? {
                return self.record_native(buffers, &|stream| self.lend_stream(stream, work), order);
            }
            self.run(order, Traffic::Compute, Manner::default(), |submission| {
                for buffer in buffers {
                    submission.place(&buffer.whole(), Access::ReadWrite)?;
                }
                // The work may call back into urox, so no lock is held while it runs.
                submission.write_unlocked(
                    || CommandKind::Plain("native command"),
                    |stream| self.device.make_current().map(|_| self.lend_stream(stream.handle, work)),
                )
            })
        })
    }
}
