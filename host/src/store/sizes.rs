//! How large things are, which a run's limits ask before anything is loaded or added.

use rusqlite::params;

use super::{Db, Hash, Journal};
use crate::error::Result;

impl Db {
    /// The size that the file would have if the transaction committed now.
    pub fn file_size(&self) -> Result<u64> {
        let pages: u64 = self.value("PRAGMA page_count", [])?.unwrap_or_default();
        Ok(pages * self.page_size()?)
    }

    pub fn page_size(&self) -> Result<u64> {
        Ok(self.value("PRAGMA page_size", [])?.unwrap_or_default())
    }

    /// The size of a payload's bytes, or 0 if there is no such payload.
    pub fn payload_size(&self, hash: &Hash) -> Result<u64> {
        let sql = "SELECT size FROM tape_payloads WHERE hash = ?";
        Ok(self.value(sql, [hash])?.unwrap_or_default())
    }

    /// The keys that start with `prefix`, in order, unless they take more than `room` at `overhead`
    /// each beyond their bytes.
    pub fn key_names(
        &self,
        prefix: &str,
        overhead: usize,
        room: u64,
    ) -> Result<Option<Vec<String>>> {
        const MATCHING: &str = "FROM kv_store WHERE key >= ?1 AND key < ?1 || CAST(x'ff' AS TEXT)";
        let sql = format!("SELECT coalesce(sum(octet_length(key) + ?2), 0) {MATCHING}");
        if self.value(&sql, params![prefix, overhead])? > Some(room) {
            return Ok(None);
        }
        let sql = format!("SELECT key {MATCHING} ORDER BY key");
        self.rows(&sql, [prefix], |row| row.get(0)).map(Some)
    }
}

impl Journal<'_> {
    /// The bytes that putting the run's changes back would write.
    pub fn displaced_size(self) -> Result<u64> {
        let sql = "SELECT coalesce(sum(size), 0)
                   FROM tape_journal JOIN tape_payloads ON hash = old_state
                   WHERE run = ? AND kind IN ('chunk', 'key')";
        Ok(self.db.value(sql, [self.run])?.unwrap_or_default())
    }
}
