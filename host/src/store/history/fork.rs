//! Copying a store, as it is or as it stood after a run.

use std::path::Path;

use rusqlite::backup::{Backup, StepResult};

use super::past::{Past, lost, lost_bytes, require_journal};
use super::writes::Paths;
use crate::error::{Error, Result};
use crate::store::db::failure;
use crate::store::item::{Item, read_state};
use crate::store::{Db, Run};

impl Db {
    /// Copies the moment that this connection reads into an empty file.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let mut copy = rusqlite::Connection::open(path).map_err(failure)?;
        let backup = Backup::new(&self.connection, &mut copy).map_err(failure)?;
        match backup.step(-1).map_err(failure)? {
            StepResult::Done => Ok(()),
            _ => Err(Error::Locked),
        }
    }

    /// Refuses a run after which the store's state is not known.
    pub fn require_state_after(&self, run: &Run) -> Result<()> {
        require_journal(run)?;
        if run.seal.is_none() {
            return Err(lost(run.id, "it did not finish, so it left no state"));
        }
        self.require_whole_past(run.id)
    }

    /// Takes a copy of this store back to the end of `run`.
    pub fn rewind(&self, copy: &Self, run: &Run) -> Result<()> {
        let before = Past::before(self, run.id);
        let past = if run.header.dry_run {
            before
        } else {
            before.after()
        };
        past.differences(|item, then, _| {
            if let Item::Chunk(..) | Item::Key(_) | Item::Tool(_) = item
                && let Some(hash) = read_state(then)?
                && self.find_payload(&hash)?.is_none()
            {
                return Err(lost_bytes(run.id, &self.name_of(item, run.id)?));
            }
            copy.write_state(item, then)
        })?;
        copy.execute("DELETE FROM tape_found WHERE run > ?", [run.id])?;
        copy.execute("DELETE FROM tape_writes WHERE run > ?", [run.id])?;
        copy.drop_runs_after(run.id)
    }

    /// A key or a tool; or the path of a chunk's file, or a name that it had if it is gone.
    fn name_of(&self, item: &Item, run: u64) -> Result<String> {
        let (kind, ino, _) = item.columns();
        if let Item::Key(name) | Item::Tool(name) = item {
            return Ok(format!("the {kind} {name}"));
        }
        if let Some(path) = Paths::new(self).of(ino)?.pop() {
            return Ok(path);
        }
        let sql =
            "SELECT item FROM tape_journal WHERE kind = 'entry' AND new_state = ?1 AND run <= ?2
                   UNION ALL
                   SELECT item FROM tape_found WHERE kind = 'entry' AND state = ?1 AND run <= ?2";
        let name: Option<String> = self.value(sql, [ino, run])?;
        Ok(name.map_or_else(|| format!("inode {ino}"), |name| format!("the file {name}")))
    }
}
