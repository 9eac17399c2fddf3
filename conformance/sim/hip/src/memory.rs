//! Plain allocations. Device memory lies in an anonymous file, so that other processes can map it.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use crate::agents::{Agent, GPUS, MEMORY_BYTES, PAGE, Pool};
use crate::hsa::{Out, Status};

static USED: [AtomicUsize; GPUS] = [const { AtomicUsize::new(0) }; GPUS];
static ALLOCATIONS: Mutex<BTreeMap<usize, Allocation>> = Mutex::new(BTreeMap::new());

pub const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

pub fn available(agent: Agent) -> usize {
    MEMORY_BYTES - agent.gpu().map_or(0, |gpu| USED[gpu].load(SeqCst))
}

/// Physical device memory: a part of a file.
pub struct Pages {
    pub file: Arc<File>,
    offset: usize,
    pub bytes: usize,
    /// The GPU whose capacity it takes. Another process's memory takes none of ours.
    charged_to: Option<usize>,
}

fn memory_file(bytes: usize) -> Result<Arc<File>, Status> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"hip-sim".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(Status::OUT_OF_RESOURCES);
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    file.set_len(bytes as u64).map(|()| Arc::new(file)).map_err(|_| Status::OUT_OF_RESOURCES)
}

/// The sparse file of all plain allocations, which take no descriptor each on a real device either.
static ARENA: LazyLock<Result<Arc<File>, Status>> = LazyLock::new(|| memory_file(1 << 57));

impl Pages {
    fn charge(gpu: usize, file: Arc<File>, offset: usize, bytes: usize) -> Result<Self, Status> {
        let charge = |used: usize| used.checked_add(bytes).filter(|&total| total <= MEMORY_BYTES);
        USED[gpu].fetch_update(SeqCst, SeqCst, charge).map_err(|_| Status::OUT_OF_RESOURCES)?;
        Ok(Self { file, offset, bytes, charged_to: Some(gpu) })
    }

    fn in_arena(gpu: usize, bytes: usize) -> Result<Self, Status> {
        static UNUSED: AtomicUsize = AtomicUsize::new(0);
        Self::charge(gpu, ARENA.clone()?, UNUSED.fetch_add(bytes, SeqCst), bytes)
    }

    /// Pages that hold a descriptor for as long as they live, as those of some ROCm releases do.
    pub fn in_own_file(gpu: usize, bytes: usize) -> Result<Self, Status> {
        Self::charge(gpu, memory_file(bytes)?, 0, bytes)
    }

    /// Opens the file behind a descriptor of a process: all of it, or the part with that offset and size.
    pub fn open(process: u32, descriptor: i32, part: Option<[usize; 2]>) -> Result<Self, Status> {
        let open = || {
            let file = File::options().read(true).write(true).open(format!("/proc/{process}/fd/{descriptor}"))?;
            let [offset, bytes] = part.unwrap_or([0, file.metadata()?.len() as usize]);
            std::io::Result::Ok(Self { file: Arc::new(file), offset, bytes, charged_to: None })
        };
        open().map_err(|_| Status::INVALID_ARGUMENT)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let Some(gpu) = self.charged_to else { return };
        USED[gpu].fetch_sub(self.bytes, SeqCst);
        if ARENA.as_ref().is_ok_and(|arena| Arc::ptr_eq(arena, &self.file)) {
            let punch = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
            // SAFETY: it takes only numbers, and that part of the file is this value's own.
            unsafe { libc::fallocate(self.file.as_raw_fd(), punch, self.offset as i64, self.bytes as i64) };
        }
    }
}

/// Address space that is given back when this is dropped.
pub struct Range {
    pub start: usize,
    pub bytes: usize,
}

impl Range {
    /// Maps `pages`, or else fresh host memory, at `hint` if that is free.
    pub fn new(hint: usize, bytes: usize, protection: i32, pages: Option<&Pages>) -> Result<Self, Status> {
        // SAFETY: without `MAP_FIXED`, nothing is replaced.
        let start = unsafe { map(hint, bytes, protection, 0, pages) }?;
        Ok(Self { start, bytes })
    }

    /// Replaces a part with inaccessible `pages`, or with nothing.
    pub fn replace(&self, start: usize, bytes: usize, pages: Option<&Pages>) -> Result<(), Status> {
        if start < self.start || start + bytes > self.start + self.bytes {
            return Err(Status::INVALID_ARGUMENT);
        }
        // SAFETY: the part lies in this range, to which Rust holds no references.
        unsafe { map(start, bytes, libc::PROT_NONE, libc::MAP_FIXED, pages) }.map(drop)
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        // SAFETY: this value owns the range.
        unsafe { libc::munmap(self.start as *mut _, self.bytes) };
    }
}

