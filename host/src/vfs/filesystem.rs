//! What every mount is to the vfs.

use std::sync::Arc;

use super::{Errno, Fallible};
use crate::store::{Data, Inode, Kind};

/// A filesystem's own name for one opening of a file.
pub(crate) type Handle = u64;

/// How a file is being opened.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Opening {
    pub write: bool,
    pub truncate: bool,
    /// The file is not there, and is to be made.
    pub create: bool,
}

/// A change that takes effect outside the store, and so waits until the run is committed.
pub(crate) struct Outgoing {
    pub action: &'static str,
    /// As a path of the store.
    pub path: String,
    pub contents: Option<Arc<Vec<u8>>>,
    pub send: Delivery,
}

/// Makes a change, given its idempotency key.
pub(crate) type Delivery = Box<dyn FnOnce(&str) -> Result<(), Rejection>>;

/// Why a change was not made.
pub(crate) struct Rejection {
    pub errno: Errno,
    pub message: String,
    /// The change may have been made all the same.
    pub is_doubtful: bool,
}

/// A tree of files outside the store, for the length of one run.
///
/// A path is empty for the top, and otherwise like `/a/b`. It has no link, `.` or `..` in it, and
/// `stat` has found each directory above it. The vfs has applied the access rules and checked
/// kinds, and it gives out inode numbers.
pub(crate) trait Filesystem {
    /// None if nothing is there.
    fn stat(&mut self, path: &str) -> Fallible<Option<Inode>>;

    /// A cheaper `stat`, for resolving a path. A file's size may be missing, and a directory may
    /// be remembered from before.
    fn find(&mut self, path: &str) -> Fallible<Option<Inode>> {
        self.stat(path)
    }

    /// In any order, without `.` and `..`. The vfs drops impossible and repeated names.
    fn list(&mut self, directory: &str) -> Fallible<Vec<(String, Kind)>>;

    fn read_link(&mut self, _path: &str) -> Fallible<String> {
        Err(Errno::Invalid.into())
    }

    /// Opens a regular file.
    fn open(&mut self, path: &str, opening: Opening) -> Fallible<Handle>;

    /// An open file's attributes now.
    fn describe(&mut self, file: Handle) -> Inode;

    /// All `len` bytes, unless the file ends before.
    fn read(&mut self, file: Handle, offset: u64, len: usize) -> Fallible<Data>;

    /// Called once for each `open`, when its last descriptor goes.
    fn close(&mut self, file: Handle) -> Fallible<()>;

    fn write(&mut self, _file: Handle, _offset: u64, _bytes: &[u8]) -> Fallible<()> {
        Err(Errno::ReadOnly.into())
    }

    fn resize(&mut self, _file: Handle, _size: u64) -> Fallible<()> {
        Err(Errno::ReadOnly.into())
    }

    fn make_directory(&mut self, _path: &str) -> Fallible<()> {
        Err(Errno::ReadOnly.into())
    }

    /// Removes a file or an empty directory.
    fn remove(&mut self, _path: &str, _kind: Kind) -> Fallible<()> {
        Err(Errno::ReadOnly.into())
    }

    /// With `EXDEV`, `mv` copies and removes.
    fn rename(&mut self, _from: &str, _to: &str) -> Fallible<()> {
        Err(Errno::CrossDevice.into())
    }

    /// A request to change a mode or times.
    fn change(&mut self, _path: &str, _wanted: &Inode) -> Fallible<()> {
        Err(Errno::NotPermitted.into())
    }

    /// What was written to this file is incomplete, and must not take effect.
    fn spoil(&mut self, _file: Handle) {}

    /// The next change that a call has asked for, or why it is not to be sent. The call succeeds
    /// only if the change does.
    fn take_outgoing(&mut self) -> Option<Result<Outgoing, Rejection>> {
        None
    }

    /// Why the last call failed, if its errno does not say it all. It goes to the caller's
    /// standard error.
    fn take_message(&mut self) -> Option<String> {
        None
    }
}
