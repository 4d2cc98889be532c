//! A store whose connection stays open, and is lent to one operation at a time.
//!
//! Nothing else uses its database, so it needs no lock file, stamp or checkpoint.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::{Db, Supplier, schema};
use crate::error::{Error, Result};

/// SQLite's name for a database that is in no file.
const MEMORY: &str = ":memory:";
/// How often a waiter is asked whether it gives up.
const POLL: Duration = Duration::from_millis(20);

pub(crate) struct Resident {
    name: PathBuf,
    desk: Mutex<Desk>,
    changed: Condvar,
    pub(super) is_read_only: bool,
    /// Whether the journal explains all of the store.
    is_explained: AtomicBool,
}

struct Desk {
    /// None while it is lent, and once it has been taken.
    db: Option<Db>,
    /// The first has the connection, or is about to take it.
    queue: VecDeque<ThreadId>,
}

impl Resident {
    /// Checks the store and adds the tables that it lacks. `name` is for messages. From here on the
    /// store keeps only the hashes of bundled tools, and `tools` supplies their wasm.
    pub fn new(db: Db, name: impl Into<PathBuf>, tools: Arc<Supplier>) -> Result<Arc<Self>> {
        let name = name.into();
        schema::prepare_for_writing(&db, &name)?;
        Self::holding(db, name, tools, false)
    }

    /// Like [`new`](Self::new), for a store that has been checked and must not be written to.
    #[cfg_attr(not(feature = "s3"), allow(dead_code))]
    pub fn for_reading(
        db: Db,
        name: impl Into<PathBuf>,
        tools: Arc<Supplier>,
    ) -> Result<Arc<Self>> {
        Self::holding(db, name.into(), tools, true)
    }

    /// A new store in memory.
    pub fn blank(tools: Arc<Supplier>) -> Result<Arc<Self>> {
        Self::holding(Db::blank_store()?, MEMORY.into(), tools, false)
    }

    /// A copy in memory of the store whose file has these bytes.
    pub fn from_bytes(bytes: &[u8], tools: Arc<Supplier>) -> Result<Arc<Self>> {
        Self::new(Db::from_bytes(bytes, MEMORY.as_ref())?, MEMORY, tools)
    }

    fn holding(
        mut db: Db,
        name: PathBuf,
        tools: Arc<Supplier>,
        is_read_only: bool,
    ) -> Result<Arc<Self>> {
        db.become_resident(tools)?;
        Ok(Arc::new(Self {
            name,
            desk: Mutex::new(Desk {
                db: Some(db),
                queue: VecDeque::new(),
            }),
            changed: Condvar::new(),
            is_read_only,
            is_explained: AtomicBool::new(false),
        }))
    }

    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Spares the next run a comparison of the whole store with its journal.
    pub fn assume_explained(&self) {
        self.is_explained.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_explained(&self) -> bool {
        self.is_explained.load(Ordering::Relaxed)
    }

    /// Waits up to `wait` for those who asked before.
    pub fn lend(self: &Arc<Self>, wait: Duration) -> Result<Loan> {
        self.lend_unless(wait, &|| false)
    }

    pub(super) fn lend_unless(
        self: &Arc<Self>,
        wait: Duration,
        gives_up: &dyn Fn() -> bool,
    ) -> Result<Loan> {
        let (mut desk, me) = (self.desk(), thread::current().id());
        if desk.queue.contains(&me) {
            return Err(Error::invalid(format!(
                "{} serves one operation at a time, so it cannot be used from a callback of another",
                self.name.display()
            )));
        }
        desk.queue.push_back(me);
        let started = Instant::now();
        while desk.queue.front() != Some(&me) {
            let left = wait.saturating_sub(started.elapsed());
            if left.is_zero() || gives_up() {
                desk.queue.retain(|thread| *thread != me);
                let path = self.name.clone();
                return Err(Error::Busy { path, waited: wait });
            }
            let waited = self.changed.wait_timeout(desk, left.min(POLL));
            (desk, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
        let loan = Loan {
            db: desk.db.take(),
            owner: Some(self.clone()),
        };
        drop(desk);
        match loan.db {
            Some(_) => Ok(loan),
            None => Err(Error::invalid(format!(
                "{} has been closed",
                self.name.display()
            ))),
        }
    }

    /// Takes the connection for good, after the operations that have it or wait for it.
    #[cfg_attr(not(feature = "s3"), allow(dead_code))]
    pub fn take(self: &Arc<Self>) -> Option<Db> {
        self.lend(Duration::MAX).ok()?.take()
    }

    fn take_back(&self, mut db: Option<Db>) {
        // If even a rollback fails, the next operation meets the same fault and reports it.
        let _ = db.as_mut().map(Db::reset);
        let mut desk = self.desk();
        desk.db = db;
        desk.queue.pop_front();
        if !desk.queue.is_empty() {
            self.changed.notify_all();
        }
    }

    fn desk(&self) -> MutexGuard<'_, Desk> {
        crate::lock(&self.desk)
    }
}

/// A connection for one operation. Dropping it, in a panic too, gives it back or closes it.
pub(crate) struct Loan {
    /// None only just before it is dropped.
    db: Option<Db>,
    owner: Option<Arc<Resident>>,
}

impl Loan {
    /// Of a connection that was opened for this operation.
    pub(super) fn unowned(db: Db) -> Self {
        Self {
            db: Some(db),
            owner: None,
        }
    }

    /// The loan must not be used afterwards.
    pub(super) fn take(&mut self) -> Option<Db> {
        self.db.take()
    }

    pub(super) fn owner(&self) -> Option<&Resident> {
        self.owner.as_deref()
    }
}

impl Deref for Loan {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.db.as_ref().expect("a loan has its connection")
    }
}

impl DerefMut for Loan {
    fn deref_mut(&mut self) -> &mut Db {
        self.db.as_mut().expect("a loan has its connection")
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(owner) = &self.owner {
            owner.take_back(self.db.take());
        }
    }
}
