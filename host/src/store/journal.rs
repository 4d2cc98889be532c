//! `tape_journal`: for each thing that a run changed, its state before and after the run.
//!
//! Every write to files, keys and tools is made here, so none can miss the journal.

use rusqlite::params;
use rusqlite::types::{FromSql, Value, ValueRef};

use super::keys::StoredKey;
use super::{Db, Hash, Ino, Inode};
use crate::error::{Error, Result};

/// Changes the store on behalf of one run.
#[derive(Clone, Copy)]
pub(crate) struct Journal<'db> {
    pub db: &'db Db,
    pub run: u64,
}

/// A thing that has a state. A NULL state means that it does not exist.
#[derive(Clone, Copy)]
enum Item<'a> {
    /// Its attributes as JSON.
    Inode(Ino),
    /// The inode that the name leads to.
    Entry(Ino, &'a str),
    /// The hash of its bytes.
    Chunk(Ino, u64),
    /// Its target.
    Symlink(Ino),
    /// The hash of its row as JSON.
    Key(&'a str),
    /// The hash of its wasm.
    Tool(&'a str),
}

impl<'a> Item<'a> {
    fn columns(self) -> (&'static str, Ino, Value) {
        let text = |text: &str| Value::Text(text.to_owned());
        match self {
            Self::Inode(ino) => ("inode", ino, Value::Integer(0)),
            Self::Entry(dir, name) => ("entry", dir, text(name)),
            Self::Chunk(ino, index) => ("chunk", ino, Value::Integer(index as i64)),
            Self::Symlink(ino) => ("symlink", ino, Value::Integer(0)),
            Self::Key(key) => ("key", 0, text(key)),
            Self::Tool(name) => ("tool", 0, text(name)),
        }
    }

    fn from_columns(kind: &str, ino: Ino, item: &'a Value) -> Result<Self> {
        Ok(match (kind, item) {
            ("inode", _) => Self::Inode(ino),
            ("entry", Value::Text(name)) => Self::Entry(ino, name),
            ("chunk", &Value::Integer(index)) => Self::Chunk(ino, index as u64),
            ("symlink", _) => Self::Symlink(ino),
            ("key", Value::Text(key)) => Self::Key(key),
            ("tool", Value::Text(name)) => Self::Tool(name),
            _ => return Err(unreadable()),
        })
    }
}

impl<'db> Journal<'db> {
    pub fn new(db: &'db Db, run: u64) -> Self {
        Self { db, run }
    }

    pub(super) fn set_inode(
        self,
        ino: Ino,
        old: Option<&Inode>,
        new: Option<&Inode>,
    ) -> Result<()> {
        self.db.write_inode(ino, new)?;
        let state = |inode: Option<&Inode>| inode.map(crate::to_json);
        self.note(Item::Inode(ino), state(old), state(new))
    }

    pub(super) fn set_entry(
        self,
        dir: Ino,
        name: &str,
        old: Option<Ino>,
        new: Option<Ino>,
    ) -> Result<()> {
        self.db.write_entry(dir, name, new)?;
        let state = |ino: Option<Ino>| ino.map(|ino| ino as i64);
        self.note(Item::Entry(dir, name), state(old), state(new))
    }

    pub(super) fn set_symlink(self, ino: Ino, old: Option<&str>, new: Option<&str>) -> Result<()> {
        self.db.write_symlink(ino, new)?;
        self.note(
            Item::Symlink(ino),
            old.map(str::to_owned),
            new.map(str::to_owned),
        )
    }

    /// `is_new` says that this run made the file, so that there is no earlier chunk to keep.
    pub(super) fn set_chunk(
        self,
        ino: Ino,
        index: u64,
        new: Option<&[u8]>,
        is_new: bool,
    ) -> Result<()> {
        let item = Item::Chunk(ino, index);
        let mut old_state = None;
        if !is_new && !self.has(item)? {
            let old = self.db.read_chunk(ino, index)?;
            if old.as_deref() == new {
                return Ok(());
            }
            old_state = self.keep(old.as_deref())?;
        }
        self.db.write_chunk(ino, index, new)?;
        self.note(item, old_state, new.map(hash_state))
    }

    pub(super) fn set_key(
        self,
        key: &str,
        old: Option<&StoredKey>,
        new: Option<&StoredKey>,
    ) -> Result<()> {
        self.db.write_key(key, new)?;
        let image = |row: Option<&StoredKey>| row.map(|row| crate::to_json(row).into_bytes());
        let old_state = self.keep(image(old).as_deref())?;
        self.note(
            Item::Key(key),
            old_state,
            image(new).as_deref().map(hash_state),
        )
    }

    /// Returns whether there was such a tool before.
    pub fn set_tool(self, name: &str, program: Option<&Hash>) -> Result<bool> {
        let old = self.db.tool(name)?;
        self.db.write_tool(name, program)?;
        self.note(Item::Tool(name), old.map(Vec::from), program.map(Vec::from))?;
        Ok(old.is_some())
    }

    /// Drops what ended as it began, such as a temporary file.
    pub fn compact(self) -> Result<()> {
        let sql = "DELETE FROM tape_journal WHERE run = ? AND old_state IS new_state";
        self.db.execute(sql, [self.run]).map(drop)
    }

    /// Puts back everything that the run changed. The bytes that it wrote stay as payloads, so
    /// that its journal can still be read as a difference.
    pub fn revert(self) -> Result<()> {
        let sql = "SELECT kind, ino, item, old_state FROM tape_journal WHERE run = ?";
        let mut statement = self.db.statement(sql)?;
        let changes = statement.query_map([self.run], |row| row.try_into());
        for change in changes.map_err(super::db::failure)? {
            let (kind, ino, item, state): (String, Ino, Value, Value) =
                change.map_err(super::db::failure)?;
            self.restore(Item::from_columns(&kind, ino, &item)?, &state)?;
        }
        Ok(())
    }

    fn restore(self, item: Item, state: &Value) -> Result<()> {
        let db = self.db;
        let payload = || {
            let hash = read_state::<Hash>(state)?;
            hash.map(|hash| db.load_payload_by_hash(&hash)).transpose()
        };
        match item {
            Item::Inode(ino) => {
                let json = read_state::<String>(state)?;
                let inode = json.map(|json| serde_json::from_str(&json)).transpose();
                db.write_inode(ino, inode.map_err(|_| unreadable())?.as_ref())
            }
            Item::Entry(dir, name) => db.write_entry(dir, name, read_state(state)?),
            Item::Symlink(ino) => db.write_symlink(ino, read_state::<String>(state)?.as_deref()),
            Item::Chunk(ino, index) => {
                self.keep(db.read_chunk(ino, index)?.as_deref())?;
                db.write_chunk(ino, index, payload()?.as_deref())
            }
            Item::Key(key) => {
                let current = db.read_key(key)?.map(|row| crate::to_json(&row));
                self.keep(current.as_deref().map(str::as_bytes))?;
                let row = payload()?
                    .map(|json| serde_json::from_slice(&json))
                    .transpose();
                db.write_key(key, row.map_err(|_| unreadable())?.as_ref())
            }
            Item::Tool(name) => db.write_tool(name, read_state(state)?.as_ref()),
        }
    }

    /// Saves an image as a payload, and returns the state that names it.
    fn keep(self, image: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
        let saved = image.map(|bytes| self.db.save_payload(bytes)).transpose()?;
        Ok(saved.map(|(_, hash)| hash.to_vec()))
    }

    fn has(self, item: Item) -> Result<bool> {
        let (kind, ino, item) = item.columns();
        let sql = "SELECT 1 FROM tape_journal WHERE run = ? AND kind = ? AND ino = ? AND item = ?";
        let found = self
            .db
            .value::<i64>(sql, params![self.run, kind, ino, item])?;
        Ok(found.is_some())
    }

    /// `old` counts only the first time that the run changes the item.
    fn note<T: rusqlite::ToSql>(self, item: Item, old: Option<T>, new: Option<T>) -> Result<()> {
        let (kind, ino, item) = item.columns();
        let sql = "INSERT INTO tape_journal VALUES (?, ?, ?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET new_state = excluded.new_state";
        let values = params![self.run, kind, ino, item, old, new];
        self.db.execute(sql, values).map(drop)
    }
}

fn hash_state(bytes: &[u8]) -> Vec<u8> {
    blake3::hash(bytes).as_bytes().to_vec()
}

fn read_state<T: FromSql>(state: &Value) -> Result<Option<T>> {
    FromSql::column_result(ValueRef::from(state)).map_err(|_| unreadable())
}

fn unreadable() -> Error {
    Error::damaged("the journal has an entry that cannot be read")
}
