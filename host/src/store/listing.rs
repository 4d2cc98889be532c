//! Whole directories. Whoever lists one is likely to visit its entries, so they are cached.

use std::sync::LazyLock;

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::ahead::Listing;
use super::inode::{INODE_COLUMNS, read_inode};
use super::{Ino, Inode, Kind, Tree};
use crate::error::Result;

/// A name in a directory, with its inode and that inode's kind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry(pub String, pub Ino, pub Kind);

/// A row of [`select_listed`].
pub(super) struct Listed {
    name: String,
    ino: Ino,
    /// A damaged inode is an error only for whoever goes on to use it.
    inode: Option<Inode>,
}

pub(super) fn select_listed(condition: &str) -> String {
    format!(
        "SELECT {INODE_COLUMNS}, name, ino, parent_ino FROM fs_dentry LEFT JOIN fs_inode USING (ino)
         WHERE {condition}"
    )
}

impl Listed {
    pub fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            name: row.get(12)?,
            ino: row.get(13)?,
            inode: read_inode(row).ok(),
        })
    }

    pub fn name_length(row: &Row) -> rusqlite::Result<usize> {
        Ok(row.get_ref(12)?.as_bytes()?.len())
    }

    pub fn parent(row: &Row) -> rusqlite::Result<Ino> {
        row.get(14)
    }
}

impl Tree<'_> {
    /// The entries of a directory, in the byte order of their names.
    pub fn entries(&mut self, dir: Ino) -> Result<Vec<Entry>> {
        static SQL: LazyLock<String> =
            LazyLock::new(|| select_listed("parent_ino = ? ORDER BY name"));
        self.await_listing_of(dir);
        if let Some(entries) = self.cached_entries(dir) {
            self.listings_ahead.follow(dir, entries.len(), true);
            return Ok(entries);
        }
        self.flush_inodes()?;
        let db = self.journal.db;
        let entries = db.rows(&SQL, [dir], |row| {
            let Listed { name, ino, inode } = Listed::read(row)?;
            self.offer_inode(ino, inode);
            let kind = inode.map_or(Kind::Unknown, |inode| inode.kind());
            Ok(Entry(name, ino, kind))
        })?;
        let names = entries.iter().map(|entry| (entry.0.clone(), entry.1));
        self.names.set_all(dir, names);
        self.listings_ahead.follow(dir, entries.len(), false);
        Ok(entries)
    }

    /// The bytes of a directory's names, and `overhead` for each.
    pub fn listing_size(&mut self, dir: Ino, overhead: usize) -> Result<u64> {
        self.await_listing_of(dir);
        if let Some(names) = self.names.all_of(dir) {
            return Ok(names
                .keys()
                .map(|name| (name.len() + overhead) as u64)
                .sum());
        }
        let sql =
            "SELECT coalesce(sum(octet_length(name) + ?), 0) FROM fs_dentry WHERE parent_ino = ?";
        let size = self.journal.db.value(sql, params![overhead, dir])?;
        Ok(size.unwrap_or_default())
    }

    pub(super) fn count_subdirectories(&mut self, dir: Ino) -> Result<u32> {
        self.await_listing_of(dir);
        let one_if_directory = |ino: &Ino| {
            Some(u32::from(
                self.cached_inode(*ino)?.kind() == Kind::Directory,
            ))
        };
        let cached = self.names.all_of(dir);
        if let Some(count) = cached.and_then(|all| all.values().map(one_if_directory).sum()) {
            return Ok(count);
        }
        self.flush_inodes()?;
        let sql = "SELECT count(*) FROM fs_dentry JOIN fs_inode USING (ino)
                   WHERE parent_ino = ? AND mode & 0xf000 = 0x4000";
        Ok(self.journal.db.value(sql, [dir])?.unwrap_or(0))
    }

    /// Must come before any change to a name, or to an inode that has one, which a load in progress would undo.
    pub(super) fn await_listings(&mut self) {
        let listings = self.listings_ahead.wait();
        self.keep_listings(listings);
    }

    pub(super) fn keep_listings(&mut self, listings: Vec<Listing>) {
        for Listing { dir, rows } in listings {
            for row in &rows {
                self.offer_inode(row.ino, row.inode);
            }
            let names = rows.into_iter().map(|row| (row.name, row.ino));
            self.names.set_all(dir, names);
        }
    }

    fn await_listing_of(&mut self, dir: Ino) {
        if self.names.all_of(dir).is_none() {
            self.await_listings();
        }
    }

    fn cached_entries(&self, dir: Ino) -> Option<Vec<Entry>> {
        let entry = |(name, ino): (&String, &Ino)| {
            Some(Entry(name.clone(), *ino, self.cached_inode(*ino)?.kind()))
        };
        let mut entries: Vec<_> = Option::from_iter(self.names.all_of(dir)?.iter().map(entry))?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Some(entries)
    }
}
