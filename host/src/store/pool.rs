//! Writers' connections that are kept for the next writer.

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use foldhash::HashMap;
use rustix::process::{Resource, getrlimit};

use super::{Db, beside};
use crate::lock;

const IDLE_TIME: Duration = Duration::from_secs(3);
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);
/// With fewer writes than this within the idle time, the saving is not worth holding a store.
const BUSY_WRITES: usize = 64;
const MOST_CONNECTIONS: u64 = 256;
/// Each takes three, and most are left for other uses.
const DESCRIPTORS_PER_CONNECTION: u64 = 8;

/// Keeps stores' files open between writes while the process is busy, which saves a third of the
/// cost of a short run: see [`Sandbox::pool`](crate::Sandbox::pool).
///
/// Each write is as durable as without it, and leaves the one file complete. But a store stays open
/// for three seconds after its last write, or until the last clone of the pool is dropped, and that
/// locks an AgentFS SDK out. Other tapebox processes and SQLite's own programs are not held up.
#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<Shelf>>);

#[derive(Default)]
struct Shelf {
    idle: HashMap<PathBuf, Idle>,
    /// When the latest writes ended.
    writes: VecDeque<Instant>,
    has_sweeper: bool,
}

struct Idle {
    db: Db,
    /// SQLite's count of other connections' commits, from before the store was inspected.
    commits: i64,
    files: Files,
    since: Instant,
}

/// The identity, size and time of change of a store's file and of its log.
type Files = [Option<(u64, u64, u64, i64, i64)>; 2];

impl Pool {
    /// The connection to this store with its count of commits, unless anything else has touched the
    /// store since. The caller holds the writer lock.
    pub(super) fn take(&self, path: &Path) -> Option<(Db, i64)> {
        let idle = lock(&self.0).idle.remove(path)?;
        let is_current =
            idle.files == files(path) && idle.db.outside_commits().ok() == Some(idle.commits);
        is_current.then_some((idle.db, idle.commits))
    }

    /// Counts a write, and returns whether its connection is worth keeping.
    pub(super) fn wants_more(&self) -> bool {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let room = MOST_CONNECTIONS.min(descriptors / DESCRIPTORS_PER_CONNECTION);
        let mut shelf = lock(&self.0);
        shelf.writes.push_front(Instant::now());
        shelf.writes.truncate(BUSY_WRITES);
        let oldest = shelf.writes.get(BUSY_WRITES - 1);
        oldest.is_some_and(|write| write.elapsed() < IDLE_TIME) && (shelf.idle.len() as u64) < room
    }

    /// The caller still holds the writer lock.
    pub(super) fn keep(&self, path: PathBuf, db: Db, commits: i64) {
        let idle = Idle {
            db,
            commits,
            files: files(&path),
            since: Instant::now(),
        };
        let mut shelf = lock(&self.0);
        if !shelf.has_sweeper {
            let shared = Arc::downgrade(&self.0);
            shelf.has_sweeper = thread::Builder::new().spawn(move || sweep(&shared)).is_ok();
        }
        if shelf.has_sweeper {
            shelf.idle.insert(path, idle);
        }
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Pool").finish_non_exhaustive()
    }
}

/// Closes connections as they grow old, until none is left.
fn sweep(shared: &Weak<Mutex<Shelf>>) {
    loop {
        thread::sleep(SWEEP_INTERVAL);
        let Some(shared) = shared.upgrade() else {
            return;
        };
        let mut shelf = lock(&shared);
        let is_old = |_: &PathBuf, idle: &mut Idle| idle.since.elapsed() >= IDLE_TIME;
        // They close once the lock is released, so that no writer waits for that.
        let _old: Vec<_> = shelf.idle.extract_if(is_old).collect();
        let is_done = shelf.idle.is_empty();
        shelf.has_sweeper = !is_done;
        drop(shelf);
        if is_done {
            return;
        }
    }
}

fn files(store: &Path) -> Files {
    ["", "-wal"].map(|suffix| {
        let file = fs::metadata(beside(store, suffix)).ok()?;
        Some((
            file.dev(),
            file.ino(),
            file.len(),
            file.ctime(),
            file.ctime_nsec(),
        ))
    })
}
