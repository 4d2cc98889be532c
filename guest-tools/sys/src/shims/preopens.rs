//! Tells wasi-libc about `/`. Asking the host would cost three calls, and one more for each `open`.

use crate::ROOT;

#[repr(C)]
struct Prestat {
    kind: u8,
    name_length: usize,
}

#[repr(C)]
struct Fdstat {
    file_type: u8,
    flags: u16,
    rights: u64,
    inherited_rights: u64,
}

const PREOPENED_DIRECTORY: u8 = 0;
const DIRECTORY: u8 = 3;
const ALL_RIGHTS: u64 = (1 << 30) - 1;

unsafe extern "C" {
    fn __real___wasi_fd_fdstat_get(file: u32, fdstat: *mut Fdstat) -> u16;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_fd_fdstat_get(file: u32, fdstat: *mut Fdstat) -> u16 {
    if file != ROOT {
        // SAFETY: the pointer is passed on under the same contract.
        return unsafe { __real___wasi_fd_fdstat_get(file, fdstat) };
    }
    let root = Fdstat {
        file_type: DIRECTORY,
        flags: 0,
        rights: ALL_RIGHTS,
        inherited_rights: ALL_RIGHTS,
    };
    // SAFETY: the caller passes room for one `Fdstat`.
    unsafe { fdstat.write(root) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_fd_prestat_get(file: u32, prestat: *mut Prestat) -> u16 {
    if file != ROOT {
        return libc::EBADF as u16;
    }
    let root = Prestat {
        kind: PREOPENED_DIRECTORY,
        name_length: 1,
    };
    // SAFETY: the caller passes room for one `Prestat`.
    unsafe { prestat.write(root) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_fd_prestat_dir_name(_: u32, name: *mut u8, _: usize) -> u16 {
    // SAFETY: the caller passes room for the `name_length` that it was given above.
    unsafe { name.write(b'/') };
    0
}
