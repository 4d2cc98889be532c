//! Reading a file's status and setting its mode.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;

use crate::bindings::tapebox::sys::files;
use crate::directory::from_root;
use crate::{ROOT, Status};

impl Status {
    /// Whether this is a regular file.
    pub fn is_file(&self) -> bool {
        self.mode & 0o170_000 == 0o100_000
    }

    /// Whether this is a directory.
    pub fn is_dir(&self) -> bool {
        self.mode & 0o170_000 == 0o040_000
    }

    /// Whether this is a symbolic link.
    pub fn is_symlink(&self) -> bool {
        self.mode & 0o170_000 == 0o120_000
    }

    /// The twelve permission bits.
    pub fn permissions(&self) -> u32 {
        self.mode & 0o7777
    }

    /// Whether both describe one file.
    pub fn is_same_file(&self, other: &Status) -> bool {
        (self.device, self.inode) == (other.device, other.inode)
    }
}

/// The status of the file that `path` leads to.
pub fn status(path: impl AsRef<Path>) -> io::Result<Status> {
    status_at(None, path.as_ref(), true)
}

/// The status of `path` itself, even if it is a symbolic link.
pub fn link_status(path: impl AsRef<Path>) -> io::Result<Status> {
    status_at(None, path.as_ref(), false)
}

/// The status of an open file.
pub fn status_of(file: RawFd) -> io::Result<Status> {
    files::stat(file.cast_unsigned()).map_err(os_error)
}

/// Whether a rule or a mount refuses changes to what `path` leads to. Modes refuse root nothing.
pub fn is_read_only(path: impl AsRef<Path>) -> bool {
    let Ok(path) = CString::new(path.as_ref().as_os_str().as_encoded_bytes()) else {
        return false;
    };
    // WASI has no `access`. This open never succeeds, so it changes nothing, and its errno tells.
    // SAFETY: the path is a C string that outlives the call.
    let file = unsafe { libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_DIRECTORY) };
    file < 0 && io::Error::last_os_error().raw_os_error() == Some(libc::EROFS)
}

/// Sets the permission bits of the file that `path` leads to. Higher bits of `mode` are ignored.
pub fn set_mode(path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
    files::set_mode_at(ROOT, &from_root(text(path.as_ref())?)?, mode & 0o7777).map_err(os_error)
}

/// Sets the permission bits of an open file. Higher bits of `mode` are ignored.
pub fn set_mode_of(file: RawFd, mode: u32) -> io::Result<()> {
    files::set_mode(file.cast_unsigned(), mode & 0o7777).map_err(os_error)
}

/// Opens `path` for reading in place of `file`, a regular file that is only read. A failure leaves
/// `file` as it was.
pub fn reopen(file: &mut File, path: impl AsRef<Path>) -> io::Result<()> {
    let path = from_root(text(path.as_ref())?)?;
    files::reopen_at(file.as_raw_fd().cast_unsigned(), ROOT, &path).map_err(os_error)
}

/// Makes a named pipe.
pub fn make_fifo(path: impl AsRef<Path>) -> io::Result<()> {
    files::make_fifo_at(ROOT, &from_root(text(path.as_ref())?)?).map_err(os_error)
}

/// The status of `path` in `directory`, or in the working directory if there is none.
pub(crate) fn status_at(directory: Option<RawFd>, path: &Path, follow: bool) -> io::Result<Status> {
    let path = text(path)?;
    match directory {
        Some(directory) => files::stat_at(directory.cast_unsigned(), path, follow),
        None => files::stat_at(ROOT, &from_root(path)?, follow),
    }
    .map_err(os_error)
}

fn text(path: &Path) -> io::Result<&str> {
    path.to_str()
        .ok_or_else(|| io::Error::from_raw_os_error(libc::EILSEQ))
}

fn os_error(errno: files::Errno) -> io::Error {
    io::Error::from_raw_os_error(errno.into())
}
