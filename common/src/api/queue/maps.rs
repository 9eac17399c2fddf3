//! Mapping a buffer into host memory.

use super::{Manner, Order, Queue, Traffic};
use crate::command::buffer::{Access, MapAccess, Mapping};
use crate::command::operation::Sink;
use crate::correlation;
use crate::driver::{Address, Command};
use crate::{Buffer, Event, Result};

impl Queue {
    /// Makes a range of a buffer available to the host, at the returned address, from the end of
    /// this command until [`unmap`](Self::unmap). Each map is independent of the others.
    pub fn map(
        &self,
        buffer: &Buffer,
        access: MapAccess,
        offset: usize,
        bytes: usize,
        order: Order<'_>,
    ) -> Result<(Address, Option<Event>)> {
        correlation::call("Queue::map", || {
            self.device.check_usable()?;
            self.context.check_owns(buffer.context(), "buffer")?;
            let range = buffer.range(offset, bytes)?;
            let mapping = range.open_mapping(&self.device, access)?;
            let event = self.run(order, Traffic::Transfer, Manner::default(), |submission| {
                if access == MapAccess::Overwrite || !mapping.is_copy || bytes == 0 {
                    return Ok(());
                }
                let from = submission.place(&range, Access::Read)?;
                submission.push(&Command::Copy { to: mapping.host, from, bytes })
            });
            match event {
                Ok(event) => Ok((buffer.keep_mapping(mapping), event)),
                Err(error) => {
                    buffer.close_mapping(mapping);
                    Err(error)
                }
            }
        })
    }

    /// Ends a map, and writes its range back unless it was only for reading.
    pub fn unmap(&self, buffer: &Buffer, host: Address, order: Order<'_>) -> Result<Option<Event>> {
        correlation::call("Queue::unmap", || {
            self.device.check_usable()?;
            self.context.check_owns(buffer.context(), "buffer")?;
            let mapping = buffer.take_mapping(host)?;
            let write_back = |submission: &mut super::Submission<'_>, mapping: &Mapping| {
                if mapping.access == MapAccess::Read || !mapping.is_copy || mapping.range.is_empty() {
                    return Ok(());
                }
                let to = submission.place(&buffer.mapped_range(mapping), Access::ReadWrite)?;
                submission.push(&Command::Copy { to, from: host, bytes: mapping.range.len() })
            };
            let event =
                self.run(order, Traffic::Transfer, Manner::default(), |submission| write_back(submission, &mapping));
            match event {
                Ok(_) => buffer.close_mapping(mapping),
                // What the host wrote is not lost: the caller may try again.
                Err(_) => _ = buffer.keep_mapping(mapping),
            }
            event
        })
    }
}
