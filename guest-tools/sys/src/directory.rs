//! The working directory, which wasi-libc keeps as a string inside the guest.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::io;

use crate::bindings::tapebox::sys::process;

unsafe extern "C" {
    static mut __wasilibc_cwd: *const c_char;
}

/// Makes relative paths start from the directory that the process was started in.
///
/// Call it once, before anything else uses a path.
pub fn enter_working_directory() {
    let path = CString::new(process::working_directory()).expect("a path holds no NUL");
    // `chdir` would spend a second call on checking what the host has just said.
    // SAFETY: there is one thread, and the string is never freed.
    unsafe { __wasilibc_cwd = path.into_raw() };
}

/// Turns a path that is relative to the working directory into one that is relative to `/`.
pub(crate) fn from_root(path: &str) -> io::Result<Cow<'_, str>> {
    if path.is_empty() {
        return Err(io::Error::from_raw_os_error(libc::ENOENT));
    }
    if path.starts_with('/') {
        return Ok(Cow::Borrowed(path));
    }
    // SAFETY: wasi-libc keeps a C string there, and nothing changes it during this function.
    let directory = unsafe { CStr::from_ptr(__wasilibc_cwd) }.to_string_lossy();
    let directory = directory.trim_end_matches('/');
    Ok(Cow::Owned([directory, "/", path].concat()))
}
