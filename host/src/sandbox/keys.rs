//! The key-value table. Values are JSON, kept as they were written.

use super::Sandbox;
use crate::error::{Error, Result};
use crate::kernel::check_json;

impl Sandbox {
    /// The JSON value of a key.
    pub fn kv_get(&self, key: &str) -> Result<Option<String>> {
        self.read()?.db.key(key)
    }

    /// The keys that start with `prefix`, in order, each with its JSON value.
    pub fn kv_list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.read()?.db.keys(prefix)
    }

    /// Sets a key to a JSON value, as a run of its own, and returns the run's id.
    pub fn kv_set(&self, key: &str, json: &str) -> Result<u64> {
        require_json("value", json)?;
        self.edit(&["kv", "set", key], |_, journal| {
            journal.set_value(key, Some(json))
        })
        .map(|(run, _)| run)
    }

    /// Deletes a key, as a run of its own, and returns the run's id. If there is no such key,
    /// there is no run.
    pub fn kv_delete(&self, key: &str) -> Result<Option<u64>> {
        if self.kv_get(key)?.is_none() {
            return Ok(None);
        }
        let (run, _) = self.edit(&["kv", "delete", key], |_, journal| {
            journal.set_value(key, None)
        })?;
        Ok(Some(run))
    }
}

pub(super) fn require_json(what: &str, text: &str) -> Result<()> {
    check_json(text).map_err(|error| {
        Error::invalid(format!(
            "the {what} is not JSON ({error}); a string needs its double quotes"
        ))
    })
}
