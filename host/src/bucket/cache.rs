//! The local copies of stores, of which those that were used longest ago are dropped.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use super::follow::Local;
use super::pace::Pace;
use crate::error::{OnHost, Result};
use crate::file_id::file_id;
use crate::store::replica::Replica;

const PREFIX: &str = "tapebox-replicas-";
const MOST_STORES: usize = 4096;

/// All that this worker has of one store.
pub(super) struct Slot {
    pub name: String,
    /// Held for a whole write, so that a worker never races against itself.
    pub turn: tokio::sync::Mutex<Pace>,
    /// Shared by reads and a draft, and exclusive for a patch.
    pub local: tokio::sync::RwLock<Local>,
    /// The size of the copy, for those who cannot wait for the lock.
    pub bytes: AtomicU64,
    last_use: AtomicU64,
}

pub(super) struct Cache {
    parent: PathBuf,
    capacity: u64,
    slots: Mutex<HashMap<String, Arc<Slot>>>,
    directory: Mutex<Directory>,
    /// Orders uses, and names files.
    counter: AtomicU64,
}

impl Cache {
    pub fn new(parent: &Path, capacity: u64) -> Result<Self> {
        let parent = std::path::absolute(parent).on_host(parent)?;
        remove_abandoned(&parent);
        Ok(Self {
            directory: Mutex::new(Directory::new(&parent)?),
            parent,
            capacity,
            slots: Mutex::default(),
            counter: AtomicU64::new(0),
        })
    }

    /// Runs `work` on a store's slot, which is kept for as long as anyone holds it.
    pub fn with_slot<T>(&self, name: &str, work: impl FnOnce(&Arc<Slot>) -> T) -> T {
        let mut slots = crate::lock(&self.slots);
        let slot = Arc::clone(slots.entry(name.into()).or_insert_with(|| {
            Arc::new(Slot {
                name: name.into(),
                turn: Default::default(),
                local: Default::default(),
                bytes: AtomicU64::new(0),
                last_use: AtomicU64::new(0),
            })
        }));
        drop(slots);
        let value = work(&slot);
        slot.last_use.store(self.next(), Relaxed);
        drop(slot);
        // Their files are removed here, outside the lock.
        drop(self.evict());
        value
    }

    pub fn new_replica(&self) -> Result<Arc<Replica>> {
        let mut directory = crate::lock(&self.directory);
        if !directory.is_in_place() {
            *directory = Directory::new(&self.parent)?;
        }
        let name = format!("{}.db", self.next());
        Replica::create(directory.path.path().join(name)).map(Arc::new)
    }

    fn evict(&self) -> Vec<Arc<Slot>> {
        let mut slots = crate::lock(&self.slots);
        let is_idle = |slot: &Arc<Slot>| Arc::strong_count(slot) == 1;
        slots.retain(|_, slot| !is_idle(slot) || slot.bytes.load(Relaxed) > 0);
        let mut total: u64 = slots.values().map(|slot| slot.bytes.load(Relaxed)).sum();
        let mut evicted = Vec::new();
        while total > self.capacity || slots.len() > MOST_STORES {
            let last_use = |slot: &Arc<Slot>| slot.last_use.load(Relaxed);
            let newest = slots.values().map(last_use).max();
            let oldest = (slots.values())
                .filter(|slot| is_idle(slot) && Some(last_use(slot)) != newest)
                .min_by_key(|slot| last_use(slot));
            let Some(oldest) = oldest.cloned() else { break };
            total = total.saturating_sub(oldest.bytes.load(Relaxed));
            evicted.extend(slots.remove(&oldest.name));
        }
        evicted
    }

    fn next(&self) -> u64 {
        self.counter.fetch_add(1, Relaxed)
    }
}

/// A private directory, which is locked for as long as its worker lives.
struct Directory {
    path: TempDir,
    lock: File,
}

impl Directory {
    fn new(parent: &Path) -> Result<Self> {
        fs::create_dir_all(parent).on_host(parent)?;
        let mut builder = tempfile::Builder::new();
        (builder.prefix(PREFIX)).permissions(fs::Permissions::from_mode(0o700));
        let path = builder.tempdir_in(parent).on_host(parent)?;
        let lock = File::open(&path).on_host(&path)?;
        lock.lock().on_host(&path)?;
        Ok(Self { path, lock })
    }

    fn is_in_place(&self) -> bool {
        let held = self.lock.metadata().map(|held| file_id(&held)).ok();
        (self.path.path().symlink_metadata()).is_ok_and(|found| Some(file_id(&found)) == held)
    }
}

/// Removes what this user's killed workers left. An empty directory may be about to be locked.
fn remove_abandoned(parent: &Path) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let (path, mut options) = (entry.path(), File::options());
        (options.read(true)).custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW);
        if (entry.file_name().as_encoded_bytes()).starts_with(PREFIX.as_bytes())
            && let Ok(directory) = options.open(&path)
            && (directory.metadata()).is_ok_and(|found| found.uid() == user)
            && fs::read_dir(&path).is_ok_and(|mut entries| entries.next().is_some())
            && directory.try_lock().is_ok()
        {
            // Another worker may be removing it too.
            let _ = fs::remove_dir_all(&path);
        }
    }
}
