//! The driver's status codes, and where a call puts its results.

use std::ffi::{CStr, c_char};

use cudarc::driver::sys::CUresult;
use urox_common::ErrorKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(i32);

pub type Result<T = ()> = std::result::Result<T, Status>;

macro_rules! statuses {
    ($($short:ident = $name:ident,)*) => {
        $(pub const $short: Status = Status(CUresult::$name as i32);)*
        const NAMES: &[(Status, &str)] = &[$(($short, concat!(stringify!($name), "\0")),)*];
    };
}

statuses! {
    SUCCESS = CUDA_SUCCESS,
    INVALID_VALUE = CUDA_ERROR_INVALID_VALUE,
    OUT_OF_MEMORY = CUDA_ERROR_OUT_OF_MEMORY,
    NOT_INITIALIZED = CUDA_ERROR_NOT_INITIALIZED,
    DEINITIALIZED = CUDA_ERROR_DEINITIALIZED,
    INVALID_DEVICE = CUDA_ERROR_INVALID_DEVICE,
    INVALID_IMAGE = CUDA_ERROR_INVALID_IMAGE,
    INVALID_CONTEXT = CUDA_ERROR_INVALID_CONTEXT,
    NO_BINARY_FOR_GPU = CUDA_ERROR_NO_BINARY_FOR_GPU,
    PEERS_UNSUPPORTED = CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
    INVALID_PTX = CUDA_ERROR_INVALID_PTX,
    UNSUPPORTED_PTX_VERSION = CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
    INVALID_HANDLE = CUDA_ERROR_INVALID_HANDLE,
    ILLEGAL_STATE = CUDA_ERROR_ILLEGAL_STATE,
    NOT_FOUND = CUDA_ERROR_NOT_FOUND,
    NOT_READY = CUDA_ERROR_NOT_READY,
    ILLEGAL_ADDRESS = CUDA_ERROR_ILLEGAL_ADDRESS,
    OUT_OF_RESOURCES = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
    PEERS_ALREADY_ENABLED = CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED,
    PEERS_NOT_ENABLED = CUDA_ERROR_PEER_ACCESS_NOT_ENABLED,
    CONTEXT_IS_DESTROYED = CUDA_ERROR_CONTEXT_IS_DESTROYED,
    ALREADY_REGISTERED = CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
    NOT_REGISTERED = CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
    LAUNCH_FAILED = CUDA_ERROR_LAUNCH_FAILED,
    COOPERATIVE_TOO_LARGE = CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
    NOT_SUPPORTED = CUDA_ERROR_NOT_SUPPORTED,
    CAPTURE_UNSUPPORTED = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
    CAPTURE_INVALIDATED = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
    CAPTURE_MERGE = CUDA_ERROR_STREAM_CAPTURE_MERGE,
    CAPTURE_UNMATCHED = CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
    CAPTURE_UNJOINED = CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
    CAPTURE_ISOLATION = CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
    CAPTURE_IMPLICIT = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
    CAPTURED_EVENT = CUDA_ERROR_CAPTURED_EVENT,
    CAPTURE_WRONG_THREAD = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
    INVALID_CLUSTER_SIZE = CUDA_ERROR_INVALID_CLUSTER_SIZE,
    UNKNOWN = CUDA_ERROR_UNKNOWN,
}

impl From<urox_common::Error> for Status {
    fn from(error: urox_common::Error) -> Self {
        match error.kind() {
            ErrorKind::OutOfDeviceMemory | ErrorKind::OutOfHostMemory => OUT_OF_MEMORY,
            ErrorKind::DeviceLost => LAUNCH_FAILED,
            ErrorKind::Unsupported => NOT_SUPPORTED,
            _ => INVALID_VALUE,
        }
    }
}

pub fn require(condition: bool, otherwise: Status) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

pub fn not_simulated(what: impl std::fmt::Display) -> Status {
    eprintln!("cuda-sim: {what} is not simulated");
    NOT_SUPPORTED
}

/// Where a call puts a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(self, value: T) -> Result {
        require(!self.0.is_null(), INVALID_VALUE)?;
        // SAFETY: only C makes an `Out`, from a place for a `T`.
        unsafe { self.0.write(value) };
        Ok(())
    }
}

/// Writes as much of a text as fits, with its NUL.
///
/// # Safety
/// `to` has room for `room` bytes.
pub unsafe fn write_text(to: *mut u8, room: usize, text: &str) {
    if let Some(most) = room.checked_sub(1) {
        let bytes = [&text.as_bytes()[..text.len().min(most)], &[0]].concat();
        // SAFETY: the caller's promise.
        unsafe { to.copy_from(bytes.as_ptr(), bytes.len()) };
    }
}

/// # Safety
/// `name` is a C string that outlives `'a`.
pub unsafe fn name_at<'a>(name: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller's promise.
    Some(unsafe { CStr::from_ptr(name) }).filter(|name| !name.is_empty()).ok_or(INVALID_VALUE)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(status: Status, out: Out<*const u8>) -> Status {
    let name = NAMES.iter().find(|(known, _)| *known == status).map(|(_, name)| name.as_ptr());
    out.set(name.unwrap_or(std::ptr::null())).and(name.ok_or(INVALID_VALUE)).err().unwrap_or(SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: Status, out: Out<*const u8>) -> Status {
    cuGetErrorName(status, out)
}
