//! Kernel launches and their limits.

use std::sync::Arc;

use cudarc::driver::sys::CUlaunchAttributeID::{self, *};
use cudarc::driver::sys::{CUlaunchAttributeValue, CUlaunchConfig};
use urox_common::driver::{self, Address};
use urox_sim_twins::array;

use crate::devices::{MAX_BLOCK, MAX_GRID, MULTIPROCESSORS};
use crate::driver::{Call, Handle, enter};
use crate::modules::Kernel;
use crate::status::*;
use crate::streams::Step;

/// One pointer for each of a kernel's parameters.
pub type Arguments = *const *const u8;

#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

#[derive(Clone)]
pub struct Launch {
    pub kernel: Arc<Kernel>,
    shape: Shape,
    arguments: Vec<u8>,
    pub is_cooperative: bool,
}

impl Launch {
    pub fn on_twin(&self) -> driver::Launch<'_> {
        driver::Launch {
            function: self.kernel.twin,
            groups: self.shape.grid,
            group_size: self.shape.block,
            local_bytes: self.shape.shared_bytes,
            arguments: &self.arguments,
            parameters: &self.kernel.parameters,
            cooperative: self.is_cooperative,
            cluster: None,
        }
    }

    pub fn set_attribute(&mut self, id: CUlaunchAttributeID, value: &CUlaunchAttributeValue) -> Result {
        let Shape { grid, block, shared_bytes } = self.shape;
        match id {
            CU_LAUNCH_ATTRIBUTE_COOPERATIVE => {
                // SAFETY: the attribute's id tells which field is set.
                self.is_cooperative = unsafe { value.cooperative } != 0;
                let room = MULTIPROCESSORS * self.kernel.resident_blocks(block.iter().product(), shared_bytes);
                let blocks = grid.into_iter().fold(1, u32::saturating_mul);
                require(!self.is_cooperative || blocks <= room, COOPERATIVE_TOO_LARGE)
            }
            CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION => {
                // SAFETY: the attribute's id tells which field is set.
                let cluster = unsafe { [value.clusterDim.x, value.clusterDim.y, value.clusterDim.z] };
                let divides = grid.into_iter().zip(cluster).all(|(blocks, side)| blocks.is_multiple_of(side));
                require(divides && cluster.into_iter().fold(1, u32::saturating_mul) <= 16, INVALID_CLUSTER_SIZE)
            }
            other => Err(not_simulated(format_args!("{other:?}"))),
        }
    }
}

impl Call {
    /// Checks a launch, and copies its arguments.
    ///
    /// # Safety
    /// `arguments` is null, or points to each of the function's.
    pub unsafe fn launch_of(&mut self, function: Handle, shape: Shape, arguments: Arguments) -> Result<Launch> {
        let function = self.functions.get(function)?;
        let kernel = function.kernel.clone().ok_or_else(|| not_simulated("a kernel whose source is unknown"))?;
        let fits = |size: [u32; 3], most: [u32; 3]| (0..3).all(|axis| (1..=most[axis]).contains(&size[axis]));
        require(fits(shape.grid, MAX_GRID) && fits(shape.block, MAX_BLOCK), INVALID_VALUE)?;
        let threads: u32 = shape.block.iter().product();
        require(threads <= MAX_BLOCK[0] && shape.shared_bytes <= function.max_dynamic_shared_bytes, INVALID_VALUE)?;
        require(threads <= kernel.max_threads, OUT_OF_RESOURCES)?;
        require(kernel.parameters.is_empty() || !arguments.is_null(), INVALID_VALUE)?;

        let mut block = Vec::new();
        // SAFETY: the caller's promise. Each argument has its parameter's size.
        unsafe {
            for (parameter, &argument) in kernel.parameters.iter().zip(array(arguments, kernel.parameters.len())) {
                block.resize(parameter.offset as usize, 0);
                block.extend(array(argument, parameter.bytes as usize));
            }
        }
        Ok(Launch { kernel, shape, arguments: block, is_cooperative: false })
    }

    /// A twin's accesses cannot be watched. So a kernel counts as touching what its pointer
    /// parameters point to, if that is another device's memory.
    pub fn may_run(&self, context: Handle, launch: &Launch) -> bool {
        let words = launch.kernel.parameters.iter().filter(|parameter| parameter.bytes == 8);
        let pointers = words.filter_map(|word| launch.arguments[word.offset as usize..].first_chunk());
        let mut ranges = pointers.filter_map(|&bytes| self.range_at(Address::from_ne_bytes(bytes)));
        ranges.all(|range| range.device == launch.kernel.twin.device || self.may_touch(context, &range))
    }

    fn launch(&mut self, stream: Handle, launch: Launch) -> Result {
        let stream = self.resolve(stream)?;
        require(self.streams.get(stream)?.context == launch.kernel.module.context, INVALID_HANDLE)?;
        self.submit(stream, vec![Step::Launch(launch)])
    }
}

pub fn refuse_packed(extra: usize) -> Result {
    if extra == 0 { Ok(()) } else { Err(not_simulated("a packed block of arguments")) }
}

#[unsafe(no_mangle)]
extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    x: u32,
    y: u32,
    z: u32,
    shared_bytes: u32,
    stream: Handle,
    arguments: Arguments,
    extra: usize,
) -> Status {
    enter(|call| {
        refuse_packed(extra)?;
        let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [x, y, z], shared_bytes };
        // SAFETY: the caller passes the function's arguments.
        let launch = unsafe { call.launch_of(function, shape, arguments) }?;
        call.launch(stream, launch)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuLaunchKernelEx(
    config: &CUlaunchConfig,
    function: Handle,
    arguments: Arguments,
    extra: usize,
) -> Status {
    enter(|call| {
        refuse_packed(extra)?;
        let shape = Shape {
            grid: [config.gridDimX, config.gridDimY, config.gridDimZ],
            block: [config.blockDimX, config.blockDimY, config.blockDimZ],
            shared_bytes: config.sharedMemBytes,
        };
        // SAFETY: the caller passes the function's arguments, and that many attributes.
        let (mut launch, attributes) =
            unsafe { (call.launch_of(function, shape, arguments)?, array(config.attrs, config.numAttrs as usize)) };
        attributes.iter().try_for_each(|attribute| launch.set_attribute(attribute.id, &attribute.value))?;
        call.launch(config.hStream as Handle, launch)
    })
}
