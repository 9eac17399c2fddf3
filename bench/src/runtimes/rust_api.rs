//! The `urox` crate's typed API.

use anyhow::Result;
use urox::{Buffer, Device, Event, Grid, Kernel, Queue};

use super::{Adapter, Events, Lane, Runtime};
use crate::model::{KERNEL_NAMES, PTX, SOURCE, Step, WORDS};

pub struct RustApi {
    device: Device,
    kernels: Vec<Kernel>,
}

impl RustApi {
    pub fn open(adapter: Adapter) -> Result<Self> {
        let device = Device::named(if adapter == Adapter::Cuda { "cuda" } else { "cpu" })?;
        let program = match adapter {
            // SAFETY: the image is the build of our own kernels.
            Adapter::Cuda => unsafe { device.load(PTX.as_bytes()) },
            Adapter::Cpu => device.compile(SOURCE),
        }?;
        Ok(Self { device, kernels: KERNEL_NAMES.iter().map(|name| program.kernel(name)).collect::<Result<_, _>>()? })
    }
}

pub struct TypedQueue {
    queue: Queue,
    kernels: Vec<Kernel>,
    block: Buffer<u32>,
    held: Option<Event>,
}

impl Runtime for RustApi {
    type Lane = TypedQueue;

    fn lane(&self) -> Result<TypedQueue> {
        let queue = self.device.queue()?;
        Ok(TypedQueue { block: queue.zeros(WORDS)?, queue, kernels: self.kernels.clone(), held: None })
    }
}

impl Lane for TypedQueue {
    fn launch(&mut self, step: &Step, events: Events) -> Result<()> {
        let (kernel, arguments) = (&self.kernels[step.kernel as usize], (&self.block, step.number));
        let grid = Grid::new([(step.groups * step.group_size) as usize]).group([step.group_size as usize]);
        // SAFETY: every kernel takes these arguments and stays in the block.
        unsafe {
            match events {
                Events::None => self.queue.launch_without_event(kernel, grid, arguments)?,
                Events::Dropped => drop(self.queue.launch(kernel, grid, arguments)?),
                Events::Held => self.held = Some(self.queue.launch(kernel, grid, arguments)?),
                Events::Awaited => self.queue.launch(kernel, grid, arguments)?.wait()?,
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.queue.finish()?)
    }

    fn read(&mut self, first: usize, words: &mut [u32]) -> Result<()> {
        Ok(self.queue.read(&self.block.slice(first..first + words.len())?, words)?)
    }
}
