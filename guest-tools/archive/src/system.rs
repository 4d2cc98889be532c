//! What the standard library lacks on WASI, and other small dealings with the system.

use std::ffi::{CString, c_int};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use tapebox_sys::Time;

/// Each read and write is a row on the tape, so they are large.
pub const BUFFER_BYTES: usize = 256 << 10;

fn checked(result: c_int) -> io::Result<()> {
    if result == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// WASI can only set times from 1970 to 2554, so others become the nearest of those.
fn access_and_modification(time: Time) -> [libc::timespec; 2] {
    let seconds = time
        .seconds
        .clamp(0, (u64::MAX / 1_000_000_000 - 1).cast_signed());
    [libc::timespec {
        tv_sec: seconds,
        tv_nsec: time.nanoseconds.cast_signed(),
    }; 2]
}

/// Sets the times of `name` itself, even if it is a symbolic link.
pub fn set_time(name: &[u8], time: Time) -> io::Result<()> {
    let (name, times) = (CString::new(name)?, access_and_modification(time));
    // SAFETY: the name is a C string, and there are two times.
    checked(unsafe {
        libc::utimensat(
            libc::AT_FDCWD,
            name.as_ptr(),
            times.as_ptr(),
            libc::AT_SYMLINK_NOFOLLOW,
        )
    })
}

pub fn set_time_of(file: &File, time: Time) -> io::Result<()> {
    // SAFETY: there are two times.
    checked(unsafe { libc::futimens(file.as_raw_fd(), access_and_modification(time).as_ptr()) })
}

/// `name` without slashes at its end, unless it is nothing else.
pub fn without_last_slashes(name: &[u8]) -> &[u8] {
    &name[..name
        .iter()
        .rposition(|&byte| byte != b'/')
        .map_or(name.len().min(1), |last| last + 1)]
}
