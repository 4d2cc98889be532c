//! Transactions, and the way of their pages from the log to the main file.

use std::time::Duration;

use super::{Db, OTHER_PROGRAM_WAIT, failure};
use crate::error::Result;

const READER_WAIT: Duration = Duration::from_millis(250);
/// A longer log takes long enough to delete that a reader would notice.
const LONG_LOG_BYTES: u64 = 16 << 20;

/// Whether a commit must survive the loss of power, or only the death of the process.
#[derive(Clone, Copy)]
pub(in crate::store) enum Durability {
    Process,
    Power,
}

impl Db {
    /// Runs `work` in one transaction, which an error rolls back.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction_with(Durability::Power, work)
    }

    pub(in crate::store) fn transaction_with<T>(
        &self,
        durability: Durability,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let starts_log = self.starts_log.take();
        self.batch(match durability {
            _ if self.is_resident() => "BEGIN IMMEDIATE",
            // SQLite would sync the log's header, lest older frames pass for new. There are none.
            Durability::Process if starts_log => "PRAGMA synchronous = OFF; BEGIN IMMEDIATE",
            Durability::Process => "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
            Durability::Power => "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
        })?;
        let outcome = work();
        let outcome = (self.connection.settle().and(outcome))
            .and_then(|value| self.batch("COMMIT").map(|()| value));
        if outcome.is_err() && !self.connection.is_autocommit() {
            self.batch("ROLLBACK")?;
        }
        if starts_log {
            self.batch("PRAGMA synchronous = FULL")?;
        }
        outcome
    }

    /// Moves the write-ahead log into the main file. Returns whether all of it went.
    pub(in crate::store) fn checkpoint(&self) -> Result<bool> {
        self.connection.busy_timeout(READER_WAIT).map_err(failure)?;
        let frames = self.row("PRAGMA wal_checkpoint(FULL)", [], |row| {
            Ok((row.get::<_, i64>(1)?, row.get::<_, i64>(2)?))
        })?;
        let moved = frames.filter(|&(logged, moved)| logged == moved && moved >= 0);
        if let Some((frames, _)) = moved
            && frames.unsigned_abs() * self.page_size()? > LONG_LOG_BYTES
        {
            // Closing would free its space too, but with readers locked out.
            self.empty_log()?;
        }
        Ok(moved.is_some())
    }

    /// Truncates a log that has been checkpointed. Returns false if a reader is in the way.
    pub(in crate::store) fn empty_log(&self) -> Result<bool> {
        let wait = |time| self.connection.busy_timeout(time).map_err(failure);
        wait(Duration::ZERO)?;
        let is_busy = self.value("PRAGMA wal_checkpoint(TRUNCATE)", [])?;
        wait(OTHER_PROGRAM_WAIT).map(|()| is_busy == Some(false))
    }

    /// A number that changes when another connection commits.
    pub(in crate::store) fn outside_commits(&self) -> Result<i64> {
        Ok(self.value("PRAGMA data_version", [])?.unwrap_or_default())
    }
}
