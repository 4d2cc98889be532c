//! The writer lock and its queue: byte-range locks on an empty file beside the store, which exists
//! only while someone holds or awaits the lock.
//!
//! Byte 0 is the lock. A waiter holds the byte whose offset is its time of arrival, and goes when no
//! earlier byte is held, so the kernel keeps the queue and drops whoever dies.
//!
//! The store's own file cannot carry the lock, because closing any descriptor of it would release
//! SQLite's POSIX locks.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use libc::{F_OFD_GETLK, F_OFD_SETLK, F_RDLCK, F_UNLCK, F_WRLCK, c_int};

use crate::error::{Error, OnHost, Result};

pub(super) const SUFFIX: &str = "-lock";
const RETRY_PAUSE: Duration = Duration::from_millis(2);
/// A waiter that leaves the lock free for this long is passed, since it may be suspended.
const MISSED_TURN: Duration = Duration::from_secs(1);

const LOCK: Range<i64> = 0..1;
const EVERYTHING: Range<i64> = 0..i64::MAX;

pub(super) struct WriterLock {
    path: PathBuf,
    file: File,
}

impl WriterLock {
    pub fn acquire(store: &Path, wait: Duration, gives_up: &dyn Fn() -> bool) -> Result<Self> {
        let path = super::beside(store, SUFFIX);
        let (started, place) = (Instant::now(), place_in_queue());
        loop {
            let lock = Self::open(&path).on_host(&path)?;
            let is_late = || started.elapsed() >= wait || gives_up();
            if !lock.await_turn(place, is_late).on_host(&path)? {
                let path = store.to_owned();
                return Err(Error::Busy { path, waited: wait });
            }
            // The last to leave may have removed the file between our opening it and queueing.
            if lock.is_in_place().on_host(&path)? {
                return Ok(lock);
            }
        }
    }

    pub fn is_held(store: &Path) -> bool {
        let mut options = File::options();
        (options.read(true).custom_flags(libc::O_NONBLOCK))
            .open(super::beside(store, SUFFIX))
            .is_ok_and(|file| is_taken(&file, LOCK).unwrap_or(false))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).append(true).create(true);
        let file = options.custom_flags(libc::O_NOFOLLOW).open(path)?;
        let path = path.to_owned();
        Ok(Self { path, file })
    }

    /// Returns whether it got the lock.
    fn await_turn(&self, place: i64, is_late: impl Fn() -> bool) -> io::Result<bool> {
        let (file, mut last_seen_held) = (&self.file, Instant::now());
        loop {
            let is_queued = set(file, F_RDLCK as _, place..place + 1)?;
            if !is_queued || is_taken(file, LOCK)? {
                last_seen_held = Instant::now();
            } else if (!is_taken(file, LOCK.end..place)? || last_seen_held.elapsed() > MISSED_TURN)
                && set(file, F_WRLCK as _, LOCK)?
            {
                return Ok(true);
            }
            if is_late() {
                return Ok(false);
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }

    fn is_in_place(&self) -> io::Result<bool> {
        Ok(self.file.metadata()?.nlink() > 0)
    }

    /// Of several that leave together, the last to unlock finds the whole file free.
    fn leave(&self) -> io::Result<()> {
        set(&self.file, F_UNLCK as _, EVERYTHING)?;
        if set(&self.file, F_WRLCK as _, EVERYTHING)? && self.is_in_place()? {
            fs::remove_file(&self.path)?;
        }
        Ok(())
    }
}

impl Drop for WriterLock {
    fn drop(&mut self) {
        // A file left behind is unlocked, so the next writer takes it over.
        let _ = self.leave();
    }
}

/// A clock that is set back can only disturb the order, since byte 0 alone excludes.
fn place_in_queue() -> i64 {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    LOCK.end + 1 + since_1970.as_micros() as i64
}

/// Returns false if another's lock is in the way.
fn set(file: &File, kind: c_int, bytes: Range<i64>) -> io::Result<bool> {
    match control(file, F_OFD_SETLK, kind, bytes) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

fn is_taken(file: &File, bytes: Range<i64>) -> io::Result<bool> {
    Ok(control(file, F_OFD_GETLK, F_WRLCK as _, bytes)? != F_UNLCK as c_int)
}

/// These locks belong to the open file and not to the process, so threads queue too. Returns the
/// kind of lock that the kernel reports.
fn control(file: &File, command: c_int, kind: c_int, bytes: Range<i64>) -> io::Result<c_int> {
    // SAFETY: zeros are a valid `flock`, which counts from the start of the file.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_start, lock.l_len) = (kind as _, bytes.start, bytes.end - bytes.start);
    // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock.l_type.into()),
    }
}
