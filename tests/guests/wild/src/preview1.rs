//! Every function of WASI preview 1.

use crate::words::*;
use crate::{Function, Wild, functions};

pub const FILE: u8 = 0;
/// Chosen less often, since reading one tends to end the run in a deadlock.
pub const PIPE: u8 = 1;
const ROOT: u32 = 3;
/// Kept clear of wild calls, since the reports go there.
const STDERR: u32 = 2;
const READ: u64 = 1 << 1;
const WRITE: u64 = 1 << 6;

pub const FUNCTIONS: &[Function] = functions! {
    "wasi_snapshot_preview1" {
        1 "args_get" (out, buffer) -> u32 => errno;
        1 "args_sizes_get" (out, out) -> u32 => errno;
        1 "environ_get" (out, buffer) -> u32 => errno;
        1 "environ_sizes_get" (out, out) -> u32 => errno;
        1 "clock_res_get" (below::<4>, out) -> u32 => errno;
        1 "clock_time_get" (below::<4>, amount as u64, out) -> u32 => errno;
        3 "poll_oneoff" (subscriptions, events, len, out) -> u32 => errno;
        1 "random_get" (buffer, len) -> u32 => errno;
        1 "sched_yield" () -> u32 => errno;
        1 "proc_raise" (below::<32>) -> u32 => errno;
        0 "proc_exit" (below::<3>) => returns;

        1 "fd_advise" (fd, amount as u64, amount as u64, below::<6>) -> u32 => errno;
        2 "fd_allocate" (fd, amount as u64, amount as u64) -> u32 => errno;
        2 "fd_close" (spent_fd) -> u32 => errno;
        1 "fd_datasync" (fd) -> u32 => errno;
        1 "fd_fdstat_get" (fd, out) -> u32 => errno;
        2 "fd_fdstat_set_flags" (fd, flags::<5>) -> u32 => errno;
        1 "fd_fdstat_set_rights" (fd, amount as u64, amount as u64) -> u32 => errno;
        1 "fd_filestat_get" (fd, out) -> u32 => errno;
        2 "fd_filestat_set_size" (fd, amount as u64) -> u32 => errno;
        1 "fd_filestat_set_times" (fd, amount as u64, amount as u64, flags::<4>) -> u32 => errno;
        3 "fd_pread" (fd, vectors, len, amount as u64, out) -> u32 => errno;
        1 "fd_prestat_get" (dir, out) -> u32 => errno;
        1 "fd_prestat_dir_name" (dir, buffer, len) -> u32 => errno;
        3 "fd_pwrite" (fd, vectors, len, amount as u64, out) -> u32 => errno;
        3 "fd_read" (fd, vectors, len, out) -> u32 => errno;
        3 "fd_readdir" (dir, buffer, len, below::<4> as u64, out) -> u32 => errno;
        2 "fd_renumber" (spent_fd, fd) -> u32 => errno;
        2 "fd_seek" (fd, amount as u64, below::<3>, out) -> u32 => errno;
        1 "fd_sync" (fd) -> u32 => errno;
        1 "fd_tell" (fd, out) -> u32 => errno;
        4 "fd_write" (fd, vectors, len, out) -> u32 => errno;

        3 "path_create_directory" (dir, dir_path, len) -> u32 => errno;
        1 "path_filestat_get" (dir, below::<2>, path, len, out) -> u32 => errno;
        2 "path_filestat_set_times"
            (dir, below::<2>, path, len, amount as u64, amount as u64, flags::<4>) -> u32 => errno;
        3 "path_link" (dir, below::<2>, file_path, len, dir, link_path, len) -> u32 => errno;
        16 "path_open"
            (dir, below::<2>, file_path, len, creation, rights as u64, rights as u64, flags::<5>, out) -> u32 => opened;
        4 "path_readlink" (dir, link_path, len, buffer, len, out) -> u32 => errno;
        4 "path_remove_directory" (dir, dir_path, len) -> u32 => errno;
        3 "path_rename" (dir, path, len, dir, spare_path, len) -> u32 => errno;
        3 "path_symlink" (path, len, dir, link_path, len) -> u32 => errno;
        6 "path_unlink_file" (dir, spare_path, len) -> u32 => errno;

        1 "sock_accept" (fd, flags::<5>, out) -> u32 => errno;
        1 "sock_recv" (fd, vectors, len, flags::<2>, out, out) -> u32 => errno;
        1 "sock_send" (fd, vectors, len, flags::<2>, out) -> u32 => errno;
        1 "sock_shutdown" (fd, flags::<2>) -> u32 => errno;
    }
};

fn errno(_: &mut Wild, errno: u32) -> bool {
    errno == 0
}

fn opened(wild: &mut Wild, errno: u32) -> bool {
    errno == 0 && wild.hold_result(FILE, 0)
}

pub fn fd(wild: &mut Wild) -> Word {
    let kind = if wild.one_in(8) { PIPE } else { FILE };
    let fd = match wild.held(kind).or_else(|| wild.held(FILE)) {
        Some(fd) if !wild.one_in(12) => fd,
        _ => wild.pick(&[0, 1, 4, 5, 6, 7]),
    };
    wild.number(fd).filter(|&fd| fd as u32 != STDERR)
}

fn spent_fd(wild: &mut Wild) -> Word {
    let fd = if wild.one_in(100) {
        ROOT.into()
    } else {
        fd(wild)?
    };
    wild.forget(fd as u32);
    Some(fd)
}

pub fn dir(wild: &mut Wild) -> Word {
    if wild.one_in(6) {
        fd(wild)
    } else {
        wild.number(ROOT)
    }
}

fn rights(wild: &mut Wild) -> Word {
    let sane = wild.pick(&[READ, READ, WRITE, READ | WRITE, READ | WRITE, READ | WRITE]);
    wild.number(sane)
}

fn vectors(wild: &mut Wild) -> Word {
    let mut words = [0; 8];
    for vector in words.chunks_mut(2) {
        vector[0] = buffer(wild)? as u32;
        vector[1] = len(wild)? as u32;
    }
    let count = wild.rng.usize(..=4);
    wild.list(&words[..2 * count], 2)
}

/// The first is a short sleep, so that the wait ends.
fn subscriptions(wild: &mut Wild) -> Word {
    const WIDTH: usize = 12;
    let mut words = [0; 4 * WIDTH];
    words[6] = wild.rng.u32(..1000);
    for subscription in words.chunks_mut(WIDTH).skip(1) {
        let (kind, time) = (below::<3>(wild)?, amount(wild)?);
        let subject = if kind == 0 {
            below::<4>(wild)?
        } else {
            fd(wild)?
        };
        let fields = [
            wild.edge(),
            kind,
            subject,
            time,
            wild.edge(),
            below::<2>(wild)?,
        ];
        for (halves, field) in subscription.chunks_mut(2).zip(fields) {
            halves.copy_from_slice(&[field as u32, (field >> 32) as u32]);
        }
    }
    let count = wild.rng.usize(1..=4);
    wild.list(&words[..WIDTH * count], WIDTH)
}

fn events(wild: &mut Wild) -> Word {
    wild.pointer(wild.arena.bulk())
}
