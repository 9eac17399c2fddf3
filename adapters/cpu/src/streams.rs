//! Streams. Each is a [`Line`].

use urox_common::driver::{Command, DeviceId, Priority, RawEvent, RawStream, Streams};
use urox_common::{Result, ensure};

use crate::events::{Event, Mark};
use crate::graphs::{Executable, Step};
use crate::line::{Line, Operation};
use crate::work::Work;
use crate::{Cpu, handle, workers};

impl Streams for Cpu {
    fn create_stream(&self, device: DeviceId, priority: Priority, _joins_default: bool) -> Result<RawStream> {
        workers::start()?;
        Ok(RawStream {
            device,
            handle: handle::new(Line::new(self.device(device).clone(), priority == Priority::High)),
        })
    }

    unsafe fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the caller gives up a live stream. A line with work is also held by the workers.
        unsafe { handle::destroy::<Line>(stream.handle) };
        Ok(())
    }

    unsafe fn enqueue(&self, stream: RawStream, command: &Command<'_>) -> Result<()> {
        // SAFETY: the handles are live, and the caller keeps what the command names valid until it has run.
        unsafe {
            let line = handle::borrow::<Line>(stream.handle);
            line.device.check()?;
            if let Some(capture) = &*line.capture.lock() {
                capture.add(Step::of(command)?);
                return Ok(());
            }
            match *command {
                Command::WaitValue { address, value } => line.push(Operation::WaitValue { address, value }, &[]),
                Command::Graph(executable) => handle::borrow::<Executable>(executable.handle).enqueue(&line),
                _ => {
                    let (work, bytes) = Work::of(command)?;
                    line.push(Operation::Work(work), bytes);
                }
            }
        }
        Ok(())
    }

    unsafe fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        // SAFETY: the handles are live.
        let (line, event) = unsafe { (handle::borrow::<Line>(stream.handle), handle::borrow::<Event>(event.handle)) };
        line.device.check()?;
        match event.mark() {
            Mark::None => {}
            Mark::Captured(capture) => capture.join(&line)?,
            Mark::At(point) => {
                let captured = line.capture.lock().is_some();
                ensure!(!captured, InvalidOperation, "a captured stream cannot wait for work outside its capture");
                line.wait_for(point);
            }
        }
        Ok(())
    }

    unsafe fn stream_is_idle(&self, stream: RawStream) -> Result<bool> {
        // SAFETY: the handle is live.
        let line = unsafe { handle::borrow::<Line>(stream.handle) };
        line.device.answer_poll(line.end().is_reached())
    }

    unsafe fn synchronize_stream(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the handle is live.
        let line = unsafe { handle::borrow::<Line>(stream.handle) };
        line.end().wait();
        line.device.check()
    }
}
