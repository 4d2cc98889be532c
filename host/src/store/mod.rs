//! The SQLite file: AgentFS's tables as its SDKs write them, and the `tape_*` tables beside them.
//!
//! This layer knows rows, not rules: it resolves no paths and has no errnos. Every change to
//! files, keys or tools goes through a [`Journal`].

mod ahead;
mod audit;
mod block;
mod call_reader;
mod call_writer;
mod calls;
mod content;
mod db;
pub(crate) mod effects;
pub(crate) mod history;
mod inode;
mod inspect;
mod item;
mod journal;
mod keys;
mod listing;
mod lock;
mod names;
pub(crate) mod overlay;
mod payloads;
mod pool;
mod query;
#[cfg(feature = "s3")]
pub(crate) mod replica;
pub(crate) mod requests;
mod resident;
mod runs;
mod schema;
mod sizes;
mod stamp;
mod tools;
mod tree;
pub(crate) mod upkeep;

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::block::{Block, Data, length_through};
pub(crate) use self::call_writer::CallWriter;
pub(crate) use self::calls::Row;
pub(crate) use self::db::{Db, Pages};
pub(crate) use self::inode::{Ino, Inode, Kind, ROOT, Time};
pub(crate) use self::journal::Journal;
pub(crate) use self::listing::Entry;
use self::lock::WriterLock;
pub(crate) use self::payloads::{Hash, PayloadId, Supplier};
pub use self::pool::Pool;
pub use self::query::SqlValue;
pub(crate) use self::resident::{Loan, Resident};
pub(crate) use self::runs::{Header, Run, Seal};
pub use self::runs::{Selection, State};
pub(crate) use self::tree::{Tree, is_within};
use crate::error::{Error, OnHost, Result};

/// A store, for one operation. A file is open no longer than that, because an open connection locks
/// the AgentFS SDKs out.
pub(crate) struct Store {
    // Declared before the lock, so that it closes first.
    pub db: Loan,
    path: PathBuf,
    lock: Option<WriterLock>,
    created: bool,
    /// SQLite's count of other connections' commits, at a time when the journal explained all of
    /// the store.
    explained_at: Cell<Option<i64>>,
    /// Where the connection may be kept, and that count from before the store was inspected.
    pooled: Option<(Pool, i64)>,
}

impl Store {
    /// Opens an existing store at one consistent moment, for reading.
    pub fn read(path: &Path) -> Result<Self> {
        if !path.try_exists().on_host(path)? {
            let path = path.to_owned();
            return Err(Error::NoStore { path });
        }
        let real_path = real_path(path)?;
        let db = Db::open_for_reading(&real_path)?;
        schema::prepare_for_reading(&db, path)?;
        Ok(Self {
            db: Loan::unowned(db),
            path: real_path,
            lock: None,
            created: false,
            explained_at: Cell::new(None),
            pooled: None,
        })
    }

    /// Takes the writer lock, waiting up to `wait`, and opens or creates the store.
    pub fn write(path: &Path, wait: Duration) -> Result<Self> {
        Self::write_unless(path, wait, None, &|| false)
    }

    /// The wait ends early if it `gives_up`.
    pub fn write_unless(
        path: &Path,
        wait: Duration,
        pool: Option<&Pool>,
        gives_up: &dyn Fn() -> bool,
    ) -> Result<Self> {
        let real_path = real_path(path)?;
        let lock = WriterLock::acquire(&real_path, wait, gives_up)?;
        let created = !real_path.exists();
        let kept = pool.and_then(|pool| pool.take(&real_path));
        let is_inspected = kept.is_some();
        let (db, commits) = match kept {
            Some((db, commits)) => (db, Some(commits)),
            None => {
                // A pool is for many short runs, each of which would write large pages for little.
                let pages = pool.map_or(Pages::Large, |_| Pages::Small);
                let db = Db::open_for_writing(&real_path, pages)?;
                // If this fails, the inspection says why.
                let commits = pool.and_then(|_| db.outside_commits().ok());
                (db, commits)
            }
        };
        // Before the tables are looked at, since adding one is a write.
        let is_intact = stamp::is_intact(&real_path);
        if !is_inspected {
            schema::prepare_for_writing(&db, path)?;
        }
        let explained_at = is_intact.then(|| db.outside_commits()).transpose()?;
        Ok(Self {
            db: Loan::unowned(db),
            path: real_path,
            lock: Some(lock),
            created,
            explained_at: Cell::new(explained_at),
            pooled: pool.cloned().zip(commits),
        })
    }