/// # Safety
/// With `MAP_FIXED`, the caller owns the range.
unsafe fn map(at: usize, bytes: usize, protection: i32, flags: i32, pages: Option<&Pages>) -> Result<usize, Status> {
    let (kind, descriptor, offset) = match pages {
        Some(pages) => (libc::MAP_SHARED, pages.file.as_raw_fd(), pages.offset as i64),
        None => (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1, 0),
    };
    // SAFETY: the caller's promise.
    match unsafe { libc::mmap(at as *mut _, bytes, protection, flags | kind, descriptor, offset) } {
        libc::MAP_FAILED => Err(Status::OUT_OF_RESOURCES),
        start => Ok(start as usize),
    }
}

struct Allocation {
    range: Range,
    pages: Option<Pages>,
    /// `None` for another process's memory.
    pool: Option<&'static Pool>,
}

impl Allocation {
    fn create(bytes: usize, pages: Option<Pages>, pool: Option<&'static Pool>, out: Out<usize>) -> Result<(), Status> {
        let range = Range::new(0, bytes, READ_WRITE, pages.as_ref())?;
        out.set(range.start);
        ALLOCATIONS.lock().insert(range.start, Self { range, pages, pool });
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_allocate(pool: &'static Pool, bytes: usize, _flags: u32, out: Out<usize>) -> Status {
    Status::of(|| {
        if bytes == 0 || bytes > MEMORY_BYTES {
            return Err(Status::INVALID_ALLOCATION);
        }
        let bytes = bytes.next_multiple_of(PAGE);
        let pages = pool.owner.gpu().map(|gpu| Pages::in_arena(gpu, bytes)).transpose()?;
        Allocation::create(bytes, pages, Some(pool), out)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_free(address: usize) -> Status {
    ALLOCATIONS.lock().remove(&address).map_or(Status::INVALID_ALLOCATION, |_| Status::OK)
}

/// Devices see all host memory, at its own address.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_lock_to_pool(
    address: usize,
    _bytes: usize,
    _agents: *const Agent,
    _count: i32,
    _pool: &Pool,
    _flags: u32,
    out: Out<usize>,
) -> Status {
    out.set(address)
}

#[repr(C)]
struct PointerInfo {
    size: u32,
    kind: u32,
    device_base: usize,
    host_base: usize,
    bytes: usize,
    user_data: usize,
    owner: Agent,
    flags: u32,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_pointer_info(address: usize, out: Out<PointerInfo>, _: usize, agents: Out<u32>) -> Status {
    const UNKNOWN: u32 = 0;
    const ALLOCATED: u32 = 1;
    const IMPORTED: u32 = 4;
    let allocations = ALLOCATIONS.lock();
    let found = allocations.range(..=address).next_back().filter(|(start, found)| address - *start < found.range.bytes);
    let (base, bytes) = found.map_or((0, 0), |(&start, found)| (start, found.range.bytes));
    let pool = found.and_then(|(_, found)| found.pool);
    agents.set(0);
    out.set(PointerInfo {
        size: size_of::<PointerInfo>() as u32,
        kind: found.map_or(UNKNOWN, |_| if pool.is_some() { ALLOCATED } else { IMPORTED }),
        device_base: base,
        host_base: base,
        bytes,
        user_data: 0,
        owner: pool.map_or(Agent::CPU, |pool| pool.owner),
        flags: pool.map_or(0, |pool| pool.flags),
    })
}

#[repr(C, packed)]
struct IpcHandle {
    process: u32,
    descriptor: i32,
    /// Tells the file from whatever has that descriptor in a later process.
    inode: u64,
    part: [usize; 2],
}

fn inode(pages: &Pages) -> Option<u64> {
    Some(std::os::unix::fs::MetadataExt::ino(&pages.file.metadata().ok()?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_create(address: usize, _bytes: usize, out: Out<IpcHandle>) -> Status {
    let handle = ALLOCATIONS.lock().get(&address).and_then(|found| {
        let pages = found.pages.as_ref()?;
        let (process, descriptor) = (std::process::id(), pages.file.as_raw_fd());
        Some(IpcHandle { process, descriptor, inode: inode(pages)?, part: [pages.offset, pages.bytes] })
    });
    handle.map_or(Status::INVALID_ARGUMENT, |handle| out.set(handle))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_attach(handle: &IpcHandle, _: usize, _: u32, _: usize, out: Out<usize>) -> Status {
    Status::of(|| {
        let pages = Pages::open(handle.process, handle.descriptor, Some(handle.part))?;
        if inode(&pages) != Some(handle.inode) {
            return Err(Status::INVALID_ARGUMENT);
        }
        Allocation::create(pages.bytes, Some(pages), None, out)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_detach(address: usize) -> Status {
    hsa_amd_memory_pool_free(address)
}
