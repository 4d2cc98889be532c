//! `tape_tools`: names for programs that are kept as payloads.

use rusqlite::params;

use super::{Db, Hash};
use crate::error::Result;

impl Db {
    pub fn tool(&self, name: &str) -> Result<Option<Hash>> {
        self.value("SELECT program FROM tape_tools WHERE name = ?", [name])
    }

    /// Each added tool's name and hash, by name.
    pub fn tools(&self) -> Result<Vec<(String, Hash)>> {
        let sql = "SELECT name, program FROM tape_tools ORDER BY name";
        self.rows(sql, [], |row| row.try_into())
    }

    pub(super) fn write_tool(&self, name: &str, program: Option<&Hash>) -> Result<()> {
        match program {
            Some(hash) => {
                self.execute("REPLACE INTO tape_tools VALUES (?, ?)", params![name, hash])
            }
            None => self.execute("DELETE FROM tape_tools WHERE name = ?", [name]),
        }
        .map(drop)
    }
}
