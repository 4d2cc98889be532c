//! Refuses the paths that wasi-libc would take for the working directory, where Linux does not.

use std::ffi::{CStr, c_char, c_int};

unsafe extern "C" {
    fn __real___wasilibc_find_relpath_alloc(
        path: *const c_char,
        prefix: *mut *const c_char,
        relative: *mut *mut c_char,
        capacity: *mut usize,
        may_grow: c_int,
    ) -> c_int;
    fn __real_rmdir(path: *const c_char) -> c_int;
    fn __real_rename(from: *const c_char, to: *const c_char) -> c_int;
}

/// wasi-libc has the real function, and with it a working directory, only in a program that uses
/// `chdir`.
#[used]
static KEEPS_CHDIR: unsafe extern "C" fn(*const c_char) -> c_int = libc::chdir;

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasilibc_find_relpath_alloc(
    path: *const c_char,
    prefix: *mut *const c_char,
    relative: *mut *mut c_char,
    capacity: *mut usize,
    may_grow: c_int,
) -> c_int {
    // SAFETY: the caller passes a C string, and the rest is passed on under the same contract.
    unsafe {
        if *path == 0 {
            *libc::__errno_location() = libc::ENOENT;
            return -1;
        }
        __real___wasilibc_find_relpath_alloc(path, prefix, relative, capacity, may_grow)
    }
}

/// wasi-libc puts the working directory's name in the place of `.` and `./`, which hides the dot
/// from the host.
fn is_dot(path: &CStr) -> bool {
    matches!(path.to_bytes(), [b'.', rest @ ..] if rest.iter().all(|&byte| byte == b'/'))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_rmdir(path: *const c_char) -> c_int {
    // SAFETY: the caller passes a C string.
    unsafe {
        if is_dot(CStr::from_ptr(path)) {
            *libc::__errno_location() = libc::EINVAL;
            return -1;
        }
        __real_rmdir(path)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_rename(from: *const c_char, to: *const c_char) -> c_int {
    // SAFETY: the caller passes two C strings.
    unsafe {
        if is_dot(CStr::from_ptr(from)) || is_dot(CStr::from_ptr(to)) {
            *libc::__errno_location() = libc::EBUSY;
            return -1;
        }
        __real_rename(from, to)
    }
}
