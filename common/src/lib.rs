//! The vendor-neutral core of urox: queues, events, memory and kernels, written once over a
//! [`Driver`](driver::Driver).
//!
//! Every object is a counted [`Handle`](handle::Handle), and keeps its parents alive. The way of a
//! command is [`Queue::submit`], which lowers an [`Operation`] to the driver's
//! [`Command`](driver::Command)s and writes them to a stream.

mod base;

pub mod trace;

pub mod driver;

mod device;

mod stream;

mod memory;

mod context;

mod program;

mod command;

mod api;

#[cfg(all(test, loom))]
mod models;

pub use api::event::{Event, EventObject, Status};
pub use api::graph::{Executable, ExecutableObject, Graph, GraphObject, LaunchUpdate, Placement, SyncPoint};
pub use api::queue::{Order, Queue, QueueFlags, QueueObject};
pub use base::error::{Error, ErrorKind, Result};
pub use base::ref_count::{RefCount, Released};
#[doc(hidden)]
pub use base::thread_pool::ThreadPool;
pub use base::{correlation, handle, lifecycle, log, settings};
pub use command::buffer::{Access, Buffer, BufferObject, BufferOptions, MapAccess};
pub use command::kernel::{Argument, Arguments, Kernel, KernelLaunch, KernelObject, NdRange, StoredArguments};
pub use command::operation::{Operation, Place, Region};
pub use context::{
    Allocation, Context, ContextObject, PhysicalMemory, PhysicalMemoryObject, PointerInfo, Pool, PoolObject,
    PoolOptions,
};
pub use device::native::Ownership;
pub use device::platform::{Platform, PlatformObject};
pub use device::{Device, DeviceObject, clock};
pub use memory::ipc::IpcHandle;
pub use memory::policy::PoolUsage;
pub use memory::staging::Staging;
pub use program::{BuildInfo, BuildStatus, KernelLimits, Metadata, Program, ProgramObject};
pub use stream::{BatchCounts, FILL_KERNELS, Times};
