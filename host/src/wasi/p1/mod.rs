//! WASI preview 1, served directly: the component adapter would cut writes into 4 KiB calls.

mod descriptors;
mod paths;
mod process;
mod transfer;
mod types;

use wasmtime::Linker;

use super::caller::Caller;
use super::{Exit, Process};
use crate::vfs::Errno;

const MODULE: &str = "wasi_snapshot_preview1";

type Outcome = Result<(), Errno>;

/// Each line gives a function's name, the name of its row and its parameters.
macro_rules! functions {
    ($linker:ident; $($module:ident::$function:ident as $row:literal ($($name:ident: $type:ty),*);)*) => {$(
        $linker.func_wrap_async(MODULE, stringify!($function), |store, ($($name,)*): ($($type,)*)| {
            Box::new(async move {
                let mut caller = Caller::new(store);
                let outcome = $module::$function(&mut caller, $($name),*).await;
                caller.recorded($row, outcome).await.map_or_else(|errno| errno as u32, |()| 0)
            })
        })?;
    )*};
}

/// Functions that fail whatever their arguments, of which the first may be a descriptor.
macro_rules! refusals {
    ($linker:ident; $($function:ident as $row:literal ($first:ident $(, $type:ty)*) => $fd:expr, $errno:ident;)*) => {$(
        $linker.func_wrap_async(MODULE, stringify!($function), |store, ($first, ..): (u32, $($type,)*)| {
            Box::new(async move { Caller::new(store).gate().refuse($row, $fd, Errno::$errno).await as u32 })
        })?;
    )*};
}

pub(super) fn link(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    functions! { linker;
        process::args_get as "sys.args" (pointers: u32, buffer: u32);
        process::args_sizes_get as "sys.args_size" (count: u32, size: u32);
        process::environ_get as "sys.environ" (pointers: u32, buffer: u32);
        process::environ_sizes_get as "sys.environ_size" (count: u32, size: u32);
        process::clock_res_get as "sys.clock_resolution" (id: u32, out: u32);
        process::clock_time_get as "sys.clock" (id: u32, precision: u64, out: u32);
        process::poll_oneoff as "sys.poll" (subscriptions: u32, events: u32, count: u32, out: u32);
        process::random_get as "sys.random" (buffer: u32, len: u32);
        process::sched_yield as "sys.yield" ();

        descriptors::fd_advise as "sys.advise" (fd: u32, offset: u64, len: u64, advice: u32);
        descriptors::fd_allocate as "sys.allocate" (fd: u32, offset: u64, len: u64);
        descriptors::fd_close as "sys.close" (fd: u32);
        descriptors::fd_datasync as "sys.sync" (fd: u32);
        descriptors::fd_fdstat_get as "sys.describe" (fd: u32, out: u32);
        descriptors::fd_fdstat_set_flags as "sys.set_flags" (fd: u32, flags: u32);
        descriptors::fd_filestat_get as "sys.stat" (fd: u32, out: u32);
        descriptors::fd_filestat_set_size as "sys.truncate" (fd: u32, size: u64);
        descriptors::fd_filestat_set_times as "sys.utimes" (fd: u32, atime: u64, mtime: u64, flags: u32);
        descriptors::fd_prestat_get as "sys.preopen" (fd: u32, out: u32);
        descriptors::fd_prestat_dir_name as "sys.preopen" (fd: u32, buffer: u32, len: u32);
        descriptors::fd_readdir as "sys.readdir" (fd: u32, buffer: u32, len: u32, cookie: u64, out: u32);
        descriptors::fd_renumber as "sys.renumber" (fd: u32, to: u32);
        descriptors::fd_seek as "sys.seek" (fd: u32, offset: i64, whence: u32, out: u32);
        descriptors::fd_sync as "sys.sync" (fd: u32);
        descriptors::fd_tell as "sys.seek" (fd: u32, out: u32);

        transfer::fd_pread as "sys.read" (fd: u32, vectors: u32, count: u32, offset: u64, out: u32);
        transfer::fd_pwrite as "sys.write" (fd: u32, vectors: u32, count: u32, offset: u64, out: u32);
        transfer::fd_read as "sys.read" (fd: u32, vectors: u32, count: u32, out: u32);
        transfer::fd_write as "sys.write" (fd: u32, vectors: u32, count: u32, out: u32);

        paths::path_create_directory as "sys.mkdir" (dir: u32, path: u32, len: u32);
        paths::path_filestat_get as "sys.stat" (dir: u32, lookup: u32, path: u32, len: u32, out: u32);
        paths::path_filestat_set_times as "sys.utimes"
            (dir: u32, lookup: u32, path: u32, len: u32, atime: u64, mtime: u64, flags: u32);
        paths::path_link as "sys.link"
            (dir: u32, lookup: u32, path: u32, len: u32, to_dir: u32, to: u32, to_len: u32);
        paths::path_open as "sys.open" (dir: u32, lookup: u32, path: u32, len: u32, open: u32,
            rights: u64, inheriting: u64, flags: u32, out: u32);
        paths::path_readlink as "sys.readlink"
            (dir: u32, path: u32, len: u32, buffer: u32, room: u32, out: u32);
        paths::path_remove_directory as "sys.rmdir" (dir: u32, path: u32, len: u32);
        paths::path_rename as "sys.rename"
            (dir: u32, path: u32, len: u32, to_dir: u32, to: u32, to_len: u32);
        paths::path_symlink as "sys.symlink" (target: u32, target_len: u32, dir: u32, path: u32, len: u32);
        paths::path_unlink_file as "sys.unlink" (dir: u32, path: u32, len: u32);
    }
    refusals! { linker;
        // Rights were withdrawn from WASI. A descriptor has those that its access mode implies.
        fd_fdstat_set_rights as "sys.set_rights" (fd, u64, u64) => Some(fd), NotSupported;
        proc_raise as "sys.raise" (_signal) => None, NotSupported;
        sock_accept as "sys.socket" (fd, u32, u32) => Some(fd), NotSocket;
        sock_recv as "sys.socket" (fd, u32, u32, u32, u32, u32) => Some(fd), NotSocket;
        sock_send as "sys.socket" (fd, u32, u32, u32, u32) => Some(fd), NotSocket;
        sock_shutdown as "sys.socket" (fd, u32) => Some(fd), NotSocket;
    }
    linker.func_wrap(MODULE, "proc_exit", |status: u32| -> wasmtime::Result<()> {
        Err(Exit(status as u8).into())
    })?;
    Ok(())
}
