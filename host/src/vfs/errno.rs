//! What can go wrong for a guest, as distinct from what can go wrong for the host.

use crate::error::Error;

macro_rules! errnos {
    ($($variant:ident = $number:literal, $name:literal, $message:literal;)*) => {
        /// An error that a guest sees. Each has WASI preview 1's number.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u16)]
        pub(crate) enum Errno {
            $($variant = $number,)*
        }

        impl Errno {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn message(self) -> &'static str {
                match self {
                    $(Self::$variant => $message,)*
                }
            }
        }
    };
}

errnos! {
    TooBig = 1, "E2BIG", "Argument list too long";
    Access = 2, "EACCES", "Permission denied";
    Again = 6, "EAGAIN", "Resource temporarily unavailable";
    BadDescriptor = 8, "EBADF", "Bad file descriptor";
    Busy = 10, "EBUSY", "Device or resource busy";
    NoChild = 12, "ECHILD", "No child processes";
    Exists = 20, "EEXIST", "File exists";
    BadAddress = 21, "EFAULT", "Bad address";
    FileTooLarge = 22, "EFBIG", "File too large";
    IllegalSequence = 25, "EILSEQ", "Invalid UTF-8";
    Interrupted = 27, "EINTR", "Interrupted system call";
    Invalid = 28, "EINVAL", "Invalid argument";
    Io = 29, "EIO", "Input/output error";
    IsDirectory = 31, "EISDIR", "Is a directory";
    Loop = 32, "ELOOP", "Too many levels of symbolic links";
    TooManyFiles = 33, "EMFILE", "Too many open files";
    NameTooLong = 37, "ENAMETOOLONG", "File name too long";
    NoEntry = 44, "ENOENT", "No such file or directory";
    NotExecutable = 45, "ENOEXEC", "Exec format error";
    NoSpace = 51, "ENOSPC", "No space left on device";
    NotDirectory = 54, "ENOTDIR", "Not a directory";
    NotEmpty = 55, "ENOTEMPTY", "Directory not empty";
    NotSocket = 57, "ENOTSOCK", "Socket operation on non-socket";
    NotSupported = 58, "ENOTSUP", "Operation not supported";
    NoDevice = 60, "ENXIO", "No such device or address";
    NotPermitted = 63, "EPERM", "Operation not permitted";
    BrokenPipe = 64, "EPIPE", "Broken pipe";
    ReadOnly = 69, "EROFS", "Read-only file system";
    IllegalSeek = 70, "ESPIPE", "Illegal seek";
    NoProcess = 71, "ESRCH", "No such process";
    CrossDevice = 75, "EXDEV", "Invalid cross-device link";
}

/// A failure of the host ends the run. It never becomes an errno.
#[derive(Debug)]
pub(crate) enum Fault {
    Guest(Errno),
    Host(Error),
}

pub(crate) type Fallible<T> = Result<T, Fault>;

impl Fault {
    /// The error for a user who named `path`.
    pub fn at(self, path: &str) -> Error {
        match self {
            Self::Host(error) => error,
            Self::Guest(errno) => Error::Path {
                path: path.to_owned(),
                errno: errno.name(),
                reason: errno.message().into(),
            },
        }
    }
}

impl From<Errno> for Fault {
    fn from(errno: Errno) -> Self {
        Self::Guest(errno)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}

/// Fails with `errno` unless `condition` holds.
pub(crate) fn require(condition: bool, errno: Errno) -> Result<(), Errno> {
    if condition { Ok(()) } else { Err(errno) }
}
