//! What follows from a file's status: its kind, disk usage and owner's name.

use std::fs;
use std::io;

use tapebox_sys::Status;
use tapebox_toolkit::FileKind;

/// The store has no blocks. Usage is counted as on ext4 with blocks of this size.
pub const BLOCK_SIZE: u64 = 4096;

/// ext4 keeps a link's target in the inode up to this length.
const INLINE_LINK_SIZE: u64 = 59;

pub fn is_device(status: &Status) -> bool {
    matches!(FileKind::of(status), FileKind::Character | FileKind::Block)
}

pub fn read_link(path: &str) -> io::Result<String> {
    Ok(fs::read_link(path)?.to_string_lossy().into_owned())
}

/// The bytes that the file would take on a disk.
pub fn allocated_size(status: &Status) -> u64 {
    match FileKind::of(status) {
        FileKind::Link if status.size <= INLINE_LINK_SIZE => 0,
        FileKind::File | FileKind::Directory | FileKind::Link => {
            status.size.div_ceil(BLOCK_SIZE).saturating_mul(BLOCK_SIZE)
        }
        _ => 0,
    }
}

/// The name of a user or a group. The sandbox knows one of each.
pub fn owner_name(id: u32) -> Option<&'static str> {
    (id == 0).then_some("root")
}

/// The user or group that a name or number stands for.
pub fn owner_id(text: &str) -> Option<u32> {
    if text == "root" {
        Some(0)
    } else {
        text.parse().ok()
    }
}

/// The path of `name` in `directory`.
pub fn join(directory: &str, name: &str) -> String {
    format!("{}/{name}", directory.trim_end_matches('/'))
}

/// The directory that holds `path`, and its last component.
pub fn split_path(path: &str) -> (&str, &str) {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", name)) => ("/", name),
        Some(parts) => parts,
        None => (".", path.trim_end_matches('/')),
    }
}

/// The kind of file in words, as `stat` and `rm -i` give it.
pub fn kind_name(status: &Status) -> &'static str {
    match FileKind::of(status) {
        FileKind::File if status.size == 0 => "regular empty file",
        FileKind::File => "regular file",
        FileKind::Directory => "directory",
        FileKind::Link => "symbolic link",
        FileKind::Fifo => "fifo",
        FileKind::Socket => "socket",
        FileKind::Character => "character special file",
        FileKind::Block => "block special file",
    }
}
