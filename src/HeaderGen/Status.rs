use std::ffi::{c_char, c_int, c_void, CStr, CString};
use std::fmt;

/// A `CUstream`, a `cudaStream_t` or a `hipStream_t`. The CPU ignores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Stream(pub *mut c_void);

impl Stream {
    pub const DEFAULT: Stream = Stream(::std::ptr::null_mut());
}

/// Why a function did nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The C function's `tritonc_status`.
    pub status: i32,
    pub message: String,
}

unsafe extern "C" {
    fn tritonc_status_string(status: c_int) -> *const c_char;
}

impl Error {
    /// `describe` gives a C string, and is called only for a failure.
    fn check(status: c_int, describe: impl FnOnce() -> *const c_char) -> Result<(), Error> {
        if status == 0 {
            return Ok(());
        }
        let message = unsafe { CStr::from_ptr(describe()) }.to_string_lossy().into_owned();
        Err(Error { status, message })
    }

    fn check_status(status: c_int) -> Result<(), Error> {
        Error::check(status, || unsafe { tritonc_status_string(status) })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl ::std::error::Error for Error {}

fn tritonc_constant(text: &str) -> Result<CString, Error> {
    const CONSTANT_NOT_BUILT: i32 = -8;
    CString::new(text).map_err(|_| Error::check_status(CONSTANT_NOT_BUILT).unwrap_err())
}

unsafe fn tritonc_static_text(text: *const c_char) -> Option<&'static str> {
    if text.is_null() {
        return None;
    }
    unsafe { CStr::from_ptr(text) }.to_str().ok()
}
