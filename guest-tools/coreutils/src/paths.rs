//! Paths as they were typed. `std::path` drops a last `.`, which changes what a command does.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::wasi::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use tapebox_toolkit::{DirectoryEntry, FileKind, list_directory};

/// `path` without slashes at its end, unless it is the root.
pub fn trim_slashes(path: &Path) -> &Path {
    let mut bytes = path.as_os_str().as_bytes();
    while let [shorter @ .., b'/'] = bytes
        && !shorter.is_empty()
    {
        bytes = shorter;
    }
    Path::new(OsStr::from_bytes(bytes))
}

/// What stands after the last slash that is not at the end.
pub fn last_name(path: &Path) -> &OsStr {
    let bytes = trim_slashes(path).as_os_str().as_bytes();
    OsStr::from_bytes(&bytes[memchr::memrchr(b'/', bytes).map_or(0, |slash| slash + 1)..])
}

/// What stands before the last name, if anything does.
pub fn parent(path: &Path) -> Option<&Path> {
    let bytes = trim_slashes(path).as_os_str().as_bytes();
    let slash = memchr::memrchr(b'/', bytes).filter(|_| bytes.len() > 1)?;
    Some(trim_slashes(Path::new(OsStr::from_bytes(&bytes[..=slash]))))
}

/// The entries of a directory, sorted by name, each with whether it is a directory itself.
pub fn entries(directory: &Path) -> io::Result<Vec<(OsString, bool)>> {
    let entries = list_directory(directory.as_os_str().as_bytes())?.into_iter();
    let describe = |entry: DirectoryEntry| {
        (
            OsString::from_vec(entry.name),
            entry.kind == Some(FileKind::Directory),
        )
    };
    let mut entries: Vec<_> = entries.map(describe).collect();
    entries.sort_unstable();
    Ok(entries)
}
