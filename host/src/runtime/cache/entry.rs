//! One program in the cache: `HASH` is its code followed by a checksum, and `HASH.used` its stamp.
//!
//! Verifying the checksum would take longer than all the rest of a start. So the stamp says which
//! file was last verified, and on which day; any write to that file changes its `ctime`. The
//! stamp's own time is that of the last use.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, Mode, OFlags};
use wasmtime::Engine;

use super::{code, is_private};
use crate::runtime::Compiled;
use crate::store::Hash;

const CODE: &str = "";
const STAMP: &str = ".used";
const LOCK: &str = ".lock";
const DRAFT: &str = ".new";
const SECONDS_PER_DAY: u64 = 86_400;
const RETRY_PAUSE: Duration = Duration::from_millis(10);

pub(super) struct Entry<'a> {
    directory: File,
    hash: &'a Hash,
}

/// The right to write an entry.
pub(super) struct Lock<'a> {
    entry: &'a Entry<'a>,
    _held: File,
}

impl<'a> Entry<'a> {
    pub fn new(directory: File, hash: &'a Hash) -> Self {
        Self { directory, hash }
    }

    /// None for code that is missing or damaged.
    pub fn load(&self, engine: &Engine) -> Option<Compiled> {
        let file = self.open(CODE, OFlags::RDONLY).ok()?;
        let metadata = file.metadata().ok().filter(is_private)?;
        let stamp = stamp(&metadata);
        if !self.has_stamp(&stamp).unwrap_or(false)
            && !code::is_whole(&file, &metadata, self.hash).ok()?
        {
            return None;
        }
        // A cache that cannot be written to is only slower.
        let _ = self.note_use(&stamp);
        // SAFETY: only this user can have written the file, the checksum shows that it is the
        // engine's own output, and it is replaced by renaming, never changed in place.
        unsafe { code::map(engine, &file) }.ok()
    }

    pub fn lock(&self, gives_up: &dyn Fn() -> bool) -> io::Result<Lock<'_>> {
        loop {
            let file = self.open(LOCK, OFlags::WRONLY | OFlags::CREATE)?;
            while let Err(refusal) = file.try_lock() {
                if !matches!(refusal, TryLockError::WouldBlock) || gives_up() {
                    return Err(refusal.into());
                }
                std::thread::sleep(RETRY_PAUSE);
            }
            // Each holder removes the file.
            if file.metadata()?.nlink() > 0 {
                return Ok(Lock {
                    entry: self,
                    _held: file,
                });
            }
        }
    }

    fn has_stamp(&self, stamp: &[u8]) -> io::Result<bool> {
        let mut found = vec![0; stamp.len()];
        self.open(STAMP, OFlags::RDONLY)?.read_exact(&mut found)?;
        Ok(found == stamp)
    }

    /// A stamp that is torn only costs one more verification.
    fn note_use(&self, stamp: &[u8]) -> io::Result<()> {
        (self.open(STAMP, OFlags::WRONLY | OFlags::CREATE)?).write_all_at(stamp, 0)
    }

    fn name(&self, suffix: &str) -> String {
        hex::encode(self.hash) + suffix
    }

    fn open(&self, suffix: &str, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let mode = Mode::RUSR | Mode::WUSR;
        Ok(rustix::fs::openat(&self.directory, self.name(suffix), flags, mode)?.into())
    }

    fn remove(&self, suffix: &str) {
        // Whatever stays goes when the entry is evicted.
        let _ = rustix::fs::unlinkat(&self.directory, self.name(suffix), AtFlags::empty());
    }
}

impl Lock<'_> {
    pub fn save(self, compiled: &Compiled) -> io::Result<()> {
        let code = compiled.serialize();
        let code = code.map_err(|error| io::Error::other(format!("{error:#}")))?;
        let (entry, directory) = (self.entry, &self.entry.directory);
        entry.remove(DRAFT);
        let file = entry.open(DRAFT, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        code::write(&file, entry.hash, &code)?;
        rustix::fs::renameat(directory, entry.name(DRAFT), directory, entry.name(CODE))?;
        entry.note_use(&stamp(&file.metadata()?))
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        self.entry.remove(DRAFT);
        self.entry.remove(LOCK);
    }
}

/// With the day in it, damage that no write caused is found within a day.
fn stamp(file: &Metadata) -> Vec<u8> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let numbers = [
        file.ino(),
        file.len(),
        file.ctime() as u64,
        file.ctime_nsec() as u64,
        now.as_secs() / SECONDS_PER_DAY,
    ];
    numbers.map(u64::to_le_bytes).concat()
}
