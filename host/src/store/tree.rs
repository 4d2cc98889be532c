//! Inodes, directory entries and symbolic links, cached for the length of one transaction.

use std::collections::BTreeMap;
use std::iter;

use foldhash::{HashMap, HashSet};
use rusqlite::params;

use super::ahead::ListingsAhead;
use super::content::ChunkCache;
use super::names::Names;
use super::{Db, Ino, Inode, Journal, Kind, Time};
use crate::error::{Error, Result};

const CACHED_INODES: usize = 1 << 17;

/// The files of a store. Changes reach SQLite at the latest on [`Tree::flush`].
pub(crate) struct Tree<'db> {
    pub(super) journal: Journal<'db>,
    pub(super) chunks: ChunkCache,
    /// Inodes from this one on were made in this transaction.
    first_new: Ino,
    /// Those among them that history takes to have been there before.
    found: HashSet<Ino>,
    next_ino: Ino,
    inodes: HashMap<Ino, Inode>,
    /// For each inode that differs from its row, that row.
    unwritten: BTreeMap<Ino, Option<Inode>>,
    pub(super) names: Names,
    pub(super) listings_ahead: ListingsAhead,
    subdirectories: HashMap<Ino, u32>,
    unlinked_directories: u64,
}

impl<'db> Tree<'db> {
    pub fn new(journal: Journal<'db>) -> Result<Self> {
        let next_ino = journal.db.unused_ino()?;
        Ok(Self {
            journal,
            chunks: ChunkCache::new(super::schema::chunk_size(journal.db)?),
            first_new: next_ino,
            found: HashSet::default(),
            next_ino,
            inodes: HashMap::default(),
            unwritten: BTreeMap::new(),
            names: Names::default(),
            listings_ahead: ListingsAhead::default(),
            subdirectories: HashMap::default(),
            unlinked_directories: 0,
        })
    }

    /// A tree that will not be changed, and so belongs to no run.
    pub fn for_reading(db: &'db Db) -> Result<Self> {
        Self::new(Journal::new(db, 0))
    }

