//! `tape_writes`: the paths that each run wrote, and by which processes.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rusqlite::params;

use super::past::Past;
use crate::error::Result;
use crate::store::item::{Item, read_inode_state, read_state};
use crate::store::journal::Edit;
use crate::store::{Db, Ino, Inode, Journal, Kind, ROOT};

/// Far deeper than a path can spell, so that only a cycle gets there.
const MAX_DEPTH: usize = 1 << 16;

/// A process of a run that wrote to a path: see [`Sandbox::writes`](crate::Sandbox::writes).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct PathWrite {
    pub(crate) run: u64,
    /// The path that was written, made, removed or renamed.
    pub path: String,
    /// None if no process named the path, as in a `put` or through another hard link.
    pub pid: Option<u32>,
    /// The name under which that process was started.
    pub program: Option<String>,
}

impl Db {
    pub fn note_write(&self, run: u64, path: &str, pid: u32, program: &str) -> Result<()> {
        let sql = "INSERT INTO tape_writes (run, path, pid, program) VALUES (?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET program = excluded.program";
        self.execute(sql, params![run, path, pid, program])
            .map(drop)
    }

    /// The paths that a run wrote, in order.
    pub fn written_paths(&self, run: u64) -> Result<BTreeSet<String>> {
        let sql = "SELECT path FROM tape_writes WHERE run = ?";
        let paths = self.rows(sql, [run], |row| row.get(0))?;
        Ok(paths.into_iter().collect())
    }

    /// Writes to a path or below it, and to a directory above it if that moved or removed it.
    pub fn writes_to(&self, path: &str) -> Result<Vec<PathWrite>> {
        let sql = "SELECT run, path, pid, program FROM tape_writes WHERE path >= ? AND path <= ?";
        let between = |first: &str, last: &str| {
            self.rows(sql, [first, last], |row| {
                let (run, path, pid, program) = row.try_into()?;
                Ok(PathWrite {
                    run,
                    path,
                    pid,
                    program,
                })
            })
        };
        let mut writes = between(path, path)?;
        // `0` is the character after `/`.
        let top = path.trim_end_matches('/');
        let inside = between(&format!("{top}/\0"), &format!("{top}0"))?;
        writes.extend((inside.into_iter()).filter(|write| is_at_or_below(&write.path, path)));
        let direct: BTreeSet<_> = writes.iter().map(|write| write.run).collect();
        for (end, _) in path.match_indices('/').skip(1) {
            for write in between(&path[..end], &path[..end])? {
                let before = Past::before(self, write.run);
                if !direct.contains(&write.run)
                    && before.resolve(path)? != before.after().resolve(path)?
                {
                    writes.push(write);
                }
            }
        }
        writes.sort();
        Ok(writes)
    }

    /// Each directory and name that leads to an inode now.
    fn names_of(&self, ino: Ino) -> Result<Vec<(Ino, String)>> {
        let sql = "SELECT parent_ino, name FROM fs_dentry WHERE ino = ?";
        self.rows(sql, [ino], |row| row.try_into())
    }
}

impl Journal<'_> {
    /// Adds the paths of all that the run has changed, where no process has named them.
    pub fn note_changed_paths(self) -> Result<()> {
        let mut paths = Paths::new(self.db);
        let (mut names, mut inodes) = (Vec::new(), BTreeSet::new());
        self.edits(|Edit { item, old, new }| {
            match item {
                Item::Entry(dir, name) => {
                    let former = read_state(&old)?.map(|ino: Ino| (ino, (dir, name.clone())));
                    paths.former_names.extend(former);
                    names.push((dir, name));
                }
                Item::Inode(ino) => {
                    let (old, new) = (read_inode_state(&old)?, read_inode_state(&new)?);
                    let changed = old.zip(new).filter(|(old, new)| is_written(old, new));
                    inodes.extend(changed.map(|_| ino));
                }
                Item::Chunk(ino, _) => inodes.extend([ino]),
                Item::Symlink(_) | Item::Key(_) | Item::Tool(_) => {}
            }
            Ok(())
        })?;
        let mut changed = BTreeSet::new();
        for ino in inodes {
            changed.extend(paths.of(ino)?);
        }
        for (dir, name) in names {
            changed.extend(paths.of_entry(dir, &name)?);
        }
        let sql = "INSERT INTO tape_writes (run, path) SELECT ?1, ?2
                   WHERE NOT EXISTS (SELECT 1 FROM tape_writes WHERE run = ?1 AND path = ?2)";
        (changed.iter()).try_for_each(|path| self.db.execute(sql, (self.run, path)).map(drop))
    }
}

/// A directory's times follow its entries, and a file's `ctime` and `nlink` follow its names.
fn is_written(old: &Inode, new: &Inode) -> bool {
    old.mode != new.mode
        || (old.kind() != Kind::Directory && (old.size, old.mtime) != (new.size, new.mtime))
}

/// Finds the present paths of inodes.
pub(super) struct Paths<'db> {
    db: &'db Db,
    /// Stands in for the name of a directory that has none any more.
    former_names: HashMap<Ino, (Ino, String)>,
    directories: HashMap<Ino, String>,
}

impl<'db> Paths<'db> {
    pub fn new(db: &'db Db) -> Self {
        Self {
            db,
            former_names: HashMap::default(),
            directories: HashMap::from_iter([(ROOT, String::new())]),
        }
    }

    /// One for each hard link.
    pub fn of(&mut self, ino: Ino) -> Result<Vec<String>> {
        let mut paths = Vec::from_iter((ino == ROOT).then(|| "/".into()));
        for (dir, name) in self.db.names_of(ino)? {
            paths.extend(self.of_entry(dir, &name)?);
        }
        Ok(paths)
    }

    /// None if the top does not lead there.
    pub fn of_entry(&mut self, dir: Ino, name: &str) -> Result<Option<String>> {
        let (mut names, mut above) = (Vec::new(), dir);
        while !self.directories.contains_key(&above) {
            let present = self.db.names_of(above)?.pop();
            let entry = present.or_else(|| self.former_names.get(&above).cloned());
            let Some((parent, name)) = entry.filter(|_| names.len() < MAX_DEPTH) else {
                return Ok(None);
            };
            names.push(name);
            above = parent;
        }
        let top = self.directories[&above].clone();
        let path = names.iter().rfold(top, |path, name| path + "/" + name);
        let path = self.directories.entry(dir).or_insert(path);
        Ok(Some(below(path, name)))
    }
}

pub(crate) fn below(dir: &str, name: &str) -> String {
    format!("{}/{name}", dir.trim_end_matches('/'))
}

pub(crate) fn is_at_or_below(path: &str, top: &str) -> bool {
    let rest = path.strip_prefix(top.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
