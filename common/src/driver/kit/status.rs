//! Turning a vendor's status codes into errors.

use std::ffi::{CStr, c_char};

use crate::{Error, ErrorKind, Result};

/// The status codes of a function table, in which zero is success.
pub trait Statuses {
    /// The codes of each kind. Any other is [`ErrorKind::Driver`].
    const KINDS: &[(ErrorKind, &[i32])];

    /// The vendor's name and explanation of a code.
    fn describe(&self, code: i32) -> [Option<String>; 2];

    /// Wipes what a failed call has left in the vendor's state for this thread.
    fn clear_last_error(&self) {}

    /// The outcome of a call to `function` that returned `code`.
    #[inline]
    fn check(&self, function: &str, code: i32) -> Result<()> {
        if code == 0 { Ok(()) } else { Err(self.failure(function, code)) }
    }

    /// The error of a call to `function` that returned `code`.
    #[cold]
    #[inline(never)]
    fn failure(&self, function: &str, code: i32) -> Error {
        let listed = Self::KINDS.iter().find(|(_, codes)| codes.contains(&code));
        let [name, text] = self.describe(code);
        self.clear_last_error();
        let name = name.unwrap_or_else(|| format!("code {code}"));
        let message = match text {
            Some(text) if text != name => format!("{function} failed: {text} ({name})"),
            _ => format!("{function} failed: {name}"),
        };
        Error::from_driver(listed.map_or(ErrorKind::Driver, |&(kind, _)| kind), code, message)
    }
}

/// `call!(table.function(arguments))` calls through a table that has [`Statuses`], for a `Result<()>`.
#[macro_export]
macro_rules! call {
    ($table:ident.$function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::status::Statuses::check($table, stringify!($function), ($table.$function)($($argument),*))
    };
}

/// Like [`call!`], for a function that writes its answer through a first argument, which is left out.
#[macro_export]
macro_rules! get {
    ($table:ident.$function:ident($($argument:expr),* $(,)?)) => {{
        let mut answer = ::std::default::Default::default();
        $crate::call!($table.$function(&raw mut answer, $($argument),*)).map(|()| answer)
    }};
}

/// Treating some of a vendor's codes as answers.
pub trait Expected<T> {
    /// `None` in place of the error with that code.
    fn none_on(self, code: i32) -> Result<Option<T>>;
}

impl<T> Expected<T> for Result<T> {
    fn none_on(self, code: i32) -> Result<Option<T>> {
        match self {
            Err(error) if error.driver_code() == Some(code) => Ok(None),
            other => other.map(Some),
        }
    }
}

/// The error as another kind, with `context` before its message. The driver's code stays.
pub fn explain(error: &Error, kind: ErrorKind, context: &str) -> Error {
    let message = format!("{context}: {error}");
    match error.driver_code() {
        Some(code) => Error::from_driver(kind, code, message),
        None => Error::new(kind, message),
    }
}

/// Copies a vendor's string.
///
/// # Safety
/// `text` is null or ends in a NUL.
pub unsafe fn text_at(text: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for the NUL.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// The text that a vendor wrote into a buffer: up to the first NUL, without trailing space.
pub fn text_in(buffer: &[u8]) -> String {
    let end = buffer.iter().position(|&byte| byte == 0).unwrap_or(buffer.len());
    String::from_utf8_lossy(&buffer[..end]).trim_end().to_owned()
}
