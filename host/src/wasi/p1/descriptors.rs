//! The functions on a descriptor, other than reads and writes.

use super::Outcome;
use super::types;
use crate::kernel::{Call, Fd, MAX_TRANSFER, Reply, Subject, Whence};
use crate::store::Entry;
use crate::vfs::{Errno, require};
use crate::wasi::caller::{Caller, Layout};
use crate::wasi::gate::ask;

const LAST_ADVICE: u32 = 5;

pub(super) async fn fd_advise(
    caller: &mut Caller<'_>,
    fd: Fd,
    _offset: u64,
    _len: u64,
    advice: u32,
) -> Outcome {
    require(advice <= LAST_ADVICE, Errno::Invalid)?;
    caller.gate().perform(Call::Advise(fd)).await
}

pub(super) async fn fd_allocate(caller: &mut Caller<'_>, fd: Fd, offset: u64, len: u64) -> Outcome {
    caller
        .gate()
        .perform(Call::Allocate { fd, offset, len })
        .await
}

pub(super) async fn fd_close(caller: &mut Caller<'_>, fd: Fd) -> Outcome {
    caller.gate().perform(Call::Close(fd)).await
}

pub(super) async fn fd_sync(caller: &mut Caller<'_>, fd: Fd) -> Outcome {
    caller.gate().perform(Call::Sync(fd)).await
}

pub(super) use fd_sync as fd_datasync;

pub(super) async fn fd_fdstat_get(caller: &mut Caller<'_>, fd: Fd, out: u32) -> Outcome {
    let out = caller.span(out, types::FDSTAT_SIZE)?;
    let description = caller.gate().describe(fd).await?;
    caller.fill(out, &types::fdstat(description).0);
    Ok(())
}

pub(super) async fn fd_fdstat_set_flags(caller: &mut Caller<'_>, fd: Fd, flags: u32) -> Outcome {
    caller
        .gate()
        .perform(Call::SetFlags(fd, types::status(flags)?))
        .await
}

pub(super) async fn fd_filestat_get(caller: &mut Caller<'_>, fd: Fd, out: u32) -> Outcome {
    stat(caller, Subject::Open(fd), out).await
}

pub(super) async fn stat(caller: &mut Caller<'_>, subject: Subject, out: u32) -> Outcome {
    let out = caller.span(out, types::FILESTAT_SIZE)?;
    let stat = caller.gate().stat(subject).await?;
    caller.fill(out, &types::filestat(&stat).0);
    Ok(())
}

pub(super) async fn fd_filestat_set_size(caller: &mut Caller<'_>, fd: Fd, size: u64) -> Outcome {
    caller.gate().perform(Call::Truncate { fd, size }).await
}

pub(super) async fn fd_filestat_set_times(
    caller: &mut Caller<'_>,
    fd: Fd,
    atime: u64,
    mtime: u64,
    flags: u32,
) -> Outcome {
    let (accessed, modified) = types::new_times(atime, mtime, flags)?;
    caller
        .gate()
        .perform(Call::SetTimes {
            of: Subject::Open(fd),
            accessed,
            modified,
        })
        .await
}

pub(super) async fn fd_prestat_get(caller: &mut Caller<'_>, fd: Fd, out: u32) -> Outcome {
    let out = caller.span(out, 8u32)?;
    let name = caller.gate().path(Call::Preopen(fd)).await?;
    caller.fill(out, &Layout::default().u8(0).u32(name.len() as u32).0);
    Ok(())
}

pub(super) async fn fd_prestat_dir_name(
    caller: &mut Caller<'_>,
    fd: Fd,
    buffer: u32,
    len: u32,
) -> Outcome {
    let buffer = caller.span(buffer, len)?;
    let name = caller.gate().path(Call::Preopen(fd)).await?;
    require(name.len() <= buffer.len(), Errno::NameTooLong)?;
    caller.fill(buffer, name.as_bytes());
    Ok(())
}

/// A full buffer, with its last entry cut short, tells the guest that there may be more.
pub(super) async fn fd_readdir(
    caller: &mut Caller<'_>,
    fd: Fd,
    buffer: u32,
    len: u32,
    cookie: u64,
    out: u32,
) -> Outcome {
    let (buffer, out) = (caller.span(buffer, len)?, caller.span(out, 4u32)?);
    let (mut rest, mut next) = (buffer.clone(), cookie);
    loop {
        let (start, room) = (rest.start, rest.len().min(MAX_TRANSFER));
        for Entry(name, ino, kind) in caller.gate().entries(fd, next, room).await? {
            next = next.wrapping_add(1);
            let header = Layout::default()
                .u64(next)
                .u64(ino)
                .u32(name.len() as u32)
                .u8(types::file_type(kind));
            rest.start += caller.fill(rest.clone(), &header.align(8).bytes(name.as_bytes()).0);
        }
        if rest.is_empty() || rest.start - start < room {
            break;
        }
    }
    caller.fill(out, &(rest.start - buffer.start).to_le_bytes());
    Ok(())
}

pub(super) async fn fd_renumber(caller: &mut Caller<'_>, fd: Fd, to: Fd) -> Outcome {
    caller.gate().perform(Call::Renumber { fd, to }).await
}

pub(super) async fn fd_seek(
    caller: &mut Caller<'_>,
    fd: Fd,
    offset: i64,
    whence: u32,
    out: u32,
) -> Outcome {
    let out = caller.span(out, 8u32)?;
    let origins = [Whence::Start, Whence::Current, Whence::End];
    let whence = *origins.get(whence as usize).ok_or(Errno::Invalid)?;
    let position = ask!(caller.gate(), Call::Seek { fd, offset, whence }, Reply::Offset(position) => position)?;
    caller.fill(out, &position.to_le_bytes());
    Ok(())
}

pub(super) async fn fd_tell(caller: &mut Caller<'_>, fd: Fd, out: u32) -> Outcome {
    fd_seek(caller, fd, 0, Whence::Current as u32, out).await
}