    /// Borrows a resident store, waiting up to `wait`. Whatever is written to it is discarded.
    pub fn read_resident(resident: &Arc<Resident>, wait: Duration) -> Result<Self> {
        let store = Self::borrow(resident, wait, &|| false)?;
        store.db.execute("BEGIN", [])?;
        Ok(store)
    }

    /// Borrows a resident store, waiting up to `wait` or until it `gives_up`.
    pub fn write_resident(
        resident: &Arc<Resident>,
        wait: Duration,
        gives_up: &dyn Fn() -> bool,
    ) -> Result<Self> {
        if resident.is_read_only {
            let name = resident.name().display();
            return Err(Error::invalid(format!("{name} is open for reading only")));
        }
        Self::borrow(resident, wait, gives_up)
    }

    fn borrow(
        resident: &Arc<Resident>,
        wait: Duration,
        gives_up: &dyn Fn() -> bool,
    ) -> Result<Self> {
        Ok(Self {
            db: resident.lend_unless(wait, gives_up)?,
            path: resident.name().to_owned(),
            lock: None,
            created: false,
            explained_at: Cell::new(resident.is_explained().then_some(0)),
            pooled: None,
        })
    }

    /// Brings the journal up to date with outside writers, in the transaction of a starting run.
    pub fn catch_up(&self, run: u64) -> Result<()> {
        let commits = Some(match self.db.owner() {
            Some(_) => 0,
            None => self.db.outside_commits()?,
        });
        if self.explained_at.replace(commits) != commits {
            self.db.note_outside_changes(run)?;
        }
        Ok(())
    }

    /// Whether some process is writing to the store now.
    pub fn has_writer(&self) -> bool {
        self.db.owner().is_none() && WriterLock::is_held(&self.path)
    }

    /// The store's file and those that may stand beside it while it is open.
    pub fn own_files(&self) -> Vec<PathBuf> {
        self.db.own_files()
    }

    /// Closes the store after a write. Returns whether the one file now holds everything, which
    /// a reader can prevent.
    pub fn close(mut self) -> Result<bool> {
        if let Some(resident) = self.db.owner() {
            if self.explained_at.get().is_some() {
                resident.assume_explained();
            }
            return Ok(true);
        }
        let is_whole = self.db.checkpoint()?;
        // A log that stayed would be applied to whatever file took the store's place.
        let pooled = self.pooled.take().filter(|(pool, _)| {
            is_whole
                && pool.wants_more()
                && self.db.empty_log().unwrap_or(false)
                && self.db.shrink_cache().is_ok()
        });
        if let Some(commits) = self.explained_at.get() {
            stamp::apply(&self.path);
            // Asked afterwards, so that no commit slips in between.
            if self.db.outside_commits().ok() != Some(commits) {
                stamp::remove(&self.path);
            }
        }
        if let Some((pool, commits)) = pooled
            && let Some(db) = self.db.take()
        {
            pool.keep(self.path, db, commits);
        }
        Ok(is_whole)
    }

    /// Closes the store after a refused operation, and removes it if it was made for that.
    pub fn abandon(self) {
        drop(self.db);
        if self.created {
            // The refusal is the error to report, and an empty store left behind does no harm.
            let _ = fs::remove_file(&self.path);
        }
        drop(self.lock);
    }
}

/// Resolves links, so that every name of a store leads to the same lock.
fn real_path(path: &Path) -> Result<PathBuf> {
    if path.is_dir() {
        return Err(inspect::not_a_store(path, "it is a directory"));
    }
    match (fs::canonicalize(path), fs::read_link(path)) {
        (Ok(real), _) => Ok(real),
        // A link to a store that is yet to be made. A loop of links gives another error.
        (Err(error), Ok(target)) if error.kind() == std::io::ErrorKind::NotFound => {
            real_path(&path.with_file_name(target))
        }
        _ => std::path::absolute(path).on_host(path),
    }
}

pub(crate) fn beside(store: &Path, suffix: &str) -> PathBuf {
    let mut name = store.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
