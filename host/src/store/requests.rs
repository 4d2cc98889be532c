//! `tape_requests`: the idempotency keys of runs.

use rusqlite::params;

use super::{Db, Hash, Journal};
use crate::error::Result;

pub(super) const TABLE: (&str, &str) = (
    "tape_requests",
    "key TEXT PRIMARY KEY, run INTEGER NOT NULL, command BLOB NOT NULL, stopped_by TEXT, \
     reason TEXT",
);

/// The run that has a key.
pub(crate) struct Claim {
    pub run: u64,
    /// The fingerprint of its command.
    pub command: Hash,
    /// The name of the limit that it reached.
    pub stopped_by: Option<String>,
    pub reason: Option<String>,
}

impl Db {
    pub fn claim_on(&self, key: &str) -> Result<Option<Claim>> {
        let sql = "SELECT run, command, stopped_by, reason FROM tape_requests WHERE key = ?";
        self.row(sql, [key], |row| {
            Ok(Claim {
                run: row.get(0)?,
                command: row.get(1)?,
                stopped_by: row.get(2)?,
                reason: row.get(3)?,
            })
        })
    }
}

impl Journal<'_> {
    pub fn claim_key(self, key: &str, command: &Hash) -> Result<()> {
        let sql = "INSERT INTO tape_requests (key, run, command) VALUES (?, ?, ?)";
        let values = params![key, self.run, command];
        self.db.execute(sql, values).map(drop)
    }

    pub fn explain_claim(self, key: &str, stopped_by: Option<&str>, reason: &str) -> Result<()> {
        let sql = "UPDATE tape_requests SET stopped_by = ?, reason = ? WHERE key = ?";
        let values = params![stopped_by, reason, key];
        self.db.execute(sql, values).map(drop)
    }

    /// Gives the key up, unless the run has changed a file, a key or its session.
    pub fn release_key_if_idle(self, key: &str) -> Result<()> {
        let sql = "DELETE FROM tape_requests WHERE key = ?1
                   AND NOT EXISTS (SELECT 1 FROM tape_journal WHERE run = ?2)
                   AND (SELECT shell_state FROM tape_runs WHERE id = ?2) IS NULL";
        self.db.execute(sql, params![key, self.run]).map(drop)
    }
}
