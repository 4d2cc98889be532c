//! The store as it stood before or after a run.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rusqlite::params;
use rusqlite::types::Value;

use crate::error::{Error, Result};
use crate::store::item::{Item, read_inode_state, read_state};
use crate::store::{Db, Ino, Inode, ROOT, Run};

/// Collects the items that were asked about.
pub(super) type Asked = RefCell<BTreeSet<Item>>;

#[derive(Clone, Copy)]
pub(super) struct Past<'a> {
    pub db: &'a Db,
    pub run: u64,
    /// Whether the run's own changes count, even if it was a dry run.
    is_after: bool,
    asked: Option<&'a Asked>,
}

impl<'a> Past<'a> {
    pub fn before(db: &'a Db, run: u64) -> Self {
        Self {
            db,
            run,
            is_after: false,
            asked: None,
        }
    }

    pub fn after(self) -> Self {
        Self {
            is_after: true,
            ..self
        }
    }

    pub fn watched_by(self, asked: &'a Asked) -> Self {
        Self {
            asked: Some(asked),
            ..self
        }
    }

    pub fn state(self, item: &Item) -> Result<Value> {
        if let Some(asked) = self.asked {
            asked.borrow_mut().insert(item.clone());
        }
        let (kind, ino, item) = item.columns();
        let sql = "SELECT run, state FROM tape_found
                   WHERE kind = ? AND ino = ? AND item = ? AND run <= ?
                   ORDER BY run DESC LIMIT 1";
        let values = params![kind, ino, item, self.run];
        let found = self.db.row(sql, values, |row| row.try_into())?;
        let (since, found): (u64, Value) = found.unwrap_or((0, Value::Null));
        let sql = "SELECT new_state FROM tape_journal
                   WHERE kind = ?1 AND ino = ?2 AND item = ?3 AND run >= ?4 AND run < ?5 + ?6
                     AND (run = ?5 OR NOT (SELECT dry_run FROM tape_runs WHERE id = run))
                   ORDER BY run DESC LIMIT 1";
        let values = params![kind, ino, item, since, self.run, self.is_after];
        Ok(self.db.value(sql, values)?.unwrap_or(found))
    }

    /// The entries of a directory or the chunks of a file, in order, each with its state.
    pub fn parts(self, kind: &str, ino: Ino) -> Result<Vec<(Item, Value)>> {
        // Stepping from item to item passes over each one's history, however long.
        let sql = "SELECT ?1, ?2, min(item) FROM (
                       SELECT min(item) AS item FROM tape_journal
                       WHERE kind = ?1 AND ino = ?2 AND item > ?3
                       UNION ALL
                       SELECT min(item) FROM tape_found WHERE kind = ?1 AND ino = ?2 AND item > ?3)
                   HAVING min(item) NOT NULL";
        let (mut parts, mut last) = (Vec::new(), Value::Integer(-1));
        let read = |row: &rusqlite::Row| Ok((Item::read(row)?, row.get(2)?));
        while let Some((item, column)) = self.db.row(sql, params![kind, ino, last], read)? {
            match self.state(&item)? {
                Value::Null => {}
                state => parts.push((item, state)),
            }
            last = column;
        }
        Ok(parts)
    }

    pub fn inode(self, ino: Ino) -> Result<Inode> {
        read_inode_state(&self.state(&Item::Inode(ino))?)?.ok_or_else(|| self.lacks(ino))
    }

    pub fn lookup(self, dir: Ino, name: &str) -> Result<Option<Ino>> {
        read_state(&self.state(&Item::Entry(dir, name.into()))?)
    }

    /// Follows an absolute path, and no link in it.
    pub fn resolve(self, path: &str) -> Result<Option<Ino>> {
        let mut names = path.split('/').filter(|name| !name.is_empty());
        names.try_fold(Some(ROOT), |dir, name| {
            dir.map_or(Ok(None), |dir| self.lookup(dir, name))
        })
    }

    pub fn lacks(self, ino: Ino) -> Error {
        let run = self.run;
        Error::damaged(format!("the journal lacks inode {ino} at run {run}"))
    }
}

/// Refuses a run whose journal was freed.
pub(super) fn require_journal(run: &Run) -> Result<()> {
    match run.collected {
        true => Err(lost(run.id, "gc has freed its journal")),
        false => Ok(()),
    }
}

pub(super) fn lost(run: u64, reason: impl Into<String>) -> Error {
    let reason = reason.into();
    Error::HistoryLost { run, reason }
}

/// `what` is a path, a key or a tool.
pub(super) fn lost_bytes(run: u64, what: &str) -> Error {
    let cause = "a writer other than tapebox has changed it since, or gc or export left it out";
    lost(
        run,
        format!("what {what} held then is not in the store: {cause}"),
    )
}
