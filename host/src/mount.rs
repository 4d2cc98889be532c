//! What can be mounted, whatever its kind.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Result;
use crate::event::Observer;
use crate::kernel::{Account, Alarm};
use crate::runtime::Runtime;
use crate::vfs::Filesystem;

/// Files that live outside the store: see [`Command::mount`](crate::Command::mount).
///
/// All that a program sees of them is on the tape, so a replay needs no mount.
#[derive(Clone)]
#[must_use]
pub struct Mount {
    pub(crate) source: Source,
    pub(crate) read_only: bool,
}

#[derive(Clone)]
pub(crate) enum Source {
    Host(PathBuf),
    Served(Arc<dyn Server>),
}

/// Makes the filesystem that one run sees.
pub(crate) trait Server: Send + Sync {
    /// A word for the tape, such as `provider`.
    fn kind(&self) -> &'static str;

    /// Whether it has any way to be written to.
    fn can_write(&self) -> bool;

    /// Gets ready for a run that is likely to use it, and returns at once.
    fn anticipate(&self) {}

    fn attach<'run>(&self, site: Site<'run>) -> Result<Box<dyn Filesystem + 'run>>;
}

/// The run that a filesystem is made for.
#[derive(Clone)]
pub(crate) struct Site<'run> {
    /// The mount point, as a path of the store.
    pub path: String,
    pub runtime: &'run Runtime,
    pub observer: &'run Observer,
    pub account: Account,
    pub alarm: Alarm,
}

impl Mount {
    /// A directory of the host. Reads fall through to it, and changes stay in the store until
    /// [`Sandbox::apply`](crate::Sandbox::apply).
    pub fn host(directory: impl Into<PathBuf>) -> Self {
        Self::new(Source::Host(directory.into()))
    }

    /// Refuses every change with `EROFS`.
    pub fn read_only(mut self) -> Self {
        self.read_only = true;
        self
    }

    pub(crate) fn served(server: impl Server + 'static) -> Self {
        Self::new(Source::Served(Arc::new(server)))
    }

    /// Whether a write to it takes effect outside the store at once.
    pub(crate) fn writes_through(&self) -> bool {
        matches!(&self.source, Source::Served(server) if server.can_write() && !self.read_only)
    }

    pub(crate) fn kind(&self) -> &'static str {
        match &self.source {
            Source::Host(_) => "host",
            Source::Served(server) => server.kind(),
        }
    }

    fn new(source: Source) -> Self {
        let read_only = false;
        Self { source, read_only }
    }
}

impl fmt::Debug for Mount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Mount")
            .field("kind", &self.kind())
            .field("read_only", &self.read_only)
            .finish_non_exhaustive()
    }
}
