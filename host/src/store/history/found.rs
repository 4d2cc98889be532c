//! `tape_found`: the states in which a run found things, where the journal does not tell.
//!
//! An outside writer changed them, or the runs that did were collected or not exported.

use rusqlite::types::Value;
use rusqlite::{ToSql, params};

use super::past::Past;
use crate::error::{Error, Result};
use crate::store::db::failure;
use crate::store::item::Item;
use crate::store::{Db, Selection};

impl Db {
    /// Notes, as found by a run that is starting, all that differs from what the journal says.
    pub fn note_outside_changes(&self, run: u64) -> Result<()> {
        Past::before(self, run).differences(|item, _, present| self.note_found(run, item, present))
    }

    /// Keeps what later runs need to know of the collected ones, whose journal is about to go.
    pub fn fold_journal(&self) -> Result<()> {
        let runs = self.runs(&Selection::default())?;
        for stretch in runs.chunk_by(|run, next| run.collected == next.collected) {
            let (first, last) = (&stretch[0], &stretch[stretch.len() - 1]);
            if first.collected {
                self.fold(first.id, last.id)?;
            }
        }
        Ok(())
    }

    /// Leaves the last state of each thing, as found by the run after `last`.
    fn fold(&self, first: u64, last: u64) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO tape_found
                   SELECT ?2 + 1, kind, ino, item, state FROM (
                       SELECT kind, ino, item, state, max(moment) FROM (
                           SELECT kind, ino, item, state, 2 * run AS moment FROM tape_found
                           WHERE run BETWEEN ?1 AND ?2
                           UNION ALL
                           SELECT kind, ino, item, new_state, 2 * run + 1
                           FROM tape_journal JOIN tape_runs ON id = run
                           WHERE run BETWEEN ?1 AND ?2 AND NOT dry_run)
                       GROUP BY kind, ino, item)";
        self.execute(sql, [first, last])?;
        let sql = "DELETE FROM tape_found WHERE run BETWEEN ?1 AND ?2";
        self.execute(sql, [first, last])?;
        // What came and went in between leaves no trace.
        let sql = "DELETE FROM tape_found AS this WHERE run = ?2 + 1 AND state IS NULL
                   AND NOT EXISTS (SELECT 1 FROM tape_found WHERE run < ?1
                                   AND (kind, ino, item) = (this.kind, this.ino, this.item))
                   AND NOT EXISTS (SELECT 1 FROM tape_journal WHERE run < ?1
                                   AND (kind, ino, item) = (this.kind, this.ino, this.item))";
        self.execute(sql, [first, last]).map(drop)
    }

    pub(in crate::store) fn note_found(
        &self,
        run: u64,
        item: &Item,
        state: impl ToSql,
    ) -> Result<()> {
        let (kind, ino, item) = item.columns();
        let sql = "REPLACE INTO tape_found VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, params![run, kind, ino, item, state])
            .map(drop)
    }
}

impl Past<'_> {
    /// Visits each item whose state then is not its present one, with the two states.
    pub(super) fn differences(
        self,
        mut visit: impl FnMut(&Item, &Value, &Value) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT kind, ino, item FROM tape_journal
                   UNION SELECT kind, ino, item FROM tape_found
                   UNION SELECT 'inode', ino, 0 FROM fs_inode
                   UNION SELECT 'entry', parent_ino, name FROM fs_dentry
                   UNION SELECT 'chunk', ino, chunk_index FROM fs_data
                   UNION SELECT 'symlink', ino, 0 FROM fs_symlink
                   UNION SELECT 'key', 0, key FROM kv_store
                   UNION SELECT 'tool', 0, name FROM tape_tools
                   UNION SELECT 'whiteout', 0, path FROM fs_whiteout
                   UNION SELECT 'base', 0, path FROM tape_bases";
        let mut statement = self.db.statement(sql)?;
        let mut rows = statement.query([]).map_err(failure)?;
        while let Some(row) = rows.next().map_err(failure)? {
            // A damaged row is an error only for whoever goes on to use it.
            let Ok(item) = Item::read(row) else { continue };
            let present = match self.db.present_state(&item) {
                Err(Error::Damaged { .. }) => Value::Null,
                other => other?,
            };
            let then = self.state(&item)?;
            if then != present {
                visit(&item, &then, &present)?;
            }
        }
        Ok(())
    }
}
