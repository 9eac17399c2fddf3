//! Which front end is calling.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Whether the SYCL runtime is loaded in this process. If it is our caller, it was loaded before us,
/// so the first answer stands. No lock guards that answer, since a forked child asks too.
#[inline]
pub(crate) fn is_libsycl_loaded() -> bool {
    const UNKNOWN: u8 = 2;
    static ANSWER: AtomicU8 = AtomicU8::new(UNKNOWN);
    if ANSWER.load(Relaxed) == UNKNOWN {
        ANSWER.store(find_libsycl().into(), Relaxed);
    }
    ANSWER.load(Relaxed) == 1
}

#[cold]
fn find_libsycl() -> bool {
    unsafe extern "C" fn is_libsycl(library: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the dynamic linker passes a live record, whose name is a C string.
        let path = unsafe { CStr::from_ptr((*library).dlpi_name) }.to_bytes();
        path.rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(b"libsycl")).into()
    }
    // SAFETY: the callback only reads what it is given, and the walk stops when it returns non-zero.
    unsafe { libc::dl_iterate_phdr(Some(is_libsycl), std::ptr::null_mut()) != 0 }
}
