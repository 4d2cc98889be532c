//! `kv_store`: JSON values by key.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Db, Journal, Time};
use crate::error::Result;

/// The journal keeps this as JSON, so the field names are part of the format.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredKey {
    value: String,
    created_at: Option<i64>,
    updated_at: Option<i64>,
}

impl Db {
    pub fn key(&self, key: &str) -> Result<Option<String>> {
        Ok(self.read_key(key)?.map(|row| row.value))
    }

    /// Keys that start with `prefix`, in order, with their values.
    pub fn keys(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        // No UTF-8 text has the byte FF, so this bound is above every key with the prefix.
        let sql = "SELECT key, value FROM kv_store
                   WHERE key >= ?1 AND key < ?1 || CAST(x'ff' AS TEXT) ORDER BY key";
        self.rows(sql, [prefix], |row| row.try_into())
    }

    pub(super) fn read_key(&self, key: &str) -> Result<Option<StoredKey>> {
        let sql = "SELECT value, created_at, updated_at FROM kv_store WHERE key = ?";
        self.row(sql, [key], |row| {
            Ok(StoredKey {
                value: row.get(0)?,
                created_at: row.get(1)?,
                updated_at: row.get(2)?,
            })
        })
    }

    pub(super) fn write_key(&self, key: &str, row: Option<&StoredKey>) -> Result<()> {
        match row {
            Some(row) => self.execute(
                "INSERT INTO kv_store (key, value, created_at, updated_at) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT (key) DO UPDATE SET value = ?2, created_at = ?3, updated_at = ?4",
                params![key, row.value, row.created_at, row.updated_at],
            ),
            None => self.execute("DELETE FROM kv_store WHERE key = ?", [key]),
        }
        .map(drop)
    }
}

impl Journal<'_> {
    /// Sets or deletes a key. Returns whether it existed before.
    pub fn set_value(self, key: &str, value: Option<&str>) -> Result<bool> {
        let old = self.db.read_key(key)?;
        let now = Some(Time::now().0);
        let new = value.map(|value| StoredKey {
            value: value.to_owned(),
            created_at: old.as_ref().map_or(now, |old| old.created_at),
            updated_at: now,
        });
        self.set_key(key, old.as_ref(), new.as_ref())?;
        Ok(old.is_some())
    }
}
