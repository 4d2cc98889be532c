//! The functions that take a path.
#![allow(clippy::too_many_arguments, reason = "WASI fixes the signatures")]

use super::types::{self, FOLLOW_SYMLINKS, open_flag, right};
use super::{Outcome, descriptors};
use crate::kernel::{Call, Fd, OpenFlags, Subject};
use crate::vfs::Errno;
use crate::wasi::caller::Caller;

fn subject(caller: &Caller, dir: Fd, lookup: u32, path: u32, len: u32) -> Result<Subject, Errno> {
    Ok(Subject::Path {
        at: caller.at(dir, path, len)?,
        follow: lookup & FOLLOW_SYMLINKS != 0,
    })
}

pub(super) async fn path_create_directory(
    caller: &mut Caller<'_>,
    dir: Fd,
    path: u32,
    len: u32,
) -> Outcome {
    let at = caller.at(dir, path, len)?;
    caller.gate().perform(Call::MakeDirectory(at)).await
}

pub(super) async fn path_remove_directory(
    caller: &mut Caller<'_>,
    dir: Fd,
    path: u32,
    len: u32,
) -> Outcome {
    let at = caller.at(dir, path, len)?;
    caller.gate().perform(Call::RemoveDirectory(at)).await
}

pub(super) async fn path_unlink_file(
    caller: &mut Caller<'_>,
    dir: Fd,
    path: u32,
    len: u32,
) -> Outcome {
    let at = caller.at(dir, path, len)?;
    caller.gate().perform(Call::Unlink(at)).await
}

pub(super) async fn path_filestat_get(
    caller: &mut Caller<'_>,
    dir: Fd,
    lookup: u32,
    path: u32,
    len: u32,
    out: u32,
) -> Outcome {
    descriptors::stat(caller, subject(caller, dir, lookup, path, len)?, out).await
}

pub(super) async fn path_filestat_set_times(
    caller: &mut Caller<'_>,
    dir: Fd,
    lookup: u32,
    path: u32,
    len: u32,
    atime: u64,
    mtime: u64,
    flags: u32,
) -> Outcome {
    let of = subject(caller, dir, lookup, path, len)?;
    let (accessed, modified) = types::new_times(atime, mtime, flags)?;
    caller
        .gate()
        .perform(Call::SetTimes {
            of,
            accessed,
            modified,
        })
        .await
}

pub(super) async fn path_link(
    caller: &mut Caller<'_>,
    dir: Fd,
    lookup: u32,
    path: u32,
    len: u32,
    to_dir: Fd,
    to: u32,
    to_len: u32,
) -> Outcome {
    let (from, to) = (caller.at(dir, path, len)?, caller.at(to_dir, to, to_len)?);
    caller
        .gate()
        .perform(Call::Link {
            from,
            to,
            follow: lookup & FOLLOW_SYMLINKS != 0,
        })
        .await
}

pub(super) async fn path_rename(
    caller: &mut Caller<'_>,
    dir: Fd,
    path: u32,
    len: u32,
    to_dir: Fd,
    to: u32,
    to_len: u32,
) -> Outcome {
    let (from, to) = (caller.at(dir, path, len)?, caller.at(to_dir, to, to_len)?);
    caller.gate().perform(Call::Rename { from, to }).await
}

pub(super) async fn path_symlink(
    caller: &mut Caller<'_>,
    target: u32,
    target_len: u32,
    dir: Fd,
    path: u32,
    len: u32,
) -> Outcome {
    let (target, at) = (caller.path(target, target_len)?, caller.at(dir, path, len)?);
    caller.gate().perform(Call::Symlink { target, at }).await
}

pub(super) async fn path_readlink(
    caller: &mut Caller<'_>,
    dir: Fd,
    path: u32,
    len: u32,
    buffer: u32,
    room: u32,
    out: u32,
) -> Outcome {
    let (at, buffer, out) = (
        caller.at(dir, path, len)?,
        caller.span(buffer, room)?,
        caller.span(out, 4u32)?,
    );
    let target = caller.gate().path(Call::ReadLink(at)).await?;
    let count = caller.fill(buffer, target.as_bytes());
    caller.fill(out, &count.to_le_bytes());
    Ok(())
}

pub(super) async fn path_open(
    caller: &mut Caller<'_>,
    dir: Fd,
    lookup: u32,
    path: u32,
    len: u32,
    open: u32,
    rights: u64,
    _inheriting: u64,
    flags: u32,
    out: u32,
) -> Outcome {
    let (at, out) = (caller.at(dir, path, len)?, caller.span(out, 4u32)?);
    let flags = OpenFlags {
        read: rights & (right::READ | right::READDIR) != 0,
        write: rights & right::WRITE != 0,

        create: open & open_flag::CREATE != 0,
        exclusive: open & open_flag::EXCLUSIVE != 0,
        truncate: open & open_flag::TRUNCATE != 0,
        directory: open & open_flag::DIRECTORY != 0,
        no_follow: lookup & FOLLOW_SYMLINKS == 0,
        status: types::status(flags)?,
    };
    let fd = caller.gate().fd(Call::Open(at, flags)).await?;
    caller.fill(out, &fd.to_le_bytes());
    Ok(())
}
