//! The things that the journal follows, and their states.

use rusqlite::types::{FromSql, Value, ValueRef};

use super::keys::StoredKey;
use super::{Db, Ino, Inode};
use crate::error::{Error, Result};

/// A thing that has a state. A NULL state means that it does not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    /// Its attributes as JSON.
    Inode(Ino),
    /// The inode that the name leads to.
    Entry(Ino, String),
    /// The hash of its bytes.
    Chunk(Ino, u64),
    /// Its target.
    Symlink(Ino),
    /// The hash of its row as JSON.
    Key(String),
    /// The hash of its wasm.
    Tool(String),
    /// When it was made.
    Whiteout(String),
    /// As JSON.
    Base(String),
}

impl Item {
    /// Its `kind`, `ino` and `item`.
    pub fn columns(&self) -> (&'static str, Ino, Value) {
        match *self {
            Self::Inode(ino) => ("inode", ino, 0.into()),
            Self::Entry(dir, ref name) => ("entry", dir, name.clone().into()),
            Self::Chunk(ino, index) => ("chunk", ino, (index as i64).into()),
            Self::Symlink(ino) => ("symlink", ino, 0.into()),
            Self::Key(ref key) => ("key", 0, key.clone().into()),
            Self::Tool(ref name) => ("tool", 0, name.clone().into()),
            Self::Whiteout(ref path) => ("whiteout", 0, path.clone().into()),
            Self::Base(ref path) => ("base", 0, path.clone().into()),
        }
    }

    /// From a row that starts with those columns.
    pub fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let ino = row.get(1)?;
        Ok(match row.get_ref(0)?.as_str()? {
            "inode" => Self::Inode(ino),
            "entry" => Self::Entry(ino, row.get(2)?),
            "chunk" => Self::Chunk(ino, row.get(2)?),
            "symlink" => Self::Symlink(ino),
            "key" => Self::Key(row.get(2)?),
            "tool" => Self::Tool(row.get(2)?),
            "whiteout" => Self::Whiteout(row.get(2)?),
            "base" => Self::Base(row.get(2)?),
            _ => return Err(rusqlite::types::FromSqlError::InvalidType.into()),
        })
    }
}

impl Db {
    pub(super) fn present_state(&self, item: &Item) -> Result<Value> {
        Ok(match *item {
            Item::Inode(ino) => inode_state(self.read_inode(ino)?.as_ref()),
            Item::Entry(dir, ref name) => {
                let sql = "SELECT ino FROM fs_dentry WHERE parent_ino = ? AND name = ?";
                self.value::<i64>(sql, (dir, name))?.into()
            }
            Item::Symlink(ino) => {
                let sql = "SELECT target FROM fs_symlink WHERE ino = ?";
                self.value::<String>(sql, [ino])?.into()
            }
            Item::Chunk(..) | Item::Key(_) => hash_state(self.image(item)?.as_deref()),
            Item::Tool(ref name) => self.tool(name)?.map(Vec::from).into(),
            Item::Whiteout(ref path) => self.read_by_path("fs_whiteout", "created_at", path)?,
            Item::Base(ref path) => self.read_by_path("tape_bases", "base", path)?,
        })
    }

    /// The bytes that the state of a chunk or a key is the hash of.
    pub(super) fn image(&self, item: &Item) -> Result<Option<Vec<u8>>> {
        match *item {
            Item::Chunk(ino, index) => self.read_chunk(ino, index),
            Item::Key(ref key) => Ok(key_image(self.read_key(key)?.as_ref())),
            _ => Ok(None),
        }
    }

    /// Gives an item a state, past the journal. The image of a chunk or key must be a payload.
    pub(super) fn write_state(&self, item: &Item, state: &Value) -> Result<()> {
        let image = || {
            let hash = read_state(state)?;
            (hash.map(|hash| self.load_payload_by_hash(&hash))).transpose()
        };
        match *item {
            Item::Inode(ino) => self.write_inode(ino, read_inode_state(state)?.as_ref()),
            Item::Entry(dir, ref name) => self.write_entry(dir, name, read_state(state)?),
            Item::Symlink(ino) => self.write_symlink(ino, read_state::<String>(state)?.as_deref()),
            Item::Chunk(ino, index) => self.write_chunk(ino, index, image()?.as_deref()),
            Item::Key(ref key) => {
                let row = image()?.map(|json| serde_json::from_slice(&json));
                self.write_key(key, row.transpose().map_err(|_| unreadable())?.as_ref())
            }
            Item::Tool(ref name) => self.write_tool(name, read_state(state)?.as_ref()),
            Item::Whiteout(ref path) => {
                self.write_by_path("fs_whiteout", "created_at", path, state)
            }
            Item::Base(ref path) => self.write_by_path("tape_bases", "base", path, state),
        }
    }
}

pub(super) fn inode_state(inode: Option<&Inode>) -> Value {
    inode.map(crate::to_json).into()
}

pub(super) fn hash_state(image: Option<&[u8]>) -> Value {
    (image.map(|bytes| blake3::hash(bytes).as_bytes().to_vec())).into()
}

pub(super) fn key_image(row: Option<&StoredKey>) -> Option<Vec<u8>> {
    row.map(|row| crate::to_json(row).into_bytes())
}

pub(super) fn read_state<T: FromSql>(state: &Value) -> Result<Option<T>> {
    FromSql::column_result(ValueRef::from(state)).map_err(|_| unreadable())
}

pub(super) fn read_inode_state(state: &Value) -> Result<Option<Inode>> {
    let inode = read_state::<String>(state)?.map(|json| serde_json::from_str(&json));
    inode.transpose().map_err(|_| unreadable())
}

fn unreadable() -> Error {
    Error::damaged("the journal has an entry that cannot be read")
}
