//! Work in a copy of this process, so that it can be stopped and its memory bounded. A thread that
//! is in the compiler can be neither.
//!
//! The copy has one thread, and any lock that another held at that moment stays locked in it. The C
//! library sees to its allocator's, and the work takes none that it knows the process to share. But
//! an application may bring its own allocator, and any thread may be in the middle of making one of
//! the compiler's statics. So a child that stops using the processor is replaced by a new copy.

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
/// A child is stuck if it uses no processor time during this many polls.
const IDLE_POLLS: u32 = 200;
const ATTEMPTS: usize = 5;

pub(super) enum Outcome {
    Finished(Result<Vec<u8>, String>),
    /// It ended without an answer, which is what running out of memory looks like.
    Died,
    GivenUp,
}

/// Does `work` in a child process with `memory` more bytes than this one, and a pool for rayon.
pub(super) fn isolate(
    work: impl Fn() -> Result<Vec<u8>, String> + Sync,
    memory: u64,
    gives_up: &(dyn Fn() -> bool + Sync),
) -> io::Result<Outcome> {
    let attempt = || {
        let (mut answers, theirs) = UnixStream::pair()?;
        answers.set_read_timeout(Some(POLL))?;
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let parent = rustix::process::getpid();
        block_signals();
        // SAFETY: the child keeps to what the top of this file says, and never returns from here.
        let Some(child) = Pid::from_raw(checked(unsafe { libc::fork() })?) else {
            let _ = panic::catch_unwind(AssertUnwindSafe(|| {
                let memory = memory.saturating_add((threads * STACK) as u64);
                // The application's logger has locks, threads and files, none of which work here.
                log::set_max_level(log::LevelFilter::Off);
                confine(parent, theirs.as_raw_fd(), memory)?;
                answer(&theirs, threads, &work)
            }));
            // SAFETY: this ends the child without running the parent's destructors or exit handlers.
            unsafe { libc::_exit(0) }
        };
        drop(theirs);
        let outcome = receive(&mut answers, child, gives_up);
        if matches!(outcome, Ok(None | Some(Outcome::GivenUp)) | Err(_)) {
            // It may have ended just now.
            let _ = rustix::process::kill_process(child, Signal::KILL);
        }
        // An application that ignores SIGCHLD leaves nothing to wait for.
        let _ = rustix::process::waitpid(Some(child), WaitOptions::empty());
        outcome
    };
    let supervise = || {
        let outcome = (0..ATTEMPTS).find_map(|_| attempt().transpose());
        outcome.unwrap_or_else(|| Err(io::Error::other("it got stuck every time")))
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
    // An abort gets past the mask, and is how running out of memory ends.
    // SAFETY: this installs no handler.
    unsafe { libc::signal(libc::SIGABRT, libc::SIG_DFL) };
    close_all_but(kept);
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

#[cfg(target_os = "linux")]
fn close_all_but(kept: RawFd) {
    // SAFETY: nothing that owns these descriptors runs in the child.
    let close_range =
        |first: RawFd, last: RawFd| unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) };
    if (kept == 0 || close_range(0, kept - 1) == 0) && close_range(kept + 1, RawFd::MAX) == 0 {
        return;
    }
    // Linux before 5.9 lacks that call, and some containers refuse it.
    let listing = std::fs::read_dir("/proc/self/fd").into_iter().flatten();
    let open: Vec<RawFd> = (listing.flatten())
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor != kept) {
        // SAFETY: as above.
        unsafe { libc::close(descriptor) };
    }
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

/// None if the child is stuck.
fn receive(
    answers: &mut UnixStream,
    child: Pid,
    gives_up: &dyn Fn() -> bool,
) -> io::Result<Option<Outcome>> {
    let (mut received, mut used, mut idle_polls) = (Vec::new(), None, 0);
    while !gives_up() {
        match answers.take(READ_BYTES).read_to_end(&mut received) {
            Ok(0) => return Ok(Some(parse(received))),
            Ok(_) => continue,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        let before = mem::replace(&mut used, processor_time(child));
        idle_polls = if used.is_some() && used == before {
            idle_polls + 1
        } else {
            0
        };
        if idle_polls == IDLE_POLLS {
            return Ok(None);
        }
    }
    Ok(Some(Outcome::GivenUp))
}

fn processor_time(process: Pid) -> Option<Duration> {
    // SAFETY: zeros are a valid time, and each call only fills in its last argument.
    unsafe {
        let (mut clock, mut time) = (0, mem::zeroed::<libc::timespec>());
        let is_known = libc::clock_getcpuclockid(process.as_raw_pid(), &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0;
        is_known.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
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

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn a_child_that_finds_a_lock_taken_is_replaced() {
        let (lock, has_forked) = (Mutex::new(vec![7]), std::sync::Barrier::new(2));
        let once = std::sync::Once::new();
        let held = lock.lock().unwrap();
        let gives_up = || {
            once.call_once(|| _ = has_forked.wait());
            false
        };
        let outcome = thread::scope(|scope| {
            let work = || Ok(lock.lock().unwrap().clone());
            let compiler = scope.spawn(move || isolate(work, 1 << 30, &gives_up));
            has_forked.wait();
            drop(held);
            compiler.join().unwrap()
        });
        assert!(matches!(outcome, Ok(Outcome::Finished(Ok(bytes))) if bytes == [7]));
    }
}
