//! Refuses the empty path, which wasi-libc takes for the working directory.

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __real___wasilibc_find_relpath_alloc(
        path: *const c_char,
        prefix: *mut *const c_char,
        relative: *mut *mut c_char,
        capacity: *mut usize,
        may_grow: c_int,
    ) -> c_int;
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
