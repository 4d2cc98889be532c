//! What `put`, `get` and `apply` share.

use std::io;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use rustix::fs::{AtFlags, Mode};

use crate::event::{Event, Observer};

/// A file or tree on the host, and its counterpart in the store.
#[derive(Clone, Debug)]
#[must_use]
pub struct Transfer {
    pub(super) host: PathBuf,
    pub(super) store: String,
    pub(super) delete: bool,
}

impl Transfer {
    /// Between `host` and `store`. Whichever is the target becomes the copy; it is never the
    /// directory that the copy goes into.
    pub fn new(host: impl Into<PathBuf>, store: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            store: store.into(),
            delete: false,
        }
    }

    /// Also removes from the target whatever the source does not have.
    pub fn delete(mut self) -> Self {
        self.delete = true;
        self
    }
}

/// How much a `put` or a `get` copied.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Copied {
    /// The id of the run that a `put` is.
    pub run: Option<u64>,
    /// Files and links.
    pub files: u64,
    /// Directories.
    pub directories: u64,
    /// The bytes of the files.
    pub bytes: u64,
}

pub(super) struct Progress<'a> {
    pub copied: Copied,
    pub observer: &'a Observer,
}

impl Progress<'_> {
    pub fn add(&mut self, files: u64, bytes: usize) {
        let copied = &mut self.copied;
        (copied.files, copied.bytes) = (copied.files + files, copied.bytes + bytes as u64);
        (self.observer)(Event::Copying {
            files: copied.files,
            bytes: copied.bytes,
        });
    }

    pub fn warn(&self, message: &str) {
        (self.observer)(Event::Warning(message));
    }
}

pub(super) const OWNER_BITS: u32 = 0o700;
/// Set-user-id and set-group-id, which would lend the host's user to a guest's program.
pub(super) const PRIVILEGE_BITS: u32 = 0o6000;

pub(super) fn set_mode(dir: &Dir, mode: u32) -> io::Result<()> {
    let mode = Mode::from_raw_mode(mode as _);
    Ok(rustix::fs::chmodat(dir, ".", mode, AtFlags::empty())?)
}

/// Follows no link, and takes a path that is too long for one call.
pub(super) fn open_below(top: &Dir, path: &Path) -> io::Result<Dir> {
    (path.iter()).try_fold(top.try_clone()?, |dir, name| dir.open_dir_nofollow(name))
}
