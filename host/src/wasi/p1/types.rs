//! Preview 1's constants and structures.

use crate::kernel::{Clock, Description, NewTime, Status};
use crate::store::{Kind, Time};
use crate::vfs::{Errno, Stat, require};
use crate::wasi::caller::Layout;

pub(super) const FOLLOW_SYMLINKS: u32 = 1;

pub(super) mod open_flag {
    pub const CREATE: u32 = 1;
    pub const DIRECTORY: u32 = 2;
    pub const EXCLUSIVE: u32 = 4;
    pub const TRUNCATE: u32 = 8;
}

pub(super) mod right {
    pub const READ: u64 = 1 << 1;
    pub const SEEK: u64 = 1 << 2;
    pub const TELL: u64 = 1 << 5;
    pub const WRITE: u64 = 1 << 6;
    pub const ALLOCATE: u64 = 1 << 8;
    pub const READDIR: u64 = 1 << 14;
    pub const PATH_SET_SIZE: u64 = 1 << 19;
    pub const SET_SIZE: u64 = 1 << 22;
    /// Those from `path_create_directory` to `path_unlink_file` that concern paths.
    pub const PATHS: u64 = 0x71f_be00;
    /// Syncing, setting flags, advising, getting attributes, setting times and polling.
    pub const COMMON: u64 = 1 | 1 << 3 | 1 << 4 | 1 << 7 | 1 << 21 | 1 << 23 | 1 << 27;
    pub const FILE: u64 = COMMON | READ | WRITE | SEEK | TELL | ALLOCATE | SET_SIZE;
    pub const DIRECTORY: u64 = COMMON | READDIR | PATHS & !PATH_SET_SIZE;
}

pub(super) const FILESTAT_SIZE: u32 = 64;
pub(super) const FDSTAT_SIZE: u32 = 24;

pub(super) fn clock(id: u32) -> Result<Clock, Errno> {
    match id {
        0 => Ok(Clock::Realtime),
        // A guest has a processor to itself as far as it can tell, so CPU time is elapsed time.
        1..=3 => Ok(Clock::Monotonic),
        _ => Err(Errno::Invalid),
    }
}

pub(super) fn status(flags: u32) -> Result<Status, Errno> {
    require(flags >> 5 == 0, Errno::Invalid)?;
    let [append, data_sync, nonblocking, read_sync, sync] =
        [0, 1, 2, 3, 4].map(|bit| flags & 1 << bit != 0);
    Ok(Status {
        append,
        nonblocking,
        sync,
        data_sync,
        read_sync,
    })
}

pub(super) fn file_type(kind: Kind) -> u8 {
    match kind {
        Kind::Unknown | Kind::Fifo => 0,
        Kind::BlockDevice => 1,
        Kind::CharacterDevice => 2,
        Kind::Directory => 3,
        Kind::File => 4,
        Kind::Socket => 6,
        Kind::Symlink => 7,
    }
}

pub(super) fn filestat(stat: &Stat) -> Layout {
    let inode = &stat.inode;
    let identity = Layout::default()
        .u64(stat.dev)
        .u64(stat.ino)
        .u8(file_type(inode.kind()));
    let times = [inode.atime, inode.mtime, inode.ctime].map(Time::as_nanos);
    times.into_iter().fold(
        identity.u64(inode.nlink.into()).u64(inode.size),
        Layout::u64,
    )
}

pub(super) fn fdstat(open: Description) -> Layout {
    let when = |condition: bool, bits: u64| if condition { bits } else { 0 };
    let (rights, inheriting) = if open.kind == Kind::Directory {
        (
            right::DIRECTORY,
            right::DIRECTORY | right::FILE | right::PATH_SET_SIZE,
        )
    } else {
        // wasi-libc takes a character device that cannot seek for a terminal.
        let seeks = open.kind != Kind::Fifo && !open.terminal;
        let access = when(open.read, right::READ)
            | when(open.write, right::WRITE | right::ALLOCATE | right::SET_SIZE);
        (
            right::COMMON | access | when(seeks, right::SEEK | right::TELL),
            0,
        )
    };
    let Status {
        append,
        data_sync,
        nonblocking,
        read_sync,
        sync,
    } = open.status;
    let flags = [append, data_sync, nonblocking, read_sync, sync]
        .into_iter()
        .zip(0..);
    let flags: u64 = flags.map(|(is_set, bit)| when(is_set, 1 << bit)).sum();
    Layout::default()
        .u8(file_type(open.kind))
        .u16(flags as u16)
        .u64(rights)
        .u64(inheriting)
}

/// The new access and modification times.
pub(super) fn new_times(atime: u64, mtime: u64, flags: u32) -> Result<(NewTime, NewTime), Errno> {
    let new_time = |nanos, flags| match flags {
        0 => Ok(NewTime::Unchanged),
        1 => Ok(NewTime::At(Time::from_nanos(nanos))),
        2 => Ok(NewTime::Now),
        _ => Err(Errno::Invalid),
    };
    Ok((new_time(atime, flags & 3)?, new_time(mtime, flags >> 2)?))
}
