//! Reserved address space, and pages mapped into it. Touching anything else in it faults.

use std::collections::BTreeMap;
use std::os::fd::IntoRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;

use crate::agents::{Agent, GPUS, PAGE, Pool};
use crate::hsa::{Out, Status, array};
use crate::memory::{Pages, READ_WRITE, Range};

static RESERVATIONS: Mutex<BTreeMap<usize, Reservation>> = Mutex::new(BTreeMap::new());
static HANDLES: Mutex<BTreeMap<usize, Arc<Pages>>> = Mutex::new(BTreeMap::new());

struct Reservation {
    range: Range,
    mappings: BTreeMap<usize, Mapping>,
}

struct Mapping {
    bytes: usize,
    _pages: Arc<Pages>,
    /// For each GPU. HSA's permission bits have the values of `PROT_READ` and `PROT_WRITE`.
    access: [i32; GPUS],
}

#[repr(C)]
struct Access {
    permissions: i32,
    agent: Agent,
}

fn in_reservation(address: usize, body: impl FnOnce(&mut Reservation) -> Result<(), Status>) -> Status {
    let mut reservations = RESERVATIONS.lock();
    match reservations.range_mut(..=address).next_back() {
        Some((start, found)) if address - start < found.range.bytes => Status::of(|| body(found)),
        _ => Status::INVALID_ALLOCATION,
    }
}

/// HIP files physical memory under its handle as if that were its address, and HIP 7.2 loops for ever
/// if one lies just past a mapping. So handles come from a range where nothing can be mapped.
fn new_handle(pages: Pages, out: Out<usize>) -> Result<(), Status> {
    static NEXT: AtomicUsize = AtomicUsize::new(1 << 60);
    let handle = NEXT.fetch_add(pages.bytes, SeqCst);
    out.set(handle);
    HANDLES.lock().insert(handle, Arc::new(pages));
    Ok(())
}

fn pages_of(handle: usize) -> Result<Arc<Pages>, Status> {
    HANDLES.lock().get(&handle).cloned().ok_or(Status::INVALID_ALLOCATION)
}

fn require(condition: bool) -> Result<(), Status> {
    condition.then_some(()).ok_or(Status::INVALID_ARGUMENT)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_reserve(out: Out<usize>, bytes: usize, hint: usize, flags: u64) -> Status {
    hsa_amd_vmem_address_reserve_align(out, bytes, hint, 0, flags)
}

/// Every reservation starts at a page, whatever alignment is asked for.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_reserve_align(
    out: Out<usize>,
    bytes: usize,
    hint: usize,
    _alignment: u64,
    flags: u64,
) -> Status {
    /// HIP 7 takes managed memory so.
    const ORDINARY_MEMORY: u64 = 1;
    Status::of(|| {
        let range = Range::new(hint, bytes, if flags == ORDINARY_MEMORY { READ_WRITE } else { libc::PROT_NONE }, None)?;
        out.set(range.start);
        RESERVATIONS.lock().insert(range.start, Reservation { range, mappings: BTreeMap::new() });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_free(address: usize, bytes: usize) -> Status {
    Status::of(|| {
        let mut reservations = RESERVATIONS.lock();
        require(
            reservations.get(&address).is_some_and(|found| found.range.bytes == bytes && found.mappings.is_empty()),
        )?;
        reservations.remove(&address);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_handle_create(pool: &Pool, bytes: usize, _: u32, _: u64, out: Out<usize>) -> Status {
    Status::of(|| {
        require(bytes.is_multiple_of(PAGE))?;
        new_handle(Pages::in_own_file(pool.owner.gpu().ok_or(Status::INVALID_ARGUMENT)?, bytes)?, out)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_handle_release(handle: usize) -> Status {
    HANDLES.lock().remove(&handle).map_or(Status::INVALID_ALLOCATION, |_| Status::OK)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_map(address: usize, bytes: usize, offset: usize, handle: usize, _flags: u64) -> Status {
    in_reservation(address, |reservation| {
        let pages = pages_of(handle)?;
        let before = reservation.mappings.range(..address + bytes).next_back();
        require(
            offset == 0 && bytes <= pages.bytes && before.is_none_or(|(start, found)| start + found.bytes <= address),
        )?;
        reservation.range.replace(address, bytes, Some(&pages))?;
        reservation.mappings.insert(address, Mapping { bytes, _pages: pages, access: [0; GPUS] });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_unmap(address: usize, bytes: usize) -> Status {
    in_reservation(address, |reservation| {
        require(reservation.mappings.get(&address).is_some_and(|found| found.bytes == bytes))?;
        reservation.mappings.remove(&address);
        reservation.range.replace(address, bytes, None)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_set_access(address: usize, bytes: usize, grants: *const Access, count: usize) -> Status {
    // SAFETY: HIP passes that many.
    let grants = unsafe { array(grants, count) };
    in_reservation(address, |reservation| {
        let span = address..address + bytes;
        let follows = |end: usize, (&start, found): (&usize, &Mapping)| (start == end).then_some(end + found.bytes);
        require(reservation.mappings.range(span.clone()).try_fold(address, follows) == Some(span.end))?;
        for (&start, mapping) in reservation.mappings.range_mut(span) {
            for grant in grants {
                mapping.access[grant.agent.gpu().ok_or(Status::INVALID_ARGUMENT)?] = grant.permissions & READ_WRITE;
            }
            // Both GPUs are threads of one process, so each may do what either may.
            let protection = mapping.access.iter().fold(0, |all, one| all | one);
            // SAFETY: the range is one of our mappings, to which Rust holds no references.
            require(unsafe { libc::mprotect(start as *mut _, mapping.bytes, protection) } == 0)?;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_get_access(address: usize, out: Out<i32>, agent: Agent) -> Status {
    in_reservation(address, |reservation| {
        let (start, mapping) = reservation.mappings.range(..=address).next_back().ok_or(Status::INVALID_ALLOCATION)?;
        require(address - start < mapping.bytes)?;
        out.set(agent.gpu().map_or(0, |gpu| mapping.access[gpu]));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_export_shareable_handle(out: Out<i32>, handle: usize, _flags: u64) -> Status {
    let file = pages_of(handle).and_then(|pages| pages.file.try_clone().map_err(|_| Status::OUT_OF_RESOURCES));
    file.map_or_else(|status| status, |file| out.set(file.into_raw_fd()))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_import_shareable_handle(descriptor: i32, out: Out<usize>) -> Status {
    Status::of(|| new_handle(Pages::open(std::process::id(), descriptor, None)?, out))
}
