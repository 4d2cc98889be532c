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
/// Also covers the pages of a transaction that are only in memory.
const LEAST_STEPS: u64 = 1 << 25;

#[derive(Default)]
pub(super) struct Effort {
    /// Of SQLite's virtual machine, since the last statement began.
    steps: AtomicU64,
    is_unbounded: AtomicBool,
}

impl Effort {
    pub fn bound(connection: &mut Connection, path: &Path) -> rusqlite::Result<Arc<Self>> {
        let files = ["", "-wal"].map(|suffix| crate::store::beside(path, suffix));
        let effort = Arc::<Self>::default();
        let watched = effort.clone();
        let is_spent = move || {
            let steps = watched.steps.fetch_add(STEPS_BETWEEN_CHECKS, Relaxed);
            let sizes = files.iter().flat_map(|file| file.metadata());
            steps > LEAST_STEPS
                && !watched.is_unbounded.load(Relaxed)
                && steps / STEPS_PER_BYTE > sizes.map(|file| file.len()).sum::<u64>()
        };
        connection.progress_handler(STEPS_BETWEEN_CHECKS as _, Some(is_spent))?;
        Ok(effort)
    }

    pub fn restart(&self) {
        self.steps.store(0, Relaxed);
    }

    pub fn unbind(&self) {
        self.is_unbounded.store(true, Relaxed);
    }
}
