//! The later work that stands in the way of an undo.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use rusqlite::types::Value;

use super::past::Past;
use super::version::Body;
use super::writes::Paths;
use crate::error::{Error, Result};
use crate::store::item::{Item, read_inode_state, read_state};
use crate::store::journal::Edit;
use crate::store::overlay::Base;
use crate::store::{Ino, Inode, Journal, Kind, is_within};

impl Past<'_> {
    /// The mount points that had another host directory then.
    fn rebound(self) -> Result<Vec<String>> {
        let mut tops = Vec::new();
        for (path, now) in self.db.bases()? {
            if now.host.is_some()
                && let Some(then) = read_state::<String>(&self.state(&Item::Base(path.clone()))?)?
                && Base::read(&path, &then)?
                    .host
                    .is_some_and(|host| Some(host) != now.host)
            {
                tops.push(path);
            }
        }
        Ok(tops)
    }
}

/// Compares what a run left with what is there now. States count, not who made them, so work that
/// has itself been undone is no conflict.
pub(super) struct Survey<'a> {
    undone: Journal<'a>,
    before: Past<'a>,
    then: Past<'a>,
    now: Past<'a>,
    paths: Paths<'a>,
    is_lasting: fn(&str) -> bool,
    /// Mount points that now lie over another host directory, for which the run's work was not meant.
    rebound: Vec<String>,
    /// Lasting directories that the run made, and that later work uses.
    pub staying: BTreeSet<Ino>,
    checked: BTreeSet<Ino>,
    /// The directories that the run moved, and those inside them.
    carried: BTreeSet<Ino>,
    /// The names of what has changed since.
    touched: BTreeSet<String>,
    /// The keys and tools among them.
    touched_items: Vec<Item>,
    /// Inodes that have been moved or removed since.
    displaced: BTreeSet<Ino>,
}

impl<'a> Survey<'a> {
    /// `undoing` is the run that is to revert `undone`.
    pub fn new(undone: Journal<'a>, undoing: u64, is_lasting: fn(&str) -> bool) -> Result<Self> {
        let before = Past::before(undone.db, undone.run);
        Ok(Self {
            undone,
            before,
            then: before.after(),
            now: Past::before(undone.db, undoing).after(),
            paths: Paths::new(undone.db),
            is_lasting,
            rebound: before.after().rebound()?,
            staying: BTreeSet::new(),
            checked: BTreeSet::new(),
            carried: BTreeSet::new(),
            touched: BTreeSet::new(),
            touched_items: Vec::new(),
            displaced: BTreeSet::new(),
        })
    }

    pub fn check(&mut self, Edit { item, old, new }: &Edit) -> Result<()> {
        let is_as_left = || Ok::<_, Error>(self.now.state(item)? == *new);
        match *item {
            Item::Key(ref name) | Item::Tool(ref name) if !is_as_left()? => {
                let kind = item.columns().0;
                self.touched.insert(format!("the {kind} {name}"));
                self.touched_items.push(item.clone());
            }
            // Whiteouts and bases follow the names, which are checked.
            Item::Key(_) | Item::Tool(_) | Item::Whiteout(_) | Item::Base(_) => {}
            Item::Entry(dir, ref name) => {
                if !is_as_left()? || self.is_rebound(dir, name)? {
                    self.touched.extend(self.paths.of_entry(dir, name)?);
                } else if let Some(ino) = read_state(new)?
                    && read_inode_state(&self.before.state(&Item::Inode(ino))?)?
                        .is_some_and(|found| found.kind() == Kind::Directory)
                {
                    self.check_moved_directory(ino)?;
                }
                self.check_inode(dir)?;
            }
            Item::Inode(ino) => {
                self.check_inode(ino)?;
                if let Some(left) = read_inode_state(new)?
                    && left.kind() == Kind::Directory
                {
                    self.check_directory(ino, read_inode_state(old)?, left)?;
                }
            }
            Item::Chunk(ino, _) | Item::Symlink(ino) => self.check_inode(ino)?,
        }
        Ok(())
    }

    fn is_rebound(&mut self, dir: Ino, name: &str) -> Result<bool> {
        if self.rebound.is_empty() {
            return Ok(false);
        }
        let path = self.paths.of_entry(dir, name)?;
        Ok(path.is_some_and(|path| self.rebound.iter().any(|top| is_within(&path, top))))
    }

    /// It must be where it was, which also keeps a directory from being moved into itself. A file
    /// must be as it was, too.
    fn check_inode(&mut self, ino: Ino) -> Result<()> {
        if !self.checked.insert(ino) {
            return Ok(());
        }
        let paths = self.paths.of(ino)?;
        let Some(left) = read_inode_state(&self.then.state(&Item::Inode(ino))?)? else {
            // An earlier undo may have brought back what the run removed.
            self.touched.extend(paths);
            return Ok(());
        };
        let Some(present) = self.now.db.read_inode(ino)?.filter(|_| !paths.is_empty()) else {
            self.displaced.insert(ino);
            return Ok(());
        };
        for path in &paths {
            if self.then.resolve(path)? != Some(ino) {
                self.displaced.insert(ino);
            }
        }
        let comparable = Inode {
            atime: left.atime,
            ctime: left.ctime,
            ..present
        };
        if left.kind() != Kind::Directory
            && (comparable != left || self.then.body_of(ino)? != self.now.body_of(ino)?)
        {
            self.touched.extend(paths);
        }
        Ok(())
    }

