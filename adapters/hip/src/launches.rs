//! Launches, for streams and for graphs.
//!
//! Arguments go as an array of pointers. In a packed block, HIP 7 refuses a kernel that has no
//! parameters, and a graph never sets up the heap for `malloc` in kernels.

use std::ffi::c_void;
use std::{iter, ptr};

use urox_common::driver::Launch;
use urox_common::driver::status::Statuses;
use urox_common::{Result, call, ensure, error};

use crate::Hip;
use crate::api::KernelNode;

pub(crate) const MAX_ARGUMENT_BYTES: usize = 4096;

impl Hip {
    /// # Safety
    /// The stream is alive and its device current, and what the launch names stays valid until it has run.
    pub(crate) unsafe fn enqueue_launch(&self, stream: usize, launch: &Launch<'_>) -> Result<()> {
        let (hip, [gx, gy, gz], [x, y, z]) = (&self.api, launch.groups, launch.group_size);
        let (function, local) = (launch.function.handle, launch.local_bytes);
        // SAFETY: the caller's promise; HIP copies the arguments before it returns.
        self.with_arguments(launch, |arguments| unsafe {
            if !launch.cooperative {
                let packed = ptr::null_mut();
                return call!(
                    hip.hipModuleLaunchKernel(function, gx, gy, gz, x, y, z, local, stream, arguments, packed)
                );
            }
            let together = hip.hipModuleLaunchCooperativeKernel;
            let together = together.ok_or_else(|| error!(Unsupported, "cooperative launches need HIP 6"))?;
            hip.check(
                "hipModuleLaunchCooperativeKernel",
                together(function, gx, gy, gz, x, y, z, local, stream, arguments),
            )
        })
    }

    /// Calls `submit` with the launch as a graph's node.
    pub(crate) fn with_node<R>(&self, launch: &Launch<'_>, submit: impl FnOnce(&KernelNode) -> Result<R>) -> Result<R> {
        // HIP 6 takes the attribute and then ignores it, which would hang the kernel.
        ensure!(!launch.cooperative, Unsupported, "a HIP graph cannot hold a cooperative launch");
        let Launch { groups, group_size, local_bytes, function, .. } = *launch;
        self.with_arguments(launch, |pointers| {
            let (function, packed) = (function.handle, ptr::null_mut());
            submit(&KernelNode { group_size, packed, function, groups, pointers, local_bytes })
        })
    }

    /// Checks what HIP does not, and calls `submit` with a pointer to each argument.
    #[inline]
    fn with_arguments<R>(&self, launch: &Launch<'_>, submit: impl FnOnce(*mut *mut c_void) -> Result<R>) -> Result<R> {
        // HIP would cut Y and Z to 32 bits in silence.
        let fits = launch.groups.iter().zip(launch.group_size).all(|(groups, size)| groups.checked_mul(size).is_some());
        ensure!(fits, InvalidRange, "HIP runs fewer than 2^32 work-items in each dimension");
        ensure!(launch.cluster.is_none(), Unsupported, "HIP has no clusters of work-groups");
        if self.modules.lock().kernel(launch.function).is_some_and(|kernel| kernel.parameters == launch.parameters) {
            return launch.with_argument_pointers(submit);
        }
        // HIP reads all that the kernel declares, which is not known for one from a native handle.
        // So whatever it may read beyond the given arguments is zeros.
        let block = [launch.arguments, &[0; MAX_ARGUMENT_BYTES]].concat();
        let given = launch.parameters.iter().map(|parameter| parameter.offset as usize);
        let offsets = given.chain(iter::repeat_n(launch.arguments.len(), MAX_ARGUMENT_BYTES));
        let mut pointers: Vec<_> =
            offsets.map(|offset| block.as_ptr().wrapping_add(offset).cast_mut().cast()).collect();
        submit(pointers.as_mut_ptr())
    }
}
