//! Why a command failed, in the form that the host reads.

use std::{fmt, io};

pub type Result<T = ()> = std::result::Result<T, Failure>;

pub struct Failure {
    errno: &'static str,
    reason: String,
}

impl Failure {
    pub fn invalid(reason: impl Into<String>) -> Self {
        let (errno, reason) = ("EINVAL", reason.into());
        Self { errno, reason }
    }

    pub fn usage() -> Self {
        Self::invalid("these are not the command's arguments")
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        // The descriptor of `/` is the only one that can be missing.
        if error.raw_os_error() == Some(libc::EBADF) {
            let (errno, reason) = ("EACCES", "There are no files (--no-fs)".into());
            return Self { errno, reason };
        }
        macro_rules! name {
            ($($errno:ident)*) => {
                match error.raw_os_error() {
                    $(Some(libc::$errno) => stringify!($errno),)*
                    _ => "EIO",
                }
            };
        }
        let errno = name!(
            EACCES EAGAIN EBUSY EEXIST EFBIG EILSEQ EINVAL EISDIR ELOOP EMFILE ENAMETOOLONG ENOENT
            ENOSPC ENOTDIR ENOTEMPTY ENOTSUP ENXIO EPERM EPIPE EROFS
        );
        let reason = tapebox_sys::describe(&error);
        Self { errno, reason }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.errno, self.reason)
    }
}
