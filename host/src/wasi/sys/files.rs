//! The interface `files`.

use super::{Outcome, Value};
use crate::kernel::{Call, Fd, Subject};
use crate::store::Time;
use crate::vfs::Stat;
use crate::wasi::caller::{Caller, Layout};

pub(super) async fn stat(caller: &mut Caller<'_>, fd: Fd) -> Outcome {
    caller.gate().stat(Subject::Open(fd)).await.map(status)
}

pub(super) async fn stat_at(
    caller: &mut Caller<'_>,
    dir: Fd,
    path: u32,
    len: u32,
    follow: u32,
) -> Outcome {
    let subject = Subject::Path {
        at: caller.at(dir, path, len)?,
        follow: follow != 0,
    };
    caller.gate().stat(subject).await.map(status)
}

pub(super) async fn set_mode(caller: &mut Caller<'_>, fd: Fd, mode: u32) -> Outcome {
    super::perform(
        caller,
        Call::SetMode {
            of: Subject::Open(fd),
            mode,
        },
    )
    .await
}

pub(super) async fn set_mode_at(
    caller: &mut Caller<'_>,
    dir: Fd,
    path: u32,
    len: u32,
    mode: u32,
) -> Outcome {
    let of = Subject::Path {
        at: caller.at(dir, path, len)?,
        follow: true,
    };
    super::perform(caller, Call::SetMode { of, mode }).await
}

pub(super) async fn reopen_at(
    caller: &mut Caller<'_>,
    fd: Fd,
    dir: Fd,
    path: u32,
    len: u32,
) -> Outcome {
    super::perform(caller, Call::Reopen(fd, caller.at(dir, path, len)?)).await
}

pub(super) async fn make_fifo_at(caller: &mut Caller<'_>, dir: Fd, path: u32, len: u32) -> Outcome {
    super::perform(caller, Call::MakeFifo(caller.at(dir, path, len)?)).await
}

fn status(Stat { dev, ino, inode }: Stat) -> Value {
    let mut layout = Layout::default()
        .u64(dev)
        .u64(ino)
        .u64(inode.nlink.into())
        .u64(inode.size);
    for Time(seconds, nanos) in [inode.atime, inode.mtime, inode.ctime] {
        layout = layout.u64(seconds as u64).u32(nanos).align(8);
    }
    layout.u32(inode.mode).u32(inode.uid).u32(inode.gid).into()
}
