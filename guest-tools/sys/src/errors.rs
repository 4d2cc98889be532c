//! Error messages in glibc's words, which are the ones that scripts and agents know.

use std::ffi::CStr;
use std::io;

/// The text that a GNU tool prints for `error`, without Rust's "(os error 44)".
pub fn describe(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(errno) => message(errno).to_string_lossy().into_owned(),
        None => error.to_string(),
    }
}

pub(crate) fn message(errno: i32) -> &'static CStr {
    // Only the messages in which wasi-libc differs.
    match errno {
        libc::EAGAIN => c"Resource temporarily unavailable",
        libc::EBUSY => c"Device or resource busy",
        libc::EDQUOT => c"Disk quota exceeded",
        libc::EILSEQ => c"Invalid or incomplete multibyte or wide character",
        libc::EIO => c"Input/output error",
        libc::ELOOP => c"Too many levels of symbolic links",
        libc::EMFILE => c"Too many open files",
        libc::ENAMETOOLONG => c"File name too long",
        libc::ENOMEM => c"Cannot allocate memory",
        libc::ENOTSUP => c"Operation not supported",
        libc::ENOTTY => c"Inappropriate ioctl for device",
        libc::EOVERFLOW => c"Value too large for defined data type",
        libc::ERANGE => c"Numerical result out of range",
        libc::ESPIPE => c"Illegal seek",
        libc::ETIMEDOUT => c"Connection timed out",
        libc::EXDEV => c"Invalid cross-device link",
        // SAFETY: wasi-libc returns a static C string for any number.
        _ => unsafe { CStr::from_ptr(libc::strerror(errno)) },
    }
}
