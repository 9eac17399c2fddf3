//! An adapter's C ABI under the oneAPI 2025.3 loader, so that ours and the peer get the same calls.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use urox_common::driver::library;

use super::{Adapter, Events, Lane, Runtime, checked, output};
use crate::model::{KERNEL_NAMES, PTX, SOURCE, Step, WORDS};

const ALL_DEVICES: u32 = 2;

type Handle = usize;
type Unused = *const c_void;

urox_common::function_table! {
    struct Api;
    required {
        fn urLoaderInit(u32, Unused);
        fn urAdapterGet(u32, *mut Handle, *mut u32);
        fn urPlatformGet(Handle, u32, *mut Handle, *mut u32);
        fn urDeviceGet(Handle, u32, u32, *mut Handle, *mut u32);
        fn urContextCreate(u32, *const Handle, Unused, *mut Handle);
        fn urProgramCreateWithBinary(Handle, u32, *const Handle, *const usize, *const *const c_char, Unused, *mut Handle);
        fn urProgramBuild(Handle, Handle, Unused);
        fn urKernelCreate(Handle, *const c_char, *mut Handle);
        fn urKernelRelease(Handle);
        fn urKernelSetArgPointer(Handle, u32, Unused, usize);
        fn urKernelSetArgValue(Handle, u32, usize, Unused, *const u32);
        fn urQueueCreate(Handle, Handle, Unused, *mut Handle);
        fn urQueueFinish(Handle);
        fn urQueueRelease(Handle);
        fn urUSMDeviceAlloc(Handle, Handle, Unused, Unused, usize, *mut usize);
        fn urUSMFree(Handle, usize);
        fn urEnqueueUSMFill(Handle, usize, usize, *const u32, usize, u32, Unused, Unused);
        fn urEnqueueUSMMemcpy(Handle, bool, *mut u32, usize, usize, u32, Unused, Unused);
        fn urEnqueueKernelLaunch(Handle, Handle, u32, *const usize, *const usize, *const usize, u32, Unused, u32, Unused, *mut Handle);
        fn urEventWait(u32, *const Handle);
        fn urEventRelease(Handle);
    }
    optional {}
}

#[derive(Clone, Copy)]
pub struct Loader {
    ur: &'static Api,
    device: Handle,
    context: Handle,
    program: Handle,
}

impl Loader {
    pub fn open(adapter: Adapter) -> Result<Self> {
        let image = CString::new(if adapter == Adapter::Cuda { PTX } else { SOURCE })?;
        // SAFETY: the table follows 2025.3's ur_api.h, and every pointer is to a live value of its type.
        unsafe {
            let ur = &*Box::leak(Box::new(Api::load(library::open("Intel's loader", ["libur_loader.so.0"])?)?));
            checked!(ur.urLoaderInit(0, null()))?;
            let adapter = output(|adapter| checked!(ur.urAdapterGet(1, adapter, null_mut())))?;
            ensure!(adapter != 0, "the loader found no adapter");
            let platform = output(|platform| checked!(ur.urPlatformGet(adapter, 1, platform, null_mut())))?;
            ensure!(platform != 0, "the adapter has no device");
            let device = output(|device| checked!(ur.urDeviceGet(platform, ALL_DEVICES, 1, device, null_mut())))?;
            let context = output(|context| checked!(ur.urContextCreate(1, &device, null(), context)))?;
            // The peer keeps the pointer rather than the bytes.
            let (bytes, image) = (image.count_bytes(), image.into_raw().cast_const());
            let program = output(|program| {
                checked!(ur.urProgramCreateWithBinary(context, 1, &device, &bytes, &image, null(), program))
            })?;
            checked!(ur.urProgramBuild(context, program, null()))?;
            Ok(Self { ur, device, context, program })
        }
    }
}

pub struct Queue {
    loader: Loader,
    queue: Handle,
    /// Arguments are kept in the kernel, so threads do not share one.
    kernels: [Handle; KERNEL_NAMES.len()],
    block: usize,
    held: Handle,
}

impl Runtime for Loader {
    type Lane = Queue;

    fn lane(&self) -> Result<Queue> {
        let ur = self.ur;
        // SAFETY: each call gets live handles, and the fill stays within the block.
        unsafe {
            let queue = output(|queue| checked!(ur.urQueueCreate(self.context, self.device, null(), queue)))?;
            let block = output(|block| {
                checked!(ur.urUSMDeviceAlloc(self.context, self.device, null(), null(), 4 * WORDS, block))
            })?;
            checked!(ur.urEnqueueUSMFill(queue, block, 4, &0, 4 * WORDS, 0, null(), null()))?;
            let mut kernels = [0; KERNEL_NAMES.len()];
            for (kernel, name) in kernels.iter_mut().zip(KERNEL_NAMES) {
                checked!(ur.urKernelCreate(self.program, CString::new(name)?.as_ptr(), kernel))?;
            }
            Ok(Queue { loader: *self, queue, kernels, block, held: 0 })
        }
    }
}

impl Queue {
    fn release(&self, event: Handle) -> Result<()> {
        let ur = self.loader.ur;
        // SAFETY: the caller owns the event.
        if event == 0 { Ok(()) } else { unsafe { checked!(ur.urEventRelease(event)) } }
    }
}

impl Lane for Queue {
    fn launch(&mut self, step: &Step, events: Events) -> Result<()> {
        let (ur, kernel) = (self.loader.ur, self.kernels[step.kernel as usize]);
        let (global, local) = ((step.groups * step.group_size) as usize, step.group_size as usize);
        let mut event = 0;
        let wanted = if events == Events::None { null_mut() } else { &raw mut event };
        // SAFETY: the handles are live, and every kernel takes these arguments and stays in the block.
        unsafe {
            // Both are set for every launch, as libsycl does.
            checked!(ur.urKernelSetArgPointer(kernel, 0, null(), self.block))?;
            checked!(ur.urKernelSetArgValue(kernel, 1, 4, null(), &step.number))?;
            checked!(ur.urEnqueueKernelLaunch(
                self.queue,
                kernel,
                1,
                &0,
                &global,
                &local,
                0,
                null(),
                0,
                null(),
                wanted
            ))?;
            if events == Events::Awaited {
                checked!(ur.urEventWait(1, &event))?;
            }
        }
        if events == Events::Held {
            std::mem::swap(&mut event, &mut self.held);
        }
        self.release(event)
    }

    fn finish(&mut self) -> Result<()> {
        let ur = self.loader.ur;
        // SAFETY: the queue is live.
        unsafe { checked!(ur.urQueueFinish(self.queue)) }
    }

    fn read(&mut self, first: usize, words: &mut [u32]) -> Result<()> {
        let (ur, from, bytes) = (self.loader.ur, self.block + 4 * first, size_of_val(words));
        // SAFETY: `words` outlives the copy, which blocks.
        unsafe { checked!(ur.urEnqueueUSMMemcpy(self.queue, true, words.as_mut_ptr(), from, bytes, 0, null(), null())) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let ur = self.loader.ur;
        _ = (self.finish(), self.release(self.held));
        // SAFETY: these are ours, their work has ended, and this is their last use.
        unsafe {
            self.kernels.iter().for_each(|&kernel| _ = (ur.urKernelRelease)(kernel));
            (ur.urQueueRelease)(self.queue);
            (ur.urUSMFree)(self.loader.context, self.block);
        }
    }
}
