//! The driver's calls on a [`Stream`].

use urox_common::driver::{Command, DeviceId, Priority, RawEvent, RawStream, Streams};
use urox_common::{Result, ensure};

use crate::events::{Event, Recorded};
use crate::graphs::{Executable, Step};
use crate::scheduler::{Operation, Stream};
use crate::work::Work;
use crate::{Cpu, handle, workers};

impl Streams for Cpu {
    fn create_stream(&self, device: DeviceId, priority: Priority, _joins_default: bool) -> Result<RawStream> {
        workers::start()?;
        Ok(RawStream {
            device,
            handle: handle::new(Stream::new(self.device(device).clone(), priority == Priority::High)),
        })
    }

    unsafe fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the caller gives up a live stream. A stream with work is also held by the workers.
        unsafe { handle::destroy::<Stream>(stream.handle) };
        Ok(())
    }

    unsafe fn enqueue(&self, stream: RawStream, command: &Command<'_>) -> Result<()> {
        // SAFETY: the handles are live, and the caller keeps what the command names valid until it has run.
        unsafe {
            let stream = handle::borrow::<Stream>(stream.handle);
            stream.device.check()?;
            if let Some(capture) = &*stream.capture.lock() {
                capture.add(Step::of(command)?);
                return Ok(());
            }
            match *command {
                Command::WaitValue { address, value } => stream.push(Operation::WaitValue { address, value }, &[]),
                Command::Graph(executable) => handle::borrow::<Executable>(executable.handle).enqueue(&stream),
                _ => {
                    let (work, bytes) = Work::of(command)?;
                    stream.push(Operation::Work(work), bytes);
                }
            }
        }
        Ok(())
    }

    unsafe fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        // SAFETY: the handles are live.
        let (stream, event) =
            unsafe { (handle::borrow::<Stream>(stream.handle), handle::borrow::<Event>(event.handle)) };
        stream.device.check()?;
        match event.recorded() {
            Recorded::Never => {}
            Recorded::Captured(capture) => capture.join(&stream)?,
            Recorded::At(position) => {
                let captured = stream.capture.lock().is_some();
                ensure!(!captured, InvalidOperation, "a captured stream cannot wait for work outside its capture");
                stream.wait_for(position);
            }
        }
        Ok(())
    }

    unsafe fn stream_is_idle(&self, stream: RawStream) -> Result<bool> {
        // SAFETY: the handle is live.
        let stream = unsafe { handle::borrow::<Stream>(stream.handle) };
        stream.device.answer_poll(stream.end().is_reached())
    }

    unsafe fn stream_is_capturing(&self, stream: RawStream) -> Result<bool> {
        // SAFETY: the handle is live.
        Ok(unsafe { handle::borrow::<Stream>(stream.handle) }.capture.lock().is_some())
    }

    unsafe fn synchronize_stream(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the handle is live.
        let stream = unsafe { handle::borrow::<Stream>(stream.handle) };
        stream.end().wait();
        stream.device.check()
    }
}