    pub fn journal(&self) -> Journal<'db> {
        self.journal
    }

    /// Whether the run made it, so that history has no earlier state of it.
    pub fn is_new(&self, ino: Ino) -> bool {
        ino >= self.first_new && !self.found.contains(&ino)
    }

    /// A count that rises whenever a directory loses its name.
    pub fn unlinked_directories(&self) -> u64 {
        self.unlinked_directories
    }

    /// Says whether further writes are states that the run found. Returns the former setting.
    pub fn set_finding(&mut self, is_finding: bool) -> Result<bool> {
        if is_finding != self.journal.is_finding {
            self.flush()?;
        }
        Ok(std::mem::replace(&mut self.journal.is_finding, is_finding))
    }

    pub fn inode(&mut self, ino: Ino) -> Result<Inode> {
        if let Some(&inode) = self.inodes.get(&ino) {
            return Ok(inode);
        }
        // The row of an inode that has been destroyed may still be there.
        let row = (!self.unwritten.contains_key(&ino)).then(|| self.journal.db.read_inode(ino));
        let inode = (row.transpose()?.flatten())
            .ok_or_else(|| Error::damaged(format!("inode {ino} is missing")))?;
        self.cache(ino, inode)?;
        Ok(inode)
    }

    pub fn update(&mut self, ino: Ino, change: impl FnOnce(&mut Inode)) -> Result<Inode> {
        self.await_listings();
        let mut inode = self.inode(ino)?;
        self.unwritten.entry(ino).or_insert(Some(inode));
        change(&mut inode);
        self.inodes.insert(ino, inode);
        Ok(inode)
    }

    /// Makes an inode that has no name yet.
    pub fn create(&mut self, inode: Inode) -> Result<Ino> {
        let ino = self.next_ino;
        self.next_ino += 1;
        self.found.extend(self.journal.is_finding.then_some(ino));
        self.cache(ino, inode)?;
        self.unwritten.insert(ino, None);
        if inode.kind() == Kind::Directory {
            self.subdirectories.insert(ino, 0);
            self.names.set_all(ino, iter::empty());
        }
        Ok(ino)
    }

    pub fn create_symlink(&mut self, target: &str, now: Time) -> Result<Ino> {
        let mut inode = Inode::new(Kind::Symlink, 0o777, now);
        inode.size = target.len() as u64;
        let ino = self.create(inode)?;
        self.journal.set_symlink(ino, None, Some(target))?;
        Ok(ino)
    }

    /// Removes an inode that has no name left, with its contents.
    pub fn destroy(&mut self, ino: Ino) -> Result<()> {
        self.await_listings();
        let inode = self.inode(ino)?;
        if inode.kind() == Kind::Symlink {
            let target = self.target(ino)?;
            self.journal.set_symlink(ino, Some(&target), None)?;
        }
        self.remove_chunks(ino, 0)?;
        self.unwritten.entry(ino).or_insert(Some(inode));
        self.inodes.remove(&ino);
        self.subdirectories.remove(&ino);
        Ok(())
    }

    pub fn target(&self, ino: Ino) -> Result<String> {
        let sql = "SELECT target FROM fs_symlink WHERE ino = ?";
        (self.journal.db.value(sql, [ino])?).ok_or_else(|| {
            Error::damaged(format!("the symbolic link at inode {ino} has no target"))
        })
    }

    pub fn lookup(&mut self, dir: Ino, name: &str) -> Result<Option<Ino>> {
        if let Some(found) = self.names.lookup(dir, name) {
            return Ok(found);
        }
        let sql = "SELECT ino FROM fs_dentry WHERE parent_ino = ? AND name = ?";
        let found = self.journal.db.value(sql, params![dir, name])?;
        if found.is_some() {
            self.names.set(dir, name, found);
        }
        Ok(found)
    }

    /// Gives `ino` a name that is not in use.
    pub fn link(&mut self, dir: Ino, name: &str, ino: Ino, now: Time) -> Result<()> {
        self.set_entry(dir, name, None, Some(ino))?;
        self.count_link(dir, ino, 1, now)
    }

    pub fn unlink(&mut self, dir: Ino, name: &str, ino: Ino, now: Time) -> Result<()> {
        self.set_entry(dir, name, Some(ino), None)?;
        self.count_link(dir, ino, -1, now)
    }

    /// Makes or removes a name, and leaves times and link counts as they are.
    pub fn set_name(
        &mut self,
        dir: Ino,
        name: &str,
        old: Option<Ino>,
        new: Option<Ino>,
    ) -> Result<()> {
        for ino in old.into_iter().chain(new) {
            if self.inode(ino)?.kind() == Kind::Directory {
                self.subdirectories.remove(&dir);
                self.unlinked_directories += 1;
            }
        }
        self.set_entry(dir, name, old, new)
    }

    fn set_entry(
        &mut self,
        dir: Ino,
        name: &str,
        old: Option<Ino>,
        new: Option<Ino>,
    ) -> Result<()> {
        self.await_listings();
        self.names.set(dir, name, new);
        self.journal.set_entry(dir, name, old, new)
    }

    fn count_link(&mut self, dir: Ino, ino: Ino, step: i32, now: Time) -> Result<()> {
        self.update(dir, |dir| dir.mark_modified(now))?;
        let inode = self.update(ino, |inode| {
            inode.ctime = now;
            // A directory has one name. Whether its row also counts `.` and `..` depends on which
            // SDK wrote it; the Python and JavaScript ones free it only if it says 1.
            inode.nlink = match inode.kind() {
                Kind::Directory => u32::from(step > 0),
                _ => inode.nlink.saturating_add_signed(step),
            };
        })?;
        if inode.kind() == Kind::Directory {
            self.unlinked_directories += u64::from(step < 0);
            let count = self.subdirectories.entry(dir);
            count.and_modify(|count| *count = count.saturating_add_signed(step));
        }
        Ok(())
    }

    pub fn is_empty(&self, dir: Ino) -> Result<bool> {
        let sql = "SELECT 1 FROM fs_dentry WHERE parent_ino = ? LIMIT 1";
        Ok(self.journal.db.value::<i64>(sql, [dir])?.is_none())
    }

    pub fn subdirectories(&mut self, dir: Ino) -> Result<u32> {
        if let Some(&count) = self.subdirectories.get(&dir) {
            return Ok(count);
        }
        let count = self.count_subdirectories(dir)?;
        self.subdirectories.insert(dir, count);
        Ok(count)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.flush_chunks()?;
        self.flush_inodes()
    }

    pub(super) fn flush_inodes(&mut self) -> Result<()> {
        for (ino, old) in std::mem::take(&mut self.unwritten) {
            let new = self.inodes.get(&ino);
            if old.as_ref() != new {
                self.journal.set_inode(ino, old.as_ref(), new)?;
            }
        }
        Ok(())
    }

    pub(super) fn cached_inode(&self, ino: Ino) -> Option<&Inode> {
        self.inodes.get(&ino)
    }

    pub(super) fn takes_offers(&self) -> bool {
        self.inodes.len() < CACHED_INODES / 4 * 3
    }

    /// Caches an inode as the store has it, if that leaves room for those that are asked for.
    pub(super) fn offer_inode(&mut self, ino: Ino, inode: Option<Inode>) {
        if let Some(inode) = inode.filter(|_| self.takes_offers()) {
            debug_assert!(!self.unwritten.contains_key(&ino));
            self.inodes.insert(ino, inode);
        }
    }

    fn cache(&mut self, ino: Ino, inode: Inode) -> Result<()> {
        if self.inodes.len().max(self.unwritten.len()) >= CACHED_INODES {
            self.flush_inodes()?;
            self.inodes.clear();
        }
        self.inodes.insert(ino, inode);
        Ok(())
    }
}

/// Whether `path` is `dir` or lies below it.
pub(crate) fn is_within(path: &str, dir: &str) -> bool {
    (path.strip_prefix(dir)).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Db {
    /// An inode, and the directories above each of its names.
    pub fn with_all_above(&self, ino: Ino) -> Result<Vec<Ino>> {
        let sql = "WITH RECURSIVE above (ino) AS (
                       SELECT ? UNION SELECT parent_ino FROM above JOIN fs_dentry USING (ino))
                   SELECT ino FROM above";
        self.rows(sql, [ino], |row| row.get(0))
    }

    pub(super) fn write_entry(&self, dir: Ino, name: &str, ino: Option<Ino>) -> Result<()> {
        match ino {
            Some(ino) => self.execute(
                "REPLACE INTO fs_dentry (parent_ino, name, ino) VALUES (?, ?, ?)",
                params![dir, name, ino],
            ),
            None => self.execute(
                "DELETE FROM fs_dentry WHERE parent_ino = ? AND name = ?",
                params![dir, name],
            ),
        }
        .map(drop)
    }

    pub(super) fn write_symlink(&self, ino: Ino, target: Option<&str>) -> Result<()> {
        match target {
            Some(target) => self.execute(
                "REPLACE INTO fs_symlink (ino, target) VALUES (?, ?)",
                params![ino, target],
            ),
            None => self.execute("DELETE FROM fs_symlink WHERE ino = ?", [ino]),
        }
        .map(drop)
    }
}
