//! Files by their names, which need not be UTF-8.

use std::ffi::{CString, OsStr};
use std::io;
use std::path::Path;

use tapebox_sys::Status;

pub fn path(bytes: &[u8]) -> &Path {
    // SAFETY: on WASI an `OsStr` is any sequence of bytes.
    Path::new(unsafe { OsStr::from_encoded_bytes_unchecked(bytes) })
}

/// The directory with its slash, and the last component.
pub fn split_name(name: &[u8]) -> (&[u8], &[u8]) {
    name.split_at(
        name.iter()
            .rposition(|&byte| byte == b'/')
            .map_or(0, |slash| slash + 1),
    )
}

/// The status of `path`, or with `follow` of the file that it leads to.
pub fn status_at(path: impl AsRef<Path>, follow: bool) -> io::Result<Status> {
    if follow {
        tapebox_sys::status(path)
    } else {
        tapebox_sys::link_status(path)
    }
}

/// The standard library has no stable way to make one on WASI.
pub fn symlink(target: &[u8], name: &[u8]) -> io::Result<()> {
    let (target, name) = (CString::new(target)?, CString::new(name)?);
    // SAFETY: both are C strings.
    match unsafe { libc::symlink(target.as_ptr(), name.as_ptr()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
