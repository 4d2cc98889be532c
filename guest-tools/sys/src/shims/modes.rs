//! The `stat` and `chmod` families, with real modes and owners.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::io;
use std::os::wasi::ffi::OsStrExt;
use std::path::Path;

use crate::files::status_at;
use crate::{Status, Time};

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_stat(path: *const c_char, out: *mut libc::stat) -> c_int {
    // SAFETY: the pointers are passed on under the same contract.
    unsafe { __wrap_fstatat(libc::AT_FDCWD, path, out, 0) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_lstat(path: *const c_char, out: *mut libc::stat) -> c_int {
    // SAFETY: the pointers are passed on under the same contract.
    unsafe { __wrap_fstatat(libc::AT_FDCWD, path, out, libc::AT_SYMLINK_NOFOLLOW) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_fstatat(
    directory: c_int,
    path: *const c_char,
    out: *mut libc::stat,
    flags: c_int,
) -> c_int {
    let directory = (directory != libc::AT_FDCWD).then_some(directory);
    let follow = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
    // SAFETY: the caller passes a C string and room for one `stat`.
    unsafe { deliver(status_at(directory, c_path(path), follow), out) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_fstat(file: c_int, out: *mut libc::stat) -> c_int {
    // SAFETY: the caller passes room for one `stat`.
    unsafe { deliver(crate::status_of(file), out) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_chmod(path: *const c_char, mode: libc::mode_t) -> c_int {
    // SAFETY: the caller passes a C string.
    c_result(crate::set_mode(unsafe { c_path(path) }, mode))
}

#[unsafe(no_mangle)]
extern "C" fn __wrap_fchmod(file: c_int, mode: libc::mode_t) -> c_int {
    c_result(crate::set_mode_of(file, mode))
}

/// # Safety
///
/// `path` must be a C string that outlives the result.
unsafe fn c_path<'a>(path: *const c_char) -> &'a Path {
    // SAFETY: this function's own contract.
    Path::new(OsStr::from_bytes(
        unsafe { CStr::from_ptr(path) }.to_bytes(),
    ))
}

/// # Safety
///
/// `out` must have room for one `stat`.
unsafe fn deliver(status: io::Result<Status>, out: *mut libc::stat) -> c_int {
    // SAFETY: this function's own contract.
    c_result(status.map(|status| unsafe { out.write(c_status(&status)) }))
}

fn c_status(status: &Status) -> libc::stat {
    // SAFETY: `stat` holds only integers. Its padding is private, so it has no literal.
    let mut stat: libc::stat = unsafe { std::mem::zeroed() };
    stat.st_dev = status.device;
    stat.st_ino = status.inode;
    stat.st_nlink = status.links;
    stat.st_mode = status.mode;
    stat.st_uid = status.user;
    stat.st_gid = status.group;
    stat.st_size = status.size.cast_signed();
    stat.st_blksize = 4096;
    stat.st_blocks = status.size.div_ceil(512).cast_signed();
    stat.st_atim = c_time(status.accessed);
    stat.st_mtim = c_time(status.modified);
    stat.st_ctim = c_time(status.changed);
    stat
}

fn c_time(time: Time) -> libc::timespec {
    libc::timespec {
        tv_sec: time.seconds,
        tv_nsec: time.nanoseconds.cast_signed(),
    }
}

fn c_result(result: io::Result<()>) -> c_int {
    let Err(error) = result else { return 0 };
    // SAFETY: wasi-libc's `errno` lives as long as the only thread.
    unsafe { *libc::__errno_location() = error.raw_os_error().unwrap_or(libc::EIO) };
    -1
}
