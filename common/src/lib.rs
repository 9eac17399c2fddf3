//! The vendor-neutral core of urox: queues, events, memory and kernels, written once over a
//! [`Driver`](driver::Driver).
//!
//! Every object is a counted [`Handle`](handle::Handle), and keeps its parents alive. The way of a
//! command is [`Queue::submit`], which lowers an [`Operation`] to the driver's
//! [`Command`](driver::Command)s and writes them to a stream.

pub mod clock;
pub mod correlation;
pub mod driver;
pub mod handle;
pub mod lifecycle;
pub mod log;
pub mod settings;
pub mod trace;

mod buffer;
mod context;
mod describe;
mod device;
mod error;
mod event;
mod graph;
mod intake;
mod kernel;
mod lent_events;
mod memory;
#[cfg(all(test, loom))]
mod models;
mod native;
mod operation;
mod platform;
mod program;
mod queue;
mod ref_count;
mod runtime;
mod stream;
mod sync;
mod thread_pool;
mod time;
mod watcher;
mod worker;

pub use buffer::{Access, Buffer, BufferObject, BufferOptions, MapAccess};
pub use context::{Context, ContextObject};
pub use device::{Device, DeviceObject};
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, EventObject, Status};
pub use graph::{Executable, ExecutableObject, Graph, GraphObject, LaunchUpdate, Placement, SyncPoint};
pub use kernel::{Argument, Arguments, Kernel, KernelLaunch, KernelObject, NdRange, StoredArguments};
pub use memory::{
    Allocation, IpcHandle, PhysicalMemory, PhysicalMemoryObject, PointerInfo, Pool, PoolObject, PoolOptions, PoolUsage,
    Staging,
};
pub use native::Ownership;
pub use operation::{Operation, Place, Region};
pub use platform::{Platform, PlatformObject};
pub use program::{BuildInfo, BuildStatus, KernelLimits, Metadata, Program, ProgramObject};
pub use queue::{Order, Queue, QueueFlags, QueueObject};
pub use ref_count::{RefCount, Released};
pub use stream::{BatchCounts, Times};
#[doc(hidden)]
pub use thread_pool::ThreadPool;

/// The source of the kernels behind wide fills. Adapters ship it ready-built.
pub const FILL_KERNELS: &str = include_str!("../kernels/fill.cu");
