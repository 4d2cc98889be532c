//! Tells cheaply whether anything but tapebox has written to a store.
//!
//! A writer's last act is to give the files a modification time whose last digits are a hash of
//! the others. Any later write loses that property, and so does a copy or a filesystem with coarse
//! times, which only costs the next writer a comparison of the whole store with its journal.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, utimensat};

use super::{Time, beside};

/// The nanoseconds that the hash takes up.
const TICK: u64 = 10_000_000;

/// Whether the store is as the last writer of tapebox left it.
pub(super) fn is_intact(store: &Path) -> bool {
    let is_stamped = |file: &Metadata| {
        let modified = Time::new(file.mtime(), file.mtime_nsec());
        modified == stamp(modified.as_nanos() / TICK, file)
    };
    let log = fs::metadata(beside(store, "-wal"));
    fs::metadata(store).is_ok_and(|file| is_stamped(&file))
        && log.iter().all(|log| log.len() == 0 || is_stamped(log))
}

/// The log outlives the writer if a reader has the store open, so it is stamped too.
pub(super) fn apply(store: &Path) {
    // The tick before, so that the time is not in the future.
    let tick = (Time::now().as_nanos() / TICK).saturating_sub(1);
    for path in [store.to_owned(), beside(store, "-wal")] {
        if let Ok(file) = fs::metadata(&path) {
            set_modified(&path, stamp(tick, &file));
        }
    }
}

pub(super) fn remove(store: &Path) {
    set_modified(store, Time::now());
}

fn stamp(tick: u64, file: &Metadata) -> Time {
    let hash = blake3::hash([tick, file.len()].map(u64::to_le_bytes).as_flattened());
    let digits = u64::from_le_bytes(hash.as_bytes().as_chunks().0[0]) % TICK;
    Time::from_nanos((tick * TICK).saturating_add(digits))
}

/// By path, since closing a descriptor of the file would release SQLite's locks.
fn set_modified(path: &Path, Time(seconds, nanos): Time) {
    let times = Timestamps {
        last_access: Timespec {
            tv_sec: 0,
            tv_nsec: UTIME_OMIT,
        },
        last_modification: Timespec {
            tv_sec: seconds,
            tv_nsec: nanos.into(),
        },
    };
    // Only the file's owner may, and a store without a stamp is merely slower.
    let _ = utimensat(CWD, path, &times, AtFlags::empty());
}
