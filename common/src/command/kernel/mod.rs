//! A kernel: an entry point of a program.

mod arguments;
mod geometry;
mod launch;
mod packing;
mod slots;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub use arguments::{Argument, Arguments, StoredArguments};
pub use geometry::NdRange;
pub use launch::KernelLaunch;

use crate::base::intake::OFFSET_SUFFIX;
use crate::correlation;
use crate::device::native::NativeFunction;
use crate::driver::{Capabilities, FunctionInfo, Parameter};
use crate::handle::{Handle, Object};
use crate::program::KernelLimits;
use crate::{Context, Device, Program, Result, ensure, error, lifecycle};
use geometry::GroupLimits;
use slots::Slots;

/// An entry point of a program, which it keeps alive.
pub type Kernel = Handle<KernelObject>;

/// What a [`Kernel`] points to.
pub struct KernelObject {
    /// For each device of the platform, from its first use. They drop before the program does, so
    /// that the program is the last holder of its modules.
    entries: Vec<OnceLock<Entry>>,
    stored: Slots,
    name: String,
    limits: KernelLimits,
    /// `None` if the driver cannot tell.
    parameter_count: Option<usize>,
    program: Program,
}

impl Object for KernelObject {
    const TAG: [u8; 4] = *b"kern";
    const NAME: &'static str = "kernel";
}

/// A kernel on one device.
struct Entry {
    plain: Function,
    with_offset: Option<Function>,
}

struct Function {
    native: NativeFunction,
    info: FunctionInfo,
    group_limits: GroupLimits,
    /// The most dynamic local memory that the device can give it.
    max_local_bytes: u32,
    /// The most that the user allows.
    local_limit: u32,
    has_all_local_bytes: AtomicBool,
    /// The size of its argument block, or the most that it can be if the driver cannot tell.
    block_bytes: usize,
    /// Whether the kernel's stored arguments have this function's layout.
    shares_layout: bool,
}

impl Function {
    fn new(native: NativeFunction, device: &Device, limits: &KernelLimits) -> Result<Self> {
        let info = native.info()?;
        let unknown_block_bytes = packing::CLASSIC_BYTES.min(device.info().max_argument_bytes as usize);
        Ok(Self {
            group_limits: GroupLimits::new(device.info(), &info, &limits.or_those_of(&info)),
            max_local_bytes: device.info().local_bytes.saturating_sub(info.static_local_bytes),
            local_limit: device.info().dynamic_local_limit.unwrap_or(u32::MAX),
            has_all_local_bytes: AtomicBool::new(false),
            block_bytes: info.parameters.as_deref().map_or(unknown_block_bytes, Parameter::block_bytes),
            shares_layout: false,
            native,
            info,
        })
    }

    /// Makes sure that a launch may have that much dynamic local memory.
    #[inline]
    fn reserve_local(&self, bytes: usize) -> Result<u32> {
        let most = self.max_local_bytes;
        ensure!(
            bytes <= most as usize,
            OutOfResources,
            "the launch needs {bytes} bytes of dynamic local memory, and the device has {most} for this kernel"
        );
        let limit = self.local_limit;
        ensure!(
            bytes <= limit as usize,
            OutOfResources,
            "the launch needs {bytes} bytes of dynamic local memory, and a *_MAX_LOCAL_MEM_SIZE variable allows {limit}"
        );
        // The allowance only ever goes to its maximum, so two threads cannot lower each other's.
        if bytes > self.info.default_dynamic_local_bytes as usize && !self.has_all_local_bytes.load(Ordering::Acquire) {
            self.native.allow_local_bytes(most)?;
            self.has_all_local_bytes.store(true, Ordering::Release);
        }
        Ok(bytes as u32)
    }
}

impl Kernel {
    /// Finds a kernel in a built program.
    pub fn new(program: &Program, name: &str) -> Result<Self> {
        correlation::call("Kernel::new", || {
            let device = program.built_device()?;
            Self::with_entry(program, name, device, Self::find(program, name, device)?)
        })
    }

    /// Wraps a vendor's function.
    ///
    /// # Safety
    /// `native` is a function of the program's module, on the first device that it is built for.
    #[allow(unsafe_code)]
    pub unsafe fn from_native(program: &Program, native: usize) -> Result<Self> {
        let device = program.built_device()?;
        let module = program.module(device)?;
        let is_it =
            |name: &String| matches!(module.function(name), Ok(Some(function)) if function.raw().handle == native);
        if let Some(name) = module.function_names().unwrap_or_default().into_iter().find(is_it) {
            return Self::new(program, &name);
        }
        // SAFETY: the caller vouches for the handle.
        let plain = Function::new(unsafe { NativeFunction::import(module, native) }, device, &KernelLimits::default())?;
        Self::with_entry(program, "", device, Entry { plain, with_offset: None })
    }

