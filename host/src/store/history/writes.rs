//! `tape_writes`: the paths that each run wrote, and by which processes.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rusqlite::params;

use super::changes::path_changes;
use super::past::Past;
use crate::error::Result;
use crate::store::item::{Item, read_inode_state};
use crate::store::journal::Edit;
use crate::store::{Db, Ino, Inode, Journal, Kind, ROOT, is_within};

/// Stands for changed paths that are too long or too many to list.
pub(super) const UNLISTED: &str = "/**";
/// Renames can nest a file far deeper than any path can spell, and a damaged tree can loop.
pub(super) const MAX_FOLLOWED_PATH: usize = 64 << 10;
const MAX_LISTED_PATH: usize = 4096;
/// What a guest can add to the store after its limits were last checked.
const MAX_UNNAMED_BYTES: usize = 16 << 20;
const CACHED_DIRECTORIES: usize = 4096;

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
        for cover in covers(path) {
            for write in between(cover, cover)? {
                if !direct.contains(&write.run) && self.reaches(write.run, cover, path)? {
                    writes.push(write);
                }
            }
        }
        writes.sort();
        Ok(writes)
    }

    /// Adds the runs after `run` that wrote to `path`, or moved or removed a directory above it.
    pub(super) fn add_later_writers(
        &self,
        path: &str,
        run: u64,
        runs: &mut BTreeSet<u64>,
    ) -> Result<()> {
        let sql = "SELECT DISTINCT run FROM tape_writes WHERE path = ? AND run > ?";
        for written in covers(path).chain([path]) {
            for later in self.rows(sql, (written, run), |row| row.get(0))? {
                if !runs.contains(&later)
                    && (written == path || self.reaches(later, written, path)?)
                {
                    runs.insert(later);
                }
            }
        }
        Ok(())
    }

    /// Whether a run's write to a directory above `path` changed what that leads to.
    fn reaches(&self, run: u64, cover: &str, path: &str) -> Result<bool> {
        let run = self.run(run)?;
        let Some(seal) = run.seal.filter(|_| run.collected) else {
            return Ok(!path_changes(Past::before(self, run.id), &[path.into()])?.is_empty());
        };
        // Without the journal, the calls still tell of a move.
        let moved = self.scan_calls(seal.calls, |_, row| {
            let is_move = row.name == "sys.rename" && row.error.is_none();
            let parameters = (row.parameters.filter(|_| is_move))
                .and_then(|json| serde_json::from_str::<serde_json::Value>(json).ok());
            let names_it = |call: &serde_json::Value| call["path"] == cover || call["to"] == cover;
            Ok(parameters.filter(names_it))
        })?;
        Ok(moved.is_some() || cover == UNLISTED)
    }

    /// Each directory and name that leads to an inode now.
    fn names_of(&self, ino: Ino) -> Result<Vec<(Ino, String)>> {
        let sql = "SELECT parent_ino, name FROM fs_dentry WHERE ino = ?";
        self.rows(sql, [ino], |row| row.try_into())
    }
}

impl Journal<'_> {
    /// Adds the present paths of all that the run has changed, where no process has named them.
    pub fn note_changed_paths(self, has_guests: bool) -> Result<()> {
        let sql = "INSERT INTO tape_writes (run, path) SELECT ?1, ?2
                   WHERE NOT EXISTS (SELECT 1 FROM tape_writes WHERE run = ?1 AND path = ?2)";
        let (mut paths, mut last_file) = (Paths::new(self.db), None);
        let mut room = Some(if has_guests {
            MAX_UNNAMED_BYTES
        } else {
            usize::MAX
        });
        self.edits(|Edit { item, old, new }| {
            let changed = match item {
                _ if room.is_none() => Vec::new(),
                Item::Entry(dir, name) => Vec::from_iter(paths.of_entry(dir, &name)?),
                Item::Chunk(ino, _) if last_file.replace(ino) != Some(ino) => paths.of(ino)?,
                Item::Inode(ino) => match (read_inode_state(&old)?, read_inode_state(&new)?) {
                    (Some(old), Some(new)) if is_written(&old, &new) => paths.of(ino)?,
                    _ => Vec::new(),
                },
                _ => Vec::new(),
            };
            for path in changed {
                room = room.filter(|_| path.len() <= MAX_LISTED_PATH);
                if let Some(left) = room {
                    room = left.checked_sub(self.db.execute(sql, (self.run, &path))? * path.len());
                }
            }
            Ok(())
        })?;
        if room.is_none() {
            self.db.execute(sql, (self.run, UNLISTED))?;
        }
        Ok(())
    }
}

/// The other paths under which a change to `path` may have been noted.
fn covers(path: &str) -> impl Iterator<Item = &str> {
    let above = path.match_indices('/').skip(1).map(|(end, _)| &path[..end]);
    above.chain([UNLISTED])
}

/// A directory's times follow its entries, and a file's `ctime` and `nlink` follow its names.
fn is_written(old: &Inode, new: &Inode) -> bool {
    old.mode != new.mode
        || (old.kind() != Kind::Directory && (old.size, old.mtime) != (new.size, new.mtime))
}

/// Finds the present paths of inodes.
pub(super) struct Paths<'db> {
    db: &'db Db,
    directories: HashMap<Ino, String>,
}

impl<'db> Paths<'db> {
    pub fn new(db: &'db Db) -> Self {
        Self {
            db,
            directories: HashMap::default(),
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

    /// None if the top does not lead there. Of a path too long to follow, only the end.
    pub fn of_entry(&mut self, dir: Ino, name: &str) -> Result<Option<String>> {
        if self.directories.len() > CACHED_DIRECTORIES {
            self.directories.clear();
        }
        let (mut climbed, mut above, mut len) = (Vec::new(), dir, 0);
        while above != ROOT && !self.directories.contains_key(&above) && len <= MAX_FOLLOWED_PATH {
            let Some((parent, name)) = self.db.names_of(above)?.pop() else {
                return Ok(None);
            };
            len += name.len() + 1;
            climbed.push((above, name));
            above = parent;
        }
        let mut path = self.directories.get(&above).cloned().unwrap_or_default();
        for (dir, name) in climbed.into_iter().rev() {
            path = path + "/" + &name;
            if len <= MAX_FOLLOWED_PATH && path.len() <= MAX_LISTED_PATH {
                self.directories.insert(dir, path.clone());
            }
        }
        Ok(Some(below(&path, name)))
    }
}

pub(crate) fn below(dir: &str, name: &str) -> String {
    format!("{}/{name}", dir.trim_end_matches('/'))
}

pub(super) fn is_at_or_below(path: &str, top: &str) -> bool {
    is_within(path, top.trim_end_matches('/'))
}
