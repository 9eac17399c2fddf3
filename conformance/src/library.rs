//! The built `liburox.so`, opened at run time and called with the types of `urox-abi`.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::{Outcome, Stop, skip};

/// Calls a function of the library, and gives its result code.
macro_rules! ur {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let address = *ADDRESS.get_or_init(|| $crate::library::symbol(concat!(stringify!($name), "\0")));
        let prototype = || -> unsafe extern "C" fn($(ur!(@any $argument)),*) -> urox_abi::c::Result { urox_abi::c::calls::$name };
        // SAFETY: the library's function is the one described. Tests pass what UR allows, or what
        // the library promises to refuse.
        unsafe { $crate::library::typed(address, prototype)($($argument),*) }
    }};
    (@any $argument:expr) => { _ };
}

static HANDLE: OnceLock<Option<Result<usize, String>>> = OnceLock::new();

/// `$UROX_LIBRARY`, or the one that was installed or built with this program.
pub(crate) fn path() -> Option<PathBuf> {
    let folder = std::env::current_exe().ok()?.parent()?.to_owned();
    let beside = ["../lib/liburox.so.0", "deps/liburox_capi.so"].map(|path| folder.join(path));
    std::env::var_os("UROX_LIBRARY").map(PathBuf::from).or_else(|| beside.into_iter().find(|path| path.exists()))
}

/// The library's `dlopen` handle. Without a library, the test is skipped.
pub(crate) fn open() -> Outcome<*mut c_void> {
    let open = |path: PathBuf| {
        let path = CString::new(path.into_os_string().into_vec()).map_err(|error| error.to_string())?;
        // SAFETY: the library runs no code as it loads, and `dlerror` has a text after a failure.
        unsafe {
            match libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) as usize {
                0 => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()),
                handle => Ok(handle),
            }
        }
    };
    match HANDLE.get_or_init(|| path().map(open)) {
        Some(handle) => handle.clone().map(|handle| handle as *mut c_void).map_err(Stop::Fail),
        None => skip("liburox.so: build it, or set UROX_LIBRARY"),
    }
}

/// `name` ends in a NUL.
pub(crate) fn symbol(name: &str) -> usize {
    // SAFETY: the handle is open, and the name is a C string.
    let address = unsafe { libc::dlsym(open().expect("the library is open"), name.as_ptr().cast()) };
    assert!(!address.is_null(), "the library lacks {name}");
    address as usize
}

/// # Safety
/// `address` is that of a function of the type that `_prototype` returns.
pub(crate) unsafe fn typed<F>(address: usize, _prototype: impl FnOnce() -> F) -> F {
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(&address) }
}
