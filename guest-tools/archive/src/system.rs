//! What the standard library lacks on WASI, and other small dealings with the system.

use std::ffi::{CString, c_int};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tapebox_sys::{Status, Time};
use tapebox_toolkit::{Stdout, path};

/// Each read and write is a row on the tape, so they are large.
pub const BUFFER_BYTES: usize = 256 << 10;

/// Writes to standard error, after what standard output holds so far.
pub fn complain(message: &str) {
    // A tool that cannot write has nowhere to say so.
    let _ = Stdout.flush();
    let _ = io::stderr().write_all(message.as_bytes());
}

pub fn status(name: &[u8], follow_link: bool) -> io::Result<Status> {
    if follow_link {
        tapebox_sys::status(path(name))
    } else {
        tapebox_sys::link_status(path(name))
    }
}

fn checked(result: c_int) -> io::Result<()> {
    if result == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

pub fn symlink(target: &[u8], name: &[u8]) -> io::Result<()> {
    let (target, name) = (CString::new(target)?, CString::new(name)?);
    // SAFETY: both are C strings.
    checked(unsafe { libc::symlink(target.as_ptr(), name.as_ptr()) })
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

pub fn whole_seconds(seconds: i64) -> Time {
    Time {
        seconds,
        nanoseconds: 0,
    }
}

pub fn format_time(time: Time, zone: &TimeZone, layout: &str) -> String {
    match Timestamp::new(time.seconds, time.nanoseconds.cast_signed()) {
        Ok(moment) => moment.to_zoned(zone.clone()).strftime(layout).to_string(),
        Err(_) => time.seconds.to_string(),
    }
}

/// The directory with its slash, and the last component.
pub fn split_name(name: &[u8]) -> (&[u8], &[u8]) {
    name.split_at(
        name.iter()
            .rposition(|&byte| byte == b'/')
            .map_or(0, |slash| slash + 1),
    )
}

/// `name` without slashes at its end, unless it is nothing else.
pub fn without_last_slashes(name: &[u8]) -> &[u8] {
    &name[..name
        .iter()
        .rposition(|&byte| byte != b'/')
        .map_or(name.len().min(1), |last| last + 1)]
}
