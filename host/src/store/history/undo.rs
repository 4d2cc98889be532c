//! Reverting a run, unless later work has touched the same things.

use rusqlite::types::Value;

use super::conflicts::Survey;
use super::past::require_journal;
use crate::error::{Error, Result};
use crate::store::item::{Item, inode_state, read_inode_state};
use crate::store::journal::Edit;
use crate::store::{Ino, Journal, Kind, Run, Time};

impl Journal<'_> {
    /// Reverts `run` as part of this one. A directory that `is_lasting` stays while it is in use.
    pub fn undo(self, run: &Run, is_lasting: fn(&str) -> bool) -> Result<()> {
        require_journal(run)?;
        if run.header.dry_run {
            return Ok(());
        }
        self.db.require_whole_past(run.id)?;
        let undone = Self::new(self.db, run.id);
        let mut survey = Survey::new(undone, self.run, is_lasting)?;
        undone.edits(|edit| survey.check(&edit))?;
        let names = survey.conflicts()?;
        if !names.is_empty() {
            let later = survey.later_runs(&names)?;
            return Err(Error::Conflict {
                run: run.id,
                names,
                later,
            });
        }
        undone.edits(|Edit { item, old, new }| match item {
            Item::Inode(ino) if survey.staying.contains(&ino) => Ok(()),
            Item::Entry(..) if survey.stays(&new)? => Ok(()),
            Item::Inode(ino) => self.set_state(&item, &self.reverted_inode(ino, old, &new)?),
            _ => self.set_state(&item, &old),
        })
    }

    /// Later work may have changed what the run did not, such as a directory's other entries.
    fn reverted_inode(self, ino: Ino, old: Value, new: &Value) -> Result<Value> {
        let present = self.db.read_inode(ino)?;
        let (Some(before), Some(after), Some(present)) =
            (read_inode_state(&old)?, read_inode_state(new)?, present)
        else {
            return Ok(old);
        };
        if present == after || present.kind() != Kind::Directory {
            return Ok(old);
        }
        let mut inode = present;
        inode.mark_modified(Time::now());
        if before.mode != after.mode {
            inode.mode = before.mode;
        }
        Ok(inode_state(Some(&inode)))
    }
}