    fn with_entry(program: &Program, name: &str, device: &Device, mut entry: Entry) -> Result<Self> {
        entry.plain.shares_layout = true;
        let (context, limits) = (program.context(), program.limits(name).or_those_of(&entry.plain.info));
        let parameter_count = entry.plain.info.parameters.as_ref().map(Vec::len);
        let stored = Slots::new(entry.plain.info.parameters.as_deref());
        let mut entries: Vec<_> = context.platform().devices().iter().map(|_| OnceLock::new()).collect();
        entries[device.id().index()] = OnceLock::from(entry);
        let name = name.to_owned();
        Ok(Self::wrap(KernelObject { entries, stored, name, limits, parameter_count, program: program.clone() }))
    }

    fn find(program: &Program, name: &str, device: &Device) -> Result<Entry> {
        let (module, limits) = (program.module(device)?, program.limits(name));
        let find = |name: &str| module.function(name)?.map(|native| Function::new(native, device, &limits)).transpose();
        let plain = find(name)?.ok_or_else(|| error!(UnknownKernel, "the program has no kernel {name:?}"))?;
        Ok(Entry { plain, with_offset: find(&format!("{name}{OFFSET_SUFFIX}"))? })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Its context.
    #[inline]
    pub fn context(&self) -> &Context {
        self.program.context()
    }

    /// The limits that its attributes set, from the program's metadata or else from its image.
    pub fn limits(&self) -> &KernelLimits {
        &self.limits
    }

    /// How many parameters it has. Where the driver cannot tell, how many arguments are stored.
    pub fn argument_count(&self) -> usize {
        self.parameter_count.unwrap_or_else(|| self.stored.others.lock().len())
    }

    /// Its fixed facts on a device.
    pub fn info(&self, device: &Device) -> Result<&FunctionInfo> {
        Ok(&self.on(device)?.info)
    }

    /// The vendor's function on a device.
    pub fn native(&self, device: &Device) -> Result<usize> {
        Ok(self.on(device)?.native.raw().handle)
    }

    /// Stores an argument for launches with [`Arguments::Stored`]. A buffer is not kept alive by it.
    #[inline(always)]
    pub fn set_argument(&self, index: usize, argument: Argument<'_>) -> Result<()> {
        lifecycle::check_not_forked()?;
        let count = self.parameter_count.unwrap_or(arguments::MOST_ARGUMENTS);
        ensure!(index < count, InvalidArgumentIndex, "{:?} has no parameter {index}: it can have {count}", self.name);
        self.stored.set(index, argument)
    }

    /// A copy of its stored arguments.
    pub fn stored_arguments(&self) -> Result<StoredArguments> {
        lifecycle::check_not_forked()?;
        self.stored.to_stored()
    }

    /// The work-group size that a launch over `global` gets when it names none.
    pub fn suggest_group_size(&self, device: &Device, global: [usize; 3]) -> Result<[usize; 3]> {
        Ok(self.on(device)?.group_limits.choose(global.map(|items| items.max(1)))?.map(|size| size as usize))
    }

    /// The most work-groups of that size that a cooperative launch can have. Zero if none fits.
    pub fn max_cooperative_groups(&self, device: &Device, group_items: usize, local_bytes: usize) -> Result<u32> {
        device.require(Capabilities::COOPERATIVE_LAUNCH, "cooperative launches")?;
        let function = self.on(device)?;
        ensure!(group_items > 0, InvalidGroupSize, "a work-group cannot be empty");
        if group_items > function.info.max_group_items as usize
            || local_bytes > function.max_local_bytes.min(function.local_limit) as usize
        {
            return Ok(0);
        }
        let resident = function.native.resident_groups(group_items as u32, function.reserve_local(local_bytes)?)?;
        Ok(resident.saturating_mul(device.info().compute_units))
    }

    fn on(&self, device: &Device) -> Result<&Function> {
        self.context().state.on(device)?;
        Ok(&self.entry(device)?.plain)
    }

    /// The device is one of its context's.
    #[inline]
    fn entry(&self, device: &Device) -> Result<&Entry> {
        self.entries[device.id().index()].get().map_or_else(|| self.make_entry(device), Ok)
    }

    #[cold]
    fn make_entry(&self, device: &Device) -> Result<&Entry> {
        let entry = Self::find(&self.program, &self.name, device)?;
        Ok(self.entries[device.id().index()].get_or_init(|| entry))
    }
}
