//! What runs changed, path by path.

use std::collections::BTreeMap;

use foldhash::HashSet;
use rusqlite::types::Value;

use super::past::{Past, lost, require_journal};
use super::version::{Body, Version};
use super::writes::{MAX_FOLLOWED_PATH, UNLISTED, below, is_at_or_below};
use crate::error::{Error, Result};
use crate::store::item::{Item, read_state};
use crate::store::{Db, Ino, Run};

/// What a path led to before and after. The two are not alike.
#[derive(Clone, Debug)]
pub(crate) struct PathChange {
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl PathChange {
    pub fn is_real(&self) -> bool {
        !are_alike(self.old.as_ref(), self.new.as_ref())
    }
}

fn are_alike(one: Option<&Version>, other: Option<&Version>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => one.is_like(other),
        _ => one.is_none() && other.is_none(),
    }
}

/// The sum of some runs' changes.
#[derive(Default)]
pub(crate) struct Changes {
    /// A path has several changes only where other work came between the runs.
    pub paths: BTreeMap<String, Vec<PathChange>>,
    /// By `key` or `tool` and its name: whether it existed before and after.
    pub others: BTreeMap<(&'static str, String), (bool, bool)>,
}

impl Changes {
    /// Of the paths at or below `tops`. Keys and tools count only for the whole store.
    pub fn of(db: &Db, runs: &[Run], tops: &[String]) -> Result<Self> {
        let (mut sum, mut others) = (Self::default(), BTreeMap::new());
        // A dry run left nothing for the others to build on, so it counts only alone.
        let counts = |run: &&Run| !run.header.dry_run || runs.len() == 1;
        for run in runs.iter().filter(counts) {
            require_journal(run)?;
            for (path, change) in path_changes(Past::before(db, run.id), tops)? {
                sum.add(path, change);
            }
            if tops.iter().any(|top| top == "/") {
                for (item, old, new) in other_edits(db, run.id)? {
                    others.entry(item).or_insert((old, Value::Null)).1 = new;
                }
            }
        }
        for (item, (old, new)) in others.into_iter().filter(|(_, (old, new))| old != new) {
            let kind = item.columns().0;
            if let Item::Key(name) | Item::Tool(name) = item {
                let existed = (old != Value::Null, new != Value::Null);
                sum.others.insert((kind, name), existed);
            }
        }
        sum.paths.retain(|_, steps| !steps.is_empty());
        Ok(sum)
    }

    fn add(&mut self, path: String, mut change: PathChange) {
        let steps = self.paths.entry(path).or_default();
        let continues = |last: &mut PathChange| are_alike(last.new.as_ref(), change.old.as_ref());
        if let Some(last) = steps.pop_if(continues) {
            change.old = last.old;
        }
        steps.extend(Some(change).filter(PathChange::is_real));
    }
}

fn other_edits(db: &Db, run: u64) -> Result<Vec<(Item, Value, Value)>> {
    let sql = "SELECT kind, ino, item, old_state, new_state FROM tape_journal
               WHERE run = ? AND +kind IN ('key', 'tool')";
    db.rows(sql, [run], |row| {
        Ok((Item::read(row)?, row.get(3)?, row.get(4)?))
    })
}

/// Starts from the paths that the run wrote, and descends where a directory came or went.
pub(super) fn path_changes(before: Past, tops: &[String]) -> Result<Vec<(String, PathChange)>> {
    let sides = [before, before.after()];
    let is_wanted = |path: &str| tops.iter().any(|top| is_at_or_below(path, top));
    let matters = |path: &str| is_wanted(path) || tops.iter().any(|top| is_at_or_below(top, path));
    // A path sorts after the directories above it, so their listings have named its inodes by the
    // time that it comes up.
    let mut written = before.db.written_paths(before.run)?;
    let compares_all = written.contains(UNLISTED);
    written.extend(compares_all.then(|| "/".into()));
    let mut waiting: BTreeMap<String, Option<[Option<Ino>; 2]>> =
        written.into_iter().map(|path| (path, None)).collect();
    let (mut changes, mut listed) = (Vec::new(), HashSet::default());
    while let Some((path, inodes)) = waiting.pop_first() {
        if !matters(&path) {
            continue;
        }
        if path.len() > MAX_FOLLOWED_PATH {
            let reason = format!("{path:.200}... is nested too deeply to compare");
            return Err(lost(before.run, reason));
        }
        let inodes = match inodes {
            Some(inodes) => inodes,
            None => [sides[0].resolve(&path)?, sides[1].resolve(&path)?],
        };
        let mut versions = [None, None];
        for (side, past) in sides.into_iter().enumerate() {
            let Some(ino) = inodes[side] else { continue };
            let version = versions[side].insert(past.version(ino)?);
            if version.body != Body::Directory || (inodes[0] == inodes[1] && !compares_all) {
                continue;
            }
            if !listed.insert((side, ino)) {
                return Err(Error::damaged(format!(
                    "{path} is a directory's second name"
                )));
            }
            for (name, child) in entries(past, ino, &path)? {
                let inodes = waiting.entry(below(&path, &name)).or_default();
                inodes.get_or_insert_default()[side] = child;
            }
        }
        let [old, new] = versions;
        let change = PathChange { old, new };
        if change.is_real() && is_wanted(&path) {
            changes.push((path, change));
        }
    }
    Ok(changes)
}

fn entries(past: Past, dir: Ino, path: &str) -> Result<Vec<(String, Option<Ino>)>> {
    let entry = |(item, state): (Item, Value)| match item {
        Item::Entry(_, name) if !matches!(&*name, "" | "." | "..") && !name.contains('/') => {
            Ok((name, read_state(&state)?))
        }
        _ => Err(Error::damaged(format!("{path} has an impossible name"))),
    };
    past.parts("entry", dir)?.into_iter().map(entry).collect()
}
