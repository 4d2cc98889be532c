//! Tells wasi-libc where `/` is, which spares every process three calls to find out.

use crate::ROOT;

#[repr(C)]
struct Prestat {
    kind: u8,
    name_length: usize,
}

const DIRECTORY: u8 = 0;

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_fd_prestat_get(file: u32, prestat: *mut Prestat) -> u16 {
    if file != ROOT {
        return libc::EBADF as u16;
    }
    let root = Prestat {
        kind: DIRECTORY,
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
