//! The writer lock: `flock` on a file beside the store, which exists only while it is held.
//!
//! The store's own file cannot carry the lock, because closing any descriptor of it would release
//! SQLite's POSIX locks.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::OFlags;

use crate::error::{Error, OnHost, Result};

pub(super) const SUFFIX: &str = "-lock";
const RETRY_PAUSE: Duration = Duration::from_millis(2);

pub(super) struct WriterLock {
    path: PathBuf,
    _held: File,
}

impl WriterLock {
    pub fn acquire(store: &Path, wait: Duration) -> Result<Self> {
        let path = super::beside(store, SUFFIX);
        let started = Instant::now();
        loop {
            if let Some(file) = try_acquire(&path).on_host(&path)? {
                return Ok(Self { path, _held: file });
            }
            if started.elapsed() >= wait {
                let path = store.to_owned();
                return Err(Error::Busy { path, waited: wait });
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }

    pub fn is_held(store: &Path) -> bool {
        File::open(super::beside(store, SUFFIX))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

fn try_acquire(path: &Path) -> io::Result<Option<File>> {
    let file = File::options()
        .create(true)
        .append(true)
        .custom_flags(OFlags::NOFOLLOW.bits() as i32)
        .open(path)?;
    match file.try_lock() {
        // The last holder may have removed the file between our opening and locking it.
        Ok(()) => Ok((file.metadata()?.nlink() > 0).then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl Drop for WriterLock {
    fn drop(&mut self) {
        // A file left behind is unlocked, so the next writer takes it over.
        let _ = fs::remove_file(&self.path);
    }
}
