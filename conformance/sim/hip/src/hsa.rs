//! What all parts of the HSA interface share.

use std::ffi::{c_char, c_void};
use std::ptr;

pub use urox_sim_twins::{array, fault};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(u32);

impl Status {
    pub const OK: Self = Self(0);
    const BREAK: Self = Self(1);
    pub const ERROR: Self = Self(0x1000);
    pub const INVALID_ARGUMENT: Self = Self(0x1001);
    pub const INVALID_ALLOCATION: Self = Self(0x1003);
    pub const OUT_OF_RESOURCES: Self = Self(0x1008);
    pub const INCOMPATIBLE_ARGUMENTS: Self = Self(0x100d);
    pub const INVALID_CODE_OBJECT: Self = Self(0x1010);
    pub const INVALID_SYMBOL_NAME: Self = Self(0x1013);

    /// Runs a body that may leave early with an error.
    pub fn of(body: impl FnOnce() -> Result<(), Self>) -> Self {
        body().err().unwrap_or(Self::OK)
    }
}

/// Where a call puts its result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(self, value: T) -> Status {
        if !self.0.is_null() {
            // SAFETY: only C makes an `Out`, from a place for a `T`.
            unsafe { self.0.write(value) };
        }
        Status::OK
    }
}

/// Where a query puts a value whose type depends on the attribute asked for.
#[repr(transparent)]
pub struct Answer(*mut u8);

impl Answer {
    /// `value` has the size that the headers give for the attribute.
    pub fn with(self, value: &[u8]) -> Status {
        // SAFETY: only C makes an `Answer`, from a place for a value of the attribute's size.
        unsafe { ptr::copy_nonoverlapping(value.as_ptr(), self.0, value.len()) };
        Status::OK
    }

    pub fn flag(self, value: bool) -> Status {
        self.with(&[value.into()])
    }

    pub fn u32(self, value: u32) -> Status {
        self.with(&value.to_ne_bytes())
    }

    pub fn u64(self, value: u64) -> Status {
        self.with(&value.to_ne_bytes())
    }

    pub fn text(self, value: &str) -> Status {
        self.with(format!("{value}\0").as_bytes())
    }
}

pub type Visitor<T> = extern "C" fn(T, *mut c_void) -> Status;

/// Shows items to a callback until it answers anything but success.
pub fn visit<T>(items: impl IntoIterator<Item = T>, visitor: Visitor<T>, data: *mut c_void) -> Status {
    items.into_iter().map(|item| visitor(item, data)).find(|&status| status != Status::OK).unwrap_or(Status::OK)
}

/// The time in nanoseconds, on the clock that HIP reads for the host.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[unsafe(no_mangle)]
extern "C" fn hsa_status_string(status: Status, text: Out<*const c_char>) -> Status {
    let meaning = match status {
        Status::OK | Status::BREAK => c"success",
        Status::OUT_OF_RESOURCES => c"the simulated device is out of memory",
        _ => c"the simulated device refused the call",
    };
    text.set(meaning.as_ptr())
}
