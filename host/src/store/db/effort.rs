//! A bound on the work of one statement.
//!
//! Each of ours takes a few steps for a row. But a b-tree that lists its pages many times has rows
//! without end, and finding that out beforehand would mean reading the whole file at every start.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rusqlite::Connection;

const STEPS_BETWEEN_CHECKS: u64 = 1 << 16;
const STEPS_PER_BYTE: u64 = 16;
const LEAST_STEPS: u64 = 1 << 25;
/// What a row that this connection wrote counts as, since it may be in no file.
const ROW_BYTES: u64 = 64;

#[derive(Default)]
pub(super) struct Effort {
    /// Of SQLite's virtual machine, since the last statement began.
    steps: AtomicU64,
    /// The size of a database that is not all in its files, and the rows written to it since.
    bytes: AtomicU64,
    rows: AtomicU64,
    is_unbounded: AtomicBool,
}

impl Effort {
    pub fn bound(connection: &mut Connection, file: Option<&Path>) -> rusqlite::Result<Arc<Self>> {
        let files = file.map(|file| ["", "-wal"].map(|suffix| crate::store::beside(file, suffix)));
        let effort = Arc::<Self>::default();
        let watched = effort.clone();
        let is_spent = move || {
            let steps = watched.steps.fetch_add(STEPS_BETWEEN_CHECKS, Relaxed);
            let sizes = files.iter().flatten().flat_map(|file| file.metadata());
            let held = watched.bytes.load(Relaxed) + watched.rows.load(Relaxed) * ROW_BYTES;
            steps > LEAST_STEPS
                && !watched.is_unbounded.load(Relaxed)
                && steps / STEPS_PER_BYTE > held + sizes.map(|file| file.len()).sum::<u64>()
        };
        connection.progress_handler(STEPS_BETWEEN_CHECKS as _, Some(is_spent))?;
        Ok(effort)
    }

    pub fn allow_for(&self, bytes: u64) {
        self.bytes.store(bytes, Relaxed);
    }

    pub fn restart(&self, connection: &Connection) {
        self.rows.store(connection.total_changes(), Relaxed);
        self.steps.store(0, Relaxed);
    }

    pub fn unbind(&self) {
        self.is_unbounded.store(true, Relaxed);
    }

    /// Returns whether it was unbound.
    pub fn rebind(&self) -> bool {
        self.is_unbounded.swap(false, Relaxed)
    }
}
