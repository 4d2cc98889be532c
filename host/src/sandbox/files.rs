//! Reading and writing single files, as runs of the module in `guest-tools/files`.

use std::io::Cursor;
use std::ops::{Bound, RangeBounds};

use super::{Command, Output, Sandbox};
use crate::error::{Error, Result};
use crate::kernel::Limit;
use crate::vfs::Errno;

/// No added tool can have such a name.
const PREFIX: &str = "file:";

/// Each of these is a run like any other: it is on the tape, and it obeys the mounts, access rules
/// and limits that it is given. It sees the files as the shell does, and in a session it starts in
/// the shell's directory. One that fails or is stopped changes nothing in the store.
///
/// [`Output::check_file`] tells how it went.
///
/// ```
/// # use tapebox::{Command, Runtime, Sandbox};
/// # let dir = tempfile::tempdir()?;
/// # let sandbox = Sandbox::new(&Runtime::new()?, dir.path().join("agent.db"));
/// sandbox.write_file("/notes/today", "buy pears\n")?;
/// let edit = Command::edit_file("today", "pears", "figs", false).cwd("/notes");
/// sandbox.run(edit)?.check_file("today")?;
/// assert_eq!(sandbox.read_file("/notes/today")?, b"buy figs\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl Command {
    /// Writes these bytes of a regular file to standard output, as far as it has them.
    pub fn read_file(path: &str, bytes: impl RangeBounds<u64>) -> Self {
        Self::read_file_from_line(path, 1, bytes)
    }

    /// Like [`Command::read_file`], with the bytes counted from the start of `line`. The first is 1.
    pub fn read_file_from_line(path: &str, line: u64, bytes: impl RangeBounds<u64>) -> Self {
        let start = match bytes.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match bytes.end_bound() {
            Bound::Included(&last) => last.checked_add(1),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => None,
        };
        let range = [
            (line > 1).then(|| format!("line={line}")),
            (start > 0).then(|| format!("offset={start}")),
            end.map(|end| format!("length={}", end.saturating_sub(start))),
        ];
        Self::on_file("read", path).args(range.into_iter().flatten())
    }

    /// Gives a file these contents, and makes its parents. A file that is there keeps its mode and
    /// links. The contents are the run's standard input, so [`Command::stdin`] can replace them.
    pub fn write_file(path: &str, contents: impl Into<Vec<u8>>) -> Self {
        Self::on_file("write", path).stdin(Cursor::new(contents.into()))
    }

    /// Replaces `old` with `new` in a file, byte for byte, and prints how often it did. It fails
    /// with `EINVAL` if `old` does not occur, or if it occurs more than once and not `all`.
    pub fn edit_file(path: &str, old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, all: bool) -> Self {
        let (old, new) = (old.as_ref(), new.as_ref());
        let input = [format!("{}\n", old.len()).as_bytes(), old, new].concat();
        let command = Self::on_file("edit", path).args(all.then_some("all"));
        command.stdin(Cursor::new(input))
    }

    /// Lists a directory, for [`Output::entries`].
    pub fn list_directory(path: &str) -> Self {
        Self::on_file("list", path)
    }

    /// Removes a file, a link or an empty directory.
    pub fn remove_file(path: &str) -> Self {
        Self::on_file("remove", path)
    }

    fn on_file(action: &str, path: &str) -> Self {
        Self::new(format!("{PREFIX}{action}")).arg(path)
    }

    pub(super) fn is_on_file(&self) -> bool {
        self.wasm.is_none() && self.name.starts_with(PREFIX)
    }
}

/// A name in a directory. A link is described itself, and not followed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DirectoryEntry {
    /// Its name, without the directory's path.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
    /// Its type and permission bits, with Linux's values.
    pub mode: u32,
}

impl DirectoryEntry {
    const TYPE_BITS: u32 = 0o170_000;

    /// Whether it is a regular file.
    pub fn is_file(&self) -> bool {
        self.mode & Self::TYPE_BITS == 0o100_000
    }

    /// Whether it is a directory.
    pub fn is_directory(&self) -> bool {
        self.mode & Self::TYPE_BITS == 0o040_000
    }

    /// Whether it is a symbolic link.
    pub fn is_link(&self) -> bool {
        self.mode & Self::TYPE_BITS == 0o120_000
    }

    fn parse(record: &str) -> Option<Self> {
        let mut fields = record.splitn(3, ' ');
        Some(Self {
            mode: fields.next()?.parse().ok()?,
            size: fields.next()?.parse().ok()?,
            name: fields.next()?.to_owned(),
        })
    }
}

impl Output {
    /// Fails with [`Error::Path`] for `path` unless this run of [`Command::read_file`] or one of its
    /// siblings succeeded. Its standard error must have been captured.
    ///
    /// A run that was stopped has the errno `ENOSPC` for the limit on the store, `EFBIG` for that
    /// on output, and otherwise `EINTR`.
    pub fn check_file(&self, path: &str) -> Result<()> {
        if self.exit_code == 0 {
            return Ok(());
        }
        let (errno, reason) = match &self.reason {
            None => reported_failure(&String::from_utf8_lossy(&self.stderr)),
            Some(reason) => {
                let errno = match self.limit {
                    Some(Limit::Store) => Errno::NoSpace,
                    Some(Limit::Output) => Errno::FileTooLarge,
                    _ => Errno::Interrupted,
                };
                (errno, format!("run {} {reason}", self.run))
            }
        };
        Err(Error::Path {
            path: path.to_owned(),
            errno: errno.name(),
            reason,
        })
    }

    /// What a run of [`Command::list_directory`] found at `path`, in the byte order of the names. It
    /// fails as [`Output::check_file`] does.
    pub fn entries(&self, path: &str) -> Result<Vec<DirectoryEntry>> {
        self.check_file(path)?;
        let listing = String::from_utf8_lossy(&self.stdout);
        let entries = listing.split_terminator('\0').map(DirectoryEntry::parse);
        let entries: Option<_> = entries.collect();
        entries.ok_or_else(|| Error::invalid(format!("run {} listed no directory", self.run)))
    }
}

/// The module's report is the last line. What comes before it is a provider's own message.
fn reported_failure(stderr: &str) -> (Errno, String) {
    let stderr = stderr.trim_end();
    let (message, report) = stderr.rsplit_once('\n').unwrap_or(("", stderr));
    let named = (report.split_once(' ')).and_then(|(name, why)| Some((Errno::named(name)?, why)));
    match named {
        Some((errno, reason)) if message.is_empty() => (errno, reason.into()),
        Some((errno, reason)) => (errno, format!("{reason}: {message}")),
        None => (Errno::Io, stderr.into()),
    }
}

impl Sandbox {
    /// Reads a file of up to 64 MiB, as a run. [`Command::read_file`] takes ranges, mounts and limits.
    pub fn read_file(&self, path: &str) -> Result<Vec<u8>> {
        let output = self.run(Command::read_file(path, ..))?;
        output.check_file(path).map(|()| output.stdout)
    }

    /// Writes a file as [`Command::write_file`] does, and returns the run's id.
    pub fn write_file(&self, path: &str, contents: impl Into<Vec<u8>>) -> Result<u64> {
        let output = self.run(Command::write_file(path, contents))?;
        output.check_file(path).map(|()| output.run)
    }
}
