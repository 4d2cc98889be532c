//! The listings ahead of a walk from directory to directory.

use std::mem;
use std::sync::LazyLock;

use rusqlite::Connection;

use crate::error::{Error, Result};
use crate::store::db::{Fetch, failure};
use crate::store::listing::{Listed, select_listed};
use crate::store::{Db, Ino};

/// The rows that a walk must have earned for a load, and the most that it can.
const LEAST_EARNED: usize = 32;
const MOST_EARNED: usize = 512;
/// A listing with more rows, or a longer name, is left to the walk and its limit on memory.
const LONGEST_LISTING: usize = 256;
const LONGEST_NAME: usize = 255;

#[derive(Default)]
pub(in crate::store) struct ListingsAhead {
    last_listed: Ino,
    /// The last directory that was listed, loaded or passed over.
    farthest: Ino,
    loaded_rows: usize,
    earned_rows: usize,
    is_at_end: bool,
    pending: Option<Fetch<Load>>,
}

/// All of one directory.
pub(in crate::store) struct Listing {
    pub dir: Ino,
    pub rows: Vec<Listed>,
}

#[derive(Default)]
struct Load {
    listings: Vec<Listing>,
    /// The directory after which the next load begins, if there is more.
    next_after: Option<Ino>,
    /// Whether that one was passed over.
    met_long_listing: bool,
}

impl ListingsAhead {
    /// Notes that a directory of `rows` entries was listed.
    pub fn follow(&mut self, dir: Ino, rows: usize, was_kept: bool) {
        if dir <= self.last_listed && was_kept {
            return;
        }
        if dir <= self.last_listed || rows > LONGEST_LISTING {
            (self.earned_rows, self.loaded_rows) = (0, 0);
            (self.farthest, self.is_at_end) = (dir, false);
        } else if dir > self.farthest {
            let unused = mem::take(&mut self.loaded_rows);
            self.earned_rows = self.earned_rows.saturating_sub(2 * unused) + rows;
            self.farthest = dir;
        } else {
            self.loaded_rows = self.loaded_rows.saturating_sub(rows);
            self.earned_rows += rows;
        }
        self.earned_rows = self.earned_rows.min(MOST_EARNED);
        self.last_listed = dir;
    }

    pub(super) fn is_due(&self) -> bool {
        self.earned_rows >= LEAST_EARNED
            && self.loaded_rows < self.earned_rows
            && self.pending.is_none()
            && !self.is_at_end
    }

    /// The store must have every change to inodes, and get none until the load has been taken in.
    ///
    /// # Safety
    ///
    /// No statement or other borrow of the connection may be alive.
    pub(super) unsafe fn ask(&mut self, db: &Db) -> Result<()> {
        let (after, rows) = (self.farthest, self.earned_rows / 2);
        let read =
            move |connection: &Connection, load: &mut Load| load.fill(connection, after, rows);
        // SAFETY: the caller's promise.
        self.pending = Some(unsafe { db.fetch(read) }?);
        Ok(())
    }

    /// The listings that were asked for, if they have come.
    pub(super) fn poll(&mut self) -> Vec<Listing> {
        (self.pending.as_ref().and_then(Fetch::poll)).map_or_else(Vec::new, |load| self.add(load))
    }

    pub fn wait(&mut self) -> Vec<Listing> {
        (self.pending.take()).map_or_else(Vec::new, |pending| self.add(pending.wait()))
    }

    fn add(&mut self, load: Load) -> Vec<Listing> {
        let lengths = load.listings.iter().map(|listing| listing.rows.len());
        self.loaded_rows += lengths.sum::<usize>();
        if load.met_long_listing {
            // Its rows were read in vain, and so might those of the next be.
            self.earned_rows = 0;
        }
        self.farthest = self.farthest.max(load.next_after.unwrap_or_default());
        (self.is_at_end, self.pending) = (load.next_after.is_none(), None);
        load.listings
    }
}

impl Load {
    /// Takes whole directories until they have `wanted` rows.
    fn fill(&mut self, connection: &Connection, after: Ino, mut wanted: usize) -> Result<()> {
        static SQL: LazyLock<String> =
            LazyLock::new(|| select_listed("parent_ino > ? ORDER BY parent_ino, name"));
        let mut statement = connection.prepare_cached(&SQL).map_err(failure)?;
        let mut rows = statement.query([after]).map_err(failure)?;
        let (mut dir, mut listed) = (after, Vec::new());
        loop {
            let row = rows.next().map_err(failure)?;
            let parent = row.map(Listed::parent).transpose().map_err(failure)?;
            if parent.is_some_and(|parent| parent < dir || parent == after) {
                return Err(Error::damaged("the rows of fs_dentry are out of order"));
            }
            if parent != Some(dir) && !listed.is_empty() {
                wanted = wanted.saturating_sub(listed.len());
                let rows = mem::take(&mut listed);
                self.listings.push(Listing { dir, rows });
            }
            let (Some(row), Some(parent)) = (row, parent) else {
                return Ok(());
            };
            if wanted == 0 {
                self.next_after = Some(dir);
                return Ok(());
            }
            dir = parent;
            if listed.len() == LONGEST_LISTING
                || Listed::name_length(row).map_err(failure)? > LONGEST_NAME
            {
                (self.next_after, self.met_long_listing) = (Some(dir), true);
                return Ok(());
            }
            listed.push(Listed::read(row).map_err(failure)?);
        }
    }
}
