// Written by freeze_api.py. Never edit it: it stands for programs that we cannot change.
use raw::Access as _;
fn f1(it: &raw::Access) { match it { raw::Access::Read {  } => { } raw::Access::ReadWrite {  } => { } } }
fn f2(it: raw::Access) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::Allocation as _;
fn f4<'a>(it: &raw::Allocation<'a>) { match it { raw::Allocation { kind: _0, bytes: _1, alignment: _2, pool: _3 } => { let _: &raw::driver::MemoryKind = _0; let _: &usize = _1; let _: &usize = _2; let _: &std::option::Option<&'a raw::Pool> = _3; } } }
fn f5(kind: raw::driver::MemoryKind, bytes: usize) -> raw::Allocation<'static> { <raw::Allocation<'_>>::new(kind, bytes) }
fn f6<'a>(it: raw::Allocation<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::Argument as _;
fn f8<'a>(it: &raw::Argument<'a>) { match it { raw::Argument::Value { 0: _0 } => { let _: &&'a [u8] = _0; } raw::Argument::Pointer { 0: _0 } => { let _: &raw::driver::Address = _0; } raw::Argument::Local { 0: _0 } => { let _: &usize = _0; } raw::Argument::Buffer { 0: _0, 1: _1 } => { let _: &&'a raw::Buffer = _0; let _: &raw::Access = _1; } _ => {} } }
fn f9<'a>(it: raw::Argument<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::Arguments as _;
fn f11<'a>(it: &raw::Arguments<'a>) { match it { raw::Arguments::List { 0: _0 } => { let _: &&'a [raw::Argument<'a>] = _0; } raw::Arguments::Stored {  } => { } raw::Arguments::Kept { 0: _0 } => { let _: &&'a raw::StoredArguments = _0; } _ => {} } }
fn f12<'a>(it: raw::Arguments<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::marker::Copy { it }
use raw::BatchCounts as _;
fn f14(it: &raw::BatchCounts) { match it { raw::BatchCounts { gathered: _0, replayed: _1, updated: _2, graphs: _3, .. } => { let _: &u64 = _0; let _: &u64 = _1; let _: &u64 = _2; let _: &u64 = _3; } } }
fn f15(it: raw::BatchCounts) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::Buffer as _;
fn f17(it: raw::Buffer) -> raw::handle::Handle<raw::BufferObject> { it }
use raw::BufferObject as _;
fn f19(it: &raw::BufferObject) { match it { raw::BufferObject { .. } => { } } }
fn f20(it: raw::BufferObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object { it }
use raw::BufferOptions as _;
fn f22<'a>(it: &raw::BufferOptions<'a>) { match it { raw::BufferOptions { contents: _0, on_host: _1, label: _2, .. } => { let _: &std::option::Option<&'a [u8]> = _0; let _: &bool = _1; let _: &u32 = _2; } } }
fn f23<'a>(it: raw::BufferOptions<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default { it }
use raw::BuildInfo as _;
fn f25(it: &raw::BuildInfo) { match it { raw::BuildInfo { status: _0, options: _1, log: _2, binary: _3, .. } => { let _: &raw::BuildStatus = _0; let _: &std::string::String = _1; let _: &std::string::String = _2; let _: &std::sync::Arc<[u8]> = _3; } } }
fn f26(it: raw::BuildInfo) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::fmt::Debug + std::default::Default { it }
use raw::BuildStatus as _;
fn f28(it: &raw::BuildStatus) { match it { raw::BuildStatus::Unbuilt {  } => { } raw::BuildStatus::Failed {  } => { } raw::BuildStatus::Compiled {  } => { } raw::BuildStatus::Built {  } => { } _ => {} } }
fn f29(it: raw::BuildStatus) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::Context as _;
fn f31(it: raw::Context) -> raw::handle::Handle<raw::ContextObject> { it }
use raw::ContextObject as _;
fn f33(it: &raw::ContextObject) { match it { raw::ContextObject { .. } => { } } }
fn f34(it: raw::ContextObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object + std::ops::Drop { it }
use raw::Device as _;
fn f36(it: raw::Device) -> raw::handle::Handle<raw::DeviceObject> { it }
use raw::DeviceObject as _;
fn f38(it: &raw::DeviceObject) { match it { raw::DeviceObject { .. } => { } } }
fn f39(it: raw::DeviceObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object { it }
use raw::Error as _;
fn f41(it: &raw::Error) { match it { raw::Error { .. } => { } } }
fn f42(kind: raw::ErrorKind, message: impl std::convert::Into<std::borrow::Cow<'static, str>>) -> raw::Error { <raw::Error>::new(kind, message) }
fn f43(kind: raw::ErrorKind, code: i32, message: impl std::convert::Into<std::borrow::Cow<'static, str>>) -> raw::Error { <raw::Error>::from_driver(kind, code, message) }
fn f44<'s>(this: &'s raw::Error) -> raw::ErrorKind { <raw::Error>::kind(this) }
fn f45<'s>(this: &'s raw::Error) -> &'s str { <raw::Error>::message(this) }
fn f46<'s>(this: &'s raw::Error) -> std::option::Option<i32> { <raw::Error>::driver_code(this) }
fn f47(it: raw::Error) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::fmt::Debug + std::error::Error + std::fmt::Display { it }
use raw::ErrorKind as _;
fn f49(it: &raw::ErrorKind) { match it { raw::ErrorKind::Unavailable {  } => { } raw::ErrorKind::Unsupported {  } => { } raw::ErrorKind::InvalidValue {  } => { } raw::ErrorKind::InvalidSize {  } => { } raw::ErrorKind::InvalidOperation {  } => { } raw::ErrorKind::InvalidMemory {  } => { } raw::ErrorKind::InvalidBufferSize {  } => { } raw::ErrorKind::MisalignedSubBuffer {  } => { } raw::ErrorKind::InvalidDevice {  } => { } raw::ErrorKind::InvalidContext {  } => { } raw::ErrorKind::InvalidQueueFlags {  } => { } raw::ErrorKind::InvalidBinary {  } => { } raw::ErrorKind::BuildFailed {  } => { } raw::ErrorKind::LinkFailed {  } => { } raw::ErrorKind::NotBuilt {  } => { } raw::ErrorKind::UnknownKernel {  } => { } raw::ErrorKind::InvalidArgumentIndex {  } => { } raw::ErrorKind::InvalidArgumentSize {  } => { } raw::ErrorKind::MissingArgument {  } => { } raw::ErrorKind::InvalidDimensions {  } => { } raw::ErrorKind::InvalidGroupSize {  } => { } raw::ErrorKind::InvalidRange {  } => { } raw::ErrorKind::ProfilingUnavailable {  } => { } raw::ErrorKind::OutOfResources {  } => { } raw::ErrorKind::OutOfDeviceMemory {  } => { } raw::ErrorKind::OutOfHostMemory {  } => { } raw::ErrorKind::DeviceLost {  } => { } raw::ErrorKind::Forked {  } => { } raw::ErrorKind::ShutDown {  } => { } raw::ErrorKind::Io {  } => { } raw::ErrorKind::Driver {  } => { } _ => {} } }
fn f50(it: raw::ErrorKind) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::Event as _;
fn f52(it: raw::Event) -> raw::handle::Handle<raw::EventObject> { it }
use raw::EventObject as _;
fn f54(it: &raw::EventObject) { match it { raw::EventObject { .. } => { } } }
fn f55(it: raw::EventObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object { it }
use raw::Executable as _;
fn f57(it: raw::Executable) -> raw::handle::Handle<raw::ExecutableObject> { it }
use raw::ExecutableObject as _;
fn f59(it: &raw::ExecutableObject) { match it { raw::ExecutableObject { .. } => { } } }
fn f60(it: raw::ExecutableObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object + std::ops::Drop { it }
use raw::FILL_KERNELS as _;
fn f62() -> &'static str { raw::FILL_KERNELS }
use raw::Graph as _;
fn f64(it: raw::Graph) -> raw::handle::Handle<raw::GraphObject> { it }
use raw::GraphObject as _;
fn f66(it: &raw::GraphObject) { match it { raw::GraphObject { .. } => { } } }
fn f67(it: raw::GraphObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object + std::ops::Drop { it }
use raw::IpcHandle as _;
fn f69(it: &raw::IpcHandle) { match it { raw::IpcHandle { .. } => { } } }
fn f70() -> usize { <raw::IpcHandle>::BYTES }
fn f71<'s>(this: &'s raw::IpcHandle) -> &'s [u8; 128] { <raw::IpcHandle>::as_bytes(this) }
fn f72(it: raw::IpcHandle) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::fmt::Debug { it }
use raw::Kernel as _;
fn f74(it: raw::Kernel) -> raw::handle::Handle<raw::KernelObject> { it }
use raw::KernelLaunch as _;
fn f76<'a>(it: &raw::KernelLaunch<'a>) { match it { raw::KernelLaunch { kernel: _0, range: _1, arguments: _2, scratch_bytes: _3, cooperative: _4, cluster: _5, narrows_values: _6, .. } => { let _: &&'a raw::Kernel = _0; let _: &raw::NdRange = _1; let _: &raw::Arguments<'a> = _2; let _: &usize = _3; let _: &bool = _4; let _: &std::option::Option<[u32; 3]> = _5; let _: &bool = _6; } } }
fn f77<'a>(kernel: &'a raw::Kernel, range: raw::NdRange, arguments: raw::Arguments<'a>) -> raw::KernelLaunch<'a> { <raw::KernelLaunch<'a>>::new(kernel, range, arguments) }
fn f78<'a>(it: raw::KernelLaunch<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::marker::Copy { it }
use raw::KernelLimits as _;
fn f80(it: &raw::KernelLimits) { match it { raw::KernelLimits { required_group_size: _0, max_group_size: _1, max_group_items: _2, required_sub_group_size: _3, .. } => { let _: &std::option::Option<[u32; 3]> = _0; let _: &std::option::Option<[u32; 3]> = _1; let _: &std::option::Option<u64> = _2; let _: &std::option::Option<u32> = _3; } } }
fn f81(it: raw::KernelLimits) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::KernelObject as _;
fn f83(it: &raw::KernelObject) { match it { raw::KernelObject { .. } => { } } }
fn f84(it: raw::KernelObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object { it }
use raw::LaunchUpdate as _;
fn f86<'a>(it: &raw::LaunchUpdate<'a>) { match it { raw::LaunchUpdate { command: _0, kernel: _1, arguments: _2, global: _3, local: _4, offset: _5, .. } => { let _: &raw::SyncPoint = _0; let _: &std::option::Option<&'a raw::Kernel> = _1; let _: &&'a [(usize, raw::Argument<'a>)] = _2; let _: &std::option::Option<[usize; 3]> = _3; let _: &std::option::Option<[usize; 3]> = _4; let _: &std::option::Option<[usize; 3]> = _5; } } }
fn f87(command: raw::SyncPoint) -> raw::LaunchUpdate<'static> { <raw::LaunchUpdate<'_>>::of(command) }
fn f88<'a>(it: raw::LaunchUpdate<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::MapAccess as _;
fn f90(it: &raw::MapAccess) { match it { raw::MapAccess::Read {  } => { } raw::MapAccess::ReadWrite {  } => { } raw::MapAccess::Overwrite {  } => { } } }
fn f91(it: raw::MapAccess) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::Metadata as _;
fn f93(it: &raw::Metadata) { match it { raw::Metadata { kernels: _0, globals: _1, .. } => { let _: &std::collections::HashMap<std::string::String, raw::KernelLimits> = _0; let _: &std::collections::HashMap<std::string::String, std::string::String> = _1; } } }
fn f94(it: raw::Metadata) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::fmt::Debug + std::default::Default { it }
use raw::NdRange as _;
fn f96(it: &raw::NdRange) { match it { raw::NdRange { global: _0, local: _1, offset: _2, .. } => { let _: &[usize; 3] = _0; let _: &std::option::Option<[usize; 3]> = _1; let _: &[usize; 3] = _2; } } }
fn f97(global: &[usize], local: &[usize], offset: &[usize]) -> raw::Result<raw::NdRange> { <raw::NdRange>::new(global, local, offset) }
fn f98(items: usize) -> raw::NdRange { <raw::NdRange>::linear(items) }
fn f99(it: raw::NdRange) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::Operation as _;
fn f101<'a>(it: &raw::Operation<'a>) { match it { raw::Operation::Launch { 0: _0 } => { let _: &&'a raw::KernelLaunch<'a> = _0; } raw::Operation::Copy { to: _0, from: _1, bytes: _2 } => { let _: &raw::Place<'a> = _0; let _: &raw::Place<'a> = _1; let _: &usize = _2; } raw::Operation::CopyRect { to: _0, from: _1, extent: _2 } => { let _: &&'a raw::Region<'a> = _0; let _: &&'a raw::Region<'a> = _1; let _: &[usize; 3] = _2; } raw::Operation::Fill { to: _0, pattern: _1, bytes: _2 } => { let _: &raw::Place<'a> = _0; let _: &&'a [u8] = _1; let _: &usize = _2; } raw::Operation::FillRows { to: _0, pattern: _1, width: _2, rows: _3, pitch: _4 } => { let _: &raw::Place<'a> = _0; let _: &&'a [u8] = _1; let _: &usize = _2; let _: &usize = _3; let _: &usize = _4; } raw::Operation::Prefetch { address: _0, bytes: _1, to_host: _2 } => { let _: &raw::driver::Address = _0; let _: &usize = _1; let _: &bool = _2; } raw::Operation::Advise { address: _0, bytes: _1, advice: _2 } => { let _: &raw::driver::Address = _0; let _: &usize = _1; let _: &&'a [raw::driver::Advice] = _2; } _ => {} } }
fn f102<'a>(it: raw::Operation<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::marker::Copy { it }
use raw::Order as _;
fn f104<'a>(it: &raw::Order<'a>) { match it { raw::Order { after: _0, event: _1, blocking: _2, label: _3 } => { let _: &&'a [raw::Event] = _0; let _: &bool = _1; let _: &bool = _2; let _: &u32 = _3; } } }
fn f105<'a>(after: &'a [raw::Event]) -> raw::Order<'a> { <raw::Order<'a>>::after(after) }
fn f106<'a>() -> raw::Order<'a> { <raw::Order<'a>>::blocking() }
fn f107<'a>(it: raw::Order<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default { it }
use raw::Ownership as _;
fn f109(it: &raw::Ownership) { match it { raw::Ownership::Owned {  } => { } raw::Ownership::Borrowed {  } => { } } }
fn f110(it: raw::Ownership) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::PhysicalMemory as _;
fn f112(it: raw::PhysicalMemory) -> raw::handle::Handle<raw::PhysicalMemoryObject> { it }
use raw::PhysicalMemoryObject as _;
fn f114(it: &raw::PhysicalMemoryObject) { match it { raw::PhysicalMemoryObject { .. } => { } } }
fn f115(it: raw::PhysicalMemoryObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object + std::ops::Drop { it }
use raw::Place as _;
fn f117<'a>(it: &raw::Place<'a>) { match it { raw::Place::Address { 0: _0 } => { let _: &raw::driver::Address = _0; } raw::Place::Buffer { 0: _0, 1: _1 } => { let _: &&'a raw::Buffer = _0; let _: &usize = _1; } } }
fn f118<'a>(it: raw::Place<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::Placement as _;
fn f120<'a>(it: &raw::Placement<'a>) { match it { raw::Placement { after: _0, events: _1, signal: _2, alternatives: _3 } => { let _: &&'a [raw::SyncPoint] = _0; let _: &&'a [raw::Event] = _1; let _: &bool = _2; let _: &&'a [raw::Kernel] = _3; } } }
fn f121<'a>(it: raw::Placement<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default { it }
use raw::Platform as _;
fn f123(it: raw::Platform) -> raw::handle::Handle<raw::PlatformObject> { it }
use raw::PlatformObject as _;
fn f125(it: &raw::PlatformObject) { match it { raw::PlatformObject { .. } => { } } }
fn f126(it: raw::PlatformObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object { it }
use raw::PointerInfo as _;
fn f128(it: &raw::PointerInfo) { match it { raw::PointerInfo { kind: _0, device: _1, base: _2, bytes: _3, pool: _4, .. } => { let _: &raw::driver::MemoryKind = _0; let _: &raw::Device = _1; let _: &raw::driver::Address = _2; let _: &usize = _3; let _: &*mut std::ffi::c_void = _4; } } }
fn f129(it: raw::PointerInfo) -> impl std::marker::Unpin + std::clone::Clone + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::Pool as _;
fn f131(it: raw::Pool) -> raw::handle::Handle<raw::PoolObject> { it }
use raw::PoolObject as _;
fn f133(it: &raw::PoolObject) { match it { raw::PoolObject { .. } => { } } }
fn f134(it: raw::PoolObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object + std::ops::Drop { it }
use raw::PoolOptions as _;
fn f136(it: &raw::PoolOptions) { match it { raw::PoolOptions { limit: _0, release_threshold: _1, largest_pooled: _2, smallest_allocation: _3, zeroed: _4 } => { let _: &std::option::Option<usize> = _0; let _: &std::option::Option<usize> = _1; let _: &std::option::Option<usize> = _2; let _: &usize = _3; let _: &bool = _4; } } }
fn f137(it: raw::PoolOptions) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::PoolUsage as _;
fn f139(it: &raw::PoolUsage) { match it { raw::PoolUsage { reserved: _0, reserved_peak: _1, used: _2, used_peak: _3, .. } => { let _: &usize = _0; let _: &usize = _1; let _: &usize = _2; let _: &usize = _3; } } }
fn f140(it: raw::PoolUsage) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::Program as _;
fn f142(it: raw::Program) -> raw::handle::Handle<raw::ProgramObject> { it }
use raw::ProgramObject as _;
fn f144(it: &raw::ProgramObject) { match it { raw::ProgramObject { .. } => { } } }
fn f145(it: raw::ProgramObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object + std::ops::Drop { it }
use raw::Queue as _;
fn f147(it: raw::Queue) -> raw::handle::Handle<raw::QueueObject> { it }
use raw::QueueFlags as _;
fn f149(it: &raw::QueueFlags) { match it { raw::QueueFlags { .. } => { } } }
fn f150() -> raw::QueueFlags { <raw::QueueFlags>::OUT_OF_ORDER }
fn f151() -> raw::QueueFlags { <raw::QueueFlags>::PROFILING }
fn f152() -> raw::QueueFlags { <raw::QueueFlags>::LOW_PRIORITY }
fn f153() -> raw::QueueFlags { <raw::QueueFlags>::HIGH_PRIORITY }
fn f154() -> raw::QueueFlags { <raw::QueueFlags>::BATCHED }
fn f155() -> raw::QueueFlags { <raw::QueueFlags>::IMMEDIATE }
fn f156() -> raw::QueueFlags { <raw::QueueFlags>::USE_DEFAULT_STREAM }
fn f157() -> raw::QueueFlags { <raw::QueueFlags>::SYNC_WITH_DEFAULT_STREAM }
const fn f158() -> raw::QueueFlags { <raw::QueueFlags>::empty() }
const fn f159() -> raw::QueueFlags { <raw::QueueFlags>::all() }
const fn f160<'s>(this: &'s raw::QueueFlags) -> u32 { <raw::QueueFlags>::bits(this) }
const fn f161(bits: u32) -> std::option::Option<raw::QueueFlags> { <raw::QueueFlags>::from_bits(bits) }
const fn f162(bits: u32) -> raw::QueueFlags { <raw::QueueFlags>::from_bits_truncate(bits) }
const fn f163(bits: u32) -> raw::QueueFlags { <raw::QueueFlags>::from_bits_retain(bits) }
fn f164(name: &str) -> std::option::Option<raw::QueueFlags> { <raw::QueueFlags>::from_name(name) }
const fn f165<'s>(this: &'s raw::QueueFlags) -> bool { <raw::QueueFlags>::is_empty(this) }
const fn f166<'s>(this: &'s raw::QueueFlags) -> bool { <raw::QueueFlags>::is_all(this) }
const fn f167<'s>(this: &'s raw::QueueFlags, other: raw::QueueFlags) -> bool { <raw::QueueFlags>::intersects(this, other) }
const fn f168<'s>(this: &'s raw::QueueFlags, other: raw::QueueFlags) -> bool { <raw::QueueFlags>::contains(this, other) }
fn f169<'s>(this: &'s mut raw::QueueFlags, other: raw::QueueFlags) { <raw::QueueFlags>::insert(this, other) }
fn f170<'s>(this: &'s mut raw::QueueFlags, other: raw::QueueFlags) { <raw::QueueFlags>::remove(this, other) }
fn f171<'s>(this: &'s mut raw::QueueFlags, other: raw::QueueFlags) { <raw::QueueFlags>::toggle(this, other) }
fn f172<'s>(this: &'s mut raw::QueueFlags, other: raw::QueueFlags, value: bool) { <raw::QueueFlags>::set(this, other, value) }
const fn f173(this: raw::QueueFlags, other: raw::QueueFlags) -> raw::QueueFlags { <raw::QueueFlags>::intersection(this, other) }
const fn f174(this: raw::QueueFlags, other: raw::QueueFlags) -> raw::QueueFlags { <raw::QueueFlags>::union(this, other) }
const fn f175(this: raw::QueueFlags, other: raw::QueueFlags) -> raw::QueueFlags { <raw::QueueFlags>::difference(this, other) }
const fn f176(this: raw::QueueFlags, other: raw::QueueFlags) -> raw::QueueFlags { <raw::QueueFlags>::symmetric_difference(this, other) }
const fn f177(this: raw::QueueFlags) -> raw::QueueFlags { <raw::QueueFlags>::complement(this) }
fn f178() { let _ = <raw::QueueFlags>::iter; }
fn f179() { let _ = <raw::QueueFlags>::iter_names; }
fn f180(it: raw::QueueFlags) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq + std::fmt::Binary + std::fmt::Octal + std::fmt::LowerHex + std::fmt::UpperHex + std::ops::BitOr + std::ops::BitOrAssign + std::ops::BitXor + std::ops::BitXorAssign + std::ops::BitAnd + std::ops::BitAndAssign + std::ops::Sub + std::ops::SubAssign + std::ops::Not + std::iter::Extend<raw::QueueFlags> + std::iter::FromIterator<raw::QueueFlags> + std::iter::IntoIterator { it }
use raw::QueueObject as _;
fn f182(it: &raw::QueueObject) { match it { raw::QueueObject { .. } => { } } }
fn f183(it: raw::QueueObject) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::handle::Object + std::ops::Drop { it }
use raw::RefCount as _;
fn f185(it: &raw::RefCount) { match it { raw::RefCount { .. } => { } } }
fn f186() -> raw::RefCount { <raw::RefCount>::new() }
fn f187<'s>(this: &'s raw::RefCount) -> u64 { <raw::RefCount>::get(this) }
fn f188<'s>(this: &'s raw::RefCount) -> raw::Result<()> { <raw::RefCount>::retain(this) }
fn f189<'s>(this: &'s raw::RefCount) -> raw::Result<raw::Released> { <raw::RefCount>::release(this) }
fn f190(it: raw::RefCount) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::fmt::Debug + std::default::Default { it }
use raw::Region as _;
fn f192<'a>(it: &raw::Region<'a>) { match it { raw::Region { base: _0, origin: _1, row_pitch: _2, slice_pitch: _3 } => { let _: &raw::Place<'a> = _0; let _: &[usize; 3] = _1; let _: &usize = _2; let _: &usize = _3; } } }
fn f193<'a>(it: raw::Region<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::Released as _;
fn f195(it: &raw::Released) { match it { raw::Released::Shared {  } => { } raw::Released::Last {  } => { } } }
fn f196(it: raw::Released) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::Result as _;
fn f198<T, E>(it: raw::Result<T, E>) -> std::result::Result<T, E> { it }
use raw::Staging as _;
fn f200(it: &raw::Staging) { match it { raw::Staging { threads: _0, chunk_bytes: _1, threshold: _2, .. } => { let _: &usize = _0; let _: &usize = _1; let _: &usize = _2; } } }
fn f201(it: raw::Staging) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::Status as _;
fn f203(it: &raw::Status) { match it { raw::Status::Submitted {  } => { } raw::Status::Running {  } => { } raw::Status::Complete {  } => { } _ => {} } }
fn f204(it: raw::Status) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::StoredArguments as _;
fn f206(it: &raw::StoredArguments) { match it { raw::StoredArguments { .. } => { } } }
fn f207<'s>(this: &'s mut raw::StoredArguments, index: usize, argument: raw::Argument<'_>) -> raw::Result<()> { <raw::StoredArguments>::set(this, index, argument) }
fn f208(it: raw::StoredArguments) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::default::Default { it }
use raw::SyncPoint as _;
fn f210(it: &raw::SyncPoint) { match it { raw::SyncPoint { 0: _0 } => { let _: &u32 = _0; } } }
fn f211(it: raw::SyncPoint) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::cmp::PartialOrd + std::cmp::Ord + std::hash::Hash { it }
use raw::Times as _;
fn f213(it: &raw::Times) { match it { raw::Times { queued: _0, submitted: _1, started: _2, ended: _3, .. } => { let _: &u64 = _0; let _: &u64 = _1; let _: &u64 = _2; let _: &u64 = _3; } } }
fn f214(it: raw::Times) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::call as _;
use raw::clock as _;
use raw::clock::now as _;
fn f218() -> u64 { raw::clock::now() }
use raw::correlation as _;
use raw::correlation::Call as _;
fn f221(it: &raw::correlation::Call) { match it { raw::correlation::Call { .. } => { } } }
fn f222() -> raw::correlation::Call { <raw::correlation::Call>::begin() }
fn f223(name: &'static str) -> raw::correlation::Call { <raw::correlation::Call>::named(name) }
fn f224<'s>(this: &'s mut raw::correlation::Call, outcome: raw::correlation::Outcome) { <raw::correlation::Call>::set_outcome(this, outcome) }
fn f225(it: raw::correlation::Call) -> impl std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::fmt::Debug + std::ops::Drop { it }
use raw::correlation::CorrelationId as _;
fn f227(it: &raw::correlation::CorrelationId) { match it { raw::correlation::CorrelationId { .. } => { } } }
fn f228(this: raw::correlation::CorrelationId) -> u64 { <raw::correlation::CorrelationId>::get(this) }
fn f229(it: raw::correlation::CorrelationId) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash + std::cmp::PartialOrd + std::cmp::Ord { it }
use raw::correlation::Outcome as _;
fn f231(it: &raw::correlation::Outcome) { match it { raw::correlation::Outcome::Success {  } => { } raw::correlation::Outcome::Failed { 0: _0 } => { let _: &raw::ErrorKind = _0; } raw::correlation::Outcome::Named { 0: _0 } => { let _: &&'static str = _0; } _ => {} } }
fn f232(it: raw::correlation::Outcome) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::correlation::call as _;
fn f234<T>(name: &'static str, body: impl std::ops::FnOnce() -> raw::Result<T>) -> raw::Result<T> { raw::correlation::call::<T>(name, body) }
use raw::driver as _;
use raw::driver::Address as _;
fn f237(it: raw::driver::Address) -> usize { it }
use raw::driver::Advice as _;
fn f239(it: &raw::driver::Advice) { match it { raw::driver::Advice::ReadMostly { 0: _0 } => { let _: &bool = _0; } raw::driver::Advice::PreferLocation { 0: _0 } => { let _: &std::option::Option<raw::driver::DeviceId> = _0; } raw::driver::Advice::ClearPreferredLocation {  } => { } raw::driver::Advice::AccessedBy { 0: _0, 1: _1 } => { let _: &std::option::Option<raw::driver::DeviceId> = _0; let _: &bool = _1; } _ => {} } }
fn f240(it: raw::driver::Advice) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::AllocationInfo as _;
fn f242(it: &raw::driver::AllocationInfo) { match it { raw::driver::AllocationInfo { kind: _0, device: _1, base: _2, bytes: _3 } => { let _: &raw::driver::MemoryKind = _0; let _: &raw::driver::DeviceId = _1; let _: &raw::driver::Address = _2; let _: &usize = _3; } } }
fn f243(it: raw::driver::AllocationInfo) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::Annotations as _;
impl raw::driver::Annotations for Least { fn push_range(self: &Self, call: &str, correlation: u64) { unimplemented!() } fn pop_range(self: &Self) { unimplemented!() } unsafe fn name_stream(self: &Self, stream: raw::driver::RawStream, name: &std::ffi::CStr) { unimplemented!() } }
impl raw::driver::Annotations for Most { fn push_range(self: &Self, call: &str, correlation: u64) { unimplemented!() } fn pop_range(self: &Self) { unimplemented!() } unsafe fn name_stream(self: &Self, stream: raw::driver::RawStream, name: &std::ffi::CStr) { unimplemented!() } }
fn f247(_: &dyn raw::driver::Annotations) {}
use raw::driver::Backend as _;
fn f249(it: &raw::driver::Backend) { match it { raw::driver::Backend::Cuda {  } => { } raw::driver::Backend::Hip {  } => { } raw::driver::Backend::Cpu {  } => { } raw::driver::Backend::Other {  } => { } _ => {} } }
fn f250(it: raw::driver::Backend) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::Capabilities as _;
fn f252(it: &raw::driver::Capabilities) { match it { raw::driver::Capabilities { .. } => { } } }
fn f253() -> raw::driver::Capabilities { <raw::driver::Capabilities>::FP64 }
fn f254() -> raw::driver::Capabilities { <raw::driver::Capabilities>::FP16 }
fn f255() -> raw::driver::Capabilities { <raw::driver::Capabilities>::BFLOAT16 }
fn f256() -> raw::driver::Capabilities { <raw::driver::Capabilities>::ECC }
fn f257() -> raw::driver::Capabilities { <raw::driver::Capabilities>::INTEGRATED }
fn f258() -> raw::driver::Capabilities { <raw::driver::Capabilities>::SHARED_MEMORY }
fn f259() -> raw::driver::Capabilities { <raw::driver::Capabilities>::CONCURRENT_SHARED_ACCESS }
fn f260() -> raw::driver::Capabilities { <raw::driver::Capabilities>::PAGEABLE_ACCESS }
fn f261() -> raw::driver::Capabilities { <raw::driver::Capabilities>::HOST_ATOMICS }
fn f262() -> raw::driver::Capabilities { <raw::driver::Capabilities>::ORDERED_ATOMICS }
fn f263() -> raw::driver::Capabilities { <raw::driver::Capabilities>::INDEPENDENT_SUB_GROUPS }
fn f264() -> raw::driver::Capabilities { <raw::driver::Capabilities>::COOPERATIVE_LAUNCH }
fn f265() -> raw::driver::Capabilities { <raw::driver::Capabilities>::CLUSTER_LAUNCH }
fn f266() -> raw::driver::Capabilities { <raw::driver::Capabilities>::VIRTUAL_MEMORY }
fn f267() -> raw::driver::Capabilities { <raw::driver::Capabilities>::EXPORTABLE_PAGES }
fn f268() -> raw::driver::Capabilities { <raw::driver::Capabilities>::IPC }
fn f269() -> raw::driver::Capabilities { <raw::driver::Capabilities>::WAIT_VALUE }
fn f270() -> raw::driver::Capabilities { <raw::driver::Capabilities>::HOST_REGISTRATION }
fn f271() -> raw::driver::Capabilities { <raw::driver::Capabilities>::DEVICE_HEAP }
fn f272() -> raw::driver::Capabilities { <raw::driver::Capabilities>::LINKING }
fn f273() -> raw::driver::Capabilities { <raw::driver::Capabilities>::FAST_PAGEABLE_COPIES }
fn f274() -> raw::driver::Capabilities { <raw::driver::Capabilities>::BATCHING }
fn f275() -> raw::driver::Capabilities { <raw::driver::Capabilities>::FAST_GRAPH_LAUNCH }
const fn f276() -> raw::driver::Capabilities { <raw::driver::Capabilities>::empty() }
const fn f277() -> raw::driver::Capabilities { <raw::driver::Capabilities>::all() }
const fn f278<'s>(this: &'s raw::driver::Capabilities) -> u64 { <raw::driver::Capabilities>::bits(this) }
const fn f279(bits: u64) -> std::option::Option<raw::driver::Capabilities> { <raw::driver::Capabilities>::from_bits(bits) }
const fn f280(bits: u64) -> raw::driver::Capabilities { <raw::driver::Capabilities>::from_bits_truncate(bits) }
const fn f281(bits: u64) -> raw::driver::Capabilities { <raw::driver::Capabilities>::from_bits_retain(bits) }
fn f282(name: &str) -> std::option::Option<raw::driver::Capabilities> { <raw::driver::Capabilities>::from_name(name) }
const fn f283<'s>(this: &'s raw::driver::Capabilities) -> bool { <raw::driver::Capabilities>::is_empty(this) }
const fn f284<'s>(this: &'s raw::driver::Capabilities) -> bool { <raw::driver::Capabilities>::is_all(this) }
const fn f285<'s>(this: &'s raw::driver::Capabilities, other: raw::driver::Capabilities) -> bool { <raw::driver::Capabilities>::intersects(this, other) }
const fn f286<'s>(this: &'s raw::driver::Capabilities, other: raw::driver::Capabilities) -> bool { <raw::driver::Capabilities>::contains(this, other) }
fn f287<'s>(this: &'s mut raw::driver::Capabilities, other: raw::driver::Capabilities) { <raw::driver::Capabilities>::insert(this, other) }
fn f288<'s>(this: &'s mut raw::driver::Capabilities, other: raw::driver::Capabilities) { <raw::driver::Capabilities>::remove(this, other) }
fn f289<'s>(this: &'s mut raw::driver::Capabilities, other: raw::driver::Capabilities) { <raw::driver::Capabilities>::toggle(this, other) }
fn f290<'s>(this: &'s mut raw::driver::Capabilities, other: raw::driver::Capabilities, value: bool) { <raw::driver::Capabilities>::set(this, other, value) }
const fn f291(this: raw::driver::Capabilities, other: raw::driver::Capabilities) -> raw::driver::Capabilities { <raw::driver::Capabilities>::intersection(this, other) }
const fn f292(this: raw::driver::Capabilities, other: raw::driver::Capabilities) -> raw::driver::Capabilities { <raw::driver::Capabilities>::union(this, other) }
const fn f293(this: raw::driver::Capabilities, other: raw::driver::Capabilities) -> raw::driver::Capabilities { <raw::driver::Capabilities>::difference(this, other) }
const fn f294(this: raw::driver::Capabilities, other: raw::driver::Capabilities) -> raw::driver::Capabilities { <raw::driver::Capabilities>::symmetric_difference(this, other) }
const fn f295(this: raw::driver::Capabilities) -> raw::driver::Capabilities { <raw::driver::Capabilities>::complement(this) }
fn f296() { let _ = <raw::driver::Capabilities>::iter; }
fn f297() { let _ = <raw::driver::Capabilities>::iter_names; }
fn f298(it: raw::driver::Capabilities) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq + std::fmt::Binary + std::fmt::Octal + std::fmt::LowerHex + std::fmt::UpperHex + std::ops::BitOr + std::ops::BitOrAssign + std::ops::BitXor + std::ops::BitXorAssign + std::ops::BitAnd + std::ops::BitAndAssign + std::ops::Sub + std::ops::SubAssign + std::ops::Not + std::iter::Extend<raw::driver::Capabilities> + std::iter::FromIterator<raw::driver::Capabilities> + std::iter::IntoIterator { it }
use raw::driver::Command as _;
fn f300<'a>(it: &raw::driver::Command<'a>) { match it { raw::driver::Command::Launch { 0: _0 } => { let _: &raw::driver::Launch<'a> = _0; } raw::driver::Command::Copy { to: _0, from: _1, bytes: _2 } => { let _: &raw::driver::Address = _0; let _: &raw::driver::Address = _1; let _: &usize = _2; } raw::driver::Command::CopyRect { 0: _0 } => { let _: &raw::driver::RectCopy = _0; } raw::driver::Command::Fill { 0: _0 } => { let _: &raw::driver::Fill<'a> = _0; } raw::driver::Command::Prefetch { address: _0, bytes: _1, to: _2 } => { let _: &raw::driver::Address = _0; let _: &usize = _1; let _: &std::option::Option<raw::driver::DeviceId> = _2; } raw::driver::Command::WaitValue { address: _0, value: _1 } => { let _: &raw::driver::Address = _0; let _: &u32 = _1; } raw::driver::Command::Graph { 0: _0 } => { let _: &raw::driver::RawExecutable = _0; } _ => {} } }
fn f301<'a>(it: raw::driver::Command<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::driver::Compiled as _;
fn f303(it: &raw::driver::Compiled) { match it { raw::driver::Compiled { binary: _0, log: _1 } => { let _: &std::vec::Vec<u8> = _0; let _: &std::string::String = _1; } } }
fn f304(it: raw::driver::Compiled) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::fmt::Debug + std::default::Default { it }
use raw::driver::DeviceId as _;
fn f306(it: &raw::driver::DeviceId) { match it { raw::driver::DeviceId { 0: _0 } => { let _: &u32 = _0; } } }
fn f307(this: raw::driver::DeviceId) -> usize { <raw::driver::DeviceId>::index(this) }
fn f308(it: raw::driver::DeviceId) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash + std::cmp::PartialOrd + std::cmp::Ord { it }
use raw::driver::DeviceInfo as _;
fn f310(it: &raw::driver::DeviceInfo) { match it { raw::driver::DeviceInfo { name: _0, architecture: _1, uuid: _2, pci_address: _3, capabilities: _4, compute_units: _5, clock_mhz: _6, memory_clock_mhz: _7, memory_bus_bits: _8, memory_bytes: _9, cache_bytes: _10, constant_bytes: _11, local_bytes: _12, registers_per_group: _13, sub_group_size: _14, max_group_items: _15, max_group_size: _16, max_groups: _17, max_range: _18, max_argument_bytes: _19, max_pitch: _20, .. } => { let _: &std::string::String = _0; let _: &std::string::String = _1; let _: &[u8; 16] = _2; let _: &std::option::Option<std::string::String> = _3; let _: &raw::driver::Capabilities = _4; let _: &u32 = _5; let _: &u32 = _6; let _: &u32 = _7; let _: &u32 = _8; let _: &u64 = _9; let _: &u64 = _10; let _: &u64 = _11; let _: &u32 = _12; let _: &u32 = _13; let _: &u32 = _14; let _: &u32 = _15; let _: &[u32; 3] = _16; let _: &[u32; 3] = _17; let _: &u64 = _18; let _: &u32 = _19; let _: &usize = _20; } } }
fn f311(it: raw::driver::DeviceInfo) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::fmt::Debug + std::default::Default { it }
use raw::driver::Devices as _;
impl raw::driver::Devices for Least { fn platform_info(self: &Self) -> raw::driver::PlatformInfo { unimplemented!() } fn device_count(self: &Self) -> u32 { unimplemented!() } fn device_info(self: &Self, device: raw::driver::DeviceId) -> raw::Result<raw::driver::DeviceInfo> { unimplemented!() } }
impl raw::driver::Devices for Most { fn platform_info(self: &Self) -> raw::driver::PlatformInfo { unimplemented!() } fn device_count(self: &Self) -> u32 { unimplemented!() } fn device_info(self: &Self, device: raw::driver::DeviceId) -> raw::Result<raw::driver::DeviceInfo> { unimplemented!() } fn read_sensor(self: &Self, _device: raw::driver::DeviceId, _sensor: raw::driver::Sensor) -> std::option::Option<u32> { unimplemented!() } fn native_device(self: &Self, device: raw::driver::DeviceId) -> usize { unimplemented!() } fn make_current(self: &Self, device: raw::driver::DeviceId) -> raw::Result<usize> { unimplemented!() } }
fn f315(_: &dyn raw::driver::Devices) {}
use raw::driver::Driver as _;
impl raw::driver::Driver for Least {  }
impl raw::driver::Driver for Most { fn graphs(self: &Self) -> std::option::Option<&dyn raw::driver::Graphs> { unimplemented!() } fn annotations(self: &Self) -> std::option::Option<&dyn raw::driver::Annotations> { unimplemented!() } fn virtual_memory(self: &Self) -> std::option::Option<&dyn raw::driver::VirtualMemory> { unimplemented!() } }
fn f319(_: &dyn raw::driver::Driver) {}
use raw::driver::Events as _;
impl raw::driver::Events for Least { fn create_event(self: &Self, device: raw::driver::DeviceId, timed: bool) -> raw::Result<raw::driver::RawEvent> { unimplemented!() } unsafe fn destroy_event(self: &Self, event: raw::driver::RawEvent) -> raw::Result<()> { unimplemented!() } unsafe fn record_event(self: &Self, event: raw::driver::RawEvent, stream: raw::driver::RawStream) -> raw::Result<()> { unimplemented!() } unsafe fn event_is_complete(self: &Self, event: raw::driver::RawEvent) -> raw::Result<bool> { unimplemented!() } unsafe fn synchronize_event(self: &Self, event: raw::driver::RawEvent) -> raw::Result<()> { unimplemented!() } unsafe fn elapsed_nanos(self: &Self, from: raw::driver::RawEvent, to: raw::driver::RawEvent) -> raw::Result<i64> { unimplemented!() } }
impl raw::driver::Events for Most { fn create_event(self: &Self, device: raw::driver::DeviceId, timed: bool) -> raw::Result<raw::driver::RawEvent> { unimplemented!() } unsafe fn destroy_event(self: &Self, event: raw::driver::RawEvent) -> raw::Result<()> { unimplemented!() } unsafe fn record_event(self: &Self, event: raw::driver::RawEvent, stream: raw::driver::RawStream) -> raw::Result<()> { unimplemented!() } unsafe fn event_is_complete(self: &Self, event: raw::driver::RawEvent) -> raw::Result<bool> { unimplemented!() } unsafe fn synchronize_event(self: &Self, event: raw::driver::RawEvent) -> raw::Result<()> { unimplemented!() } unsafe fn elapsed_nanos(self: &Self, from: raw::driver::RawEvent, to: raw::driver::RawEvent) -> raw::Result<i64> { unimplemented!() } }
fn f323(_: &dyn raw::driver::Events) {}
use raw::driver::Fill as _;
fn f325<'a>(it: &raw::driver::Fill<'a>) { match it { raw::driver::Fill { address: _0, pattern: _1, width: _2, rows: _3, pitch: _4 } => { let _: &raw::driver::Address = _0; let _: &&'a [u8] = _1; let _: &usize = _2; let _: &usize = _3; let _: &usize = _4; } } }
fn f326<'a>(it: raw::driver::Fill<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::driver::FunctionInfo as _;
fn f328(it: &raw::driver::FunctionInfo) { match it { raw::driver::FunctionInfo { parameters: _0, max_group_items: _1, required_group_size: _2, declared_group_items: _3, static_local_bytes: _4, default_dynamic_local_bytes: _5, private_bytes: _6, registers: _7, .. } => { let _: &std::option::Option<std::vec::Vec<raw::driver::Parameter>> = _0; let _: &u32 = _1; let _: &std::option::Option<[u32; 3]> = _2; let _: &std::option::Option<u32> = _3; let _: &u32 = _4; let _: &u32 = _5; let _: &u32 = _6; let _: &u32 = _7; } } }
fn f329(it: raw::driver::FunctionInfo) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::fmt::Debug + std::default::Default { it }
use raw::driver::Graphs as _;
impl raw::driver::Graphs for Least { fn create_graph(self: &Self, device: raw::driver::DeviceId) -> raw::Result<raw::driver::RawGraph> { unimplemented!() } unsafe fn destroy_graph(self: &Self, graph: raw::driver::RawGraph) -> raw::Result<()> { unimplemented!() } unsafe fn add_node(self: &Self, graph: raw::driver::RawGraph, after: &[raw::driver::RawNode], node: &raw::driver::Node<'_>) -> raw::Result<raw::driver::RawNode> { unimplemented!() } unsafe fn instantiate(self: &Self, graph: raw::driver::RawGraph) -> raw::Result<raw::driver::RawExecutable> { unimplemented!() } unsafe fn destroy_executable(self: &Self, executable: raw::driver::RawExecutable) -> raw::Result<()> { unimplemented!() } unsafe fn update_launch(self: &Self, executable: raw::driver::RawExecutable, node: raw::driver::RawNode, launch: &raw::driver::Launch<'_>) -> raw::Result<()> { unimplemented!() } unsafe fn begin_capture(self: &Self, stream: raw::driver::RawStream) -> raw::Result<()> { unimplemented!() } unsafe fn end_capture(self: &Self, stream: raw::driver::RawStream) -> raw::Result<raw::driver::RawGraph> { unimplemented!() } }
impl raw::driver::Graphs for Most { fn create_graph(self: &Self, device: raw::driver::DeviceId) -> raw::Result<raw::driver::RawGraph> { unimplemented!() } unsafe fn destroy_graph(self: &Self, graph: raw::driver::RawGraph) -> raw::Result<()> { unimplemented!() } unsafe fn add_node(self: &Self, graph: raw::driver::RawGraph, after: &[raw::driver::RawNode], node: &raw::driver::Node<'_>) -> raw::Result<raw::driver::RawNode> { unimplemented!() } unsafe fn instantiate(self: &Self, graph: raw::driver::RawGraph) -> raw::Result<raw::driver::RawExecutable> { unimplemented!() } unsafe fn destroy_executable(self: &Self, executable: raw::driver::RawExecutable) -> raw::Result<()> { unimplemented!() } unsafe fn update_launch(self: &Self, executable: raw::driver::RawExecutable, node: raw::driver::RawNode, launch: &raw::driver::Launch<'_>) -> raw::Result<()> { unimplemented!() } unsafe fn begin_capture(self: &Self, stream: raw::driver::RawStream) -> raw::Result<()> { unimplemented!() } unsafe fn end_capture(self: &Self, stream: raw::driver::RawStream) -> raw::Result<raw::driver::RawGraph> { unimplemented!() } }
fn f333(_: &dyn raw::driver::Graphs) {}
use raw::driver::IpcToken as _;
fn f335(it: raw::driver::IpcToken) -> [u8; 64] { it }
use raw::driver::Launch as _;
fn f337<'a>(it: &raw::driver::Launch<'a>) { match it { raw::driver::Launch { function: _0, groups: _1, group_size: _2, local_bytes: _3, arguments: _4, parameters: _5, cooperative: _6, cluster: _7 } => { let _: &raw::driver::RawFunction = _0; let _: &[u32; 3] = _1; let _: &[u32; 3] = _2; let _: &u32 = _3; let _: &&'a [u8] = _4; let _: &&'a [raw::driver::Parameter] = _5; let _: &bool = _6; let _: &std::option::Option<[u32; 3]> = _7; } } }
fn f338<'s, R>(this: &'s raw::driver::Launch<'_>, submit: impl std::ops::FnOnce(*mut *mut std::ffi::c_void) -> R) -> R { <raw::driver::Launch<'_>>::with_argument_pointers::<R>(this, submit) }
fn f339<'a>(it: raw::driver::Launch<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::Loaded as _;
fn f341(it: &raw::driver::Loaded) { match it { raw::driver::Loaded { module: _0, log: _1 } => { let _: &raw::driver::RawModule = _0; let _: &std::string::String = _1; } } }
fn f342(it: raw::driver::Loaded) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::fmt::Debug { it }
use raw::driver::Memory as _;
impl raw::driver::Memory for Least { fn allocate(self: &Self, device: raw::driver::DeviceId, kind: raw::driver::MemoryKind, bytes: usize) -> raw::Result<raw::driver::Address> { unimplemented!() } unsafe fn free(self: &Self, device: raw::driver::DeviceId, kind: raw::driver::MemoryKind, address: raw::driver::Address) -> raw::Result<()> { unimplemented!() } fn memory_use(self: &Self, device: raw::driver::DeviceId) -> raw::Result<raw::driver::MemoryUse> { unimplemented!() } fn locate(self: &Self, asking: raw::driver::DeviceId, address: raw::driver::Address) -> raw::Result<std::option::Option<raw::driver::AllocationInfo>> { unimplemented!() } }
impl raw::driver::Memory for Most { fn allocate(self: &Self, device: raw::driver::DeviceId, kind: raw::driver::MemoryKind, bytes: usize) -> raw::Result<raw::driver::Address> { unimplemented!() } unsafe fn free(self: &Self, device: raw::driver::DeviceId, kind: raw::driver::MemoryKind, address: raw::driver::Address) -> raw::Result<()> { unimplemented!() } fn memory_use(self: &Self, device: raw::driver::DeviceId) -> raw::Result<raw::driver::MemoryUse> { unimplemented!() } fn locate(self: &Self, asking: raw::driver::DeviceId, address: raw::driver::Address) -> raw::Result<std::option::Option<raw::driver::AllocationInfo>> { unimplemented!() } fn advise(self: &Self, _device: raw::driver::DeviceId, _address: raw::driver::Address, _bytes: usize, _advice: raw::driver::Advice) -> raw::Result<()> { unimplemented!() } unsafe fn register_host(self: &Self, _device: raw::driver::DeviceId, _address: raw::driver::Address, _bytes: usize) -> raw::Result<()> { unimplemented!() } unsafe fn unregister_host(self: &Self, _device: raw::driver::DeviceId, _address: raw::driver::Address) -> raw::Result<()> { unimplemented!() } fn peer_link(self: &Self, _device: raw::driver::DeviceId, _peer: raw::driver::DeviceId) -> raw::Result<raw::driver::PeerLink> { unimplemented!() } fn set_peer_access(self: &Self, _device: raw::driver::DeviceId, _peer: raw::driver::DeviceId, _enabled: bool) -> raw::Result<()> { unimplemented!() } fn set_device_heap(self: &Self, _device: raw::driver::DeviceId, _bytes: usize) -> raw::Result<()> { unimplemented!() } unsafe fn export_allocation(self: &Self, _device: raw::driver::DeviceId, _base: raw::driver::Address) -> raw::Result<raw::driver::IpcToken> { unimplemented!() } fn import_allocation(self: &Self, _device: raw::driver::DeviceId, _token: &raw::driver::IpcToken) -> raw::Result<raw::driver::Address> { unimplemented!() } unsafe fn close_imported(self: &Self, _device: raw::driver::DeviceId, _base: raw::driver::Address) -> raw::Result<()> { unimplemented!() } }
fn f346(_: &dyn raw::driver::Memory) {}
use raw::driver::MemoryKind as _;
fn f348(it: &raw::driver::MemoryKind) { match it { raw::driver::MemoryKind::Device {  } => { } raw::driver::MemoryKind::Host {  } => { } raw::driver::MemoryKind::Shared {  } => { } } }
fn f349(it: raw::driver::MemoryKind) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::driver::MemoryUse as _;
fn f351(it: &raw::driver::MemoryUse) { match it { raw::driver::MemoryUse { free: _0, total: _1 } => { let _: &u64 = _0; let _: &u64 = _1; } } }
fn f352(it: raw::driver::MemoryUse) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::Modules as _;
impl raw::driver::Modules for Least { fn compiler_identity(self: &Self, device: raw::driver::DeviceId) -> raw::Result<std::string::String> { unimplemented!() } fn compile(self: &Self, device: raw::driver::DeviceId, source: &str, options: &[&str]) -> raw::Result<raw::driver::Compiled> { unimplemented!() } fn load_module(self: &Self, device: raw::driver::DeviceId, image: &[u8], options: &[&str]) -> raw::Result<raw::driver::Loaded> { unimplemented!() } unsafe fn unload_module(self: &Self, module: raw::driver::RawModule) -> raw::Result<()> { unimplemented!() } unsafe fn find_function(self: &Self, module: raw::driver::RawModule, name: &std::ffi::CStr) -> raw::Result<std::option::Option<raw::driver::RawFunction>> { unimplemented!() } unsafe fn find_global(self: &Self, module: raw::driver::RawModule, name: &std::ffi::CStr) -> raw::Result<std::option::Option<(raw::driver::Address, usize)>> { unimplemented!() } unsafe fn function_info(self: &Self, function: raw::driver::RawFunction) -> raw::Result<raw::driver::FunctionInfo> { unimplemented!() } unsafe fn resident_groups(self: &Self, function: raw::driver::RawFunction, group_items: u32, local_bytes: u32) -> raw::Result<u32> { unimplemented!() } fn fill_kernels(self: &Self, device: raw::driver::DeviceId) -> std::option::Option<&'static [u8]> { unimplemented!() } }
impl raw::driver::Modules for Most { fn compiler_identity(self: &Self, device: raw::driver::DeviceId) -> raw::Result<std::string::String> { unimplemented!() } fn compile(self: &Self, device: raw::driver::DeviceId, source: &str, options: &[&str]) -> raw::Result<raw::driver::Compiled> { unimplemented!() } fn link(self: &Self, _device: raw::driver::DeviceId, _images: &[&[u8]], _options: &[&str]) -> raw::Result<raw::driver::Compiled> { unimplemented!() } fn load_module(self: &Self, device: raw::driver::DeviceId, image: &[u8], options: &[&str]) -> raw::Result<raw::driver::Loaded> { unimplemented!() } unsafe fn unload_module(self: &Self, module: raw::driver::RawModule) -> raw::Result<()> { unimplemented!() } unsafe fn find_function(self: &Self, module: raw::driver::RawModule, name: &std::ffi::CStr) -> raw::Result<std::option::Option<raw::driver::RawFunction>> { unimplemented!() } unsafe fn function_names(self: &Self, _module: raw::driver::RawModule) -> raw::Result<std::vec::Vec<std::string::String>> { unimplemented!() } unsafe fn find_global(self: &Self, module: raw::driver::RawModule, name: &std::ffi::CStr) -> raw::Result<std::option::Option<(raw::driver::Address, usize)>> { unimplemented!() } unsafe fn function_info(self: &Self, function: raw::driver::RawFunction) -> raw::Result<raw::driver::FunctionInfo> { unimplemented!() } unsafe fn allow_local_bytes(self: &Self, _function: raw::driver::RawFunction, _bytes: u32) -> raw::Result<()> { unimplemented!() } unsafe fn resident_groups(self: &Self, function: raw::driver::RawFunction, group_items: u32, local_bytes: u32) -> raw::Result<u32> { unimplemented!() } fn fill_kernels(self: &Self, device: raw::driver::DeviceId) -> std::option::Option<&'static [u8]> { unimplemented!() } }
fn f356(_: &dyn raw::driver::Modules) {}
use raw::driver::Node as _;
fn f358<'a>(it: &raw::driver::Node<'a>) { match it { raw::driver::Node::Empty {  } => { } raw::driver::Node::Command { 0: _0 } => { let _: &raw::driver::Command<'a> = _0; } raw::driver::Node::Child { 0: _0 } => { let _: &raw::driver::RawGraph = _0; } _ => {} } }
fn f359<'a>(it: raw::driver::Node<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::driver::Parameter as _;
fn f361(it: &raw::driver::Parameter) { match it { raw::driver::Parameter { offset: _0, bytes: _1 } => { let _: &u32 = _0; let _: &u32 = _1; } } }
fn f362(it: raw::driver::Parameter) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::PeerLink as _;
fn f364(it: &raw::driver::PeerLink) { match it { raw::driver::PeerLink { access: _0, atomics: _1 } => { let _: &bool = _0; let _: &bool = _1; } } }
fn f365(it: raw::driver::PeerLink) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::Pitched as _;
fn f367(it: &raw::driver::Pitched) { match it { raw::driver::Pitched { address: _0, row_pitch: _1, slice_pitch: _2 } => { let _: &raw::driver::Address = _0; let _: &usize = _1; let _: &usize = _2; } } }
fn f368(it: raw::driver::Pitched) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::PlatformInfo as _;
fn f370(it: &raw::driver::PlatformInfo) { match it { raw::driver::PlatformInfo { backend: _0, name: _1, vendor: _2, vendor_id: _3, version: _4, .. } => { let _: &raw::driver::Backend = _0; let _: &std::string::String = _1; let _: &std::string::String = _2; let _: &u32 = _3; let _: &std::string::String = _4; } } }
fn f371(it: raw::driver::PlatformInfo) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::fmt::Debug + std::default::Default { it }
use raw::driver::Priority as _;
fn f373(it: &raw::driver::Priority) { match it { raw::driver::Priority::Low {  } => { } raw::driver::Priority::Normal {  } => { } raw::driver::Priority::High {  } => { } } }
fn f374(it: raw::driver::Priority) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::driver::Protection as _;
fn f376(it: &raw::driver::Protection) { match it { raw::driver::Protection::None {  } => { } raw::driver::Protection::Read {  } => { } raw::driver::Protection::ReadWrite {  } => { } } }
fn f377(it: raw::driver::Protection) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::RawEvent as _;
fn f379(it: &raw::driver::RawEvent) { match it { raw::driver::RawEvent { device: _0, handle: _1 } => { let _: &raw::driver::DeviceId = _0; let _: &usize = _1; } } }
fn f380(it: raw::driver::RawEvent) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::driver::RawExecutable as _;
fn f382(it: &raw::driver::RawExecutable) { match it { raw::driver::RawExecutable { device: _0, handle: _1 } => { let _: &raw::driver::DeviceId = _0; let _: &usize = _1; } } }
fn f383(it: raw::driver::RawExecutable) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::driver::RawFunction as _;
fn f385(it: &raw::driver::RawFunction) { match it { raw::driver::RawFunction { device: _0, handle: _1 } => { let _: &raw::driver::DeviceId = _0; let _: &usize = _1; } } }
fn f386(it: raw::driver::RawFunction) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::driver::RawGraph as _;
fn f388(it: &raw::driver::RawGraph) { match it { raw::driver::RawGraph { device: _0, handle: _1 } => { let _: &raw::driver::DeviceId = _0; let _: &usize = _1; } } }
fn f389(it: raw::driver::RawGraph) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::driver::RawModule as _;
fn f391(it: &raw::driver::RawModule) { match it { raw::driver::RawModule { device: _0, handle: _1 } => { let _: &raw::driver::DeviceId = _0; let _: &usize = _1; } } }
fn f392(it: raw::driver::RawModule) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::driver::RawNode as _;
fn f394(it: &raw::driver::RawNode) { match it { raw::driver::RawNode { device: _0, handle: _1 } => { let _: &raw::driver::DeviceId = _0; let _: &usize = _1; } } }
fn f395(it: raw::driver::RawNode) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::driver::RawPages as _;
fn f397(it: &raw::driver::RawPages) { match it { raw::driver::RawPages { device: _0, handle: _1 } => { let _: &raw::driver::DeviceId = _0; let _: &usize = _1; } } }
fn f398(it: raw::driver::RawPages) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::driver::RawStream as _;
fn f400(it: &raw::driver::RawStream) { match it { raw::driver::RawStream { device: _0, handle: _1 } => { let _: &raw::driver::DeviceId = _0; let _: &usize = _1; } } }
fn f401(it: raw::driver::RawStream) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::hash::Hash { it }
use raw::driver::RectCopy as _;
fn f403(it: &raw::driver::RectCopy) { match it { raw::driver::RectCopy { to: _0, from: _1, extent: _2 } => { let _: &raw::driver::Pitched = _0; let _: &raw::driver::Pitched = _1; let _: &[usize; 3] = _2; } } }
fn f404(it: raw::driver::RectCopy) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::Sensor as _;
fn f406(it: &raw::driver::Sensor) { match it { raw::driver::Sensor::Throttling {  } => { } raw::driver::Sensor::FanPercent {  } => { } raw::driver::Sensor::MinPowerLimit {  } => { } raw::driver::Sensor::MaxPowerLimit {  } => { } } }
fn f407(it: raw::driver::Sensor) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::Streams as _;
impl raw::driver::Streams for Least { fn create_stream(self: &Self, device: raw::driver::DeviceId, priority: raw::driver::Priority, joins_default: bool) -> raw::Result<raw::driver::RawStream> { unimplemented!() } unsafe fn destroy_stream(self: &Self, stream: raw::driver::RawStream) -> raw::Result<()> { unimplemented!() } unsafe fn enqueue(self: &Self, stream: raw::driver::RawStream, command: &raw::driver::Command<'_>) -> raw::Result<()> { unimplemented!() } unsafe fn wait_event(self: &Self, stream: raw::driver::RawStream, event: raw::driver::RawEvent) -> raw::Result<()> { unimplemented!() } unsafe fn stream_is_idle(self: &Self, stream: raw::driver::RawStream) -> raw::Result<bool> { unimplemented!() } unsafe fn synchronize_stream(self: &Self, stream: raw::driver::RawStream) -> raw::Result<()> { unimplemented!() } }
impl raw::driver::Streams for Most { fn create_stream(self: &Self, device: raw::driver::DeviceId, priority: raw::driver::Priority, joins_default: bool) -> raw::Result<raw::driver::RawStream> { unimplemented!() } unsafe fn destroy_stream(self: &Self, stream: raw::driver::RawStream) -> raw::Result<()> { unimplemented!() } unsafe fn enqueue(self: &Self, stream: raw::driver::RawStream, command: &raw::driver::Command<'_>) -> raw::Result<()> { unimplemented!() } unsafe fn wait_event(self: &Self, stream: raw::driver::RawStream, event: raw::driver::RawEvent) -> raw::Result<()> { unimplemented!() } unsafe fn stream_is_idle(self: &Self, stream: raw::driver::RawStream) -> raw::Result<bool> { unimplemented!() } unsafe fn synchronize_stream(self: &Self, stream: raw::driver::RawStream) -> raw::Result<()> { unimplemented!() } }
fn f411(_: &dyn raw::driver::Streams) {}
use raw::driver::Support as _;
fn f413(it: &raw::driver::Support) { match it { raw::driver::Support::Always {  } => { } raw::driver::Support::IfReported {  } => { } raw::driver::Support::SinceArchitecture { 0: _0 } => { let _: &u32 = _0; } _ => {} } }
fn f414(it: raw::driver::Support) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::Throttling as _;
fn f416(it: &raw::driver::Throttling) { match it { raw::driver::Throttling { .. } => { } } }
fn f417() -> raw::driver::Throttling { <raw::driver::Throttling>::POWER_CAP }
fn f418() -> raw::driver::Throttling { <raw::driver::Throttling>::THERMAL_LIMIT }
fn f419() -> raw::driver::Throttling { <raw::driver::Throttling>::POWER_SUPPLY }
fn f420() -> raw::driver::Throttling { <raw::driver::Throttling>::CLOCK_SETTING }
fn f421() -> raw::driver::Throttling { <raw::driver::Throttling>::OTHER }
const fn f422() -> raw::driver::Throttling { <raw::driver::Throttling>::empty() }
const fn f423() -> raw::driver::Throttling { <raw::driver::Throttling>::all() }
const fn f424<'s>(this: &'s raw::driver::Throttling) -> u32 { <raw::driver::Throttling>::bits(this) }
const fn f425(bits: u32) -> std::option::Option<raw::driver::Throttling> { <raw::driver::Throttling>::from_bits(bits) }
const fn f426(bits: u32) -> raw::driver::Throttling { <raw::driver::Throttling>::from_bits_truncate(bits) }
const fn f427(bits: u32) -> raw::driver::Throttling { <raw::driver::Throttling>::from_bits_retain(bits) }
fn f428(name: &str) -> std::option::Option<raw::driver::Throttling> { <raw::driver::Throttling>::from_name(name) }
const fn f429<'s>(this: &'s raw::driver::Throttling) -> bool { <raw::driver::Throttling>::is_empty(this) }
const fn f430<'s>(this: &'s raw::driver::Throttling) -> bool { <raw::driver::Throttling>::is_all(this) }
const fn f431<'s>(this: &'s raw::driver::Throttling, other: raw::driver::Throttling) -> bool { <raw::driver::Throttling>::intersects(this, other) }
const fn f432<'s>(this: &'s raw::driver::Throttling, other: raw::driver::Throttling) -> bool { <raw::driver::Throttling>::contains(this, other) }
fn f433<'s>(this: &'s mut raw::driver::Throttling, other: raw::driver::Throttling) { <raw::driver::Throttling>::insert(this, other) }
fn f434<'s>(this: &'s mut raw::driver::Throttling, other: raw::driver::Throttling) { <raw::driver::Throttling>::remove(this, other) }
fn f435<'s>(this: &'s mut raw::driver::Throttling, other: raw::driver::Throttling) { <raw::driver::Throttling>::toggle(this, other) }
fn f436<'s>(this: &'s mut raw::driver::Throttling, other: raw::driver::Throttling, value: bool) { <raw::driver::Throttling>::set(this, other, value) }
const fn f437(this: raw::driver::Throttling, other: raw::driver::Throttling) -> raw::driver::Throttling { <raw::driver::Throttling>::intersection(this, other) }
const fn f438(this: raw::driver::Throttling, other: raw::driver::Throttling) -> raw::driver::Throttling { <raw::driver::Throttling>::union(this, other) }
const fn f439(this: raw::driver::Throttling, other: raw::driver::Throttling) -> raw::driver::Throttling { <raw::driver::Throttling>::difference(this, other) }
const fn f440(this: raw::driver::Throttling, other: raw::driver::Throttling) -> raw::driver::Throttling { <raw::driver::Throttling>::symmetric_difference(this, other) }
const fn f441(this: raw::driver::Throttling) -> raw::driver::Throttling { <raw::driver::Throttling>::complement(this) }
fn f442() { let _ = <raw::driver::Throttling>::iter; }
fn f443() { let _ = <raw::driver::Throttling>::iter_names; }
fn f444(it: raw::driver::Throttling) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default + std::cmp::PartialEq + std::cmp::Eq + std::fmt::Binary + std::fmt::Octal + std::fmt::LowerHex + std::fmt::UpperHex + std::ops::BitOr + std::ops::BitOrAssign + std::ops::BitXor + std::ops::BitXorAssign + std::ops::BitAnd + std::ops::BitAndAssign + std::ops::Sub + std::ops::SubAssign + std::ops::Not + std::iter::Extend<raw::driver::Throttling> + std::iter::FromIterator<raw::driver::Throttling> + std::iter::IntoIterator { it }
use raw::driver::VirtualMemory as _;
impl raw::driver::VirtualMemory for Least { fn granule(self: &Self, device: raw::driver::DeviceId) -> raw::Result<usize> { unimplemented!() } fn reserve(self: &Self, device: raw::driver::DeviceId, hint: raw::driver::Address, bytes: usize) -> raw::Result<raw::driver::Address> { unimplemented!() } unsafe fn unreserve(self: &Self, device: raw::driver::DeviceId, address: raw::driver::Address, bytes: usize) -> raw::Result<()> { unimplemented!() } fn create_pages(self: &Self, device: raw::driver::DeviceId, bytes: usize) -> raw::Result<raw::driver::RawPages> { unimplemented!() } unsafe fn destroy_pages(self: &Self, pages: raw::driver::RawPages) -> raw::Result<()> { unimplemented!() } unsafe fn map(self: &Self, address: raw::driver::Address, bytes: usize, pages: raw::driver::RawPages, offset: usize) -> raw::Result<()> { unimplemented!() } unsafe fn unmap(self: &Self, device: raw::driver::DeviceId, address: raw::driver::Address, bytes: usize) -> raw::Result<()> { unimplemented!() } unsafe fn protect(self: &Self, device: raw::driver::DeviceId, address: raw::driver::Address, bytes: usize, protection: raw::driver::Protection) -> raw::Result<()> { unimplemented!() } unsafe fn export_pages(self: &Self, pages: raw::driver::RawPages) -> raw::Result<std::os::fd::OwnedFd> { unimplemented!() } fn import_pages(self: &Self, device: raw::driver::DeviceId, descriptor: std::os::fd::BorrowedFd<'_>, bytes: usize) -> raw::Result<raw::driver::RawPages> { unimplemented!() } }
impl raw::driver::VirtualMemory for Most { fn granule(self: &Self, device: raw::driver::DeviceId) -> raw::Result<usize> { unimplemented!() } fn reserve(self: &Self, device: raw::driver::DeviceId, hint: raw::driver::Address, bytes: usize) -> raw::Result<raw::driver::Address> { unimplemented!() } unsafe fn unreserve(self: &Self, device: raw::driver::DeviceId, address: raw::driver::Address, bytes: usize) -> raw::Result<()> { unimplemented!() } fn create_pages(self: &Self, device: raw::driver::DeviceId, bytes: usize) -> raw::Result<raw::driver::RawPages> { unimplemented!() } unsafe fn destroy_pages(self: &Self, pages: raw::driver::RawPages) -> raw::Result<()> { unimplemented!() } unsafe fn map(self: &Self, address: raw::driver::Address, bytes: usize, pages: raw::driver::RawPages, offset: usize) -> raw::Result<()> { unimplemented!() } unsafe fn unmap(self: &Self, device: raw::driver::DeviceId, address: raw::driver::Address, bytes: usize) -> raw::Result<()> { unimplemented!() } unsafe fn protect(self: &Self, device: raw::driver::DeviceId, address: raw::driver::Address, bytes: usize, protection: raw::driver::Protection) -> raw::Result<()> { unimplemented!() } unsafe fn export_pages(self: &Self, pages: raw::driver::RawPages) -> raw::Result<std::os::fd::OwnedFd> { unimplemented!() } fn import_pages(self: &Self, device: raw::driver::DeviceId, descriptor: std::os::fd::BorrowedFd<'_>, bytes: usize) -> raw::Result<raw::driver::RawPages> { unimplemented!() } }
fn f448(_: &dyn raw::driver::VirtualMemory) {}
use raw::driver::gpu as _;
use raw::driver::gpu::Access as _;
fn f451(it: &raw::driver::gpu::Access) { match it { raw::driver::gpu::Access { location: _0, flags: _1 } => { let _: &[u32; 2] = _0; let _: &u32 = _1; } } }
fn f452(device: raw::driver::DeviceId, protection: raw::driver::Protection) -> raw::driver::gpu::Access { <raw::driver::gpu::Access>::new(device, protection) }
fn f453(it: raw::driver::gpu::Access) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::driver::gpu::DESCRIPTOR as _;
fn f455() -> u32 { raw::driver::gpu::DESCRIPTOR }
use raw::driver::gpu::NOT_READY as _;
fn f457() -> i32 { raw::driver::gpu::NOT_READY }
use raw::driver::gpu::OUT_OF_MEMORY as _;
fn f459() -> i32 { raw::driver::gpu::OUT_OF_MEMORY }
use raw::driver::gpu::PageProperties as _;
fn f461(it: &raw::driver::gpu::PageProperties) { match it { raw::driver::gpu::PageProperties { kind: _0, shared_as: _1, location: _2, metadata: _3, compression: _4, for_network_cards: _5, reserved: _6 } => { let _: &u32 = _0; let _: &u32 = _1; let _: &[u32; 2] = _2; let _: &usize = _3; let _: &u8 = _4; let _: &bool = _5; let _: &[u8; 6] = _6; } } }
fn f462(device: raw::driver::DeviceId) -> raw::driver::gpu::PageProperties { <raw::driver::gpu::PageProperties>::private(device) }
fn f463(it: raw::driver::gpu::PageProperties) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug { it }
use raw::driver::gpu::Token as _;
fn f465(it: &raw::driver::gpu::Token) { match it { raw::driver::gpu::Token { 0: _0 } => { let _: &raw::driver::IpcToken = _0; } } }
fn f466(it: raw::driver::gpu::Token) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe { it }
use raw::driver::gpu::advice_code as _;
fn f468(advice: raw::driver::Advice, device: raw::driver::DeviceId) -> (u32, std::option::Option<raw::driver::DeviceId>) { raw::driver::gpu::advice_code(advice, device) }
use raw::driver::gpu::memset_value as _;
fn f470(fill: &raw::driver::Fill<'_>) -> raw::Result<(usize, u32)> { raw::driver::gpu::memset_value(fill) }
use raw::driver::gpu::on_host as _;
fn f472(error: raw::Error) -> raw::Error { raw::driver::gpu::on_host(error) }
use raw::driver::gpu::place as _;
fn f474(driver: &impl raw::driver::Devices, device: std::option::Option<raw::driver::DeviceId>) -> i32 { raw::driver::gpu::place(driver, device) }
use raw::driver::gpu::ready as _;
fn f476(api: &impl raw::driver::status::Statuses, function: &str, code: i32) -> raw::Result<bool> { raw::driver::gpu::ready(api, function, code) }
use raw::driver::image as _;
use raw::driver::image::ELF_MAGIC as _;
fn f479() -> &'static [u8] { raw::driver::image::ELF_MAGIC }
use raw::driver::image::Elf as _;
fn f481(it: &raw::driver::image::Elf) { match it { raw::driver::image::Elf { machine: _0, relocatable: _1 } => { let _: &u16 = _0; let _: &bool = _1; } } }
fn f482(bytes: &[u8]) -> raw::Result<raw::driver::image::Elf> { <raw::driver::image::Elf>::check(bytes) }
fn f483(this: raw::driver::image::Elf, machine: u16, name: &str) -> raw::Result<raw::driver::image::Elf> { <raw::driver::image::Elf>::for_machine(this, machine, name) }
fn f484(it: raw::driver::image::Elf) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::driver::image::Padded as _;
fn f486(it: &raw::driver::image::Padded) { match it { raw::driver::image::Padded { .. } => { } } }
fn f487(image: &[u8]) -> raw::driver::image::Padded { <raw::driver::image::Padded>::new(image) }
fn f488<'s>(this: &'s raw::driver::image::Padded) -> std::vec::Vec<u8> { <raw::driver::image::Padded>::to_bytes(this) }
fn f489<'s>(this: &'s raw::driver::image::Padded) -> *const std::ffi::c_void { <raw::driver::image::Padded>::as_ptr(this) }
fn f490(it: raw::driver::image::Padded) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe { it }
use raw::driver::image::Reader as _;
fn f492<'a>(it: &raw::driver::image::Reader<'a>) { match it { raw::driver::image::Reader { format: _0, bytes: _1 } => { let _: &&'static str = _0; let _: &&'a [u8] = _1; } } }
fn f493<'s, 'a>(this: &'s raw::driver::image::Reader<'a>, offset: u64, length: u64) -> raw::Result<&'a [u8]> { <raw::driver::image::Reader<'a>>::slice(this, offset, length) }
fn f494<'s, 'a>(this: &'s raw::driver::image::Reader<'a>, offset: u64, length: u64) -> raw::Result<u64> { <raw::driver::image::Reader<'a>>::number(this, offset, length) }
fn f495<'a>(it: raw::driver::image::Reader<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy { it }
use raw::driver::library as _;
use raw::driver::library::Library as _;
use raw::driver::library::open as _;
unsafe fn f499(what: &str, candidates: impl std::iter::IntoIterator<Item = impl std::convert::AsRef<std::ffi::OsStr>>) -> raw::Result<&'static raw::driver::library::Library> { raw::driver::library::open(what, candidates) }
use raw::driver::library::symbol as _;
unsafe fn f501<F: std::marker::Copy>(library: &'static raw::driver::library::Library, name: &str) -> std::option::Option<F> { raw::driver::library::symbol::<F>(library, name) }
use raw::driver::rtc as _;
use raw::driver::rtc::Rtc as _;
fn f504(it: &raw::driver::rtc::Rtc) { match it { raw::driver::rtc::Rtc { .. } => { } } }
unsafe fn f505(library: &'static raw::driver::library::Library, prefix: &str, binaries: &[&str]) -> raw::Result<raw::driver::rtc::Rtc> { <raw::driver::rtc::Rtc>::load(library, prefix, binaries) }
fn f506<'s>(this: &'s raw::driver::rtc::Rtc) -> raw::Result<(i32, i32)> { <raw::driver::rtc::Rtc>::version(this) }
fn f507<'s>(this: &'s raw::driver::rtc::Rtc) -> std::option::Option<std::path::PathBuf> { <raw::driver::rtc::Rtc>::folder(this) }
fn f508<'s>(this: &'s raw::driver::rtc::Rtc, source: &str, options: &[&str]) -> raw::Result<raw::driver::Compiled> { <raw::driver::rtc::Rtc>::compile(this, source, options) }
fn f509(it: raw::driver::rtc::Rtc) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + raw::driver::status::Statuses { it }
use raw::driver::search as _;
use raw::driver::search::Search as _;
fn f512<'a>(it: &raw::driver::search::Search<'a>) { match it { raw::driver::search::Search { names: _0, variables: _1, wheels: _2, installs: _3 } => { let _: &&'a [&'a str] = _0; let _: &&'a [&'a str] = _1; let _: &&'a [&'a str] = _2; let _: &&'a [&'a str] = _3; } } }
fn f513<'s>(this: &'s raw::driver::search::Search<'_>) -> std::vec::Vec<std::path::PathBuf> { <raw::driver::search::Search<'_>>::candidates(this) }
fn f514<'a>(it: raw::driver::search::Search<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe { it }
use raw::driver::status as _;
use raw::driver::status::Expected as _;
impl<T> raw::driver::status::Expected<T> for Least { fn none_on(self: Self, code: i32) -> raw::Result<std::option::Option<T>> { unimplemented!() } }
impl<T> raw::driver::status::Expected<T> for Most { fn none_on(self: Self, code: i32) -> raw::Result<std::option::Option<T>> { unimplemented!() } }
fn f519<T>(it: raw::Result<T>) -> impl raw::driver::status::Expected<T> { it }
use raw::driver::status::Statuses as _;
impl raw::driver::status::Statuses for Least { const KINDS: &[(raw::ErrorKind, &[i32])] = unimplemented!(); fn describe(self: &Self, code: i32) -> [std::option::Option<std::string::String>; 2] { unimplemented!() } }
impl raw::driver::status::Statuses for Most { const KINDS: &[(raw::ErrorKind, &[i32])] = unimplemented!(); fn describe(self: &Self, code: i32) -> [std::option::Option<std::string::String>; 2] { unimplemented!() } fn clear_last_error(self: &Self) { unimplemented!() } fn check(self: &Self, function: &str, code: i32) -> raw::Result<()> { unimplemented!() } fn failure(self: &Self, function: &str, code: i32) -> raw::Error { unimplemented!() } }
fn f523(it: raw::driver::rtc::Rtc) -> impl raw::driver::status::Statuses { it }
use raw::driver::status::explain as _;
fn f525(error: &raw::Error, kind: raw::ErrorKind, context: &str) -> raw::Error { raw::driver::status::explain(error, kind, context) }
use raw::driver::status::text_at as _;
unsafe fn f527(text: *const std::ffi::c_char) -> std::option::Option<std::string::String> { raw::driver::status::text_at(text) }
use raw::driver::status::text_in as _;
fn f529(buffer: &[u8]) -> std::string::String { raw::driver::status::text_in(buffer) }
use raw::ensure as _;
use raw::error as _;
use raw::function_table as _;
use raw::get as _;
use raw::gpu_events as _;
use raw::gpu_graphs as _;
use raw::gpu_memory as _;
use raw::gpu_streams as _;
use raw::gpu_virtual_memory as _;
use raw::handle as _;
use raw::handle::Handle as _;
fn f541<T: raw::handle::Object>(it: &raw::handle::Handle<T>) { match it { raw::handle::Handle { .. } => { } } }
fn f542<T: raw::handle::Object>(object: T) -> raw::handle::Handle<T> { <raw::handle::Handle<T>>::wrap(object) }
fn f543<'s, T: raw::handle::Object>(this: &'s raw::handle::Handle<T>) -> *mut std::ffi::c_void { <raw::handle::Handle<T>>::as_raw(this) }
fn f544<T: raw::handle::Object>(this: raw::handle::Handle<T>) -> *mut std::ffi::c_void { <raw::handle::Handle<T>>::into_raw(this) }
unsafe fn f545<T: raw::handle::Object>(raw: &*mut std::ffi::c_void) -> std::option::Option<&raw::handle::Handle<T>> { <raw::handle::Handle<T>>::borrow_raw(raw) }
unsafe fn f546<T: raw::handle::Object>(raw: &[*mut std::ffi::c_void]) -> std::option::Option<&[raw::handle::Handle<T>]> { <raw::handle::Handle<T>>::borrow_raw_slice(raw) }
fn f547<'s, T: raw::handle::Object>(this: &'s raw::handle::Handle<T>) -> raw::Result<()> { <raw::handle::Handle<T>>::retain(this) }
unsafe fn f548<'s, T: raw::handle::Object>(this: &'s raw::handle::Handle<T>) -> raw::Result<()> { <raw::handle::Handle<T>>::release(this) }
fn f549<'s, T: raw::handle::Object>(this: &'s raw::handle::Handle<T>) -> u64 { <raw::handle::Handle<T>>::reference_count(this) }
fn f550(context: &raw::Context, bytes: usize, options: raw::BufferOptions<'_>) -> raw::Result<raw::handle::Handle<raw::BufferObject>> { <raw::handle::Handle<raw::BufferObject>>::new(context, bytes, options) }
unsafe fn f551(context: &raw::Context, host: raw::driver::Address, bytes: usize, label: u32) -> raw::Result<raw::handle::Handle<raw::BufferObject>> { <raw::handle::Handle<raw::BufferObject>>::over_host_memory(context, host, bytes, label) }
unsafe fn f552(context: &raw::Context, device: &raw::Device, address: raw::driver::Address, bytes: usize, ownership: raw::Ownership) -> raw::Result<raw::handle::Handle<raw::BufferObject>> { <raw::handle::Handle<raw::BufferObject>>::from_native(context, device, address, bytes, ownership) }
fn f553<'s>(this: &'s raw::handle::Handle<raw::BufferObject>, offset: usize, bytes: usize, label: u32) -> raw::Result<raw::handle::Handle<raw::BufferObject>> { <raw::handle::Handle<raw::BufferObject>>::sub_buffer(this, offset, bytes, label) }
fn f554<'s>(this: &'s raw::handle::Handle<raw::BufferObject>) -> &'s raw::Context { <raw::handle::Handle<raw::BufferObject>>::context(this) }
fn f555<'s>(this: &'s raw::handle::Handle<raw::BufferObject>) -> usize { <raw::handle::Handle<raw::BufferObject>>::bytes(this) }
fn f556<'s>(this: &'s raw::handle::Handle<raw::BufferObject>) -> std::option::Option<&'s raw::Buffer> { <raw::handle::Handle<raw::BufferObject>>::parent(this) }
fn f557<'s>(this: &'s raw::handle::Handle<raw::BufferObject>) -> u32 { <raw::handle::Handle<raw::BufferObject>>::label(this) }
fn f558<'s>(this: &'s raw::handle::Handle<raw::BufferObject>, device: &raw::Device) -> raw::Result<raw::driver::Address> { <raw::handle::Handle<raw::BufferObject>>::address_on(this, device) }
fn f559(devices: &[raw::Device]) -> raw::Result<raw::handle::Handle<raw::ContextObject>> { <raw::handle::Handle<raw::ContextObject>>::new(devices) }
fn f560<'s>(this: &'s raw::handle::Handle<raw::ContextObject>) -> &'s [raw::Device] { <raw::handle::Handle<raw::ContextObject>>::devices(this) }
fn f561<'s>(this: &'s raw::handle::Handle<raw::ContextObject>) -> &'s raw::Device { <raw::handle::Handle<raw::ContextObject>>::any_device(this) }
fn f562<'s>(this: &'s raw::handle::Handle<raw::ContextObject>) -> &'s raw::Platform { <raw::handle::Handle<raw::ContextObject>>::platform(this) }
fn f563<'s>(this: &'s raw::handle::Handle<raw::ContextObject>) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::finish(this) }
fn f564<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, most: usize) { <raw::handle::Handle<raw::ContextObject>>::limit_launch_graphs(this, most) }
fn f565<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, value: impl std::marker::Send + 'static) { <raw::handle::Handle<raw::ContextObject>>::drop_when_idle(this, value) }
fn f566<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, destructor: impl std::ops::FnOnce() + std::marker::Send + 'static) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::on_destroy(this, destructor) }
fn f567<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>) -> &'s raw::Platform { <raw::handle::Handle<raw::DeviceObject>>::platform(this) }
fn f568<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>) -> raw::driver::DeviceId { <raw::handle::Handle<raw::DeviceObject>>::id(this) }
fn f569<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>) -> &'s raw::driver::DeviceInfo { <raw::handle::Handle<raw::DeviceObject>>::info(this) }
fn f570<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>, capabilities: raw::driver::Capabilities) -> bool { <raw::handle::Handle<raw::DeviceObject>>::has(this, capabilities) }
fn f571<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>, sensor: raw::driver::Sensor) -> raw::Result<std::option::Option<u32>> { <raw::handle::Handle<raw::DeviceObject>>::read_sensor(this, sensor) }
fn f572<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>) -> usize { <raw::handle::Handle<raw::DeviceObject>>::native(this) }
fn f573<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>) -> raw::Result<usize> { <raw::handle::Handle<raw::DeviceObject>>::make_current(this) }
fn f574<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>, peer: &raw::Device) -> raw::Result<raw::driver::PeerLink> { <raw::handle::Handle<raw::DeviceObject>>::peer_link(this, peer) }
fn f575<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>) -> raw::Result<()> { <raw::handle::Handle<raw::DeviceObject>>::check_usable(this) }
unsafe fn f576(context: &raw::Context, device: &raw::Device, native: usize, ownership: raw::Ownership) -> raw::Result<raw::handle::Handle<raw::EventObject>> { <raw::handle::Handle<raw::EventObject>>::from_native(context, device, native, ownership) }
fn f577(context: &raw::Context, is_timed: bool) -> raw::handle::Handle<raw::EventObject> { <raw::handle::Handle<raw::EventObject>>::reusable(context, is_timed) }
fn f578<'s>(this: &'s raw::handle::Handle<raw::EventObject>) -> &'s raw::Context { <raw::handle::Handle<raw::EventObject>>::context(this) }
fn f579<'s>(this: &'s raw::handle::Handle<raw::EventObject>) -> std::option::Option<raw::Queue> { <raw::handle::Handle<raw::EventObject>>::queue(this) }
fn f580<'s>(this: &'s raw::handle::Handle<raw::EventObject>) -> std::option::Option<u32> { <raw::handle::Handle<raw::EventObject>>::label(this) }
fn f581<'s>(this: &'s raw::handle::Handle<raw::EventObject>) -> raw::Result<raw::Status> { <raw::handle::Handle<raw::EventObject>>::status(this) }
fn f582<'s>(this: &'s raw::handle::Handle<raw::EventObject>) -> raw::Result<()> { <raw::handle::Handle<raw::EventObject>>::wait(this) }
fn f583(events: &[raw::Event]) -> raw::Result<()> { <raw::handle::Handle<raw::EventObject>>::wait_all(events) }
fn f584<'s>(this: &'s raw::handle::Handle<raw::EventObject>) -> raw::Result<raw::Times> { <raw::handle::Handle<raw::EventObject>>::times(this) }
fn f585<'s>(this: &'s raw::handle::Handle<raw::EventObject>) -> raw::Result<(u64, u64)> { <raw::handle::Handle<raw::EventObject>>::host_times(this) }
fn f586<'s>(this: &'s raw::handle::Handle<raw::EventObject>) -> raw::Result<usize> { <raw::handle::Handle<raw::EventObject>>::native(this) }
fn f587<'s>(this: &'s raw::handle::Handle<raw::EventObject>, callback: impl std::ops::FnOnce(raw::Result<()>) + std::marker::Send + 'static) -> raw::Result<()> { <raw::handle::Handle<raw::EventObject>>::when_complete(this, callback) }
unsafe fn f588<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, graph: &raw::Graph) -> raw::Result<()> { <raw::handle::Handle<raw::QueueObject>>::begin_capture(this, graph) }
fn f589<'s>(this: &'s raw::handle::Handle<raw::QueueObject>) -> raw::Result<raw::Graph> { <raw::handle::Handle<raw::QueueObject>>::end_capture(this) }
fn f590<'s>(this: &'s raw::handle::Handle<raw::QueueObject>) -> raw::Result<std::option::Option<raw::Graph>> { <raw::handle::Handle<raw::QueueObject>>::capturing(this) }
fn f591<'s>(this: &'s raw::handle::Handle<raw::GraphObject>) -> raw::Result<std::string::String> { <raw::handle::Handle<raw::GraphObject>>::to_dot(this) }
fn f592<'s>(this: &'s raw::handle::Handle<raw::GraphObject>) -> raw::Result<raw::Executable> { <raw::handle::Handle<raw::GraphObject>>::instantiate(this) }
fn f593<'s>(this: &'s raw::handle::Handle<raw::ExecutableObject>) -> &'s raw::Graph { <raw::handle::Handle<raw::ExecutableObject>>::graph(this) }
fn f594<'s>(this: &'s raw::handle::Handle<raw::ExecutableObject>) -> raw::Result<usize> { <raw::handle::Handle<raw::ExecutableObject>>::native(this) }
fn f595<'s>(this: &'s raw::handle::Handle<raw::ExecutableObject>, command: raw::SyncPoint) -> raw::Result<raw::Kernel> { <raw::handle::Handle<raw::ExecutableObject>>::kernel(this, command) }
unsafe fn f596<'s>(this: &'s raw::handle::Handle<raw::ExecutableObject>, updates: &[raw::LaunchUpdate<'_>]) -> raw::Result<()> { <raw::handle::Handle<raw::ExecutableObject>>::update(this, updates) }
fn f597<'s>(this: &'s raw::handle::Handle<raw::ExecutableObject>, command: raw::SyncPoint, events: &[raw::Event]) -> raw::Result<()> { <raw::handle::Handle<raw::ExecutableObject>>::set_waits(this, command, events) }
fn f598<'s>(this: &'s raw::handle::Handle<raw::ExecutableObject>, command: raw::SyncPoint) -> raw::Result<raw::Event> { <raw::handle::Handle<raw::ExecutableObject>>::renew_signal(this, command) }
fn f599<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, executable: &raw::Executable, order: raw::Order<'_>) -> raw::Result<std::option::Option<raw::Event>> { <raw::handle::Handle<raw::QueueObject>>::run_graph(this, executable, order) }
fn f600(context: &raw::Context, device: &raw::Device, in_order: bool) -> raw::Result<raw::handle::Handle<raw::GraphObject>> { <raw::handle::Handle<raw::GraphObject>>::new(context, device, in_order) }
fn f601(context: &raw::Context) -> raw::Result<raw::handle::Handle<raw::GraphObject>> { <raw::handle::Handle<raw::GraphObject>>::for_capture(context) }
fn f602<'s>(this: &'s raw::handle::Handle<raw::GraphObject>) -> &'s raw::Context { <raw::handle::Handle<raw::GraphObject>>::context(this) }
fn f603<'s>(this: &'s raw::handle::Handle<raw::GraphObject>) -> u64 { <raw::handle::Handle<raw::GraphObject>>::id(this) }
fn f604<'s>(this: &'s raw::handle::Handle<raw::GraphObject>, label: u32) -> u32 { <raw::handle::Handle<raw::GraphObject>>::swap_label(this, label) }
fn f605<'s>(this: &'s raw::handle::Handle<raw::GraphObject>) -> raw::Result<bool> { <raw::handle::Handle<raw::GraphObject>>::is_empty(this) }
unsafe fn f606<'s>(this: &'s raw::handle::Handle<raw::GraphObject>, operation: &raw::Operation<'_>, placement: raw::Placement<'_>) -> raw::Result<(raw::SyncPoint, std::option::Option<raw::Event>)> { <raw::handle::Handle<raw::GraphObject>>::add(this, operation, placement) }
fn f607<'s>(this: &'s raw::handle::Handle<raw::GraphObject>, child: &raw::Graph, placement: raw::Placement<'_>) -> raw::Result<(raw::SyncPoint, std::option::Option<raw::Event>)> { <raw::handle::Handle<raw::GraphObject>>::add_child(this, child, placement) }
fn f608<'s>(this: &'s raw::handle::Handle<raw::GraphObject>) -> raw::Result<usize> { <raw::handle::Handle<raw::GraphObject>>::native(this) }
fn f609<'s>(this: &'s raw::handle::Handle<raw::GraphObject>, destructor: impl std::ops::FnOnce() + std::marker::Send + 'static) -> raw::Result<()> { <raw::handle::Handle<raw::GraphObject>>::on_destroy(this, destructor) }
fn f610(program: &raw::Program, name: &str) -> raw::Result<raw::handle::Handle<raw::KernelObject>> { <raw::handle::Handle<raw::KernelObject>>::new(program, name) }
unsafe fn f611(program: &raw::Program, native: usize) -> raw::Result<raw::handle::Handle<raw::KernelObject>> { <raw::handle::Handle<raw::KernelObject>>::from_native(program, native) }
fn f612<'s>(this: &'s raw::handle::Handle<raw::KernelObject>) -> &'s str { <raw::handle::Handle<raw::KernelObject>>::name(this) }
fn f613<'s>(this: &'s raw::handle::Handle<raw::KernelObject>) -> &'s raw::Program { <raw::handle::Handle<raw::KernelObject>>::program(this) }
fn f614<'s>(this: &'s raw::handle::Handle<raw::KernelObject>) -> &'s raw::Context { <raw::handle::Handle<raw::KernelObject>>::context(this) }
fn f615<'s>(this: &'s raw::handle::Handle<raw::KernelObject>) -> &'s raw::KernelLimits { <raw::handle::Handle<raw::KernelObject>>::limits(this) }
fn f616<'s>(this: &'s raw::handle::Handle<raw::KernelObject>) -> usize { <raw::handle::Handle<raw::KernelObject>>::argument_count(this) }
fn f617<'s>(this: &'s raw::handle::Handle<raw::KernelObject>, device: &raw::Device) -> raw::Result<&'s raw::driver::FunctionInfo> { <raw::handle::Handle<raw::KernelObject>>::info(this, device) }
fn f618<'s>(this: &'s raw::handle::Handle<raw::KernelObject>, device: &raw::Device) -> raw::Result<usize> { <raw::handle::Handle<raw::KernelObject>>::native(this, device) }
fn f619<'s>(this: &'s raw::handle::Handle<raw::KernelObject>, index: usize, argument: raw::Argument<'_>) -> raw::Result<()> { <raw::handle::Handle<raw::KernelObject>>::set_argument(this, index, argument) }
fn f620<'s>(this: &'s raw::handle::Handle<raw::KernelObject>) -> raw::Result<raw::StoredArguments> { <raw::handle::Handle<raw::KernelObject>>::stored_arguments(this) }
fn f621<'s>(this: &'s raw::handle::Handle<raw::KernelObject>, device: &raw::Device, global: [usize; 3]) -> raw::Result<[usize; 3]> { <raw::handle::Handle<raw::KernelObject>>::suggest_group_size(this, device, global) }
fn f622<'s>(this: &'s raw::handle::Handle<raw::KernelObject>, device: &raw::Device, group_items: usize, local_bytes: usize) -> raw::Result<u32> { <raw::handle::Handle<raw::KernelObject>>::max_cooperative_groups(this, device, group_items, local_bytes) }
fn f623<'s>(this: &'s raw::handle::Handle<raw::ContextObject>) -> raw::Result<raw::Staging> { <raw::handle::Handle<raw::ContextObject>>::staging(this) }
fn f624<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, staging: raw::Staging) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::set_staging(this, staging) }
fn f625<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>) -> raw::Result<()> { <raw::handle::Handle<raw::DeviceObject>>::finish(this) }
fn f626<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>) -> raw::Result<raw::driver::MemoryUse> { <raw::handle::Handle<raw::DeviceObject>>::memory_use(this) }
fn f627<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>, bytes: usize) -> raw::Result<()> { <raw::handle::Handle<raw::DeviceObject>>::set_heap_bytes(this, bytes) }
fn f628<'s>(this: &'s raw::handle::Handle<raw::DeviceObject>, peer: &raw::Device, enabled: bool) -> raw::Result<()> { <raw::handle::Handle<raw::DeviceObject>>::set_peer_access(this, peer, enabled) }
fn f629<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address) -> raw::Result<raw::IpcHandle> { <raw::handle::Handle<raw::ContextObject>>::export_memory(this, address) }
fn f630<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, device: &raw::Device, handle: &[u8]) -> raw::Result<raw::driver::Address> { <raw::handle::Handle<raw::ContextObject>>::import_memory(this, device, handle) }
unsafe fn f631<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::close_imported(this, address) }
fn f632(context: &raw::Context, options: raw::PoolOptions) -> raw::Result<raw::handle::Handle<raw::PoolObject>> { <raw::handle::Handle<raw::PoolObject>>::new(context, options) }
fn f633<'s>(this: &'s raw::handle::Handle<raw::PoolObject>) -> *mut std::ffi::c_void { <raw::handle::Handle<raw::PoolObject>>::context_handle(this) }
fn f634<'s>(this: &'s raw::handle::Handle<raw::PoolObject>) -> raw::Result<raw::PoolUsage> { <raw::handle::Handle<raw::PoolObject>>::usage(this) }
fn f635<'s>(this: &'s raw::handle::Handle<raw::PoolObject>) -> raw::Result<()> { <raw::handle::Handle<raw::PoolObject>>::reset_reserved_peak(this) }
fn f636<'s>(this: &'s raw::handle::Handle<raw::PoolObject>) -> raw::Result<()> { <raw::handle::Handle<raw::PoolObject>>::reset_used_peak(this) }
fn f637<'s>(this: &'s raw::handle::Handle<raw::PoolObject>) -> raw::Result<std::option::Option<usize>> { <raw::handle::Handle<raw::PoolObject>>::limit(this) }
fn f638<'s>(this: &'s raw::handle::Handle<raw::PoolObject>) -> raw::Result<usize> { <raw::handle::Handle<raw::PoolObject>>::release_threshold(this) }
fn f639<'s>(this: &'s raw::handle::Handle<raw::PoolObject>, bytes: usize) -> raw::Result<()> { <raw::handle::Handle<raw::PoolObject>>::set_release_threshold(this, bytes) }
fn f640<'s>(this: &'s raw::handle::Handle<raw::PoolObject>, least_reserved: usize) -> raw::Result<()> { <raw::handle::Handle<raw::PoolObject>>::trim(this, least_reserved) }
fn f641<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, device: &raw::Device) -> raw::Result<raw::Pool> { <raw::handle::Handle<raw::ContextObject>>::default_pool(this, device) }
fn f642<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, device: &raw::Device, pool: &raw::Pool) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::set_current_pool(this, device, pool) }
fn f643<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, device: &raw::Device) -> raw::Result<*mut std::ffi::c_void> { <raw::handle::Handle<raw::ContextObject>>::current_pool(this, device) }
unsafe fn f644<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address, bytes: usize) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::register_host(this, address, bytes) }
fn f645<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::unregister_host(this, address) }
fn f646<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, device: &raw::Device, allocation: raw::Allocation<'_>) -> raw::Result<raw::driver::Address> { <raw::handle::Handle<raw::ContextObject>>::allocate(this, device, allocation) }
unsafe fn f647<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::free(this, address) }
fn f648<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address) -> raw::Result<std::option::Option<raw::PointerInfo>> { <raw::handle::Handle<raw::ContextObject>>::locate(this, address) }
fn f649<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address, bytes: usize, advice: &[raw::driver::Advice]) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::advise(this, address, bytes, advice) }
fn f650<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, allocation: raw::Allocation<'_>, order: raw::Order<'_>) -> raw::Result<(raw::driver::Address, std::option::Option<raw::Event>)> { <raw::handle::Handle<raw::QueueObject>>::allocate(this, allocation, order) }
unsafe fn f651<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, address: raw::driver::Address, order: raw::Order<'_>) -> raw::Result<std::option::Option<raw::Event>> { <raw::handle::Handle<raw::QueueObject>>::free(this, address, order) }
fn f652(context: &raw::Context, device: &raw::Device, bytes: usize, label: u32) -> raw::Result<raw::handle::Handle<raw::PhysicalMemoryObject>> { <raw::handle::Handle<raw::PhysicalMemoryObject>>::new(context, device, bytes, label) }
fn f653<'s>(this: &'s raw::handle::Handle<raw::PhysicalMemoryObject>) -> &'s raw::Context { <raw::handle::Handle<raw::PhysicalMemoryObject>>::context(this) }
fn f654<'s>(this: &'s raw::handle::Handle<raw::PhysicalMemoryObject>) -> &'s raw::Device { <raw::handle::Handle<raw::PhysicalMemoryObject>>::device(this) }
fn f655<'s>(this: &'s raw::handle::Handle<raw::PhysicalMemoryObject>) -> usize { <raw::handle::Handle<raw::PhysicalMemoryObject>>::bytes(this) }
fn f656<'s>(this: &'s raw::handle::Handle<raw::PhysicalMemoryObject>) -> u32 { <raw::handle::Handle<raw::PhysicalMemoryObject>>::label(this) }
fn f657<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, device: std::option::Option<&raw::Device>) -> raw::Result<usize> { <raw::handle::Handle<raw::ContextObject>>::granule(this, device) }
fn f658<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, hint: raw::driver::Address, bytes: usize) -> raw::Result<raw::driver::Address> { <raw::handle::Handle<raw::ContextObject>>::reserve_addresses(this, hint, bytes) }
fn f659<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address, bytes: usize) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::free_addresses(this, address, bytes) }
fn f660<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address, bytes: usize, physical: &raw::PhysicalMemory, offset: usize, protection: raw::driver::Protection) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::map(this, address, bytes, physical, offset, protection) }
unsafe fn f661<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address, bytes: usize) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::unmap(this, address, bytes) }
unsafe fn f662<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address, bytes: usize, protection: raw::driver::Protection) -> raw::Result<()> { <raw::handle::Handle<raw::ContextObject>>::protect(this, address, bytes, protection) }
fn f663<'s>(this: &'s raw::handle::Handle<raw::ContextObject>, address: raw::driver::Address, bytes: usize) -> raw::Result<raw::driver::Protection> { <raw::handle::Handle<raw::ContextObject>>::protection(this, address, bytes) }
fn f664(driver: std::boxed::Box<dyn raw::driver::Driver>) -> raw::Result<raw::handle::Handle<raw::PlatformObject>> { <raw::handle::Handle<raw::PlatformObject>>::new(driver) }
fn f665<'s>(this: &'s raw::handle::Handle<raw::PlatformObject>) -> &'s raw::driver::PlatformInfo { <raw::handle::Handle<raw::PlatformObject>>::info(this) }
fn f666<'s>(this: &'s raw::handle::Handle<raw::PlatformObject>) -> &'s [raw::Device] { <raw::handle::Handle<raw::PlatformObject>>::devices(this) }
fn f667<'s>(this: &'s raw::handle::Handle<raw::PlatformObject>) -> &'static dyn raw::driver::Driver { <raw::handle::Handle<raw::PlatformObject>>::driver(this) }
fn f668<'s>(this: &'s raw::handle::Handle<raw::PlatformObject>) -> usize { <raw::handle::Handle<raw::PlatformObject>>::live_contexts(this) }
fn f669(context: &raw::Context, source: &str) -> raw::Result<raw::handle::Handle<raw::ProgramObject>> { <raw::handle::Handle<raw::ProgramObject>>::from_source(context, source) }
fn f670(context: &raw::Context, binaries: &[(raw::Device, &[u8])], metadata: raw::Metadata) -> raw::Result<raw::handle::Handle<raw::ProgramObject>> { <raw::handle::Handle<raw::ProgramObject>>::from_binaries(context, binaries, metadata) }
unsafe fn f671(context: &raw::Context, device: &raw::Device, native: usize, ownership: raw::Ownership) -> raw::Result<raw::handle::Handle<raw::ProgramObject>> { <raw::handle::Handle<raw::ProgramObject>>::from_native(context, device, native, ownership) }
fn f672<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>, devices: &[raw::Device], options: &str) -> raw::Result<()> { <raw::handle::Handle<raw::ProgramObject>>::compile(this, devices, options) }
fn f673<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>, devices: &[raw::Device], options: &str) -> raw::Result<()> { <raw::handle::Handle<raw::ProgramObject>>::build(this, devices, options) }
fn f674(context: &raw::Context, devices: &[raw::Device], programs: &[raw::Program], options: &str) -> raw::Result<(raw::handle::Handle<raw::ProgramObject>, raw::Result<()>)> { <raw::handle::Handle<raw::ProgramObject>>::link(context, devices, programs, options) }
fn f675<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>) -> &'s raw::Context { <raw::handle::Handle<raw::ProgramObject>>::context(this) }
fn f676<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>) -> &'s [raw::Device] { <raw::handle::Handle<raw::ProgramObject>>::devices(this) }
fn f677<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>) -> std::option::Option<&'s str> { <raw::handle::Handle<raw::ProgramObject>>::source(this) }
fn f678<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>, device: &raw::Device) -> raw::Result<raw::BuildInfo> { <raw::handle::Handle<raw::ProgramObject>>::build_info(this, device) }
fn f679<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>) -> raw::Result<&'s raw::Device> { <raw::handle::Handle<raw::ProgramObject>>::built_device(this) }
fn f680<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>) -> raw::Result<std::vec::Vec<std::string::String>> { <raw::handle::Handle<raw::ProgramObject>>::kernel_names(this) }
fn f681<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>, device: &raw::Device, name: &str) -> raw::Result<(raw::driver::Address, usize)> { <raw::handle::Handle<raw::ProgramObject>>::global(this, device, name) }
fn f682<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>, device: &raw::Device, name: &str, offset: usize, bytes: usize) -> raw::Result<raw::driver::Address> { <raw::handle::Handle<raw::ProgramObject>>::global_range(this, device, name, offset, bytes) }
fn f683<'s>(this: &'s raw::handle::Handle<raw::ProgramObject>, device: &raw::Device) -> raw::Result<usize> { <raw::handle::Handle<raw::ProgramObject>>::native(this, device) }
fn f684<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, delay: std::time::Duration) { <raw::handle::Handle<raw::QueueObject>>::set_batch_delay(this, delay) }
fn f685<'s>(this: &'s raw::handle::Handle<raw::QueueObject>) -> raw::Result<raw::BatchCounts> { <raw::handle::Handle<raw::QueueObject>>::batch_counts(this) }
unsafe fn f686<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, operation: &raw::Operation<'_>, order: raw::Order<'_>) -> raw::Result<std::option::Option<raw::Event>> { <raw::handle::Handle<raw::QueueObject>>::submit(this, operation, order) }
fn f687<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, order: raw::Order<'_>) -> raw::Result<std::option::Option<raw::Event>> { <raw::handle::Handle<raw::QueueObject>>::marker(this, order) }
fn f688<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, order: raw::Order<'_>) -> raw::Result<std::option::Option<raw::Event>> { <raw::handle::Handle<raw::QueueObject>>::barrier(this, order) }
fn f689<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, order: raw::Order<'_>) -> raw::Result<std::option::Option<raw::Event>> { <raw::handle::Handle<raw::QueueObject>>::timestamp(this, order) }
fn f690<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, event: &raw::Event, order: raw::Order<'_>) -> raw::Result<()> { <raw::handle::Handle<raw::QueueObject>>::signal(this, event, order) }
fn f691<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, buffers: &[raw::Buffer], work: &dyn std::ops::Fn(usize), order: raw::Order<'_>) -> raw::Result<std::option::Option<raw::Event>> { <raw::handle::Handle<raw::QueueObject>>::native_command(this, buffers, work, order) }
fn f692<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, work: impl std::ops::FnOnce() + std::marker::Send + 'static, order: raw::Order<'_>) -> raw::Result<std::option::Option<raw::Event>> { <raw::handle::Handle<raw::QueueObject>>::host_task(this, work, order) }
fn f693<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, buffer: &raw::Buffer, access: raw::MapAccess, offset: usize, bytes: usize, order: raw::Order<'_>) -> raw::Result<(raw::driver::Address, std::option::Option<raw::Event>)> { <raw::handle::Handle<raw::QueueObject>>::map(this, buffer, access, offset, bytes, order) }
fn f694<'s>(this: &'s raw::handle::Handle<raw::QueueObject>, buffer: &raw::Buffer, host: raw::driver::Address, order: raw::Order<'_>) -> raw::Result<std::option::Option<raw::Event>> { <raw::handle::Handle<raw::QueueObject>>::unmap(this, buffer, host, order) }
fn f695(context: &raw::Context, device: &raw::Device, flags: raw::QueueFlags) -> raw::Result<raw::handle::Handle<raw::QueueObject>> { <raw::handle::Handle<raw::QueueObject>>::new(context, device, flags) }
unsafe fn f696(context: &raw::Context, device: &raw::Device, native: usize, flags: raw::QueueFlags, ownership: raw::Ownership) -> raw::Result<raw::handle::Handle<raw::QueueObject>> { <raw::handle::Handle<raw::QueueObject>>::from_native(context, device, native, flags, ownership) }
fn f697<'s>(this: &'s raw::handle::Handle<raw::QueueObject>) -> &'s raw::Context { <raw::handle::Handle<raw::QueueObject>>::context(this) }
fn f698<'s>(this: &'s raw::handle::Handle<raw::QueueObject>) -> &'s raw::Device { <raw::handle::Handle<raw::QueueObject>>::device(this) }
fn f699<'s>(this: &'s raw::handle::Handle<raw::QueueObject>) -> raw::QueueFlags { <raw::handle::Handle<raw::QueueObject>>::flags(this) }
fn f700<'s>(this: &'s raw::handle::Handle<raw::QueueObject>) -> raw::Result<()> { <raw::handle::Handle<raw::QueueObject>>::flush(this) }
fn f701<'s>(this: &'s raw::handle::Handle<raw::QueueObject>) -> raw::Result<()> { <raw::handle::Handle<raw::QueueObject>>::finish(this) }
fn f702<'s>(this: &'s raw::handle::Handle<raw::QueueObject>) -> raw::Result<bool> { <raw::handle::Handle<raw::QueueObject>>::is_idle(this) }
fn f703<'s>(this: &'s raw::handle::Handle<raw::QueueObject>) -> raw::Result<usize> { <raw::handle::Handle<raw::QueueObject>>::native(this) }
fn f704<T: raw::handle::Object>(it: raw::handle::Handle<T>) -> impl std::marker::Unpin + std::marker::Send + std::marker::Sync + std::ops::Deref + std::clone::Clone + std::ops::Drop + std::cmp::PartialEq + std::cmp::Eq + std::fmt::Debug { it }
fn f705<T: raw::handle::Object>(it: raw::handle::Handle<T>) -> impl std::panic::UnwindSafe + std::panic::RefUnwindSafe where T: std::panic::RefUnwindSafe { it }
use raw::handle::Lifetime as _;
fn f707(it: &raw::handle::Lifetime) { match it { raw::handle::Lifetime::Counted {  } => { } raw::handle::Lifetime::Recycled {  } => { } raw::handle::Lifetime::Forever {  } => { } } }
fn f708(it: raw::handle::Lifetime) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::handle::Object as _;
impl raw::handle::Object for Least { const TAG: [u8; 4] = unimplemented!(); const NAME: &'static str = unimplemented!(); }
impl raw::handle::Object for Most { const TAG: [u8; 4] = unimplemented!(); const NAME: &'static str = unimplemented!(); const LIFETIME: raw::handle::Lifetime = unimplemented!(); }
fn f712(it: raw::BufferObject) -> impl raw::handle::Object { it }
fn f713(it: raw::ContextObject) -> impl raw::handle::Object { it }
fn f714(it: raw::DeviceObject) -> impl raw::handle::Object { it }
fn f715(it: raw::EventObject) -> impl raw::handle::Object { it }
fn f716(it: raw::ExecutableObject) -> impl raw::handle::Object { it }
fn f717(it: raw::GraphObject) -> impl raw::handle::Object { it }
fn f718(it: raw::KernelObject) -> impl raw::handle::Object { it }
fn f719(it: raw::PoolObject) -> impl raw::handle::Object { it }
fn f720(it: raw::PhysicalMemoryObject) -> impl raw::handle::Object { it }
fn f721(it: raw::PlatformObject) -> impl raw::handle::Object { it }
fn f722(it: raw::ProgramObject) -> impl raw::handle::Object { it }
fn f723(it: raw::QueueObject) -> impl raw::handle::Object { it }
use raw::handle::set_dispatch_table as _;
fn f725(table: *const std::ffi::c_void) { raw::handle::set_dispatch_table(table) }
use raw::lifecycle as _;
use raw::lifecycle::AtWork as _;
fn f728(it: &raw::lifecycle::AtWork) { match it { raw::lifecycle::AtWork { .. } => { } } }
fn f729() -> std::option::Option<raw::lifecycle::AtWork> { <raw::lifecycle::AtWork>::begin() }
fn f730(it: raw::lifecycle::AtWork) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::fmt::Debug + std::ops::Drop { it }
use raw::lifecycle::at_exit as _;
fn f732(hook: fn()) { raw::lifecycle::at_exit(hook) }
use raw::lifecycle::check_not_forked as _;
fn f734() -> raw::Result<()> { raw::lifecycle::check_not_forked() }
use raw::lifecycle::is_forked as _;
fn f736() -> bool { raw::lifecycle::is_forked() }
use raw::lifecycle::spawn as _;
fn f738(name: &str, body: impl std::ops::FnOnce() + std::marker::Send + 'static) -> raw::Result<()> { raw::lifecycle::spawn(name, body) }
use raw::log as _;
use raw::log::Level as _;
fn f741(it: &raw::log::Level) { match it { raw::log::Level::Debug {  } => { } raw::log::Level::Info {  } => { } raw::log::Level::Warn {  } => { } raw::log::Level::Error {  } => { } raw::log::Level::Off {  } => { } } }
fn f742(it: raw::log::Level) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::cmp::PartialOrd + std::cmp::Ord { it }
use raw::log::Sink as _;
fn f744(it: raw::log::Sink) -> std::sync::Arc<dyn std::ops::Fn(raw::log::Level, &str) + std::marker::Send + std::marker::Sync> { it }
use raw::log::set_sink as _;
fn f746(sink: std::option::Option<raw::log::Sink>) { raw::log::set_sink(sink) }
use raw::log::write as _;
fn f748(level: raw::log::Level, message: std::fmt::Arguments<'_>) { raw::log::write(level, message) }
use raw::settings as _;
use raw::settings::count as _;
fn f751(name: &str) -> std::option::Option<usize> { raw::settings::count(name) }
use raw::settings::parse_count as _;
fn f753(text: &str) -> raw::Result<usize> { raw::settings::parse_count(text) }
use raw::settings::parse_size as _;
fn f755(text: &str) -> raw::Result<usize> { raw::settings::parse_size(text) }
use raw::settings::parse_switch as _;
fn f757(text: &str) -> raw::Result<bool> { raw::settings::parse_switch(text) }
use raw::settings::read as _;
fn f759<T>(name: &str, parse: impl std::ops::FnOnce(&str) -> raw::Result<T>) -> std::option::Option<T> { raw::settings::read::<T>(name, parse) }
use raw::settings::report as _;
fn f761(message: &str) { raw::settings::report(message) }
use raw::settings::size as _;
fn f763(name: &str) -> std::option::Option<usize> { raw::settings::size(name) }
use raw::settings::switch as _;
fn f765(name: &str) -> std::option::Option<bool> { raw::settings::switch(name) }
use raw::settings::try_read as _;
fn f767<T>(name: &str, parse: impl std::ops::FnOnce(&str) -> raw::Result<T>) -> raw::Result<std::option::Option<T>> { raw::settings::try_read::<T>(name, parse) }
use raw::trace as _;
use raw::trace::BUFFERED_RECORDS as _;
fn f770() -> usize { raw::trace::BUFFERED_RECORDS }
use raw::trace::DEFAULT_DEADLINE as _;
fn f772() -> std::time::Duration { raw::trace::DEFAULT_DEADLINE }
use raw::trace::FORMAT_VERSION as _;
fn f774() -> u64 { raw::trace::FORMAT_VERSION }
use raw::trace::Report as _;
fn f776(it: &raw::trace::Report) { match it { raw::trace::Report { path: _0, calls: _1, commands: _2, lost: _3, unfinished: _4, failure: _5, .. } => { let _: &std::option::Option<std::path::PathBuf> = _0; let _: &u64 = _1; let _: &u64 = _2; let _: &u64 = _3; let _: &std::vec::Vec<raw::trace::Unfinished> = _4; let _: &std::option::Option<raw::Error> = _5; } } }
fn f777(it: raw::trace::Report) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::fmt::Debug + std::default::Default { it }
use raw::trace::Summary as _;
fn f779(it: &raw::trace::Summary) { match it { raw::trace::Summary { .. } => { } } }
fn f780(input: impl std::io::BufRead) -> raw::Result<raw::trace::Summary> { <raw::trace::Summary>::read(input) }
fn f781(it: raw::trace::Summary) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::fmt::Debug + std::default::Default + std::fmt::Display { it }
use raw::trace::Unfinished as _;
fn f783(it: &raw::trace::Unfinished) { match it { raw::trace::Unfinished { correlation: _0, name: _1, stream: _2, .. } => { let _: &u64 = _0; let _: &std::sync::Arc<str> = _1; let _: &u64 = _2; } } }
fn f784(it: raw::trace::Unfinished) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use raw::trace::start as _;
fn f786(path: impl std::convert::AsRef<std::path::Path>) -> raw::Result<()> { raw::trace::start(path) }
use raw::trace::stop as _;
fn f788(deadline: std::time::Duration) -> std::option::Option<raw::trace::Report> { raw::trace::stop(deadline) }
use raw::trace::summary as _;
fn f790(path: impl std::convert::AsRef<std::path::Path>) -> raw::Result<raw::trace::Summary> { raw::trace::summary(path) }
use urox_cpu::Config as _;
fn f792(it: &urox_cpu::Config) { match it { urox_cpu::Config { devices: _0, memory_bytes: _1 } => { let _: &u32 = _0; let _: &u64 = _1; } } }
fn f793(it: urox_cpu::Config) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::default::Default { it }
use urox_cpu::Cpu as _;
fn f795(it: &urox_cpu::Cpu) { match it { urox_cpu::Cpu { .. } => { } } }
fn f796(config: urox_cpu::Config) -> raw::Result<urox_cpu::Cpu> { <urox_cpu::Cpu>::new(config) }
fn f797(it: urox_cpu::Cpu) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + raw::driver::Devices + raw::driver::Events + raw::driver::Graphs + raw::driver::Memory + raw::driver::Modules + raw::driver::Streams + raw::driver::VirtualMemory + raw::driver::Driver { it }
use urox_cpu::NAME as _;
fn f799() -> &'static str { urox_cpu::NAME }
use urox_cpu::kernels as _;
use urox_cpu::kernels::Kernel as _;
fn f802(it: &urox_cpu::kernels::Kernel) { match it { urox_cpu::kernels::Kernel { .. } => { } } }
fn f803<'s>(this: &'s urox_cpu::kernels::Kernel) -> &'s str { <urox_cpu::kernels::Kernel>::name(this) }
fn f804<'s>(this: &'s urox_cpu::kernels::Kernel) -> &'s [raw::driver::Parameter] { <urox_cpu::kernels::Kernel>::parameters(this) }
fn f805<'s>(this: &'s urox_cpu::kernels::Kernel) -> usize { <urox_cpu::kernels::Kernel>::argument_bytes(this) }
fn f806<'s>(this: &'s urox_cpu::kernels::Kernel) -> u32 { <urox_cpu::kernels::Kernel>::static_local_bytes(this) }
unsafe fn f807<'s>(this: &'s urox_cpu::kernels::Kernel, groups: [u32; 3], group_size: [u32; 3], local_bytes: u32, arguments: &[u8]) -> raw::Result<()> { <urox_cpu::kernels::Kernel>::run(this, groups, group_size, local_bytes, arguments) }
fn f808(it: urox_cpu::kernels::Kernel) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe { it }
use urox_cpu::kernels::Module as _;
fn f810(it: &urox_cpu::kernels::Module) { match it { urox_cpu::kernels::Module { .. } => { } } }
fn f811(image: &[u8]) -> raw::Result<urox_cpu::kernels::Module> { <urox_cpu::kernels::Module>::load(image) }
fn f812<'s>(this: &'s urox_cpu::kernels::Module) -> &'s [urox_cpu::kernels::Kernel] { <urox_cpu::kernels::Module>::kernels(this) }
fn f813<'s>(this: &'s urox_cpu::kernels::Module, name: &str) -> std::option::Option<&'s urox_cpu::kernels::Kernel> { <urox_cpu::kernels::Module>::kernel(this, name) }
fn f814<'s>(this: &'s urox_cpu::kernels::Module, name: &std::ffi::CStr) -> std::option::Option<(raw::driver::Address, usize)> { <urox_cpu::kernels::Module>::global(this, name) }
fn f815(it: urox_cpu::kernels::Module) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::ops::Drop { it }
use urox_cpu::kernels::compile as _;
fn f817(source: &str, options: &[&str]) -> raw::Result<raw::driver::Compiled> { urox_cpu::kernels::compile(source, options) }
use urox_cpu::kernels::set_heap as _;
fn f819(bytes: usize) { urox_cpu::kernels::set_heap(bytes) }
use urox_cpu::open as _;
fn f821() -> raw::Result<std::boxed::Box<dyn raw::driver::Driver>> { urox_cpu::open() }
use urox_cuda::NAME as _;
fn f823() -> &'static str { urox_cuda::NAME }
use urox_cuda::open as _;
fn f825() -> raw::Result<std::boxed::Box<dyn raw::driver::Driver>> { urox_cuda::open() }
use urox_cuda::portable_ptx as _;
fn f827(source: &str, options: &[&str]) -> raw::Result<std::string::String> { urox_cuda::portable_ptx(source, options) }
use urox_hip::NAME as _;
fn f829() -> &'static str { urox_hip::NAME }
use urox_hip::TARGETS as _;
fn f831() -> &'static [&'static str] { urox_hip::TARGETS }
use urox_hip::offload_bundle as _;
fn f833(source: &str, targets: &[&str]) -> raw::Result<std::vec::Vec<u8>> { urox_hip::offload_bundle(source, targets) }
use urox_hip::open as _;
fn f835() -> raw::Result<std::boxed::Box<dyn raw::driver::Driver>> { urox_hip::open() }
use urox::Adapter as _;
unsafe impl urox::Adapter for Least { const NAME: &'static str = unimplemented!(); fn open() -> raw::Result<std::boxed::Box<dyn raw::driver::Driver>> { unimplemented!() } }
unsafe impl urox::Adapter for Most { const NAME: &'static str = unimplemented!(); fn open() -> raw::Result<std::boxed::Box<dyn raw::driver::Driver>> { unimplemented!() } }
fn f839(it: urox::Any) -> impl urox::Adapter { it }
fn f840(it: urox::Cuda) -> impl urox::Adapter { it }
fn f841(it: urox::Hip) -> impl urox::Adapter { it }
fn f842(it: urox::Cpu) -> impl urox::Adapter { it }
use urox::Any as _;
fn f844(it: &urox::Any) { match *it {} }
fn f845(it: urox::Any) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + urox::Adapter { it }
use urox::Argument as _;
fn f847<T: urox::Pod, A: urox::Adapter>(it: T) -> impl urox::Argument<A> { it }
fn f848<T: urox::Pod, A: urox::Adapter>(it: &urox::Buffer<T, A>) -> impl urox::Argument<A> { it }
fn f849<T: urox::Pod, A: urox::Adapter>(it: &urox::HostBuffer<T, A>) -> impl urox::Argument<A> { it }
use urox::Arguments as _;
fn f851<A: urox::Adapter>(it: &[&dyn urox::Argument<A>]) -> impl urox::Arguments<A> { it }
fn f852<A: urox::Adapter>(it: ()) -> impl urox::Arguments<A> { it }
fn f853<A: urox::Adapter, T1: urox::Argument<A>, T2: urox::Argument<A>, T3: urox::Argument<A>, T4: urox::Argument<A>, T5: urox::Argument<A>, T6: urox::Argument<A>, T7: urox::Argument<A>, T8: urox::Argument<A>, T9: urox::Argument<A>, T10: urox::Argument<A>, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T1, T2, T3, T4, T5, T6, T7, T8, T9, T10, T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f854<A: urox::Adapter, T2: urox::Argument<A>, T3: urox::Argument<A>, T4: urox::Argument<A>, T5: urox::Argument<A>, T6: urox::Argument<A>, T7: urox::Argument<A>, T8: urox::Argument<A>, T9: urox::Argument<A>, T10: urox::Argument<A>, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T2, T3, T4, T5, T6, T7, T8, T9, T10, T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f855<A: urox::Adapter, T3: urox::Argument<A>, T4: urox::Argument<A>, T5: urox::Argument<A>, T6: urox::Argument<A>, T7: urox::Argument<A>, T8: urox::Argument<A>, T9: urox::Argument<A>, T10: urox::Argument<A>, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T3, T4, T5, T6, T7, T8, T9, T10, T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f856<A: urox::Adapter, T4: urox::Argument<A>, T5: urox::Argument<A>, T6: urox::Argument<A>, T7: urox::Argument<A>, T8: urox::Argument<A>, T9: urox::Argument<A>, T10: urox::Argument<A>, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T4, T5, T6, T7, T8, T9, T10, T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f857<A: urox::Adapter, T5: urox::Argument<A>, T6: urox::Argument<A>, T7: urox::Argument<A>, T8: urox::Argument<A>, T9: urox::Argument<A>, T10: urox::Argument<A>, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T5, T6, T7, T8, T9, T10, T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f858<A: urox::Adapter, T6: urox::Argument<A>, T7: urox::Argument<A>, T8: urox::Argument<A>, T9: urox::Argument<A>, T10: urox::Argument<A>, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T6, T7, T8, T9, T10, T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f859<A: urox::Adapter, T7: urox::Argument<A>, T8: urox::Argument<A>, T9: urox::Argument<A>, T10: urox::Argument<A>, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T7, T8, T9, T10, T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f860<A: urox::Adapter, T8: urox::Argument<A>, T9: urox::Argument<A>, T10: urox::Argument<A>, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T8, T9, T10, T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f861<A: urox::Adapter, T9: urox::Argument<A>, T10: urox::Argument<A>, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T9, T10, T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f862<A: urox::Adapter, T10: urox::Argument<A>, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T10, T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f863<A: urox::Adapter, T11: urox::Argument<A>, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T11, T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f864<A: urox::Adapter, T12: urox::Argument<A>, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T12, T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f865<A: urox::Adapter, T13: urox::Argument<A>, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T13, T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f866<A: urox::Adapter, T14: urox::Argument<A>, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T14, T15, T16)) -> impl urox::Arguments<A> { it }
fn f867<A: urox::Adapter, T15: urox::Argument<A>, T16: urox::Argument<A>>(it: (T15, T16)) -> impl urox::Arguments<A> { it }
fn f868<A: urox::Adapter, T16: urox::Argument<A>>(it: (T16,)) -> impl urox::Arguments<A> { it }
use urox::Buffer as _;
fn f870<T: urox::Pod, A: urox::Adapter>(it: &urox::Buffer<T, A>) { match it { urox::Buffer { .. } => { } } }
unsafe fn f871<T: urox::Pod, A: urox::Adapter>(device: urox::Device<A>, address: usize, len: usize) -> urox::Buffer<T, A> { <urox::Buffer<T, A>>::from_address(device, address, len) }
fn f872<'s, T: urox::Pod, A: urox::Adapter>(this: &'s urox::Buffer<T, A>) -> urox::Device<A> { <urox::Buffer<T, A>>::device(this) }
fn f873<'s, T: urox::Pod, A: urox::Adapter>(this: &'s urox::Buffer<T, A>) -> usize { <urox::Buffer<T, A>>::len(this) }
fn f874<'s, T: urox::Pod, A: urox::Adapter>(this: &'s urox::Buffer<T, A>) -> bool { <urox::Buffer<T, A>>::is_empty(this) }
fn f875<'s, T: urox::Pod, A: urox::Adapter>(this: &'s urox::Buffer<T, A>) -> usize { <urox::Buffer<T, A>>::bytes(this) }
fn f876<'s, T: urox::Pod, A: urox::Adapter>(this: &'s urox::Buffer<T, A>) -> usize { <urox::Buffer<T, A>>::address(this) }
fn f877<'s, T: urox::Pod, A: urox::Adapter>(this: &'s urox::Buffer<T, A>, range: impl std::ops::RangeBounds<usize>) -> raw::Result<urox::Buffer<T, A>> { <urox::Buffer<T, A>>::slice(this, range) }
fn f878<'s, T: urox::Pod, A: urox::Adapter, U: urox::Pod>(this: &'s urox::Buffer<T, A>) -> raw::Result<urox::Buffer<U, A>> { <urox::Buffer<T, A>>::cast::<U>(this) }
fn f879<T: urox::Pod + std::marker::Send + std::marker::Sync>(slice: cudarc::driver::CudaSlice<T>) -> raw::Result<urox::Buffer<T, urox::Cuda>, urox::Refused<cudarc::driver::CudaSlice<T>>> { <urox::Buffer<T, urox::Cuda>>::from_cudarc(slice) }
fn f880<T: urox::Pod + std::marker::Send + std::marker::Sync>(this: urox::Buffer<T, urox::Cuda>) -> raw::Result<cudarc::driver::CudaSlice<T>, urox::Refused<urox::Buffer<T, urox::Cuda>>> { <urox::Buffer<T, urox::Cuda>>::into_cudarc(this) }
fn f881<T: urox::Pod, A: urox::Adapter>(it: urox::Buffer<T, A>) -> impl std::marker::Send + std::marker::Sync + std::clone::Clone + std::fmt::Debug { it }
fn f882<T: urox::Pod, A: urox::Adapter>(it: urox::Buffer<T, A>) -> impl std::marker::Unpin where A: std::marker::Unpin { it }
use urox::Capabilities as _;
use urox::Completion as _;
fn f885(it: &urox::Completion) { match it { urox::Completion { .. } => { } } }
fn f886(it: urox::Completion) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::future::Future { it }
use urox::Cpu as _;
fn f888(it: &urox::Cpu) { match *it {} }
fn f889(it: urox::Cpu) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + urox::Adapter { it }
use urox::Cuda as _;
fn f891(it: &urox::Cuda) { match *it {} }
fn f892(it: urox::Cuda) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + urox::Adapter { it }
use urox::Device as _;
fn f894<A: urox::Adapter>(it: &urox::Device<A>) { match it { urox::Device { .. } => { } } }
fn f895<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Device<A>, len: usize) -> raw::Result<urox::Buffer<T, A>> { <urox::Device<A>>::allocate::<T>(this, len) }
fn f896(context: &cudarc::driver::CudaContext) -> raw::Result<urox::Device<urox::Cuda>> { <urox::Device<urox::Cuda>>::from_cudarc(context) }
fn f897<'s>(this: &'s urox::Device<urox::Cuda>) -> raw::Result<std::sync::Arc<cudarc::driver::CudaContext>> { <urox::Device<urox::Cuda>>::to_cudarc(this) }
fn f898() -> raw::Result<urox::Device> { <urox::Device>::best() }
fn f899(name: &str) -> raw::Result<urox::Device> { <urox::Device>::named(name) }
fn f900<A: urox::Adapter>(this: urox::Device) -> std::option::Option<urox::Device<A>> { <urox::Device>::downcast::<A>(this) }
fn f901<A: urox::Adapter>() -> raw::Result<std::vec::Vec<urox::Device<A>>> { <urox::Device<A>>::all() }
fn f902<A: urox::Adapter>() -> raw::Result<urox::Device<A>> { <urox::Device<A>>::first() }
fn f903<A: urox::Adapter>(this: urox::Device<A>) -> urox::Device { <urox::Device<A>>::into_any(this) }
fn f904<'s, A: urox::Adapter>(this: &'s urox::Device<A>) -> &'static str { <urox::Device<A>>::adapter(this) }
fn f905<'s, A: urox::Adapter>(this: &'s urox::Device<A>) -> std::string::String { <urox::Device<A>>::name(this) }
fn f906<'s, A: urox::Adapter>(this: &'s urox::Device<A>) -> &'static raw::driver::DeviceInfo { <urox::Device<A>>::info(this) }
fn f907<'s, A: urox::Adapter>(this: &'s urox::Device<A>) -> &'static raw::driver::PlatformInfo { <urox::Device<A>>::platform_info(this) }
fn f908<'s, A: urox::Adapter>(this: &'s urox::Device<A>, capabilities: raw::driver::Capabilities) -> bool { <urox::Device<A>>::has(this, capabilities) }
fn f909<'s, A: urox::Adapter>(this: &'s urox::Device<A>) -> &'static raw::Device { <urox::Device<A>>::as_raw(this) }
fn f910<'s, A: urox::Adapter>(this: &'s urox::Device<A>) -> &'static raw::Context { <urox::Device<A>>::raw_context(this) }
fn f911<'s, A: urox::Adapter>(this: &'s urox::Device<A>) -> raw::Result<urox::GraphBuilder<A>> { <urox::Device<A>>::graph(this) }
fn f912<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Device<A>, capacity: usize) -> raw::Result<urox::GrowingBuffer<T, A>> { <urox::Device<A>>::reserve::<T>(this, capacity) }
fn f913<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Device<A>, len: usize) -> raw::Result<urox::HostBuffer<T, A>> { <urox::Device<A>>::pinned::<T>(this, len) }
fn f914<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Device<A>, len: usize) -> raw::Result<urox::HostBuffer<T, A>> { <urox::Device<A>>::shared::<T>(this, len) }
fn f915<'s, A: urox::Adapter>(this: &'s urox::Device<A>, options: raw::PoolOptions) -> raw::Result<urox::Pool<A>> { <urox::Device<A>>::pool(this, options) }
fn f916<'s, A: urox::Adapter>(this: &'s urox::Device<A>) -> raw::Result<urox::Pool<A>> { <urox::Device<A>>::default_pool(this) }
fn f917<'s, A: urox::Adapter>(this: &'s urox::Device<A>) -> raw::Result<raw::driver::MemoryUse> { <urox::Device<A>>::memory_use(this) }
fn f918<'s, A: urox::Adapter>(this: &'s urox::Device<A>, bytes: usize) -> raw::Result<()> { <urox::Device<A>>::set_heap_bytes(this, bytes) }
fn f919<'s, A: urox::Adapter>(this: &'s urox::Device<A>, peer: urox::Device<A>) -> raw::Result<()> { <urox::Device<A>>::enable_peer_access(this, peer) }
fn f920<'s, A: urox::Adapter>(this: &'s urox::Device<A>, source: &str) -> raw::Result<urox::Program<A>> { <urox::Device<A>>::compile(this, source) }
fn f921<'s, A: urox::Adapter>(this: &'s urox::Device<A>, source: &str, options: &str) -> raw::Result<urox::Program<A>> { <urox::Device<A>>::compile_with(this, source, options) }
unsafe fn f922<'s, A: urox::Adapter>(this: &'s urox::Device<A>, image: &[u8]) -> raw::Result<urox::Program<A>> { <urox::Device<A>>::load(this, image) }
fn f923<'s, A: urox::Adapter>(this: &'s urox::Device<A>) -> raw::Result<urox::Queue<A>> { <urox::Device<A>>::queue(this) }
fn f924<'s, A: urox::Adapter>(this: &'s urox::Device<A>, flags: raw::QueueFlags) -> raw::Result<urox::Queue<A>> { <urox::Device<A>>::queue_with(this, flags) }
fn f925<A: urox::Adapter>(it: urox::Device<A>) -> impl std::marker::Send + std::marker::Sync + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + std::fmt::Display + std::fmt::Debug { it }
fn f926<A: urox::Adapter>(it: urox::Device<A>) -> impl std::marker::Unpin where A: std::marker::Unpin { it }
use urox::DeviceInfo as _;
use urox::Error as _;
use urox::ErrorKind as _;
use urox::Event as _;
fn f931<A: urox::Adapter>(it: &urox::Event<A>) { match it { urox::Event { .. } => { } } }
fn f932<'s, A: urox::Adapter>(this: &'s urox::Event<A>) -> raw::Result<()> { <urox::Event<A>>::wait(this) }
fn f933<'s, A: urox::Adapter>(this: &'s urox::Event<A>) -> raw::Result<bool> { <urox::Event<A>>::is_complete(this) }
fn f934<'s, A: urox::Adapter>(this: &'s urox::Event<A>) -> raw::Result<raw::Times> { <urox::Event<A>>::times(this) }
fn f935<'s, A: urox::Adapter>(this: &'s urox::Event<A>) -> raw::Result<std::time::Duration> { <urox::Event<A>>::duration(this) }
fn f936<'s, A: urox::Adapter>(this: &'s urox::Event<A>, callback: impl std::ops::FnOnce(raw::Result<()>) + std::marker::Send + 'static) -> raw::Result<()> { <urox::Event<A>>::when_complete(this, callback) }
fn f937<'s, A: urox::Adapter>(this: &'s urox::Event<A>) -> &'s raw::Event { <urox::Event<A>>::as_raw(this) }
fn f938<A: urox::Adapter>(it: urox::Event<A>) -> impl std::marker::Send + std::marker::Sync + std::clone::Clone + std::fmt::Debug + std::future::IntoFuture { it }
fn f939<A: urox::Adapter>(it: urox::Event<A>) -> impl std::marker::Unpin where A: std::marker::Unpin { it }
fn f940<A: urox::Adapter>(it: &urox::Event<A>) -> impl std::future::IntoFuture { it }
use urox::FunctionInfo as _;
use urox::Graph as _;
fn f943<A: urox::Adapter>(it: &urox::Graph<A>) { match it { urox::Graph { .. } => { } } }
unsafe fn f944<'s, A: urox::Adapter>(this: &'s mut urox::Graph<A>, launch: urox::Node, grid: impl std::convert::Into<urox::Grid>, arguments: impl urox::Arguments<A>) -> raw::Result<()> { <urox::Graph<A>>::update(this, launch, grid, arguments) }
fn f945<'s, A: urox::Adapter>(this: &'s urox::Graph<A>) -> raw::Result<std::string::String> { <urox::Graph<A>>::to_dot(this) }
fn f946<A: urox::Adapter>(it: urox::Graph<A>) -> impl std::marker::Send + std::marker::Sync + std::fmt::Debug { it }
fn f947<A: urox::Adapter>(it: urox::Graph<A>) -> impl std::marker::Unpin where A: std::marker::Unpin { it }
use urox::GraphBuilder as _;
fn f949<A: urox::Adapter>(it: &urox::GraphBuilder<A>) { match it { urox::GraphBuilder { .. } => { } } }
fn f950<'s, A: urox::Adapter>(this: &'s mut urox::GraphBuilder<A>, nodes: impl std::iter::IntoIterator<Item = urox::Node>) -> &'s mut urox::GraphBuilder<A> { <urox::GraphBuilder<A>>::after(this, nodes) }
unsafe fn f951<'s, A: urox::Adapter>(this: &'s mut urox::GraphBuilder<A>, kernel: &urox::Kernel<A>, grid: impl std::convert::Into<urox::Grid>, arguments: impl urox::Arguments<A>) -> raw::Result<urox::Node> { <urox::GraphBuilder<A>>::launch(this, kernel, grid, arguments) }
fn f952<'s, A: urox::Adapter, T: urox::Pod>(this: &'s mut urox::GraphBuilder<A>, buffer: &urox::Buffer<T, A>, value: T) -> raw::Result<urox::Node> { <urox::GraphBuilder<A>>::fill::<T>(this, buffer, value) }
fn f953<'s, A: urox::Adapter, T: urox::Pod>(this: &'s mut urox::GraphBuilder<A>, to: &urox::Buffer<T, A>, from: &urox::Buffer<T, A>) -> raw::Result<urox::Node> { <urox::GraphBuilder<A>>::copy::<T>(this, to, from) }
fn f954<A: urox::Adapter>(this: urox::GraphBuilder<A>) -> raw::Result<urox::Graph<A>> { <urox::GraphBuilder<A>>::build(this) }
fn f955<A: urox::Adapter>(it: urox::GraphBuilder<A>) -> impl std::marker::Send + std::marker::Sync + std::fmt::Debug { it }
fn f956<A: urox::Adapter>(it: urox::GraphBuilder<A>) -> impl std::marker::Unpin where A: std::marker::Unpin { it }
use urox::Grid as _;
fn f958(it: &urox::Grid) { match it { urox::Grid { .. } => { } } }
fn f959<const N: usize>(items: [usize; N]) -> urox::Grid { <urox::Grid>::new::<N>(items) }
fn f960<const N: usize>(this: urox::Grid, items: [usize; N]) -> urox::Grid { <urox::Grid>::group::<N>(this, items) }
fn f961(this: urox::Grid, local_bytes: usize) -> urox::Grid { <urox::Grid>::local_bytes(this, local_bytes) }
fn f962(this: urox::Grid) -> urox::Grid { <urox::Grid>::cooperative(this) }
fn f963<const N: usize>(this: urox::Grid, groups: [u32; N]) -> urox::Grid { <urox::Grid>::cluster::<N>(this, groups) }
fn f964(it: urox::Grid) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq + std::convert::From<usize> { it }
fn f965<const N: usize>(it: urox::Grid) -> impl std::convert::From<[usize; N]> { it }
use urox::GrowingBuffer as _;
fn f967<T: urox::Pod, A: urox::Adapter>(it: &urox::GrowingBuffer<T, A>) { match it { urox::GrowingBuffer { .. } => { } } }
fn f968<'s, T: urox::Pod, A: urox::Adapter>(this: &'s mut urox::GrowingBuffer<T, A>, len: usize) -> raw::Result<urox::Buffer<T, A>> { <urox::GrowingBuffer<T, A>>::grow(this, len) }
fn f969<'s, T: urox::Pod, A: urox::Adapter>(this: &'s urox::GrowingBuffer<T, A>) -> &'s urox::Buffer<T, A> { <urox::GrowingBuffer<T, A>>::buffer(this) }
fn f970<'s, T: urox::Pod, A: urox::Adapter>(this: &'s urox::GrowingBuffer<T, A>) -> usize { <urox::GrowingBuffer<T, A>>::capacity(this) }
fn f971<T: urox::Pod, A: urox::Adapter>(it: urox::GrowingBuffer<T, A>) -> impl std::marker::Send + std::marker::Sync + std::fmt::Debug { it }
fn f972<T: urox::Pod, A: urox::Adapter>(it: urox::GrowingBuffer<T, A>) -> impl std::marker::Unpin where A: std::marker::Unpin { it }
use urox::Hip as _;
fn f974(it: &urox::Hip) { match *it {} }
fn f975(it: urox::Hip) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + urox::Adapter { it }
use urox::HostBuffer as _;
fn f977<T: urox::Pod, A: urox::Adapter>(it: &urox::HostBuffer<T, A>) { match it { urox::HostBuffer { .. } => { } } }
fn f978<'s, T: urox::Pod, A: urox::Adapter>(this: &'s urox::HostBuffer<T, A>) -> urox::Device<A> { <urox::HostBuffer<T, A>>::device(this) }
fn f979<'s, T: urox::Pod, A: urox::Adapter>(this: &'s urox::HostBuffer<T, A>) -> usize { <urox::HostBuffer<T, A>>::address(this) }
fn f980<T: urox::Pod, A: urox::Adapter>(it: urox::HostBuffer<T, A>) -> impl std::marker::Send where T: std::marker::Send { it }
fn f981<T: urox::Pod, A: urox::Adapter>(it: urox::HostBuffer<T, A>) -> impl std::marker::Sync where T: std::marker::Sync { it }
fn f982<T: urox::Pod, A: urox::Adapter>(it: urox::HostBuffer<T, A>) -> impl std::marker::Unpin where T: std::marker::Unpin, A: std::marker::Unpin { it }
fn f983<T: urox::Pod, A: urox::Adapter>(it: urox::HostBuffer<T, A>) -> impl std::ops::Deref + std::ops::DerefMut { it }
fn f984<T: urox::Pod + std::fmt::Debug, A: urox::Adapter>(it: urox::HostBuffer<T, A>) -> impl std::fmt::Debug { it }
fn f985<T: urox::Pod + std::marker::Send, A: urox::Adapter>(it: urox::HostBuffer<T, A>) -> impl urox::HostMemory<T> { it }
use urox::HostMemory as _;
fn f987<T: urox::Pod + std::marker::Send>(it: std::vec::Vec<T>) -> impl urox::HostMemory<T> { it }
use urox::Kernel as _;
fn f989<A: urox::Adapter>(it: &urox::Kernel<A>) { match it { urox::Kernel { .. } => { } } }
fn f990<'s, A: urox::Adapter>(this: &'s urox::Kernel<A>) -> &'s str { <urox::Kernel<A>>::name(this) }
fn f991<'s, A: urox::Adapter>(this: &'s urox::Kernel<A>) -> raw::Result<&'s raw::driver::FunctionInfo> { <urox::Kernel<A>>::info(this) }
fn f992<'s, A: urox::Adapter>(this: &'s urox::Kernel<A>, group_items: usize, local_bytes: usize) -> raw::Result<u32> { <urox::Kernel<A>>::max_cooperative_groups(this, group_items, local_bytes) }
fn f993<'s, A: urox::Adapter>(this: &'s urox::Kernel<A>) -> &'s raw::Kernel { <urox::Kernel<A>>::as_raw(this) }
fn f994<A: urox::Adapter>(it: urox::Kernel<A>) -> impl std::marker::Send + std::marker::Sync + std::clone::Clone + std::fmt::Debug { it }
fn f995<A: urox::Adapter>(it: urox::Kernel<A>) -> impl std::marker::Unpin where A: std::marker::Unpin { it }
use urox::MemoryUse as _;
use urox::Node as _;
fn f998(it: &urox::Node) { match it { urox::Node { .. } => { } } }
fn f999(it: urox::Node) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe + std::clone::Clone + std::marker::Copy + std::fmt::Debug + std::cmp::PartialEq + std::cmp::Eq { it }
use urox::PlatformInfo as _;
use urox::Pod as _;
use urox::Pool as _;
fn f1003<A: urox::Adapter>(it: &urox::Pool<A>) { match it { urox::Pool { .. } => { } } }
fn f1004<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Pool<A>, len: usize) -> raw::Result<urox::Buffer<T, A>> { <urox::Pool<A>>::allocate::<T>(this, len) }
fn f1005<'s, A: urox::Adapter>(this: &'s urox::Pool<A>) -> raw::Result<raw::PoolUsage> { <urox::Pool<A>>::usage(this) }
fn f1006<'s, A: urox::Adapter>(this: &'s urox::Pool<A>, bytes: usize) -> raw::Result<()> { <urox::Pool<A>>::set_release_threshold(this, bytes) }
fn f1007<'s, A: urox::Adapter>(this: &'s urox::Pool<A>, least_reserved: usize) -> raw::Result<()> { <urox::Pool<A>>::trim(this, least_reserved) }
fn f1008<'s, A: urox::Adapter>(this: &'s urox::Pool<A>) -> &'s raw::Pool { <urox::Pool<A>>::as_raw(this) }
fn f1009<A: urox::Adapter>(it: urox::Pool<A>) -> impl std::marker::Send + std::marker::Sync + std::clone::Clone + std::fmt::Debug { it }
fn f1010<A: urox::Adapter>(it: urox::Pool<A>) -> impl std::marker::Unpin where A: std::marker::Unpin { it }
use urox::PoolOptions as _;
use urox::PoolUsage as _;
use urox::Program as _;
fn f1014<A: urox::Adapter>(it: &urox::Program<A>) { match it { urox::Program { .. } => { } } }
fn f1015<'s, A: urox::Adapter>(this: &'s urox::Program<A>, name: &str) -> raw::Result<urox::Kernel<A>> { <urox::Program<A>>::kernel(this, name) }
fn f1016<'s, A: urox::Adapter>(this: &'s urox::Program<A>) -> raw::Result<std::vec::Vec<std::string::String>> { <urox::Program<A>>::kernel_names(this) }
fn f1017<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Program<A>, name: &str) -> raw::Result<urox::Buffer<T, A>> { <urox::Program<A>>::global::<T>(this, name) }
fn f1018<'s, A: urox::Adapter>(this: &'s urox::Program<A>) -> raw::Result<std::string::String> { <urox::Program<A>>::log(this) }
fn f1019<'s, A: urox::Adapter>(this: &'s urox::Program<A>) -> raw::Result<std::vec::Vec<u8>> { <urox::Program<A>>::binary(this) }
fn f1020<'s, A: urox::Adapter>(this: &'s urox::Program<A>) -> urox::Device<A> { <urox::Program<A>>::device(this) }
fn f1021<'s, A: urox::Adapter>(this: &'s urox::Program<A>) -> &'s raw::Program { <urox::Program<A>>::as_raw(this) }
fn f1022<A: urox::Adapter>(it: urox::Program<A>) -> impl std::marker::Send + std::marker::Sync + std::clone::Clone + std::fmt::Debug { it }
fn f1023<A: urox::Adapter>(it: urox::Program<A>) -> impl std::marker::Unpin where A: std::marker::Unpin { it }
use urox::Queue as _;
fn f1025<A: urox::Adapter>(it: &urox::Queue<A>) { match it { urox::Queue { .. } => { } } }
unsafe fn f1026(stream: &cudarc::driver::CudaStream) -> raw::Result<urox::Queue<urox::Cuda>> { <urox::Queue<urox::Cuda>>::from_cudarc(stream) }
unsafe fn f1027<'s, R>(this: &'s urox::Queue<urox::Cuda>, work: impl std::ops::FnOnce(&urox::cudarc::Loan) -> R) -> raw::Result<(R, urox::Event<urox::Cuda>)> { <urox::Queue<urox::Cuda>>::with_cudarc::<R>(this, work) }
fn f1028<'s, A: urox::Adapter>(this: &'s urox::Queue<A>, graph: &urox::Graph<A>) -> raw::Result<urox::Event<A>> { <urox::Queue<A>>::run(this, graph) }
unsafe fn f1029<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Queue<A>, len: usize, pool: std::option::Option<&urox::Pool<A>>) -> raw::Result<(urox::Buffer<T, A>, urox::Event<A>)> { <urox::Queue<A>>::allocate::<T>(this, len, pool) }
unsafe fn f1030<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Queue<A>, buffer: urox::Buffer<T, A>) -> raw::Result<urox::Event<A>, urox::Refused<urox::Buffer<T, A>>> { <urox::Queue<A>>::free::<T>(this, buffer) }
fn f1031<'s, A: urox::Adapter>(this: &'s urox::Queue<A>) -> urox::Device<A> { <urox::Queue<A>>::device(this) }
fn f1032<'s, 'e, A: urox::Adapter>(this: &'s urox::Queue<A>, events: impl std::iter::IntoIterator<Item = &'e urox::Event<A>>) -> urox::Queue<A> { <urox::Queue<A>>::after(this, events) }
unsafe fn f1033<'s, A: urox::Adapter>(this: &'s urox::Queue<A>, kernel: &urox::Kernel<A>, grid: impl std::convert::Into<urox::Grid>, arguments: impl urox::Arguments<A>) -> raw::Result<urox::Event<A>> { <urox::Queue<A>>::launch(this, kernel, grid, arguments) }
unsafe fn f1034<'s, A: urox::Adapter>(this: &'s urox::Queue<A>, kernel: &urox::Kernel<A>, grid: impl std::convert::Into<urox::Grid>, arguments: impl urox::Arguments<A>) -> raw::Result<()> { <urox::Queue<A>>::launch_without_event(this, kernel, grid, arguments) }
fn f1035<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Queue<A>, buffer: &urox::Buffer<T, A>, value: T) -> raw::Result<urox::Event<A>> { <urox::Queue<A>>::fill::<T>(this, buffer, value) }
fn f1036<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Queue<A>, to: &urox::Buffer<T, A>, from: &urox::Buffer<T, A>) -> raw::Result<urox::Event<A>> { <urox::Queue<A>>::copy::<T>(this, to, from) }
fn f1037<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Queue<A>, len: usize) -> raw::Result<urox::Buffer<T, A>> { <urox::Queue<A>>::zeros::<T>(this, len) }
fn f1038<'s, A: urox::Adapter>(this: &'s urox::Queue<A>, work: impl std::ops::FnOnce() + std::marker::Send + 'static) -> raw::Result<urox::Event<A>> { <urox::Queue<A>>::host_task(this, work) }
fn f1039<'s, A: urox::Adapter>(this: &'s urox::Queue<A>) -> raw::Result<urox::Event<A>> { <urox::Queue<A>>::marker(this) }
fn f1040<'s, A: urox::Adapter>(this: &'s urox::Queue<A>) -> raw::Result<urox::Event<A>> { <urox::Queue<A>>::barrier(this) }
fn f1041<'s, A: urox::Adapter>(this: &'s urox::Queue<A>) -> raw::Result<()> { <urox::Queue<A>>::flush(this) }
fn f1042<'s, A: urox::Adapter>(this: &'s urox::Queue<A>) -> raw::Result<()> { <urox::Queue<A>>::finish(this) }
fn f1043<'s, A: urox::Adapter>(this: &'s urox::Queue<A>) -> raw::Result<bool> { <urox::Queue<A>>::is_idle(this) }
fn f1044<'s, A: urox::Adapter>(this: &'s urox::Queue<A>) -> &'s raw::Queue { <urox::Queue<A>>::as_raw(this) }
fn f1045<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Queue<A>, to: &urox::Buffer<T, A>, from: &[T]) -> raw::Result<()> { <urox::Queue<A>>::write::<T>(this, to, from) }
fn f1046<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Queue<A>, from: &urox::Buffer<T, A>, to: &mut [T]) -> raw::Result<()> { <urox::Queue<A>>::read::<T>(this, from, to) }
fn f1047<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Queue<A>, values: &[T]) -> raw::Result<urox::Buffer<T, A>> { <urox::Queue<A>>::upload::<T>(this, values) }
fn f1048<'s, A: urox::Adapter, T: urox::Pod>(this: &'s urox::Queue<A>, buffer: &urox::Buffer<T, A>) -> raw::Result<std::vec::Vec<T>> { <urox::Queue<A>>::download::<T>(this, buffer) }
fn f1049<'s, A: urox::Adapter, T: urox::Pod, H: urox::HostMemory<T>>(this: &'s urox::Queue<A>, to: &urox::Buffer<T, A>, from: H) -> raw::Result<urox::Transfer<H, A>, urox::Refused<H>> { <urox::Queue<A>>::write_owned::<T, H>(this, to, from) }
fn f1050<'s, A: urox::Adapter, T: urox::Pod, H: urox::HostMemory<T>>(this: &'s urox::Queue<A>, from: &urox::Buffer<T, A>, to: H) -> raw::Result<urox::Transfer<H, A>, urox::Refused<H>> { <urox::Queue<A>>::read_owned::<T, H>(this, from, to) }
fn f1051<A: urox::Adapter>(it: urox::Queue<A>) -> impl std::marker::Send + std::marker::Sync + std::clone::Clone + std::fmt::Debug { it }
fn f1052<A: urox::Adapter>(it: urox::Queue<A>) -> impl std::marker::Unpin where A: std::marker::Unpin { it }
use urox::QueueFlags as _;
use urox::Refused as _;
fn f1055<H>(it: &urox::Refused<H>) { match it { urox::Refused { error: _0, memory: _1, .. } => { let _: &raw::Error = _0; let _: &H = _1; } } }
fn f1056<H>(it: urox::Refused<H>) -> impl std::marker::Send where H: std::marker::Send { it }
fn f1057<H>(it: urox::Refused<H>) -> impl std::marker::Sync where H: std::marker::Sync { it }
fn f1058<H>(it: urox::Refused<H>) -> impl std::marker::Unpin where H: std::marker::Unpin { it }
fn f1059<H>(it: urox::Refused<H>) -> impl std::panic::UnwindSafe where H: std::panic::UnwindSafe { it }
fn f1060<H>(it: urox::Refused<H>) -> impl std::panic::RefUnwindSafe where H: std::panic::RefUnwindSafe { it }
fn f1061<H>(it: raw::Error) -> impl std::convert::From<urox::Refused<H>> { it }
fn f1062<H>(it: urox::Refused<H>) -> impl std::fmt::Debug + std::fmt::Display + std::error::Error { it }
use urox::Result as _;
use urox::Scope as _;
fn f1065<'env>(it: &urox::Scope<'env>) { match it { urox::Scope { .. } => { } } }
fn f1066<'s, 'env, T: urox::Pod, A: urox::Adapter>(this: &'s urox::Scope<'env>, queue: &urox::Queue<A>, to: &urox::Buffer<T, A>, from: &'env [T]) -> raw::Result<urox::Event<A>> { <urox::Scope<'env>>::write::<T, A>(this, queue, to, from) }
fn f1067<'s, 'env, T: urox::Pod, A: urox::Adapter>(this: &'s urox::Scope<'env>, queue: &urox::Queue<A>, from: &urox::Buffer<T, A>, to: &'env mut [T]) -> raw::Result<urox::Event<A>> { <urox::Scope<'env>>::read::<T, A>(this, queue, from, to) }
fn f1068<'env>(it: urox::Scope<'env>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin { it }
fn f1069(it: urox::Scope<'_>) -> impl std::ops::Drop { it }
use urox::Times as _;
use urox::Transfer as _;
fn f1072<H, A: urox::Adapter>(it: &urox::Transfer<H, A>) { match it { urox::Transfer { .. } => { } } }
fn f1073<'s, H, A: urox::Adapter>(this: &'s urox::Transfer<H, A>) -> &'s urox::Event<A> { <urox::Transfer<H, A>>::event(this) }
fn f1074<H, A: urox::Adapter>(this: urox::Transfer<H, A>) -> raw::Result<H> { <urox::Transfer<H, A>>::wait(this) }
fn f1075<H, A: urox::Adapter>(it: urox::Transfer<H, A>) -> impl std::marker::Send where H: std::marker::Send { it }
fn f1076<H, A: urox::Adapter>(it: urox::Transfer<H, A>) -> impl std::marker::Sync where H: std::marker::Sync { it }
fn f1077<H, A: urox::Adapter>(it: urox::Transfer<H, A>) -> impl std::marker::Unpin where H: std::marker::Unpin, A: std::marker::Unpin { it }
fn f1078<H, A: urox::Adapter>(it: urox::Transfer<H, A>) -> impl std::ops::Drop + std::fmt::Debug { it }
fn f1079<H: std::marker::Send + 'static, A: urox::Adapter>(it: urox::Transfer<H, A>) -> impl std::future::IntoFuture { it }
use urox::adapters as _;
use urox::adapters::ALL as _;
fn f1082() -> &'static [urox::adapters::Registration] { urox::adapters::ALL }
use urox::adapters::Registration as _;
fn f1084(it: urox::adapters::Registration) -> (&'static str, fn() -> raw::Result<std::boxed::Box<dyn raw::driver::Driver>>) { it }
use urox::adapters::names as _;
fn f1086() -> impl std::iter::Iterator<Item = &'static str> { urox::adapters::names() }
use urox::adapters::open as _;
fn f1088(name: &str) -> raw::Result<raw::Platform> { urox::adapters::open(name) }
use urox::cudarc as _;
use urox::cudarc::Loan as _;
fn f1091(it: &urox::cudarc::Loan) { match it { urox::cudarc::Loan { .. } => { } } }
fn f1092<'s>(this: &'s urox::cudarc::Loan) -> &'s std::sync::Arc<cudarc::driver::CudaStream> { <urox::cudarc::Loan>::stream(this) }
fn f1093<'s, T: urox::Pod>(this: &'s urox::cudarc::Loan, buffer: &urox::Buffer<T, urox::Cuda>) -> impl std::ops::DerefMut<Target = cudarc::driver::CudaSlice<T>> { <urox::cudarc::Loan>::slice::<T>(this, buffer) }
fn f1094(it: urox::cudarc::Loan) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin { it }
use urox::raw as _;
use urox::scope as _;
fn f1097<'env, R>(work: impl std::ops::FnOnce(&urox::Scope<'env>) -> raw::Result<R>) -> raw::Result<R> { urox::scope::<R>(work) }
use urox::trace as _;