    fn check_directory(&mut self, dir: Ino, found: Option<Inode>, left: Inode) -> Result<()> {
        let present = self.now.db.read_inode(dir)?;
        let paths = self.paths.of(dir)?;
        if found.is_none_or(|found| found.mode != left.mode)
            && present.is_some_and(|present| present.mode != left.mode)
        {
            self.touched.extend(paths.iter().cloned());
        }
        if found.is_some() {
            return Ok(());
        }
        let lasting = paths.iter().find(|path| (self.is_lasting)(path));
        for (item, _) in self.now.parts("entry", dir)? {
            if let Item::Entry(_, name) = &item
                && !self.undone.has(&item)?
                && !lasting.map_or(Ok(false), |path| self.keep(path))?
            {
                self.touched.extend(self.paths.of_entry(dir, name)?);
            }
        }
        Ok(())
    }

    /// Moving a directory back would take later work inside it away from where that was done.
    fn check_moved_directory(&mut self, top: Ino) -> Result<()> {
        let mut waiting = vec![top];
        while let Some(dir) = waiting.pop() {
            if !self.carried.insert(dir) {
                continue;
            }
            let mut entries = BTreeMap::<Item, [Option<Ino>; 2]>::new();
            for (side, past) in [self.then, self.now].into_iter().enumerate() {
                for (item, state) in past.parts("entry", dir)? {
                    entries.entry(item).or_default()[side] = read_state(&state)?;
                }
            }
            for (item, inodes) in entries {
                if let [Some(left), Some(present)] = inodes
                    && left == present
                {
                    let version = self.then.version(left)?;
                    waiting.extend((version.body == Body::Directory).then_some(left));
                    if version.is_like(&self.now.version(present)?) {
                        continue;
                    }
                }
                if let Item::Entry(_, name) = item {
                    self.touched.extend(self.paths.of_entry(dir, &name)?);
                }
            }
        }
        Ok(())
    }

    /// Keeps a directory, and those above it that the run made. It cannot if one of them took the
    /// place of something, or was moved there.
    fn keep(&mut self, path: &str) -> Result<bool> {
        for end in (path.match_indices('/').map(|(end, _)| end)).chain([path.len()]) {
            let above = &path[..end];
            match (self.before.resolve(above)?, self.then.resolve(above)?) {
                (found, left) if found == left => {}
                (None, Some(left)) if self.before.state(&Item::Inode(left))? == Value::Null => {
                    self.staying.insert(left);
                }
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    pub fn stays(&self, entry: &Value) -> Result<bool> {
        Ok(read_state(entry)?.is_some_and(|ino| self.staying.contains(&ino)))
    }

    /// A displaced inode goes by the path that it had, as far as the run's writes tell it.
    pub fn conflicts(&mut self) -> Result<Vec<String>> {
        let mut names = std::mem::take(&mut self.touched);
        if self.displaced.is_empty() {
            return Ok(names.into_iter().collect());
        }
        let mut former = HashMap::default();
        for path in self.then.db.written_paths(self.then.run)? {
            let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
            for path in [parent, &path] {
                former.extend(self.then.resolve(path)?.map(|ino| (ino, path.to_owned())));
            }
        }
        for &ino in &self.displaced {
            let present = self.paths.of(ino)?.pop();
            let name = former.remove(&ino).or(present);
            names.insert(name.unwrap_or_else(|| format!("inode {ino}")));
        }
        Ok(names.into_iter().collect())
    }

    /// The finished runs since that changed any of the [`conflicts`](Self::conflicts), and were kept.
    pub fn later_runs(&self, conflicts: &[String]) -> Result<Vec<u64>> {
        let (db, undone) = (self.undone.db, self.undone.run);
        let mut runs = BTreeSet::new();
        for path in conflicts.iter().filter(|name| name.starts_with('/')) {
            db.add_later_writers(path, undone, &mut runs)?;
        }
        for item in &self.touched_items {
            let (kind, ino, item) = item.columns();
            let sql = "SELECT run FROM tape_journal
                       WHERE kind = ? AND ino = ? AND item = ? AND run > ?";
            runs.extend(db.rows(sql, (kind, ino, item, undone), |row| row.get::<_, u64>(0))?);
        }
        let mut kept = Vec::new();
        for id in runs {
            let run = db.run(id)?;
            kept.extend((run.seal.is_some() && !run.header.dry_run).then_some(id));
        }
        Ok(kept)
    }
}
