//! Work in a copy of this process, so that it can be stopped and its memory bounded. A thread that
//! is in the compiler can be neither.
//!
//! The copy has one thread, and any lock that another held at that moment stays locked in it. The C
//! library sees to its allocator's. The work must take no other that the process shares; if it does
//! hang, it is stopped like any that takes too long.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;
use std::{mem, ptr, thread};

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions};

const POLL: Duration = Duration::from_millis(10);
const STACK: usize = 8 << 20;
const READ_BYTES: u64 = 1 << 20;

pub(super) enum Outcome {
    Finished(Result<Vec<u8>, String>),
    /// It ended without an answer, which is what running out of memory looks like.
    Died,
    GivenUp,
}

/// Does `work` in a child process with `memory` more bytes than this one, and a pool for rayon.
pub(super) fn isolate(
    work: impl FnOnce() -> Result<Vec<u8>, String> + Send,
    memory: u64,
    gives_up: &(dyn Fn() -> bool + Sync),
) -> io::Result<Outcome> {
    let supervise = || {
        let (mut answers, theirs) = UnixStream::pair()?;
        answers.set_read_timeout(Some(POLL))?;
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let parent = rustix::process::getpid();
        block_signals();
        // SAFETY: the child keeps to what the top of this file says, and never returns from here.
        let Some(child) = Pid::from_raw(checked(unsafe { libc::fork() })?) else {
            let _ = panic::catch_unwind(AssertUnwindSafe(|| {
                let memory = memory.saturating_add((threads * STACK) as u64);
                confine(parent, theirs.as_raw_fd(), memory)?;
                answer(&theirs, threads, work)
            }));
            // SAFETY: this ends the child without running the parent's destructors or exit handlers.
            unsafe { libc::_exit(0) }
        };
        drop(theirs);
        let outcome = receive(&mut answers, gives_up);
        if matches!(outcome, Ok(Outcome::GivenUp) | Err(_)) {
            // It may have ended just now.
            let _ = rustix::process::kill_process(child, Signal::KILL);
        }
        // An application that ignores SIGCHLD leaves nothing to wait for.
        let _ = rustix::process::waitpid(Some(child), WaitOptions::empty());
        outcome
    };
    // A new thread gives the child a stack of known size and nothing of the caller's thread.
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK);
        let outcome = thread.spawn_scoped(scope, supervise)?.join();
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}

/// The application's signal handlers must not run in the child, which inherits this thread's mask.
fn block_signals() {
    // SAFETY: zeros are a valid set, and the calls only fill it in and read it.
    unsafe {
        let mut all: libc::sigset_t = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, ptr::null_mut());
    }
}

fn checked(result: i32) -> io::Result<i32> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(result),
    }
}

fn set_limit(resource: Resource, limit: u64) -> io::Result<()> {
    let old = rustix::process::getrlimit(resource);
    let current = Some(old.current.map_or(limit, |old| old.min(limit)));
    Ok(rustix::process::setrlimit(
        resource,
        Rlimit { current, ..old },
    )?)
}

/// Ties the child to its parent's life, bounds its memory, and closes all but `kept`, so that it
/// holds no lock or pipe of the parent's open.
#[cfg(target_os = "linux")]
fn confine(parent: Pid, kept: RawFd, memory: u64) -> io::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if rustix::process::getppid() != Some(parent) {
        return Err(ErrorKind::BrokenPipe.into());
    }
    for (first, last) in [(0, kept - 1), (kept + 1, RawFd::MAX)] {
        // SAFETY: nothing that owns these descriptors runs in the child.
        (first <= last).then(|| unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) });
    }
    // Guests' reservations make the size of the address space meaningless, so the data is limited.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = status.lines().find_map(|line| {
        let number = line.strip_prefix("VmData:")?.strip_suffix("kB")?;
        number.trim().parse::<u64>().ok()
    });
    let inherited = kibibytes.unwrap_or_default() << 10;
    set_limit(Resource::Data, inherited.saturating_add(memory))?;
    set_limit(Resource::Core, 0)
}

#[cfg(not(target_os = "linux"))]
fn confine(_: Pid, _: RawFd, _: u64) -> io::Result<()> {
    set_limit(Resource::Core, 0)
}

/// Sends whether the work succeeded, a length, and that many bytes of its result or its reason.
fn answer(
    mut parent: &UnixStream,
    threads: usize,
    work: impl FnOnce() -> Result<Vec<u8>, String>,
) -> io::Result<()> {
    // The global pool's threads do not exist here. This thread joins the new pool, so that the work
    // gets done even if a lock keeps the others from starting.
    let pool = rayon::ThreadPoolBuilder::new().use_current_thread();
    let _pool = (pool.num_threads(threads).stack_size(STACK).build()).map_err(io::Error::other)?;
    let (succeeded, bytes) = match work() {
        Ok(bytes) => (true, bytes),
        Err(reason) => (false, reason.into_bytes()),
    };
    parent.write_all(&[succeeded.into()])?;
    parent.write_all(&(bytes.len() as u64).to_le_bytes())?;
    parent.write_all(&bytes)
}

fn receive(child: &mut UnixStream, gives_up: &dyn Fn() -> bool) -> io::Result<Outcome> {
    let mut received = Vec::new();
    while !gives_up() {
        match child.take(READ_BYTES).read_to_end(&mut received) {
            Ok(0) => return Ok(parse(received)),
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
    }
    Ok(Outcome::GivenUp)
}

fn parse(mut received: Vec<u8>) -> Outcome {
    match received.split_first_chunk::<9>() {
        Some((&[succeeded, ref len @ ..], bytes))
            if u64::from_le_bytes(*len) == bytes.len() as u64 =>
        {
            received.drain(..9);
            Outcome::Finished(match succeeded {
                0 => Err(String::from_utf8_lossy(&received).into_owned()),
                _ => Ok(received),
            })
        }
        _ => Outcome::Died,
    }
}
