//! What the store knows of the host directories beneath it: `tape_bases` and `fs_whiteout`.
//!
//! A host file enters the store just before its first change, as a state that the run *found*. So
//! history sees an ordinary change to an ordinary file.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::params;
use rusqlite::types::Value;
use serde::{Deserialize, Serialize};

use super::history::Body;
use super::item::Item;
use super::{Db, Ino, Inode, Journal, Time};
use crate::error::{Error, Result};

/// What stood at a path of the host when it was copied up. The field names are part of the format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Base {
    /// The copy, wherever it is now.
    pub ino: Ino,
    pub inode: Inode,
    /// The [`Body::fingerprint`].
    pub body: String,
    /// The run that made the copy. None for a mount point that was in the store already.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<u64>,
    /// Only at a mount point: the directory that the changes below it are meant for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

impl Base {
    pub(super) fn read(path: &str, json: &str) -> Result<Self> {
        let damaged = |_| Error::damaged(format!("the base of {path} cannot be read"));
        serde_json::from_str(json).map_err(damaged)
    }
}

impl Body {
    pub fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        match self {
            Self::Directory => return "directory".into(),
            Self::Special(_) => return "special".into(),
            Self::Link(target) => hasher.update(b"link").update(target.as_bytes()),
            Self::File { chunks, .. } => {
                (chunks.values()).fold(hasher.update(b"file"), |sum, hash| sum.update(hash))
            }
        };
        hasher.finalize().to_string()
    }
}

impl Db {
    pub fn bases(&self) -> Result<BTreeMap<String, Base>> {
        let rows = self.rows("SELECT path, base FROM tape_bases", [], |row| {
            <(String, String)>::try_from(row)
        })?;
        let read =
            |(path, json): (String, String)| Base::read(&path, &json).map(|base| (path, base));
        rows.into_iter().map(read).collect()
    }

    pub fn whiteouts(&self) -> Result<BTreeSet<String>> {
        let paths = self.rows("SELECT path FROM fs_whiteout", [], |row| row.get(0))?;
        Ok(paths.into_iter().collect())
    }

    /// `table` has a path and one more column.
    pub(super) fn read_by_path(&self, table: &str, column: &str, path: &str) -> Result<Value> {
        let sql = format!("SELECT {column} FROM {table} WHERE path = ?");
        Ok(self.value(&sql, [path])?.unwrap_or(Value::Null))
    }

    pub(super) fn write_by_path(
        &self,
        table: &str,
        column: &str,
        path: &str,
        state: &Value,
    ) -> Result<()> {
        match state {
            Value::Null => self.execute(&format!("DELETE FROM {table} WHERE path = ?"), [path]),
            state => self.execute(
                &format!("REPLACE INTO {table} (path, {column}) VALUES (?, ?)"),
                params![path, state],
            ),
        }
        .map(drop)
    }
}

impl Journal<'_> {
    pub fn set_base(self, path: &str, base: Option<&Base>) -> Result<()> {
        self.set_state(&Item::Base(path.into()), &base.map(crate::to_json).into())
    }

    pub fn set_whiteout(self, path: &str, is_there: bool) -> Result<()> {
        let created_at = is_there.then(|| Time::now().0);
        self.set_state(&Item::Whiteout(path.into()), &created_at.into())
    }

    /// Whether the run has made or removed this name.
    pub fn has_entry(self, dir: Ino, name: &str) -> Result<bool> {
        self.has(&Item::Entry(dir, name.into()))
    }

    /// Removes what the run copied up, once its changes have been put back.
    pub(super) fn drop_copies(self) -> Result<()> {
        let afterwards = Self::new(self.db, self.run + 1).finding();
        for (path, base) in self.db.bases()? {
            if base.run != Some(self.run) {
                continue;
            }
            let sql = "SELECT 'entry', parent_ino, name FROM fs_dentry WHERE ino = ?1
                       UNION ALL SELECT 'chunk', ino, chunk_index FROM fs_data WHERE ino = ?1
                       UNION ALL SELECT 'symlink', ino, 0 FROM fs_symlink WHERE ino = ?1";
            let parts = self.db.rows(sql, [base.ino], Item::read)?;
            for item in parts
                .iter()
                .chain(&[Item::Inode(base.ino), Item::Base(path)])
            {
                afterwards.set_state(item, &Value::Null)?;
            }
        }
        Ok(())
    }
}
