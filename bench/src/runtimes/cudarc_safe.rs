//! cudarc's safe API, with its default tracking of each buffer's use.

use std::sync::Arc;

use anyhow::{Result, ensure};
use cudarc::driver::{CudaContext, CudaEvent, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use super::{Events, Lane, Runtime};
use crate::model::{KERNEL_NAMES, PTX, Step, WORDS};

pub struct Cudarc {
    context: Arc<CudaContext>,
    functions: Vec<CudaFunction>,
}

impl Cudarc {
    pub fn open() -> Result<Self> {
        // SAFETY: it only tries to load the driver. Without this check, cudarc panics.
        ensure!(unsafe { cudarc::driver::sys::is_culib_present() }, "there is no NVIDIA driver");
        let context = CudaContext::new(0)?;
        let module = context.load_module(Ptx::from_src(PTX))?;
        let functions = KERNEL_NAMES.iter().map(|name| module.load_function(name)).collect::<Result<_, _>>()?;
        Ok(Self { context, functions })
    }
}

pub struct Stream {
    stream: Arc<CudaStream>,
    functions: Vec<CudaFunction>,
    block: CudaSlice<u32>,
    held: Option<CudaEvent>,
}

impl Runtime for Cudarc {
    type Lane = Stream;

    fn lane(&self) -> Result<Stream> {
        let stream = self.context.new_stream()?;
        Ok(Stream { block: stream.alloc_zeros(WORDS)?, stream, functions: self.functions.clone(), held: None })
    }
}

impl Lane for Stream {
    fn launch(&mut self, step: &Step, events: Events) -> Result<()> {
        let shape =
            LaunchConfig { grid_dim: (step.groups, 1, 1), block_dim: (step.group_size, 1, 1), shared_mem_bytes: 0 };
        let mut launch = self.stream.launch_builder(&self.functions[step.kernel as usize]);
        // SAFETY: every kernel takes these arguments and stays in the block.
        unsafe { launch.arg(&mut self.block).arg(&step.number).launch(shape) }?;
        match events {
            Events::None => {}
            Events::Dropped => drop(self.stream.record_event(None)?),
            Events::Held => self.held = Some(self.stream.record_event(None)?),
            Events::Awaited => self.stream.record_event(None)?.synchronize()?,
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    fn read(&mut self, first: usize, words: &mut [u32]) -> Result<()> {
        self.stream.memcpy_dtoh(&self.block.slice(first..first + words.len()), words)?;
        self.finish()
    }
}
