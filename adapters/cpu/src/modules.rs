//! Modules and functions. A function's handle is the address of its [`Kernel`] in the module.

use std::ffi::CStr;

use urox_common::Result;
use urox_common::driver::{Address, Compiled, DeviceId, FunctionInfo, Loaded, Modules, RawFunction, RawModule};

use crate::kernels::{Kernel, MAX_GROUP_ITEMS, MAX_LOCAL_BYTES, Module};
use crate::{Cpu, compiler, handle};

impl Modules for Cpu {
    fn compiler_identity(&self, _device: DeviceId) -> Result<String> {
        compiler::identity()
    }

    fn headers_identity(&self, _device: DeviceId, source: &str, options: &[&str]) -> Option<String> {
        compiler::headers_identity(source, options)
    }

    fn compile(&self, _device: DeviceId, source: &str, options: &[&str]) -> Result<Compiled> {
        compiler::compile(source, options)
    }

    fn load_module(&self, device: DeviceId, image: &[u8], _options: &[&str]) -> Result<Loaded> {
        // SAFETY: the core passes our compiler's output, or a binary that its caller vouches for.
        let module = unsafe { Module::load_trusted(image) }?;
        Ok(Loaded { module: RawModule { device, handle: handle::new(module) }, log: String::new() })
    }

    unsafe fn unload_module(&self, module: RawModule) -> Result<()> {
        // SAFETY: the caller gives up a live module, none of whose kernels is running.
        unsafe { handle::destroy::<Module>(module.handle) };
        Ok(())
    }

    unsafe fn find_function(&self, module: RawModule, name: &CStr) -> Result<Option<RawFunction>> {
        // SAFETY: the handle is live.
        let loaded = unsafe { handle::borrow::<Module>(module.handle) };
        let kernel = name.to_str().ok().and_then(|name| loaded.kernel(name));
        Ok(kernel.map(|kernel| RawFunction { device: module.device, handle: std::ptr::from_ref(kernel) as usize }))
    }

    unsafe fn function_names(&self, module: RawModule) -> Result<Vec<String>> {
        // SAFETY: the handle is live.
        let module = unsafe { handle::borrow::<Module>(module.handle) };
        Ok(module.kernels().iter().map(|kernel| kernel.name().to_owned()).collect())
    }

    unsafe fn find_global(&self, module: RawModule, name: &CStr) -> Result<Option<(Address, usize)>> {
        // SAFETY: the handle is live.
        Ok(unsafe { handle::borrow::<Module>(module.handle) }.global(name))
    }

    unsafe fn function_info(&self, function: RawFunction) -> Result<FunctionInfo> {
        // SAFETY: the handle is live.
        let kernel = unsafe { &*(function.handle as *const Kernel) };
        let mut info = FunctionInfo::default();
        info.parameters = Some(kernel.parameters().to_vec());
        info.max_group_items = kernel.max_group_items();
        // Only `__launch_bounds__` lowers the limit here.
        info.declared_group_items = Some(info.max_group_items).filter(|&items| items < MAX_GROUP_ITEMS);
        info.static_local_bytes = kernel.static_local_bytes();
        info.default_dynamic_local_bytes = MAX_LOCAL_BYTES.saturating_sub(info.static_local_bytes);
        Ok(info)
    }

    unsafe fn resident_groups(&self, _function: RawFunction, _group_items: u32, _local_bytes: u32) -> Result<u32> {
        Ok(1)
    }

    fn fill_kernels(&self, _device: DeviceId) -> Option<&'static [u8]> {
        None
    }
}
