//! Settings of the whole process, which a library must leave to its application.

use std::ffi::{c_int, c_void};
use std::{mem, ptr};

use rusqlite::ffi;

const STRETCH_BYTES: i64 = 256 << 10;

type Pwrite = unsafe extern "C" fn(c_int, *const c_void, usize, i64) -> isize;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Must come before any other thread starts or SQLite is used.
pub fn tune() {
    // SAFETY: no handler is installed. A write past `ulimit -f` now fails, as on a full disk.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    // SAFETY: this is the only thread, and the option takes one int. SQLite would otherwise take
    // one lock for every allocation of every connection, to count its memory.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
    replace_sqlites_pwrite();
}

fn replace_sqlites_pwrite() {
    // SAFETY: the default VFS lives for ever, and takes any function in place of one of its system
    // calls. It calls this one with the signature of `pwrite64`, under whichever name it uses.
    unsafe {
        let vfs = ffi::sqlite3_vfs_find(ptr::null());
        let replacement = mem::transmute::<Pwrite, unsafe extern "C" fn()>(pwrite_and_send);
        if let Some(replace) = vfs.as_ref().and_then(|vfs| vfs.xSetSystemCall) {
            for name in [c"pwrite", c"pwrite64"] {
                replace(vfs, name.as_ptr(), Some(replacement));
            }
        }
    }
}

/// Starts each full stretch of a file on its way to the disk, which then works while the run goes
/// on. The commit's `fsync` would otherwise have all of it to wait for.
unsafe extern "C" fn pwrite_and_send(
    file: c_int,
    bytes: *const c_void,
    len: usize,
    offset: i64,
) -> isize {
    // SAFETY: SQLite's arguments are passed on.
    let written = unsafe { libc::pwrite64(file, bytes, len, offset) };
    let start = offset - offset % STRETCH_BYTES;
    if written > 0 && offset + written as i64 >= start + STRETCH_BYTES {
        // SAFETY: this takes no pointer. Should it fail, `fsync` still does the work, or reports.
        unsafe { libc::sync_file_range(file, start, STRETCH_BYTES, libc::SYNC_FILE_RANGE_WRITE) };
    }
    written
}
