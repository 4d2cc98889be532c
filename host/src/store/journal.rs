//! `tape_journal`: for each thing that a run changed, its state before and after the run.
//!
//! Every write to files, keys and tools is made here, so none can miss the journal.

use rusqlite::types::Value;
use rusqlite::{ToSql, params};

use super::db::failure;
use super::item::{Item, hash_state, inode_state, key_image};
use super::keys::StoredKey;
use super::{Db, Hash, Ino, Inode};
use crate::error::Result;

/// Changes the store on behalf of one run.
#[derive(Clone, Copy)]
pub(crate) struct Journal<'db> {
    pub db: &'db Db,
    pub run: u64,
    /// Whether its writes are states that the run found, and none of its doing.
    pub(super) is_finding: bool,
}

/// A row of the journal.
pub(super) struct Edit {
    pub item: Item,
    pub old: Value,
    pub new: Value,
}

impl<'db> Journal<'db> {
    pub fn new(db: &'db Db, run: u64) -> Self {
        let is_finding = false;
        Self {
            db,
            run,
            is_finding,
        }
    }

    pub(super) fn finding(self) -> Self {
        Self {
            is_finding: true,
            ..self
        }
    }

    pub(super) fn set_inode(
        self,
        ino: Ino,
        old: Option<&Inode>,
        new: Option<&Inode>,
    ) -> Result<()> {
        self.db.write_inode(ino, new)?;
        self.note(&Item::Inode(ino), inode_state(old), inode_state(new))
    }

    pub(super) fn set_entry(
        self,
        dir: Ino,
        name: &str,
        old: Option<Ino>,
        new: Option<Ino>,
    ) -> Result<()> {
        self.db.write_entry(dir, name, new)?;
        self.note(&Item::Entry(dir, name.into()), old, new)
    }

    pub(super) fn set_symlink(self, ino: Ino, old: Option<&str>, new: Option<&str>) -> Result<()> {
        self.db.write_symlink(ino, new)?;
        self.note(&Item::Symlink(ino), old, new)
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
        let mut old_state = Value::Null;
        if !is_new && !self.has(&item)? {
            let old = self.db.read_chunk(ino, index)?;
            if old.as_deref() == new {
                return Ok(());
            }
            old_state = self.keep(old.as_deref())?;
        }
        self.db.write_chunk(ino, index, new)?;
        self.note(&item, old_state, hash_state(new))
    }

    pub(super) fn set_key(
        self,
        key: &str,
        old: Option<&StoredKey>,
        new: Option<&StoredKey>,
    ) -> Result<()> {
        self.db.write_key(key, new)?;
        let old_state = self.keep(key_image(old).as_deref())?;
        let new_state = hash_state(key_image(new).as_deref());
        self.note(&Item::Key(key.into()), old_state, new_state)
    }

    /// Returns whether there was such a tool before.
    pub fn set_tool(self, name: &str, program: Option<&Hash>) -> Result<bool> {
        let old = self.db.tool(name)?;
        self.db.write_tool(name, program)?;
        self.note(&Item::Tool(name.into()), old, program)?;
        Ok(old.is_some())
    }

    /// Gives an item a state that it has had before.
    pub(super) fn set_state(self, item: &Item, state: &Value) -> Result<()> {
        let old = match self.db.image(item)? {
            None => self.db.present_state(item)?,
            image => self.keep(image.as_deref())?,
        };
        self.db.write_state(item, state)?;
        self.note(item, old, state)
    }

    /// Drops what ended as it began, such as a temporary file.
    pub fn compact(self) -> Result<()> {
        let sql = "DELETE FROM tape_journal WHERE run = ? AND old_state IS new_state";
        self.db.execute(sql, [self.run]).map(drop)
    }

    /// Puts back everything that the run changed. The bytes that it wrote stay as payloads, so
    /// that its journal can still be read as a difference.
    pub fn revert(self) -> Result<()> {
        self.edits(|Edit { item, old, .. }| {
            self.keep(self.db.image(&item)?.as_deref())?;
            self.db.write_state(&item, &old)
        })?;
        self.drop_copies()
    }

    /// Puts back everything that the run changed, and forgets that it did.
    pub fn retract(self) -> Result<()> {
        self.edits(|Edit { item, old, .. }| self.db.write_state(&item, &old))?;
        let sql = "DELETE FROM tape_journal WHERE run = ?";
        self.db.execute(sql, [self.run])?;
        self.drop_copies()
    }

    /// Visits the run's rows.
    pub(super) fn edits(self, mut visit: impl FnMut(Edit) -> Result<()>) -> Result<()> {
        let sql = "SELECT kind, ino, item, old_state, new_state FROM tape_journal WHERE run = ?";
        let mut statement = self.db.statement(sql)?;
        let edits = statement.query_map([self.run], |row| {
            Ok(Edit {
                item: Item::read(row)?,
                old: row.get(3)?,
                new: row.get(4)?,
            })
        });
        (edits.map_err(failure)?).try_for_each(|edit| visit(edit.map_err(failure)?))
    }

    /// Saves an image as a payload, and returns the state that names it.
    fn keep(self, image: Option<&[u8]>) -> Result<Value> {
        let saved = image.map(|bytes| self.db.save_payload(bytes)).transpose()?;
        Ok(saved.map(|(_, hash)| hash.to_vec()).into())
    }

    pub(super) fn has(self, item: &Item) -> Result<bool> {
        let (kind, ino, item) = item.columns();
        let sql = "SELECT 1 FROM tape_journal WHERE run = ? AND kind = ? AND ino = ? AND item = ?";
        let found = self
            .db
            .value::<i64>(sql, params![self.run, kind, ino, item])?;
        Ok(found.is_some())
    }

    /// `old` counts only the first time that the run changes the item.
    fn note(self, item: &Item, old: impl ToSql, new: impl ToSql) -> Result<()> {
        if self.is_finding {
            return self.db.note_found(self.run, item, new);
        }
        let (kind, ino, item) = item.columns();
        let sql = "INSERT INTO tape_journal VALUES (?, ?, ?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET new_state = excluded.new_state";
        let values = params![self.run, kind, ino, item, old, new];
        self.db.execute(sql, values).map(drop)
    }
}
