//! The commit in the middle of a run, before it changes something outside the store.
//!
//! What is committed is the store as it would be had the run ended there, with a closing row and a
//! seal. So if the host dies, there is nothing to recover, and no reader meets a half-made run.

use rusqlite::types::Value;

use crate::error::{Error, Result};
use crate::store::item::Item;
use crate::store::{Ino, Journal, ROOT};

impl Journal<'_> {
    /// Commits the run so far and goes on with it. Its files must have been flushed. `seal` writes
    /// the closing row, which lasts only if the run gets no further.
    pub fn commit_so_far(self, seal: impl FnOnce() -> Result<()>) -> Result<()> {
        let unnamed = self.unnamed_files()?;
        for (item, _) in &unnamed {
            self.set_state(item, &Value::Null)?;
        }
        self.compact()?;
        self.note_changed_paths(true)?;
        seal()?;

        let before = self.db.outside_commits()?;
        self.db.batch("COMMIT; BEGIN IMMEDIATE")?;
        if self.db.outside_commits()? != before {
            return Err(Error::Locked);
        }

        self.reopen()?;
        (unnamed.iter()).try_for_each(|(item, state)| self.set_state(item, state))
    }

    /// The parts of the files that have lost their last name and are still open, with their states.
    fn unnamed_files(self) -> Result<Vec<(Item, Value)>> {
        let sql = "SELECT ino FROM tape_journal JOIN fs_inode USING (ino)
                   WHERE run = ? AND kind = 'inode' AND nlink = 0 AND ino <> ?";
        let files: Vec<Ino> = self.db.rows(sql, [self.run, ROOT], |row| row.get(0))?;
        let mut items = Vec::new();
        for ino in files {
            let sql = "SELECT chunk_index FROM fs_data WHERE ino = ?";
            let chunks = (self.db).rows(sql, [ino], |row| Ok(Item::Chunk(ino, row.get(0)?)))?;
            items.extend(chunks.into_iter().chain([Item::Inode(ino)]));
        }
        (items.into_iter())
            .map(|item| self.db.present_state(&item).map(|state| (item, state)))
            .collect()
    }

    /// Takes back the closing row, and the paths that were noted for want of a later name.
    fn reopen(self) -> Result<()> {
        for sql in [
            "DELETE FROM tool_calls WHERE id = (SELECT last_call FROM tape_runs WHERE id = ?)",
            // An SDK's table would otherwise leave a gap in the run's rows.
            "UPDATE sqlite_sequence SET seq = (SELECT last_call - 1 FROM tape_runs WHERE id = ?)
             WHERE name = 'tool_calls'",
            "DELETE FROM tape_writes WHERE run = ? AND pid IS NULL",
        ] {
            self.db.execute(sql, [self.run])?;
        }
        Ok(())
    }
}
